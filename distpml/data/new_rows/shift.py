"""Whether a batch of new rows is unlike the training rows, by the means of the commonest features."""

from dataclasses import dataclass

import numpy as np

from distpml.data.schema import Schema
from distpml.features.kind import TOKENS
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.views import observed_views, view_slices

_MOST_FEATURES = 300
_MOST_ROWS = 10_000
_MOST_NEW_ROWS = 2000  # of a block
_FEWEST_ROWS = 30
_COMMON = 0.05  # of the rows, that differ from the usual value. The mean of rarer ones is far from normal
_TAILS = (0.02, 0.98)  # quantiles, at which values are capped
_LEAST_SHIFT = 0.4  # in standard deviations
_LEAST_Z = 4.5


@dataclass(frozen=True, eq=False)
class Moments:
    """Of each watched feature: its known values' count, sum, and sum of squares."""

    sums: Array | float = 0.0

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.sums + other.sums)


def profile_of(schema: Schema, X: Matrix) -> list[list[float]]:
    """For each feature to watch: its place, its two caps, and the training rows' moments."""
    X = X[:: -(-X.shape[0] // _MOST_ROWS)]
    uses = np.asarray((X != 0).sum(axis=0))
    each = max(_MOST_FEATURES // len(schema.view_sizes), 1)
    commonest = (
        view.start + np.argsort(-uses[view], kind="stable")[:each]
        for view, unit in zip(view_slices(schema.view_sizes), schema.view_units, strict=True)
        if unit != TOKENS
    )
    places = np.sort(np.concatenate(list(commonest)))
    values = _values(schema, X, places)
    is_known = (~np.isnan(values)).sum(axis=0) >= _FEWEST_ROWS
    if not is_known.any():
        return []
    places, values = places[is_known], values[:, is_known]
    low, middle, high = np.nanquantile(values, [_TAILS[0], 0.5, _TAILS[1]], axis=0)
    sums = _sums(values.clip(low, high) - low)
    varies = (np.abs(values - middle) > 0).sum(axis=0) >= _COMMON * sums[0]
    lines = np.vstack([places, low, high, sums]).T[varies & (low < high)]
    return list(lines[np.isfinite(lines).all(axis=1)].tolist())


def moments_of(schema: Schema, X: Matrix) -> Moments:
    if not schema.profile:
        return Moments()
    X = X[:: 1 + X.shape[0] // _MOST_NEW_ROWS]
    places, low, high = np.transpose(schema.profile)[:3]
    return Moments(_sums(_values(schema, X, places.astype(int)).clip(low, high) - low))


def shifted_columns(schema: Schema, new: Moments) -> list[str]:
    """Those in which a feature's mean has moved far, and beyond chance. The furthest come first."""
    if not isinstance(new.sums, np.ndarray):
        return []
    profile = np.transpose(schema.profile)
    counts, sums, squares = np.stack([profile[3:], new.sums], axis=1)
    means = sums / counts.clip(min=1)
    pooled = squares.sum(axis=0) / counts.sum(axis=0) - (sums.sum(axis=0) / counts.sum(axis=0)) ** 2
    variance = squares[0] / counts[0] - means[0] ** 2
    gaps = np.abs(means[1] - means[0])
    error = np.sqrt(np.maximum(pooled, variance) * (1 / counts.clip(min=1)).sum(axis=0))
    shifts = gaps / np.sqrt(variance.clip(min=1e-300))
    moved = np.flatnonzero((shifts > _LEAST_SHIFT) & (gaps > _LEAST_Z * error) & (counts[1] >= _FEWEST_ROWS))
    owners = schema.feature_owners[profile[0, moved[np.argsort(-shifts[moved])]].astype(int)]
    return list(dict.fromkeys(schema.columns[owner].name for owner in owners))


def _values(schema: Schema, X: Matrix, places: Array) -> Array:
    """With NaN throughout a missing view, which a sparse row marks only once."""
    views = np.searchsorted(np.cumsum(schema.view_sizes), places, side="right")
    return np.where(observed_views(X, schema.view_sizes)[:, views], dense(X[:, places]).astype(float), np.nan)


def _sums(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.array(
            [(~np.isnan(values)).sum(axis=0), np.nansum(values, axis=0), np.nansum(values**2, axis=0)]
        )
