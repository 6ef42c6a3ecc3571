"""Metrics for the time to an event. ``y`` has a time and a 0 or 1 for each row.

Those that weigh rows by the chance of being followed learn that chance from the scored rows themselves.
The scores are risks: at each horizon, and then at each time of a grid.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from distpml.metrics.metric import Metric, mean_of_defined, ratio
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.numerics.survival import concordant_pairs, inverse, still_followed


def c_index(y: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    weights = _or_ones(weights, y)
    return _concordance(y, prediction, prediction.decided, weights, weights)


@dataclass(frozen=True, eq=False)
class Timed:
    """The metrics that need to know the times of the scores."""

    horizons: Array
    grid: Array

    def ipcw_c_index(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Any:
        """Uno's, of the events before the grid's end."""
        weights = _or_ones(weights, y)
        own = inverse(still_followed(y[:, 0], y[:, 1], weights).at(y[:, 0])) ** 2 * (y[:, 0] < self.grid[-1])
        return _concordance(y, prediction, prediction.decided, weights, weights * own)

    def integrated_brier(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Any:
        """Graf's, from the grid's first time to its last."""
        weights = _or_ones(weights, y)
        time, event = y.T
        followed = still_followed(time, event, weights)
        risks = prediction.scores[:, len(self.horizons) :]
        has_ended = time[:, None] <= self.grid
        cases = (weights * event * inverse(followed.at(time))) @ ((1 - risks) ** 2 * has_ended)
        controls = weights @ (risks**2 * ~has_ended) * inverse(followed.at(self.grid))
        span = self.grid[-1] - self.grid[0]
        errors = np.trapezoid(cases + controls, self.grid) / span if span else (cases + controls)[..., 0]
        return ratio(errors, weights.sum(axis=-1))

    def horizon_auc(self, y: Array, prediction: Prediction, weights: Array | None = None) -> Any:
        """Of the rows with an event by a horizon, against those followed beyond it. The horizons' mean."""
        weights = _or_ones(weights, y)
        time, event = y.T
        cases = weights * inverse(still_followed(time, event, weights).at(time))
        areas = []
        for horizon, risks in zip(self.horizons, prediction.scores.T, strict=False):
            # With only two times, the pairs that can be compared are those of a case and a control.
            coarse = np.column_stack([time > horizon, event * (time <= horizon)])
            areas.append(_concordance(coarse, prediction, risks, weights * (time > horizon), cases))
        return mean_of_defined(areas)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        pairs = "how often, of two rows, the one with the earlier event has the higher risk"
        return (
            Metric(c_index, +1, f"{pairs}; 0.5 is chance, 1 is perfect"),
            Metric(self.ipcw_c_index, +1, f"{pairs}, weighted for censoring; 0.5 is chance"),
            Metric(self.integrated_brier, -1, "the squared error of the risks over time; 0 is perfect"),
            Metric(
                self.horizon_auc,
                +1,
                "how often a row with an event by the horizon outranks one without; 0.5 is chance",
            ),
        )


def _concordance(y: Array, prediction: Prediction, risk: Array, weights: Array, case_weights: Array) -> Any:
    """Rows are only ever ranked against rows that the same fit scored."""
    counts = [
        concordant_pairs(y[rows, 0], y[rows, 1], risk[rows], weights[..., rows], case_weights[..., rows])
        for rows in _by_fit(prediction)
    ]
    return ratio(*np.sum(counts, axis=0))


def _by_fit(prediction: Prediction) -> Iterator[Array]:
    fits = np.zeros(len(prediction.decided)) if prediction.fits is None else prediction.fits
    return (np.flatnonzero(fits == fit) for fit in np.unique(fits))


def _or_ones(weights: Array | None, y: Array) -> Array:
    return np.ones(len(y)) if weights is None else weights
