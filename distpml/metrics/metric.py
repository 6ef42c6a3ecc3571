"""A named way to score answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array


class _Scored(Protocol):
    @property
    def number(self) -> int: ...

    def score(self, metric: str) -> float | None: ...


_Trial = TypeVar("_Trial", bound=_Scored)


@dataclass(frozen=True)
class Metric:
    """``compute(target, prediction, weights=None)`` is NaN where it is undefined on the given rows.

    With several sets of weights, of shape (sets, rows), it gives a value for each.
    """

    compute: Callable[..., Any]
    sign: int  # +1 where higher is better, −1 where lower is
    meaning: str  # for the report
    bounds: tuple[float, float] = (0, 1)
    by_output: bool = False  # a rare label or class counts as much as a common one

    @property
    def name(self) -> str:
        return self.compute.__name__

    def gain(self, target: Array, prediction: Prediction, weights: Array | None = None) -> float:
        """The metric, turned so that higher is better."""
        return self.sign * self.compute(target, prediction, weights)

    def ranked(self, trials: Iterable[_Trial]) -> list[_Trial]:
        """The complete trials, best first; of equals, the earliest."""
        scored = [(score, trial) for trial in trials if (score := trial.score(self.name)) is not None]
        scored.sort(key=lambda pair: (-self.sign * pair[0], pair[1].number))
        return [trial for _, trial in scored]


def scorer_metric(name: str) -> Metric:
    """A scorer of scikit-learn's. It judges an estimator, so it is undefined on a prediction alone."""

    def undefined(*_: Any) -> float:
        return float("nan")

    undefined.__name__ = name
    return Metric(undefined, +1, "a scorer of your own; higher is better", (-np.inf, np.inf))


def total(values: Array, weights: Array | None) -> Any:
    """Over the rows."""
    return values.sum(axis=0) if weights is None else weights @ values


def ratio(part: Any, whole: Any) -> Any:
    """NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient = np.where(np.equal(whole, 0), np.nan, np.divide(part, whole, dtype=float))
    return quotient if quotient.ndim else float(quotient)


def mean(values: Array, weights: Array | None, among: Any = None) -> Any:
    """``among`` marks the rows that the values are of, unless they are of all."""
    if weights is None:
        return ratio(values.sum(dtype=float), len(values))
    counted = np.zeros((weights.shape[-1], 2))
    counted[slice(None) if among is None else among] = np.column_stack([values, np.ones(len(values))])
    return ratio(*(weights @ counted).T)


def mean_of_defined(values: Any) -> Any:
    """Along the first axis."""
    return ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))
