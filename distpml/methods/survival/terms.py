"""The terms of a Cox model: blocks of columns, each of whose coefficients share one prior variance."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from distpml.methods.survival.base import Cohort
from distpml.numerics.arrays import Array
from distpml.numerics.cox import grouped_cox

_MOST_AXES = 80  # of a block. Under a ridge penalty, its weaker principal axes say next to nothing
# Beyond so many columns, the prior variance of each falls with this power of their number.
_NARROW = 12
_FALL = 1.5


class PenalisedCox:
    """Before any outcome is seen, a narrow block is expected to say more than a wide one.

    A few clinical columns are so favoured over an assay's hundreds. The outcomes then move each block's
    penalty to where the marginal likelihood is greatest.
    """

    def fit(self, blocks: Sequence[Array], spreads: Sequence[float], cohort: Cohort, firmness: float) -> Self:
        """``spreads`` has each block's prior standard deviation of a coefficient, were the block narrow."""
        axes = [_axes(block) for block in blocks]
        X = np.hstack([block @ own for block, own in zip(blocks, axes, strict=True)])
        groups = np.repeat(np.arange(len(blocks)), [own.shape[1] for own in axes])
        sizes = np.array([np.sum(block**2) / len(block) for block in blocks])
        variances = np.square(spreads) / np.maximum(sizes / _NARROW, 1) ** _FALL
        found, self.variances_ = grouped_cox(cohort.likelihood, X, groups, variances, firmness)
        self.coefficients_ = [own @ found[groups == place] for place, own in enumerate(axes)]
        return self

    def scores(self, blocks: Sequence[Array]) -> Array:
        return np.hstack(blocks) @ np.concatenate(self.coefficients_)


def _axes(block: Array) -> Array:
    if block.shape[1] <= _MOST_AXES:
        return np.eye(block.shape[1])
    return randomized_svd(block, min(_MOST_AXES, len(block)), n_iter=2, random_state=0)[2].T


class Standardiser:
    """A missing cell gets its column's mean. A flag is only centred, so that a rare one is not blown up."""

    def fit(self, X: Array) -> Self:
        known = np.maximum((~np.isnan(X)).sum(axis=0), 1)
        self.means_ = np.nansum(X, axis=0) / known
        spreads = np.sqrt(np.nansum((X - self.means_) ** 2, axis=0) / known)
        is_flag = np.all((X == 0) | (X == 1) | np.isnan(X), axis=0)
        varies = spreads > 1e-9 * np.abs(self.means_)
        self.spreads_ = np.where(varies, np.where(is_flag, 0.5, spreads), np.inf)
        return self

    def transform(self, X: Array) -> Array:
        return np.nan_to_num((X - self.means_) / self.spreads_)
