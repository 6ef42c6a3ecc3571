"""The results of fits and trials. Trial actors load this module, so it imports nothing heavy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import fmean
from typing import Any


@dataclass(frozen=True)
class FoldScore:
    metrics: Mapping[str, float]
    started: float  # seconds since the epoch
    seconds: float
    node: str = ""
    history: Sequence[float] = ()  # the solver's objective, round by round
    scoring_seconds: float = 0.0  # part of ``seconds``
    saved_seconds: float = 0.0  # by work that an earlier fit had done
    settled: Mapping[str, int] = field(default_factory=dict)  # such as its rounds, for a fit to all rows

    @property
    def seconds_alone(self) -> float:
        return self.seconds + self.saved_seconds


@dataclass(frozen=True)
class RungScore:
    """The search's metric after a fit to few rows. It compares only with scores of the same rung."""

    rows: int
    score: float
    started: float
    seconds: float


class State(StrEnum):
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"


@dataclass(frozen=True)
class Trial:
    """A finished trial. Only a complete one has every fold, and only a complete one can win."""

    number: int
    method: str
    params: Mapping[str, Any]
    state: State
    folds: Sequence[FoldScore] = field(repr=False)
    seconds: float  # spent in rungs and folds
    error: str = ""  # why it failed, or that time stopped it
    rungs: Sequence[RungScore] = field(default=(), repr=False)

    def scores(self, metric: str) -> list[float]:
        return [fold.metrics[metric] for fold in self.folds]

    def settled(self) -> dict[str, int]:
        """The mean of each thing that every fold found."""
        found = [fold.settled for fold in self.folds]
        names = [name for name in found[0] if all(name in each for each in found)] if found else []
        return {name: round(fmean(each[name] for each in found)) for name in names}

    def score(self, metric: str) -> float | None:
        """The cross-validated score, if there is one."""
        return fmean(self.scores(metric)) if self.state is State.COMPLETE else None
