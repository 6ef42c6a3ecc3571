"""Rising curves that turn scores into probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression, minimize_scalar
from scipy.special import expit, logit, softmax

from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import mapped

_SMALLEST_BIN = 10  # cells
_BIN_STEP = 0.25  # between bins, in log-odds of the scores' quantile
_LABEL_PRIORS = (20.0, 2.0)  # how firmly a label's own slope and offset are held to those of all labels
_NEWTON_STEPS = 8
_FAR = 50.0


@dataclass(frozen=True, eq=False)
class LabelCurves:
    """One rising curve from scores to log-odds, which each label tilts and shifts."""

    knots: Array
    log_odds: Array
    slopes: Array
    offsets: Array

    def probabilities(self, scores: Array) -> Array:
        return mapped(scores, self._probabilities)

    def _probabilities(self, scores: Array) -> Array:
        return expit(self.slopes * np.interp(scores, self.knots, self.log_odds) + self.offsets)


@dataclass(frozen=True, eq=False)
class ClassCurve:
    """The same where one label of a row is true: log-odds of being a candidate, sharpened and normalised."""

    knots: Array
    log_odds: Array
    sharpness: float

    def probabilities(self, scores: Array) -> Array:
        return softmax(self.sharpness * np.interp(scores, self.knots, self.log_odds), axis=1)


def fit_label_curves(scores: Array, targets: Array, weights: Array) -> LabelCurves:
    """``targets`` has the shape of ``scores``, and ``weights`` is a column."""
    knots, log_odds = _shared_curve(scores, targets, weights)
    return LabelCurves(knots, log_odds, *_label_lines(np.interp(scores, knots, log_odds), targets, weights))


def fit_shared_curve(scores: Array, targets: Array, weights: Array) -> LabelCurves:
    """The same curve for every label."""
    return LabelCurves(*_shared_curve(scores, targets, weights), np.ones(1), np.zeros(1))


def fit_line(log_odds: Array, targets: Array, weights: Array) -> LabelCurves:
    """For scores that are roughly log-odds already. It leaves no ties."""
    ends = np.array([-_FAR, _FAR])
    return LabelCurves(ends, ends, *_label_lines(log_odds, targets, weights))


def fit_class_curve(scores: Array, candidates: Array, weights: Array) -> ClassCurve:
    """By the likelihood that the true class is among the candidates."""
    knots, log_odds = _shared_curve(scores, candidates, weights)

    def surprise(sharpness: float) -> float:
        chances = ClassCurve(knots, log_odds, sharpness).probabilities(scores)
        return -np.average(np.log((chances * candidates).sum(axis=1).clip(min=1e-9)), weights=weights[:, 0])

    return ClassCurve(knots, log_odds, float(minimize_scalar(surprise, bounds=(0.05, 5)).x))


def flat_cells(*tables: Array) -> list[Array]:
    """Each table's cells in one line, after broadcasting."""
    return [table.ravel() for table in np.broadcast_arrays(*tables)]


def _shared_curve(scores: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    """Isotonic regression on bins that narrow towards both ends, where the cuts lie."""
    scores, targets, weights = flat_cells(scores, targets, weights)
    reach = np.log(max(len(scores) / _SMALLEST_BIN, 2) - 1)
    levels = expit(np.linspace(-reach, reach, 1 + int(2 * reach / _BIN_STEP)))
    bins = np.searchsorted(np.unique(np.quantile(scores, levels, method="lower")), scores)
    sizes = np.bincount(bins, weights)
    centres, hits = (np.bincount(bins, weights * values)[sizes > 0] for values in (scores, targets))
    sizes = sizes[sizes > 0]
    pooled = isotonic_regression(hits / sizes, weights=sizes).blocks[:-1]
    centres, hits, sizes = (np.add.reduceat(values, pooled) for values in (centres, hits, sizes))
    return centres / sizes, logit(isotonic_regression((hits + 0.5) / (sizes + 1), weights=sizes).x)


def _label_lines(log_odds: Array, targets: Array, row_weights: Array) -> tuple[Array, Array]:
    """Each label's logistic regression on the shared log-odds, all by Newton's method at once."""
    start = np.array([1.0, 0.0])
    priors = np.array(_LABEL_PRIORS)
    lines = np.tile(start, (targets.shape[1], 1))
    for _ in range(_NEWTON_STEPS):
        chances = expit(lines[:, 0] * log_odds + lines[:, 1])
        errors = row_weights * (chances - targets)
        weights = row_weights * chances * (1 - chances)
        gradient = np.column_stack([(errors * log_odds).sum(axis=0), errors.sum(axis=0)])
        tilted = weights * log_odds
        moments = [(tilted * log_odds).sum(axis=0), *[tilted.sum(axis=0)] * 2, weights.sum(axis=0)]
        hessian = np.column_stack(moments).reshape(-1, 2, 2) + np.diag(priors)
        step = np.linalg.solve(hessian, (gradient + priors * (lines - start))[..., None])[..., 0]
        lines -= step / np.abs(step * [3, 1]).max(axis=1, keepdims=True).clip(min=1)  # or it may overshoot
    return lines[:, 0].clip(min=0.05), lines[:, 1]
