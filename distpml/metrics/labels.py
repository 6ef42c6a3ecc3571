"""Metrics for sets of labels."""

import numpy as np

from distpml.metrics.metric import Metric, mean_or_nan
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array


def _ranks(labels: Array, scores: Array) -> tuple[Array, Array, Array]:
    """For each row's labels, best first: is it true, its rank, and the true labels up to that rank.

    Tied labels all take the worst rank among them, so that a constant score earns nothing.
    """
    order = np.argsort(-scores, axis=1)
    true = np.take_along_axis(labels, order, axis=1).astype(bool)
    ordered = np.take_along_axis(scores, order, axis=1)
    width = scores.shape[1]
    rank = np.tile(np.arange(1, width + 1, dtype=np.int32), (len(scores), 1))
    rank[:, :-1][ordered[:, :-1] == ordered[:, 1:]] = width
    rank = np.minimum.accumulate(rank[:, ::-1], axis=1)[:, ::-1]
    return true, rank, np.take_along_axis(true.cumsum(axis=1, dtype=np.int32), rank - 1, axis=1)


def _labelled_ranks(labels: Array, prediction: Prediction) -> tuple[Array, Array, Array]:
    labelled = labels.any(axis=1)
    return _ranks(labels[labelled], prediction.scores[labelled])


def row_precisions(labels: Array, prediction: Prediction) -> Array:
    true, rank, hits = _labelled_ranks(labels, prediction)
    return (true * hits / rank).sum(axis=1) / true.sum(axis=1)


def average_precision(labels: Array, prediction: Prediction) -> float:
    """Over the rows that have a label, as most of the field reports it."""
    return mean_or_nan(row_precisions(labels, prediction))


def average_precision_all_rows(labels: Array, prediction: Prediction) -> float:
    """Rows without a label score 1, as in scikit-learn."""
    return 1 - float((1 - row_precisions(labels, prediction)).sum()) / len(labels)


def coverage(labels: Array, prediction: Prediction) -> float:
    """(Worst rank of a true label − 1) / labels, over the rows that have a label."""
    true, rank, _ = _labelled_ranks(labels, prediction)
    return mean_or_nan(((true * rank).max(axis=1) - 1) / labels.shape[1])


def ranking_loss(labels: Array, prediction: Prediction) -> float:
    """The share of (true, false) pairs in the wrong order, over the rows that have such a pair."""
    true, rank, hits = _labelled_ranks(labels, prediction)
    pairs = true.sum(axis=1) * (~true).sum(axis=1)
    return mean_or_nan((true * (rank - hits)).sum(axis=1)[pairs > 0] / pairs[pairs > 0])


def one_error(labels: Array, prediction: Prediction) -> float:
    """How often the best-scored label is false, over the rows that have a label."""
    top = labels[np.arange(len(labels)), prediction.scores.argmax(axis=1)]
    return mean_or_nan(top[labels.any(axis=1)] == 0)


def hamming_loss(labels: Array, prediction: Prediction) -> float:
    return mean_or_nan(labels != prediction.decided)


def _f1(labels: Array, decided: Array, axis: int | None) -> Array:
    both = np.count_nonzero(np.logical_and(labels, decided), axis=axis)
    either = np.count_nonzero(labels, axis=axis) + np.count_nonzero(decided, axis=axis)
    return np.asarray(2 * both / np.maximum(either, 1))


def macro_f1(labels: Array, prediction: Prediction) -> float:
    return mean_or_nan(_f1(labels, prediction.decided, axis=0))


def micro_f1(labels: Array, prediction: Prediction) -> float:
    return float(_f1(labels, prediction.decided, axis=None))


LABEL_METRICS = (
    Metric(average_precision, +1, "how near the top a row's right labels are ranked; 1 is perfect"),
    Metric(average_precision_all_rows, +1, "average precision, where a row without labels counts as 1"),
    Metric(coverage, -1, "how far down the ranking a row's last right label lies; lower is better"),
    Metric(ranking_loss, -1, "how often a wrong label outranks a right one; 0 is perfect"),
    Metric(one_error, -1, "how often a row's top label is wrong; 0 is perfect"),
    Metric(hamming_loss, -1, "the share of wrong yes-or-no answers; 0 is perfect"),
    Metric(macro_f1, +1, "F1 with every label counting alike; 1 is perfect"),
    Metric(micro_f1, +1, "F1 with every answer counting alike; 1 is perfect"),
)
