"""How the answers of several predictors become one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.tasks.catalog import TASKS


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted mean. Label scores come on any scale, so each member's are first made probabilities."""

    task: str
    weights: Array
    calibrations: Array | None = None  # per member, the slope and intercept of a logistic curve
    cut: float | Array = 0.5  # the blended score above which a label is predicted; or the classes' weights

    def combine(self, predictions: Sequence[Prediction]) -> Prediction:
        scores = [prediction.scores for prediction in predictions]
        if self.calibrations is not None:
            scores = [expit(a * raw + b) for raw, (a, b) in zip(scores, self.calibrations, strict=True)]
        mean = np.average(scores, axis=0, weights=self.weights)
        return Prediction(mean, TASKS[self.task].decide(mean, self.cut), predictions[0].fits)
