"""Metrics for sets of labels."""

from typing import Any

import numpy as np

from distpml.metrics.metric import Metric, mean, ratio, total
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.sparse_rows import best_columns, packed, values_at

_CHUNK_CELLS = 1_000_000


class _Ranks:
    """For each true label, row by row: its rank, and the true labels up to that rank.

    Tied labels all take the worst rank among them, so that a constant score earns nothing.
    """

    def __init__(self, labels: Matrix, scores: Matrix) -> None:
        rows, columns = labels.nonzero()
        self.counts = np.bincount(rows, minlength=len(labels))
        self.labelled = self.counts > 0
        own = values_at(scores, rows, columns)
        rivals = scores if isinstance(scores, np.ndarray) else packed(scores)[0]
        self.rank = np.empty(len(own), int)
        step = max(_CHUNK_CELLS // rivals.shape[1], 1)
        for start in range(0, len(own), step):
            cells = slice(start, start + step)
            self.rank[cells] = np.count_nonzero(rivals[rows[cells]] >= own[cells, None], axis=1)
        if rivals is not scores:
            self.rank[own == 0] = scores.shape[1]
        places = rows.astype(np.int64) * (scores.shape[1] + 1) + self.rank
        firsts = self.counts.cumsum() - self.counts
        self.hits = np.searchsorted(np.sort(places), places, side="right") - firsts[rows]

    def by_row(self, values: Array, join: np.ufunc = np.add) -> Array:
        """For the rows that have a label."""
        return join.reduceat(values, (self.counts.cumsum() - self.counts)[self.labelled])


def row_precisions(labels: Matrix, prediction: Prediction) -> Array:
    ranks = _Ranks(labels, prediction.scores)
    return ranks.by_row(ranks.hits / ranks.rank) / ranks.counts[ranks.labelled]


def _unknown(prediction: Prediction) -> Array | int:
    """How many labels of each row are left out."""
    return np.isneginf(prediction.scores).sum(axis=1) if isinstance(prediction.scores, np.ndarray) else 0


def _both(labels: Matrix, decided: Matrix) -> Matrix:
    return np.logical_and(labels, decided) if isinstance(decided, np.ndarray) else decided * (labels != 0)


def wholly_right(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """The share of the rows without a wrong or a missing label."""
    return mean(((labels != 0) != (prediction.decided != 0)).sum(axis=1) == 0, weights)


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
    ranks = _Ranks(labels, prediction.scores)
    return mean((ranks.by_row(ranks.rank, np.maximum) - 1) / labels.shape[1], weights, ranks.labelled)


def ranking_loss(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """The share of (true, false) pairs in the wrong order, over the rows that have such a pair."""
    ranks = _Ranks(labels, prediction.scores)
    pairs = ranks.counts * (labels.shape[1] - ranks.counts - _unknown(prediction))
    wrong = ranks.by_row(ranks.rank - ranks.hits)[pairs[ranks.labelled] > 0]
    return mean(wrong / pairs[pairs > 0], weights, pairs > 0)


def _top_hits(labels: Matrix, prediction: Prediction, k: int) -> Array:
    """Of tied labels the earlier comes first, as in `predict --top`."""
    best = best_columns(prediction.scores, k)
    hits = values_at(labels, np.arange(len(best)).repeat(best.shape[1]), best.ravel()).reshape(best.shape)
    return ((hits != 0) & (best >= 0)).sum(axis=1)


def one_error(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    """How often the best-scored label is false, over the rows that have a label."""
    labelled = labels.any(axis=1)
    return mean(_top_hits(labels, prediction, 1)[labelled] == 0, weights, labelled)


def _precision_at(k: int) -> Metric:
    def precision(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
        """Over the rows that have a label."""
        labelled = labels.any(axis=1)
        return mean(_top_hits(labels, prediction, k)[labelled] / k, weights, labelled)

    precision.__name__ = f"precision_at_{k}"
    return Metric(precision, +1, f"the share of right labels among a row's top {k}; higher is better")


def hamming_loss(labels: Array, prediction: Prediction, weights: Array | None = None) -> Any:
    known = np.full(len(labels), labels.shape[1]) - _unknown(prediction)
    return ratio(total((labels != prediction.decided).sum(axis=1), weights), total(known, weights))


def _f1(labels: Array, decided: Array, weights: Array | None, pooled: bool) -> Any:
    both = _both(labels, decided)
    either = (labels != 0).astype(np.uint8) + (decided != 0)
    if pooled:
        both = both.sum(axis=1)[:, None]
        either = either.sum(axis=1)[:, None]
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
