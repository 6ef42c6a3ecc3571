"""What the estimators for views share: checking the input, and the two kinds of target."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from distpml.errors import InputError
from distpml.methods.views.target_scale import TargetScale, choose_scale
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.views import observed_views

_MOST_ROWS = 5000  # that a fit predicts again, to find the mean behind a logarithm
_ACCEPTED = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class ViewEstimator(BaseEstimator):
    """Takes one matrix, dense or sparse, whose blocks of columns are views and where NaN is missing."""

    view_sizes: Sequence[int] | None

    def _training_rows(self, X: Any) -> Matrix:
        X = _canonical(validate_data(self, X, **_ACCEPTED))
        self._keep_view_sizes(X)
        return X

    def _training_data(self, X: Any, y: Any, *, reset: bool = True, **checks: Any) -> tuple[Matrix, Array]:
        X, y = validate_data(self, X, y, reset=reset, **_ACCEPTED, **checks)
        X = _canonical(X)
        if reset:
            self._keep_view_sizes(X)
        return X, y

    def _new_rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return _canonical(validate_data(self, X, reset=False, **_ACCEPTED))

    def _keep_view_sizes(self, X: Matrix) -> None:
        sizes = [X.shape[1]] if self.view_sizes is None else list(self.view_sizes)
        if any(size < 1 or size != int(size) for size in sizes) or sum(sizes) != X.shape[1]:
            raise InputError(
                f"view_sizes must be positive whole numbers that add up to the {X.shape[1]} columns of X, "
                f"not {sizes}."
            )
        self.view_sizes_ = [int(size) for size in sizes]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags


class ViewPredictor(ViewEstimator):
    """A method is ``_fit`` and ``_scores``; ViewClassifier and ViewRegressor give them their task.

    Targets have the shape (rows, outputs): one-hot classes, or one standardised number. Scores have the
    same shape, and for classes they are logits. A row with no view gets the prior.
    """

    prior_: Array  # the mean of the targets

    def _fit(self, X: Matrix, targets: Array) -> None:
        raise NotImplementedError

    def _scores(self, X: Matrix) -> Array:
        raise NotImplementedError

    def _learn_targets(self, y: Array) -> None:
        raise NotImplementedError

    def _targets(self, y: Array) -> Array:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit_to(X, y, None)

    def _fit_to(self, X: Any, y: Any, chances: Array | None, **per_row: Array) -> Self:
        X, y = self._training_data(X, y)
        self._learn_targets(y)
        targets = self._targets(y)
        if chances is not None and np.shape(chances) == targets.shape:
            targets = np.asarray(chances, dtype=np.float64)
        self.prior_ = np.average(targets, axis=0, weights=per_row.get("weights"))
        informative = observed_views(X, self.view_sizes_).any(axis=1)
        if not informative.any():
            raise InputError("No training row has any view: all of X is missing.")
        if not informative.all():
            X = X[informative]
            targets = targets[informative]
        self._fit(X, targets, **{name: part[informative] for name, part in per_row.items()})
        return self

    def _scores_or(self, prior: Array, X: Any) -> Array:
        X = self._new_rows(X)
        informative = observed_views(X, self.view_sizes_).any(axis=1)
        if informative.all():
            return self._scores(X).astype(np.float64)
        warnings.warn(f"Rows with no view get the prior: {np.sum(~informative)} of them.", stacklevel=3)
        scores = np.tile(prior, (X.shape[0], 1))
        if informative.any():
            scores[informative] = self._scores(X[informative])
        return scores


class WeighingPredictor(ViewPredictor):
    """A method whose ``_fit`` also takes ``weights``."""

    def fit(self, X: Any, y: Any, row_weights: Array | None = None) -> Self:
        return self._fit_to(X, y, None, **({} if row_weights is None else {"weights": row_weights}))


class ViewClassifier(ClassifierMixin, ViewPredictor):
    def _learn_targets(self, y: Array) -> None:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError(f"The target has only one class, {self.classes_[0]}: there is nothing to learn.")

    def _targets(self, y: Array) -> Array:
        matches = y[:, None] == self.classes_
        if not matches.any(axis=1).all():
            raise InputError(f"The class {y[~matches.any(axis=1)][0]} is not among {self.classes_.tolist()}.")
        return matches.astype(np.float64)

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return softmax(self._scores_or(logits(self.prior_), X), axis=1)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class ViewRegressor(RegressorMixin, ViewPredictor):
    """``fit`` learns a skewed target's logarithm where that pays, and keeps predictions within its bounds."""

    scale_ = TargetScale()
    logarithm: bool | None = None  # as the folds of a search chose, so that its model is the one they judged

    def _fit_to(self, X: Any, y: Any, chances: Array | None, **per_row: Array) -> Self:
        rows, y = self._training_data(X, y)
        y = y.astype(np.float64)
        weights = per_row.get("weights", np.ones(len(y)))
        scale = choose_scale(rows, y, self.view_sizes_, weights, self.logarithm)
        super()._fit_to(X, scale.learned(rows, y), chances, **per_row)
        if scale.offset is not None:
            informative = observed_views(rows, self.view_sizes_).any(axis=1)
            some = np.flatnonzero(informative)[:: -(-len(y) // _MOST_ROWS)]
            values = self._unstandardised(self._scores(rows[some]))
            scale = scale.unbiased(rows[some], y[some], values, weights[some])
        self.scale_ = scale
        self.settled_: dict[str, int] = getattr(self, "settled_", {}) | {
            "logarithm": int(scale.offset is not None)
        }
        return self

    def _learn_targets(self, y: Array) -> None:
        y = y.astype(np.float64)
        self.target_mean_ = float(y.mean())
        self.target_scale_ = float(y.std()) or 1.0

    def _targets(self, y: Array) -> Array:
        return (y.astype(np.float64)[:, None] - self.target_mean_) / self.target_scale_

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        values = self._unstandardised(self._scores_or(self.prior_, X))
        return self.scale_.restored(self._new_rows(X), values)

    def _unstandardised(self, scores: Array) -> Array:
        return scores[:, 0].astype(np.float64) * self.target_scale_ + self.target_mean_


def logits(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, 1e-12))


def _canonical(X: Any) -> Matrix:
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()  # the caller's arrays may be read-only
        X.sum_duplicates()
    return X
