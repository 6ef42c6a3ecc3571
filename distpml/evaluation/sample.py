"""The answers that a prediction is scored against."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Sample:
    """Answers, with what a metric and its interval need to know of them.

    There is an entry for each prediction, so repeated cross-validation gives a row several entries.
    """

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
        """The index of each row's first entry, to count every row once."""
        return np.sort(np.unique(self.rows, return_index=True)[1])

    def events(self, outputs: int) -> int | None:
        """Where the outcome is an event, or one of two classes."""
        is_event = self.task.is_event(self.y[self.firsts], outputs)
        return None if is_event is None else int(is_event.sum())

    def score(self, metric: Metric, prediction: Prediction) -> float:
        return metric.compute(self.y, prediction, self.weights)

    def measure(self, prediction: Prediction) -> dict[str, float]:
        return self.task.measure(self.y, prediction, self.weights)


def for_every_row(answer: Prediction, rows: int) -> Prediction:
    """Repeat a prediction of one row."""
    return answer[np.zeros(rows, dtype=int)]
