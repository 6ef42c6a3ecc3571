"""What more labelled rows are worth, measured by a quick learner on all the rows and on halves of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import log2

import numpy as np
from scipy import linalg

from distpml.data.dataset import Dataset
from distpml.methods.labels.label_sets import LabelSetRule
from distpml.metrics.prediction import Prediction
from distpml.noise.answers import in_form_of, likeliest
from distpml.noise.likeness import RIDGE, likeness
from distpml.numerics.arrays import Array
from distpml.numerics.class_noise import as_probabilities
from distpml.tasks.categorical import Categorical

_MOST_ROWS = 1500
_HALVINGS = 3
_POWER = 0.4  # with which what is left to gain falls as the rows grow


@dataclass(frozen=True)
class LearningCurve:
    rows: int
    last_doubling: Mapping[str, float]  # what it added to each metric

    def gain(self, metric: str, start: float, end: float) -> float:
        """From so many rows to so many, along a power law."""
        left = [2 ** (-_POWER * log2(rows / self.rows)) for rows in (start, end)]
        return self.last_doubling.get(metric, 0.0) * (left[0] - left[1]) / (2**_POWER - 1)


def measure_curve(task: Categorical, data: Dataset, beliefs: Array) -> LearningCurve:
    """The ``beliefs`` are taught, and stand for the truth. One row of each group or set of copies counts."""
    y, units = data.y, data.facts.units
    random = np.random.default_rng(0)
    rows = np.arange(len(y)) if units is None else np.unique(units, return_index=True)[1]
    rows = random.permutation(rows)[:_MOST_ROWS]
    kernel = likeness(data.schema, data.X[rows], beliefs[rows])
    targets = beliefs[rows].astype(np.float32)
    labels = likeliest(targets, task.picks_one)

    def measured(parts: int) -> dict[str, float]:
        scores = np.empty(targets.shape)
        for part in np.array_split(random.permutation(len(rows)), parts):
            scores[part] = _left_out(kernel[np.ix_(part, part)], targets[part])
        if task.picks_one:
            scores = as_probabilities(scores, labels)
        else:
            scores = LabelSetRule().fit(scores, labels).margins(scores)
        return task.measure(
            in_form_of(y, labels), Prediction(scores, task.decide(scores, 0.5 * task.picks_one))
        )

    whole = measured(1)
    halves = [measured(2) for _ in range(_HALVINGS)]
    gains = {
        name: float(np.mean([score - half.get(name, score) for half in halves]))
        for name, score in whole.items()
    }
    return LearningCurve(len(rows), gains)


def _left_out(kernel: Array, targets: Array) -> Array:
    """Each row's scores by the ridge regression on all the others."""
    inverse = linalg.inv(kernel + RIDGE * np.eye(len(kernel), dtype=np.float32))
    return targets - inverse @ targets / inverse.diagonal()[:, None]
