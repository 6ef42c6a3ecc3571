"""Cox models with a penalty for each view: linear, with smooth effects, and on GORR's repository."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from distpml.methods.survival.base import Cohort, HazardModel
from distpml.methods.survival.terms import PenalisedCox, Standardiser
from distpml.methods.views.repository import Repository
from distpml.numerics.arrays import Array
from distpml.numerics.equation import Equation
from distpml.numerics.survival import log_rank_scores
from distpml.numerics.views import view_slices

_LEVELS = np.linspace(0.01, 0.99, 25)  # of the quantiles that a column is read against
_FEWEST_VALUES = 6  # of a column that may bend
_MOST_BENT = 40  # columns of a view


class Cox(HazardModel):
    """Linear in the columns as they are, so it can be written as an equation.

    Parameters
    ----------
    spread : the prior standard deviation of a log hazard ratio, per standard deviation of a column.
    firmness : how far each view's penalty stays with that prior, against what the outcomes say.
    """

    _most_periods = 1  # its hazards are proportional

    def __init__(
        self, view_sizes: Sequence[int] | None = None, *, spread: float = 0.2, firmness: float = 1.0
    ) -> None:
        self.view_sizes = view_sizes
        self.spread = spread
        self.firmness = firmness

    def equation(self) -> Equation:
        slopes = np.concatenate(self.model_.coefficients_) / self.scaler_.spreads_
        return Equation(
            "hazard", np.array([-slopes @ self.scaler_.means_]), slopes[:, None], self.scaler_.means_
        )

    def _fit(self, cohort: Cohort, random: np.random.RandomState) -> None:
        self.scaler_ = Standardiser().fit(cohort.X)
        blocks = self._blocks(cohort.X)
        self.model_ = PenalisedCox().fit(blocks, [self.spread] * len(blocks), cohort, self.firmness)
        self._fit_hazard(cohort, self.model_.scores(blocks))

    def _scores(self, X: Array) -> Array:
        return self.model_.scores(self._blocks(X))

    def _blocks(self, X: Array) -> list[Array]:
        scaled = self.scaler_.transform(X)
        return [scaled[:, view] for view in view_slices(self.view_sizes_)]


class SmoothCox(HazardModel):
    """Additive in the columns' normal scores, so skewed values and outliers do no harm.

    Parameters
    ----------
    spread, firmness : as for ``Cox``.
    bend : the prior size of a column's curvature, as a share of ``spread``.
    gaps : likewise, of the effect of a column's being missing.
    """

    def __init__(
        self,
        view_sizes: Sequence[int] | None = None,
        *,
        spread: float = 0.2,
        firmness: float = 1.0,
        bend: float = 0.2,
        gaps: float = 0.2,
    ) -> None:
        self.view_sizes = view_sizes
        self.spread = spread
        self.firmness = firmness
        self.bend = bend
        self.gaps = gaps

    def _fit(self, cohort: Cohort, random: np.random.RandomState) -> None:
        X = cohort.X
        self.ranks_ = _NormalScores(X)
        ranked = self.ranks_.of(X)
        self.scaler_ = Standardiser().fit(ranked)
        self._fit_filling(ranked, cohort, random)
        is_narrow = np.repeat(np.array(self.view_sizes_) <= _MOST_BENT, self.view_sizes_)
        self.bent_ = np.flatnonzero(is_narrow & self.ranks_.is_measured)
        # Columns of one view lack the same rows, and need only one mark.
        firsts = np.unique(np.packbits(np.isnan(X), axis=0), axis=1, return_index=True)[1]
        self.marked_ = np.sort(firsts[np.isnan(X[:, firsts]).any(axis=0)])
        blocks = self._blocks(X)
        shares = [1.0] * len(self.view_sizes_) + [self.bend, self.gaps]
        self.model_ = PenalisedCox().fit(
            blocks, [self.spread * share for share in shares], cohort, self.firmness
        )
        self._fit_hazard(cohort, self.model_.scores(blocks))

    def _scores(self, X: Array) -> Array:
        return self.model_.scores(self._blocks(X))

    def _blocks(self, X: Array) -> list[Array]:
        ranked = self.ranks_.of(X)
        scaled = self.scaler_.transform(self._filled(ranked))
        own = scaled[:, self.bent_] * ~np.isnan(X[:, self.bent_])
        bends = np.hstack([own**2 - 1, (own**3 - 3 * own) / 2]) * np.tile(~np.isnan(X[:, self.bent_]), 2)
        return [
            *(scaled[:, view] for view in view_slices(self.view_sizes_)),
            bends,
            2.0 * np.isnan(X[:, self.marked_]),
        ]

    def _fit_filling(self, ranked: Array, cohort: Cohort, random: np.random.RandomState) -> None:
        """Means need no fit of their own."""

    def _filled(self, ranked: Array) -> Array:
        return ranked


class GORRCox(SmoothCox):
    """``SmoothCox`` on GORR's repository, which rebuilds a row's missing views from those that it has.

    Parameters
    ----------
    rank : the most principal components that stand for a view in the repository.
    """

    def __init__(
        self,
        view_sizes: Sequence[int] | None = None,
        *,
        spread: float = 0.2,
        firmness: float = 1.0,
        bend: float = 0.2,
        gaps: float = 0.2,
        rank: int = 16,
        random_state: Any = None,
    ) -> None:
        super().__init__(view_sizes, spread=spread, firmness=firmness, bend=bend, gaps=gaps)
        self.rank = rank
        self.random_state = random_state

    def _fit_filling(self, ranked: Array, cohort: Cohort, random: np.random.RandomState) -> None:
        self.repository_ = Repository(ranked, self.view_sizes_, self.rank, None, random)
        # The views that say more of the outcome are trusted more to rebuild the others.
        outcome = log_rank_scores(cohort.time, cohort.event)[:, None]
        self.repository_.observe(self.repository_.encode(ranked), outcome)
        self.repository_.solve()

    def _filled(self, ranked: Array) -> Array:
        return self.repository_.fill(ranked)


class _NormalScores:
    """A column with few values stays as it is."""

    def __init__(self, X: Array) -> None:
        self.knots = []
        self.is_measured = np.zeros(X.shape[1], bool)
        for place, column in enumerate(np.sort(X, axis=0).T):
            known = column[~np.isnan(column)]
            if np.count_nonzero(np.diff(known)) >= _FEWEST_VALUES:
                values = np.unique(known[(_LEVELS * len(known)).astype(int)])
                middles = np.searchsorted(known, values) + np.searchsorted(known, values, side="right")
                self.knots.append(np.array([values, ndtri(middles / (2 * len(known)))]))
                self.is_measured[place] = True

    def of(self, X: Array) -> Array:
        ranked = X.copy()
        for place, knots in zip(np.flatnonzero(self.is_measured), self.knots, strict=True):
            ranked[:, place] = np.interp(X[:, place], *knots)
        return np.where(np.isnan(X), np.nan, ranked)
