"""How the answers of several predictors become one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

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


@dataclass(frozen=True, eq=False, kw_only=True)
class RiskBlend(Blend):
    """A mean of risk curves is milder than its members, so its log odds are stretched about everyone's."""

    times: Array  # of the scores
    grid: Array
    centres: Array  # the log odds of the mean risk, at each time of the grid
    stretch: float = 1.0
    shift: float = 0.0

    def combine(self, predictions: Sequence[Prediction]) -> Prediction:
        mean = super().combine(predictions)
        centres = np.interp(self.times, self.grid, self.centres)
        risks = expit(centres + self.stretch * (logit(mean.scores.clip(0, 1)) - centres) + self.shift)
        # No curve may fall. The grid's own risks must not depend on which horizons are asked for.
        on_grid = np.maximum.accumulate(risks[:, -len(self.grid) :], axis=1)
        bounded = np.pad(on_grid, ((0, 0), (1, 1)), constant_values=(0, 1))
        before, after = (np.searchsorted(self.grid, self.times, side=side) for side in ("right", "left"))
        risks = np.maximum(np.minimum(risks, bounded[:, after + 1]), bounded[:, before])
        return Prediction(risks, TASKS[self.task].decide(risks, self.cut), mean.fits)
