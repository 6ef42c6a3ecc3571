"""Stores a model without pickle, and loads one without running code that the file chooses."""

import json
import os
import pickle
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

from distpml.data.checks.seen_rows import SeenRows
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.model.ensemble import Ensemble
from distpml.model.old_names import RenamingUnpickler, with_new_names
from distpml.model.skops_import import skops_io
from distpml.model.trust import is_safe
from distpml.model.tuned_files import read_weights, weights_set_aside
from distpml.model.vocabularies import packed_vocabularies, unpack_vocabularies

FORMAT = 3
TRUST_VARIABLE = "DISTPML_TRUST_MODEL"
_SEEN = "seen.npz"
_OWN_MODULE = "If that is your own estimator, put its folder on PYTHONPATH."


def write_model(model: Ensemble, folder: Path) -> bool:
    """Returns false if the model holds something that will load only with the user's trust."""
    folder.mkdir(parents=True)
    (folder / "schema.json").write_text(json.dumps({"format": FORMAT, **model.schema.to_dict()}))
    if model.seen:
        model.seen.write(folder / _SEEN)
    parts: dict[str, Any] = {"members": model.members, "blend": model.blend, "calibration": model.calibration}
    parts |= {"promised": dict(model.promised), "conformal": model.conformal}
    try:
        estimators = [member.estimator for member in model.members]
        with packed_vocabularies(estimators), weights_set_aside(estimators, folder):
            content = skops_io.dumps(parts, compression=ZIP_DEFLATED, compresslevel=1)
        unknown = skops_io.get_untrusted_types(data=content)
        doubted = _doubted(unknown, folder)
        skops_io.loads(content, trusted=unknown)
    except Exception:  # a user's estimator may hold a lambda, an open file or anything else
        import cloudpickle

        (folder / "parts.pickle").write_bytes(cloudpickle.dumps(parts))
        return False
    (folder / "parts.skops").write_bytes(content)
    return not doubted


def read_model(folder: Path, trust: bool = False, shipped_with: Path | None = None) -> Ensemble:
    """``shipped_with`` is the folder that the model came in, whose other files are not trusted either."""
    trust = trust or os.environ.get(TRUST_VARIABLE) == "1"
    try:
        schema, version = read_schema(folder)
        parts = _read_parts(folder, trust, shipped_with or folder, version)
        unpack_vocabularies([member.estimator for member in parts["members"]])
        read_weights([member.estimator for member in parts["members"]], folder)
        seen = SeenRows.read(folder / _SEEN) if (folder / _SEEN).exists() else None
        return Ensemble(
            schema,
            parts["members"],
            parts["blend"],
            parts.get("calibration"),
            seen,
            parts.get("promised", {}),
            parts.get("conformal"),
        )
    except ImportError as error:
        raise InputError(f"{folder}: the model needs code that is not here: {error}. {_OWN_MODULE}") from None
    except (OSError, KeyError, BadZipFile, pickle.UnpicklingError) as error:
        raise _damaged(folder, error) from None


def read_schema(folder: Path) -> tuple[Schema, int]:
    """And the model's format."""
    try:
        description = json.loads((folder / "schema.json").read_text())
        if (version := description.pop("format")) > FORMAT:
            raise InputError(f"{folder} holds a model of format {version}, from a newer distpml. Upgrade.")
        return Schema.from_dict(description), version
    except (OSError, KeyError, json.JSONDecodeError) as error:
        raise _damaged(folder, error) from None


def _damaged(folder: Path, error: Exception) -> InputError:
    return InputError(
        f"{folder}: the model is damaged ({error}). To rebuild it, delete model/ and repeat its search."
    )


def _read_parts(folder: Path, trust: bool, shipped_with: Path, version: int) -> Any:
    remedy = f"If you trust its source, pass --trust (in Python, trust=True) or set {TRUST_VARIABLE}=1."
    if (folder / "parts.pickle").exists():
        if not trust:
            raise InputError(f"{folder}: the model is a pickle, which can run any code as it loads. {remedy}")
        with (folder / "parts.pickle").open("rb") as file:
            return RenamingUnpickler(file).load()
    content = (folder / "parts.skops").read_bytes()
    if version < FORMAT:
        content = with_new_names(content)
    unknown = skops_io.get_untrusted_types(data=content)
    if not trust and (doubted := _doubted(unknown, shipped_with)):
        raise InputError(
            f"{folder}: the model holds {', '.join(doubted)}, which is neither known to be safe nor an "
            f"estimator class that can be imported here. {_OWN_MODULE} {remedy}"
        )
    return skops_io.loads(content, trusted=unknown)


def _doubted(types: list[str], shipped_with: Path) -> list[str]:
    return [name for name in types if not is_safe(name, shipped_with)]
