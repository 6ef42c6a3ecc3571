"""Metrics for numbers."""

from typing import Any

import numpy as np

from distpml.metrics.metric import Metric, mean, ratio
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array


def rmse(numbers: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    return mean((numbers - prediction.decided) ** 2, weights) ** 0.5


def mae(numbers: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    return mean(np.abs(numbers - prediction.decided), weights)


def r2(numbers: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    shifted = numbers - numbers[:1]  # so that a constant has no variance at all
    variance = mean(shifted**2, weights) - mean(shifted, weights) ** 2
    return 1 - ratio(rmse(numbers, prediction, weights) ** 2, variance)


NUMBER_METRICS = (
    Metric(rmse, -1, "the typical error in the target's units, with large errors counting more", (0, np.inf)),
    Metric(mae, -1, "the mean error in the target's units", (0, np.inf)),
    Metric(r2, +1, "the share of the target's variance that is explained; 1 is perfect", (-np.inf, 1)),
)
