"""A figure that reads the answers to choose the label sets. Only a comparison's tables may show it."""

from typing import Any

import numpy as np

from distpml.metrics.labels import micro_f1
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.sparse_rows import best_columns, from_cells


def micro_f1_true_count(labels: Matrix, prediction: Prediction, weights: Array | None = None) -> Any:
    """Each row is given its best-scored labels, as many as it has. Of tied labels the earlier comes first."""
    counts = (labels != 0).sum(axis=1)
    best = best_columns(prediction.scores, max(int(counts.max(initial=0)), 1))
    rows, places = np.nonzero((np.arange(best.shape[1]) < counts[:, None]) & (best >= 0))
    given = from_cells(True, rows, best[rows, places], labels.shape)
    decided = dense(given) if isinstance(labels, np.ndarray) else given
    return micro_f1(labels, Prediction(prediction.scores, decided), weights)


TRUE_COUNT = Metric(
    micro_f1_true_count,
    +1,
    "uses the truth: each test row is given as many labels as it really has, which is unknown for new rows. "
    "It is our guess at how the WPML³CP paper scores F1",
)
