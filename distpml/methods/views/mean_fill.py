"""The plain baseline: means in place of what is missing, then a linear model."""

from collections.abc import Callable, Sequence
from functools import partial

from distpml.methods.views.base import ViewClassifier, ViewRegressor, WeighingPredictor
from distpml.methods.views.blocks import filled, scalers_for
from distpml.methods.views.linear import LinearModel
from distpml.numerics.arrays import Array, Matrix


class _MeanFill(WeighingPredictor):
    """``scaling="keep"`` takes the features as they are, with zeros for what is missing."""

    scaling: str = "auto"

    def __init__(
        self, view_sizes: Sequence[int] | None = None, *, ridge: float = 0.2, scaling: str = "auto"
    ) -> None:
        self.view_sizes = view_sizes
        self.ridge = ridge
        self.scaling = scaling

    def _fit(self, X: Matrix, targets: Array, weights: Array | None = None) -> None:
        self.scalers_ = scalers_for(X, self.view_sizes_, self.scaling)
        fit: Callable[..., LinearModel]
        fit = LinearModel().fit if self.scalers_ else LinearModel().fit_preconditioned
        if weights is not None:
            fit = partial(LinearModel().fit, weights=weights)
        self.model_ = fit(filled(X, self.scalers_), targets, self.ridge)

    def _scores(self, X: Matrix) -> Array:
        return self.model_.scores(filled(X, self.scalers_))


class MeanFillClassifier(ViewClassifier, _MeanFill):
    """Logistic regression on scaled views, with training means for what is missing."""


class MeanFillRegressor(ViewRegressor, _MeanFill):
    """Ridge regression on scaled views, with training means for what is missing."""
