"""Corrects a model of the candidates by the few rows whose labels are exact.

False labels that follow the features cannot be told from true ones by candidates alone. A small logistic
model, from the candidate model's scores and the features' main directions to the exact labels, can do so.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd

from distpml.features.preprocessing import Preprocessor
from distpml.metrics.labels import micro_f1, row_precisions
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix

FEWEST_ROWS = 15
_MOST_ROWS = 1000
_DIRECTIONS = 32
_KEEPS_ORDER = 1e9  # a penalty that leaves only the weights that all labels share
_PENALTIES = (20.0, 3.0)
_INNER_FOLDS = 5
_SHARED = 3  # weights: of the score, of its rank in the row, and an intercept
_WORTHWHILE_F1 = 0.02


@dataclass(frozen=True, eq=False)
class VerifiedCorrection:
    inputs: "_Inputs"
    weights: Array
    cut: float

    def predict(self, X: Matrix, scores: Array) -> Prediction:
        return _prediction(_log_odds(self.weights, *self.inputs.transform(X, scores)), self.cut)


def rows_to_correct_by(verified: Array, shared: bool) -> Array:
    """Marks the verified rows to leave out of a fit, so that its scores on them are those of new rows.

    With ``shared``, the estimator needs verified rows itself, and keeps half.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(verified))
    held = np.zeros(len(verified), dtype=bool)
    held[rows[: min(len(rows) // (1 + shared), len(verified) // 4, _MOST_ROWS)]] = True
    return held


def fit_correction(
    X: Matrix, given: Prediction, labels: Array, view_sizes: tuple[int, ...]
) -> VerifiedCorrection | None:
    """By cross-validation over these rows: reorder the labels if that clearly ranks them better; else
    move only the cut, if that clearly gives better sets; else leave the model as it is."""
    inputs = _Inputs(view_sizes).fit(X, given.scores)
    own, others = inputs.transform(X, given.scores)
    unseen = {penalty: _unseen_odds(own, others, labels, penalty) for penalty in (*_PENALTIES, _KEEPS_ORDER)}
    cuts = {penalty: _best_cut(odds, labels) for penalty, odds in unseen.items()}
    predicted = {penalty: _prediction(odds, cuts[penalty]) for penalty, odds in unseen.items()}

    leads = {p: row_precisions(labels, predicted[p]) - row_precisions(labels, given) for p in _PENALTIES}
    penalty = max(leads, key=lambda each: leads[each].sum())
    if leads[penalty].sum() <= np.linalg.norm(leads[penalty]):  # within a standard error of nothing
        penalty = _KEEPS_ORDER
        if micro_f1(labels, predicted[penalty]) < micro_f1(labels, given) + _WORTHWHILE_F1:
            return None
    return VerifiedCorrection(inputs, _fit(own, others, labels, penalty), cuts[penalty])


class _Inputs(BaseEstimator):
    """What the correction sees of a row: each label's own score and rank, and the main directions of all
    its scores, of its features as they are, and of its standardised features."""

    def __init__(self, view_sizes: tuple[int, ...] | None = None) -> None:
        self.view_sizes = view_sizes

    def fit(self, X: Matrix, scores: Array) -> Self:
        self.preprocessors_ = [Preprocessor(self.view_sizes, scale=scale).fit(X) for scale in (False, True)]
        self.centre_, self.spread_ = float(scores.mean()), float(scores.std()) or 1.0
        self.bases_, self.offsets_ = [], []
        for block in self._blocks(X, scores):
            basis = randomized_svd(block.astype(float), _DIRECTIONS, random_state=0)[2].T
            basis *= 2.5 / (np.linalg.norm((block @ basis).std(axis=0)) or 1.0)
            self.bases_.append(basis)
            self.offsets_.append((block @ basis).mean(axis=0))
        return self

    def transform(self, X: Matrix, scores: Array) -> tuple[Array, Array]:
        standing = -np.log(rankdata(-scores, axis=1))
        own = np.stack([(scores - self.centre_) / self.spread_, standing, np.ones(scores.shape)], axis=2)
        parts = zip(self._blocks(X, scores), self.bases_, self.offsets_, strict=True)
        each_label = np.full((len(scores), 1), 3.0)  # a label's own intercept is penalised less
        return own, np.hstack([*(block @ basis - offset for block, basis, offset in parts), each_label])

    def _blocks(self, X: Matrix, scores: Array) -> list[Matrix]:
        return [scores, *(preprocessor.transform(X) for preprocessor in self.preprocessors_)]


def _prediction(odds: Array, cut: float) -> Prediction:
    return Prediction(expit(odds), (expit(odds) > cut).astype(np.uint8))


def _best_cut(odds: Array, labels: Array) -> float:
    """F1 is highest when all that is likelier than half of it is predicted."""
    hits = labels.ravel()[np.argsort(-odds, axis=None)].cumsum(dtype=float)
    return float(np.max(hits / (hits[-1] + np.arange(1, len(hits) + 1)))) or 0.5


def _unseen_odds(own: Array, others: Array, labels: Array, penalty: float) -> Array:
    odds = np.empty(labels.shape)
    for fold in range(_INNER_FOLDS):
        held = np.arange(len(labels)) % _INNER_FOLDS == fold
        weights = _fit(own[~held], others[~held], labels[~held], penalty)
        odds[held] = _log_odds(weights, own[held], others[held])
    return odds


def _log_odds(weights: Array, own: Array, others: Array) -> Array:
    return own @ weights[:_SHARED] + others @ weights[_SHARED:].reshape(others.shape[1], -1)


def _misfit(odds: Array, labels: Array) -> float:
    return float((np.logaddexp(0, odds) - labels * odds).sum())


def _fit(own: Array, others: Array, labels: Array, penalty: float) -> Array:
    # In units of the penalty's root, so that a huge one does not spoil the conditioning.
    units = np.append(np.ones(_SHARED), np.full(others.shape[1] * labels.shape[1], penalty**-0.5))
    priors = np.where(np.arange(len(units)) < _SHARED, 0.05, 1.0)

    def loss(free: Array) -> tuple[float, Array]:
        odds = _log_odds(free * units, own, others)
        residual = expit(odds) - labels
        gradient = np.append(np.tensordot(residual, own), others.T @ residual)
        return _misfit(odds, labels) + priors @ free**2 / 2, gradient * units + priors * free

    options = {"maxiter": 60, "ftol": 1e-6}
    return units * minimize(loss, np.zeros(len(units)), jac=True, method="L-BFGS-B", options=options).x
