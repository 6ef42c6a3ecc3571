"""What the driver asks of a trial, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from distpml.evaluation.results import FoldScore, RungScore, State
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe
from distpml.tuning.limits import FoldLimits


class _Uncopied:
    """Tune copies configurations and results deeply and often; these are frozen, and may be large."""

    def __deepcopy__(self, memo: Any) -> Any:
        return self

    def __repr__(self) -> str:
        return type(self).__name__


@dataclass(frozen=True)
class Rung:
    """A fit to a part of the first fold's rows."""

    rows: int
    recipe: Recipe
    threshold: float  # the gain needed to go on
    patience: float = inf  # seconds, after which the fit is stopped
    slowest: float = inf  # seconds; if it takes longer, the next step would be stopped


@dataclass(frozen=True, repr=False)
class Outcome(_Uncopied):
    state: State
    folds: list[FoldScore]
    seconds: float
    error: str = ""
    prediction: Prediction | None = None  # of the folds' rows, each by the fold that left it out
    rungs: Sequence[RungScore] = ()
    waits: bool = False  # after its first fold; it counts as pruned unless it is called back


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
    rungs: tuple[Rung, ...] = ()
    patience: float = inf  # seconds, after which a fold is stopped
    wait_over: float = inf  # seconds; after a slower first fold, the trial waits
    so_far: Outcome | None = None  # of a trial that has waited
