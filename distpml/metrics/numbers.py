"""Metrics for numbers."""

import numpy as np

from distpml.metrics.metric import Metric, mean_or_nan
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array


def rmse(numbers: Array, prediction: Prediction) -> float:
    return mean_or_nan((numbers - prediction.decided) ** 2) ** 0.5


def mae(numbers: Array, prediction: Prediction) -> float:
    return mean_or_nan(np.abs(numbers - prediction.decided))


def r2(numbers: Array, prediction: Prediction) -> float:
    variance = float(numbers.var())
    return 1 - rmse(numbers, prediction) ** 2 / variance if variance else float("nan")


NUMBER_METRICS = (
    Metric(rmse, -1, "the typical error in the target's units, with large errors counting more"),
    Metric(mae, -1, "the mean error in the target's units"),
    Metric(r2, +1, "the share of the target's variance that is explained; 1 is perfect"),
)
