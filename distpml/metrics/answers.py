"""Precision and recall. No search is steered by either, since each alone is easy to make perfect."""

from typing import Any

import numpy as np

from distpml.metrics.metric import Metric, mean, mean_of_defined, ratio, total
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array


def precision(y: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """Of all tags together, or the mean over the classes that are answered."""
    return _found(prediction.decided, y, weights)


def recall(y: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    return _found(y, prediction.decided, weights)


def _found(sought: Array, among: Array, weights: Array | None) -> Any:
    if sought.ndim == 2:
        both = (sought != 0).astype(np.uint8) * (among != 0)
        return ratio(total(both.sum(axis=1), weights), total((sought != 0).sum(axis=1), weights))
    members = (sought == index for index in np.unique(sought))
    return mean_of_defined([mean((sought == among)[rows], weights, rows) for rows in members])


ANSWER_METRICS = (
    Metric(precision, +1, "the share of the answers that are right"),
    Metric(recall, +1, "the share of the true answers that are found"),
)
