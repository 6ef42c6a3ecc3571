"""The plain baseline: means in place of what is missing, then a linear model."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from distpml.methods.views.base import ViewClassifier, ViewRegressor, WeighingPredictor
from distpml.methods.views.blocks import filled, scalers_for
from distpml.methods.views.linear import LinearModel
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.equation import Equation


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

    def _in_own_units(self) -> tuple[Array, Array, Array] | None:
        """The intercepts, the slopes and the means, unless a view was scaled row by row."""
        if not self.scalers_ or any(scaler.sparse_ for scaler in self.scalers_):
            return None
        means, spreads = (
            np.concatenate([getattr(s, name) for s in self.scalers_]) for name in ("mean_", "spread_")
        )
        slopes = self.model_.weights_ / np.where(spreads > 0, spreads, np.inf)[:, None]
        return self.model_.intercept_ - means @ slopes, slopes, means


class MeanFillClassifier(ViewClassifier, _MeanFill):
    """Logistic regression on scaled views, with training means for what is missing."""

    def equation(self) -> Equation | None:
        """Of each class's odds against the first."""
        if not (found := self._in_own_units()):
            return None
        intercepts, slopes, means = found
        return Equation("odds", intercepts[1:] - intercepts[0], slopes[:, 1:] - slopes[:, :1], means)


class MeanFillRegressor(ViewRegressor, _MeanFill):
    """Ridge regression on scaled views, with training means for what is missing."""

    def equation(self) -> Equation | None:
        """Without the bounds that predictions keep."""
        if not (found := self._in_own_units()):
            return None
        intercepts, slopes, means = found
        intercepts = intercepts * self.target_scale_ + self.target_mean_
        slopes = slopes * self.target_scale_
        scale = self.scale_
        if scale.offset is None:
            return Equation("identity", intercepts, slopes, means)
        if trend := scale.trend:
            intercepts = intercepts - trend.means @ trend.slopes
            slopes = slopes + trend.slopes[:, None]
        return Equation("log", intercepts + np.log(scale.factor), slopes, means, scale.offset)
