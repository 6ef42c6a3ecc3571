"""For details.json: ROC, precision-recall and calibration curves, and the confusions."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn import metrics

from distpml.evaluation.risk_checks import Risks, weights_and_units
from distpml.evaluation.sample import Sample
from distpml.metrics.prediction import Prediction
from distpml.model.calibration import Calibration
from distpml.numerics.arrays import Array, dense
from distpml.search.results.risks import calibration_line, decisions
from distpml.tables.words import quoted
from distpml.tasks.categorical import Categorical

_MOST_CELLS = 300_000
_POINTS = 120
_MOST_CLASSES = 12
_MOST_PAIRS = 10
_PAIRED_ROWS = 5000


def curves(
    task: Categorical,
    names: Sequence[str],
    sample: Sample,
    prediction: Prediction,
    calibration: Calibration | None,
) -> dict[str, Any]:
    """The curves of the rarer of two classes, or else those of all labels or classes pooled."""
    y = sample.y
    found: dict[str, Any] = {"confusions": _confusions(names, y, prediction.decided)}
    rows = np.random.default_rng(0).permutation(len(y))[: max(_MOST_CELLS // len(names), 1)]
    truth = dense(y[rows]) > 0 if y.ndim == 2 else y[rows, None] == np.arange(len(names))
    scores = prediction.scores[rows]
    known = np.isfinite(dense(prediction.scores[rows]))
    if calibration and calibration.curves:
        own = getattr(calibration.curves, "slopes", None)
        if own is not None and len(own) not in (1, len(names)):  # the test rows have further labels
            scores, truth, known = (each[:, : len(own)] for each in (scores, truth, known))
        scores = calibration.probabilities(scores if task.is_sparse else np.where(known, scores, 0))
    rarer = int(truth.sum(axis=0).argmin()) if y.ndim == 1 and len(names) == 2 else None
    if rarer is not None:
        known &= np.arange(2) == rarer
    truth = truth[known]
    chances = dense(scores)[known]
    weights, units = (each[rows][known.nonzero()[0]] for each in weights_and_units(sample))
    risks = Risks(chances, truth, weights, units)
    if not risks.has_both:
        return found
    false, true, _ = metrics.roc_curve(truth, chances, sample_weight=weights)
    precision, recall, _ = metrics.precision_recall_curve(truth, chances, sample_weight=weights)
    has_chances = calibration or task.scores_are_probabilities
    found["curves"] = {
        "of": None if rarer is None else names[rarer],
        "roc": _thinned(false, true),
        "auc": float(metrics.auc(false, true)),
        "precision": _thinned(recall[:-1], precision[:-1]),
        "share": risks.share,
        "calibration": risks.calibration(by_rank=rarer is not None) if has_chances else [],
        "line": calibration_line(risks) if task.scores_are_probabilities else None,
    }
    if rarer is not None and has_chances and risks.has_enough:
        found["decisions"] = [decisions(risks, quoted(names[rarer]))]
    return found


def _thinned(x: Array, y: Array) -> list[list[float]]:
    """Points at even steps along the curve."""
    length = np.cumsum(np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])))
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _POINTS)).clip(max=len(x) - 1))
    return list(np.column_stack([x, y])[kept].round(4).tolist())


def _confusions(names: Sequence[str], y: Array, decided: Array) -> dict[str, Any]:
    """A table for few classes. Otherwise the commonest pairs of a missed label and one given in its place."""
    if y.ndim == 1 and len(names) <= _MOST_CLASSES:
        return {
            "names": list(names),
            "matrix": metrics.confusion_matrix(y, decided, labels=range(len(names))).tolist(),
        }
    pairs: Counter[tuple[int, int]] = Counter()
    for row in range(rows := min(len(y), _PAIRED_ROWS)):
        right, given = (
            set(each[row : row + 1].tolist() if each.ndim == 1 else each[row : row + 1].nonzero()[1].tolist())
            for each in (y, decided)
        )
        pairs.update(product(right - given, given - right))
    return {
        "rows": rows,
        "pairs": [[names[a], names[b], n] for (a, b), n in pairs.most_common(_MOST_PAIRS) if n > 1],
    }
