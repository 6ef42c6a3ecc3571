"""Which of the types that a stored model names may be loaded without the user's say-so."""

import ast
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

from sklearn.base import BaseEstimator

_KNOWN_PACKAGES = (
    "distpml.methods.",
    "distpml.model.blend.",
    "distpml.model.calibration.",
    "distpml.model.conformal.",
    "distpml.model.correction.",
    "distpml.model.predictor.",
    "distpml.numerics.",
    "distpml.features.",
    "sklearn.",
)
_KNOWN_NAMES = {"numpy.dtype", "scipy.sparse._csr.csr_array", "sklearn.utils.validation.check_array"}
_NOT_MODELS = ("sklearn.externals.", "sklearn.utils._testing.", "sklearn.conftest.")


def is_safe(name: str, shipped_with: Path) -> bool:
    """Classes of this package and of scikit-learn, and estimator classes that the user has; no functions.

    Importing runs a module, so it is read first. None from the folder ``shipped_with`` is imported.
    """
    if name in _KNOWN_NAMES:
        return True
    module, _, attribute = name.rpartition(".")
    known = f"{module}.".startswith(_KNOWN_PACKAGES) and not f"{module}.".startswith(_NOT_MODELS)
    if not module or "__main__" in name or not (known or _defines_subclass(module, attribute, shipped_with)):
        return False
    try:
        kind = resolve_name(f"{module}:{attribute}")
    except (ImportError, AttributeError, ValueError):
        return False
    return isinstance(kind, type) and kind.__module__ == module and (known or issubclass(kind, BaseEstimator))


def _defines_subclass(module: str, name: str, shipped_with: Path) -> bool:
    first, *rest = module.split(".")
    if not first.isidentifier() or first in sys.stdlib_module_names:
        return False
    spec = find_spec(first)
    for part in rest:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    if spec is None or not spec.origin or not spec.origin.endswith(".py"):
        return False
    source = Path(spec.origin)
    if any(path.is_relative_to(shipped_with.resolve()) for path in (source.absolute(), source.resolve())):
        return False
    classes = (node for node in ast.walk(ast.parse(source.read_bytes())) if isinstance(node, ast.ClassDef))
    return any(node.name == name and node.bases for node in classes)
