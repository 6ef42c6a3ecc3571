"""The rows that a model is assessed on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from distpml.data.scored_rows import ScoredRows
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import SparseRows
from distpml.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Sample:
    """An entry for each prediction. Repeated cross-validation predicts a row several times."""

    task: Task
    y: Array
    rows: Array  # each entry's row, by any numbering
    groups: Array | None = None
    weights: Array | None = None

    def __getitem__(self, entries: Array) -> Self:
        arrays = {name: part[entries] for name, part in vars(self).items() if hasattr(part, "shape")}
        return replace(self, **arrays)

    @property
    def firsts(self) -> Array:
        """Each row's first entry."""
        return np.sort(np.unique(self.rows, return_index=True)[1])

    def score(self, metric: Metric, prediction: Prediction) -> float:
        return metric.compute(self.y, prediction, self.weights)

    def measure(self, prediction: Prediction) -> dict[str, float]:
        return self.task.measure(self.y, prediction, self.weights)


def sample_of(task: Task, rows: ScoredRows) -> Sample:
    return Sample(task, rows.y, np.arange(len(rows.y)), rows.facts.groups, rows.facts.weights)


def widened(task: Task, prediction: Prediction, outputs: int) -> Prediction:
    """With further labels or classes, which the model never gives and ranks last."""
    if not (more := outputs - prediction.scores.shape[1]):
        return prediction
    if task.is_sparse:
        parts, shape = (
            map(SparseRows, (prediction.scores, prediction.decided)),
            (len(prediction.scores), outputs),
        )
        return Prediction(*(SparseRows((part.data, part.indices, part.indptr), shape) for part in parts))
    padding, lowest = ((0, 0), (0, more)), 0 if task.has_classes else prediction.scores.min() - 1
    decided = prediction.decided if task.has_classes else np.pad(prediction.decided, padding)
    return Prediction(np.pad(prediction.scores, padding, constant_values=lowest), decided)


def for_every_row(answer: Prediction, rows: int) -> Prediction:
    return answer[np.zeros(rows, dtype=int)]
