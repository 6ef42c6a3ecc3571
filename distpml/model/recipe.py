"""How to build an estimator, in a form that travels without importing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

FEATURES = "features."  # a parameter whose name starts so is for the weighting of text, not the estimator
CLASS_WEIGHT = "class_weight_power"  # nor is this: at 0 rows count alike in an answer, and at 1 classes do
LOGARITHM = "logarithm"  # nor this, which folds settle: whether a built-in regressor learns the logarithm
DENSE_COMPONENTS = 64  # for each view of counts, where an estimator would make them dense


@dataclass(frozen=True)
class Recipe:
    estimator: Any  # "module:Class", or an unfitted estimator
    params: Mapping[str, Any] = field(default_factory=dict)
    scale: bool = False  # standardise the features first; built-in methods see to that themselves
    untouched: bool = False  # give it the rows as the user gave them
    settled: Mapping[str, int] = field(default_factory=dict)  # what the folds found, such as their rounds
    gpus: float = 0  # the share of one that a fit takes, where the cluster has any
    checkpoint: Mapping[str, Any] | None = None  # an earlier rung's, to go on from

    @property
    def feature_params(self) -> dict[str, Any]:
        return {k.removeprefix(FEATURES): v for k, v in self.params.items() if k.startswith(FEATURES)}

    def build(self) -> Any:
        from sklearn.base import clone

        params = {k: v for k, v in self.params.items() if not k.startswith(FEATURES) and k != CLASS_WEIGHT}
        if not isinstance(self.estimator, str):
            return clone(self.estimator).set_params(**clone(params, safe=False))
        logarithm = params.pop(LOGARITHM) if LOGARITHM in self.settled.keys() & params.keys() else None
        own = {name: value for name, value in params.items() if "__" not in name}
        nested = {name: value for name, value in params.items() if "__" in name}
        estimator = resolve_name(self.estimator)(**own)
        if logarithm is not None:
            estimator.logarithm = bool(logarithm)
        return estimator.set_params(**nested) if nested else estimator
