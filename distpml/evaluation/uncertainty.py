"""How far a score can be trusted: its sampling interval, and what it gained by being the one chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from distpml.evaluation.results import State, Trial
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array

_RESAMPLES = 200
_MOST_CELLS = 40_000  # per resample


@dataclass(frozen=True)
class Interval:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def shifted(self, by: float) -> "Interval":
        return Interval(self.value + by, self.low + by, self.high + by)


def bootstrap(
    metric: Metric, y: Array, prediction: Prediction, groups: Array | None, minus: Prediction | None = None
) -> Interval:
    """The metric, or its difference from another model's, by resampling rows or whole groups.

    On large data the resamples are smaller than the data, and their spread is scaled to match.
    """

    def statistic(rows: Array | slice) -> float:
        return metric.compute(y[rows], prediction[rows]) - (
            metric.compute(y[rows], minus[rows]) if minus else 0
        )

    order = np.arange(len(y)) if groups is None else np.argsort(groups, kind="stable")
    sizes = np.ones(len(y), dtype=int) if groups is None else np.unique(groups, return_counts=True)[1]
    starts = sizes.cumsum() - sizes
    drawn = min(len(sizes), max(100, len(sizes) * _MOST_CELLS // prediction.scores.size))
    random, values = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        units = random.integers(len(sizes), size=drawn)
        offsets = np.repeat(starts[units] - (sizes[units].cumsum() - sizes[units]), sizes[units])
        values.append(statistic(order[offsets + np.arange(len(offsets))]))
    value, finite = statistic(slice(None)), np.array(values)[np.isfinite(values)]
    # Centred on the median, since some metrics, like macro F1, sink in a resample that lacks rare labels.
    low, middle, high = np.quantile(finite, [0.025, 0.5, 0.975]) if len(finite) else (value,) * 3
    shrink = (drawn / len(sizes)) ** 0.5
    return Interval(value, float(value + (low - middle) * shrink), float(value + (high - middle) * shrink))


def optimism(metric: Metric, trials: Sequence[Trial]) -> float:
    """How much of the winner's cross-validated gain is luck, from being the best of many.

    It is the expected maximum of the noise in the scores of the contenders: the trials that the winner does
    not clearly beat on the same folds. Pruned trials count too. A clear winner has no contender, and no luck.
    """
    winner, *_ = metric.ranked(trials)
    best = np.array(winner.scores(metric.name))
    others = [trial for trial in trials if trial.state is not State.FAILED and trial is not winner]
    gaps = [metric.sign * (best[: len(trial.folds)] - trial.scores(metric.name)) for trial in others]
    spread = _pooled_spread(gaps) or float(best.std(ddof=1)) * 2**0.5
    for _ in range(2):  # the spread among contenders is smaller than among all
        gaps = [gap for gap in gaps if gap.mean() <= 3.5 * spread / len(gap) ** 0.5]
        spread = _pooled_spread(gaps) or spread
    z = np.linspace(0, 8, 801)
    expected_maximum = np.trapezoid(1 - ndtr(z) ** (len(gaps) + 1) - ndtr(-z) ** (len(gaps) + 1), z)
    return float(max(expected_maximum, 0) * spread / (2 * len(best)) ** 0.5)


def _pooled_spread(gaps: Sequence[Array]) -> float:
    freedom = sum(len(gap) - 1 for gap in gaps)
    return float(sum(len(gap) * gap.var() for gap in gaps) / freedom) ** 0.5 if freedom else 0.0
