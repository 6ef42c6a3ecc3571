"""A named way to score answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array


class _Scored(Protocol):
    @property
    def number(self) -> int: ...

    def score(self, metric: str) -> float | None: ...


_Trial = TypeVar("_Trial", bound=_Scored)


@dataclass(frozen=True)
class Metric:
    compute: Callable[[Array, Prediction], float]  # NaN where it is undefined on the given rows
    sign: int  # +1 where higher is better, −1 where lower is
    meaning: str  # for the report

    @property
    def name(self) -> str:
        return self.compute.__name__

    def gain(self, target: Array, prediction: Prediction) -> float:
        """The metric, turned so that higher is better."""
        return self.sign * self.compute(target, prediction)

    def ranked(self, trials: Iterable[_Trial]) -> list[_Trial]:
        """The complete trials, best first; of equals, the earliest."""
        scored = [(score, trial) for trial in trials if (score := trial.score(self.name)) is not None]
        scored.sort(key=lambda pair: (-self.sign * pair[0], pair[1].number))
        return [trial for _, trial in scored]


def mean_or_nan(values: Array) -> float:
    return float(values.mean()) if values.size else float("nan")
