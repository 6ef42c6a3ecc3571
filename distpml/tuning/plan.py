"""What the driver asks of a trial, and what comes back."""

from dataclasses import dataclass
from typing import Any

from distpml.evaluation.results import FoldScore, State
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe
from distpml.tuning.limits import FoldLimits


class _Uncopied:
    """Tune copies configurations and results deeply and often; these are frozen, and may be large."""

    def __deepcopy__(self, memo: Any) -> Any:
        return self

    def __repr__(self) -> str:
        return type(self).__name__


@dataclass(frozen=True, repr=False)
class Plan(_Uncopied):
    number: int
    recipe: Recipe
    folds: Any  # a reference to the Folds in Ray's object store
    n_folds: int
    metric: str
    sign: int
    thresholds: tuple[float, ...]  # the mean gain needed to go on after each fold; empty to run them all
    limits: FoldLimits
    width: int  # folds in flight


@dataclass(frozen=True, repr=False)
class Outcome(_Uncopied):
    state: State
    folds: list[FoldScore]
    seconds: float
    error: str = ""
    prediction: Prediction | None = None  # of every searched row, by the fold that left it out
