"""What the driver asks of a trial, and what the trial reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from distpml.evaluation.results import FoldScore, RungScore, State
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe
from distpml.tuning.capacity import Capacity
from distpml.tuning.limits import FoldLimits


@dataclass(frozen=True)
class Rung:
    """A fit to a sample of the first fold's training rows."""

    rows: int
    recipe: Recipe
    resumes: bool = False  # if so, it is a part of that fold's own fit, and ``rows`` only names it


@dataclass(frozen=True)
class Plan:
    """The fits of one trial: its rungs, smallest first, and then its folds."""

    number: int
    recipe: Recipe
    folds: Any  # a reference to the Folds in Ray's object store
    n_folds: int
    metric: str
    limits: FoldLimits
    capacity: Capacity
    rungs: tuple[Rung, ...] = ()
    is_timed: bool = False  # a fit that is no longer wanted must then free its CPU at once


@dataclass(frozen=True)
class Outcome:
    """A trial's results so far. It counts as pruned until it is complete or has failed."""

    state: State = State.PRUNED
    folds: Sequence[FoldScore] = ()
    seconds: float = 0.0
    error: str = ""
    prediction: Prediction | None = None  # once complete: of each fold's rows, by the fit that left them out
    rungs: Sequence[RungScore] = ()

    @property
    def has_ended(self) -> bool:
        return self.state is not State.PRUNED
