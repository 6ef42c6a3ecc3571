"""Metrics for sets of labels."""

from typing import Any

import numpy as np

from distpml.metrics.metric import Metric, mean, ratio, total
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


def average_precision(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """Over the rows that have a label, as most of the field reports it."""
    return mean(row_precisions(labels, prediction), weights, labels.any(axis=1))


def average_precision_all_rows(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """Rows without a label score 1, as in scikit-learn."""
    precisions = np.ones(len(labels))
    precisions[labels.any(axis=1)] = row_precisions(labels, prediction)
    return mean(precisions, weights)


def coverage(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """(Worst rank of a true label − 1) / labels, over the rows that have a label."""
    true, rank, _ = _labelled_ranks(labels, prediction)
    return mean(((true * rank).max(axis=1) - 1) / labels.shape[1], weights, labels.any(axis=1))


def ranking_loss(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """The share of (true, false) pairs in the wrong order, over the rows that have such a pair."""
    false = (labels == 0).sum(axis=1) - np.isneginf(prediction.scores).sum(axis=1)
    mixed = labels.any(axis=1) & (false > 0)
    true, rank, hits = _ranks(labels[mixed], prediction.scores[mixed])
    return mean((true * (rank - hits)).sum(axis=1) / (true.sum(axis=1) * false[mixed]), weights, mixed)


def one_error(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """How often the best-scored label is false, over the rows that have a label."""
    top, labelled = labels[np.arange(len(labels)), prediction.scores.argmax(axis=1)], labels.any(axis=1)
    return mean(top[labelled] == 0, weights, labelled)


def _precision_at(k: int) -> Metric:
    def precision(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
        """Over the rows that have a label. Of tied labels the earlier comes first, as in `predict --top`."""
        labelled = labels.any(axis=1)
        scores, labels = prediction.scores[labelled].astype(float), labels[labelled]
        rows, hits = np.arange(len(labels)), np.zeros(len(labels))
        for _ in range(min(k, labels.shape[1])):
            best = scores.argmax(axis=1)
            hits += labels[rows, best]
            scores[rows, best], labels[rows, best] = -np.inf, 0
        return mean(hits / k, weights, labelled)

    precision.__name__ = f"precision_at_{k}"
    return Metric(precision, +1, f"the share of right labels among a row's top {k}; higher is better")


def hamming_loss(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    known = labels.shape[1] - np.isneginf(prediction.scores).sum(axis=1)
    return ratio(total((labels != prediction.decided).sum(axis=1), weights), total(known, weights))


def _f1(labels: Array, decided: Array, weights: Array | None, pooled: bool) -> Any:
    both, either = np.logical_and(labels, decided), (labels != 0).astype(np.uint8) + (decided != 0)
    if pooled:
        both, either = both.sum(axis=1, keepdims=True), either.sum(axis=1, keepdims=True)
    f1 = np.nan_to_num(ratio(2 * total(both, weights), total(either, weights)))
    return ratio(f1.sum(axis=-1), f1.shape[-1])


def macro_f1(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    return _f1(labels, prediction.decided, weights, pooled=False)


def micro_f1(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    return _f1(labels, prediction.decided, weights, pooled=True)


LABEL_METRICS = (
    Metric(average_precision, +1, "how near the top a row's right labels are ranked; 1 is perfect"),
    Metric(average_precision_all_rows, +1, "average precision, where a row without labels counts as 1"),
    Metric(coverage, -1, "how far down the ranking a row's last right label lies; lower is better"),
    Metric(ranking_loss, -1, "how often a wrong label outranks a right one; 0 is perfect"),
    Metric(one_error, -1, "how often a row's top label is wrong; 0 is perfect"),
    Metric(hamming_loss, -1, "the share of wrong yes-or-no answers; 0 is perfect"),
    Metric(macro_f1, +1, "F1 with every label counting alike; 1 is perfect", by_output=True),
    Metric(micro_f1, +1, "F1 with every answer counting alike; 1 is perfect"),
    *map(_precision_at, (1, 3, 5)),
)
