"""The scale on which a number is learned, and the bounds that its predictions keep."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import skew
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from distpml.errors import InputError
from distpml.methods.kernel_map import decayed, squared_distances
from distpml.methods.views.blocks import dense_with_gaps, filled, scalers_for
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.leave_one_out import kernel_ridge
from distpml.numerics.memo import remembered
from distpml.numerics.views import observed_views

# Of shares and percentages, and how near to one the values must come.
_CEILINGS = (1.0, 100.0)
_NEAR = 0.9
# So many rows at the very end show a limit.
_PILE_ROWS = 5
_PILE_SHARE = 0.02
_SLIGHT = 0.25  # of the spread
_LEAST_SKEW = 0.75
_FEWEST_ROWS = 30
_PILOT_ROWS = 800
_PILOT_RIDGES = (0.3, 5.0)
_LINEAR_WEIGHT = 5.0  # beside the radial kernel
_CLEAR_GAIN = 0.95  # of an error
_TREND_ROWS = 10  # for each feature
_REACH = 10.0  # times the largest target; beyond the training rows, an exponential soon means nothing


@dataclass(frozen=True, eq=False)
class Trend:
    """A linear function of the features, to which a missing cell adds nothing."""

    view_sizes: list[int]
    means: Array
    slopes: Array

    def at(self, X: Matrix) -> Array:
        return np.nan_to_num(dense_with_gaps(X, self.view_sizes) - self.means) @ self.slopes


@dataclass(frozen=True, eq=False)
class TargetScale:
    """With an ``offset``, the logarithm of the target plus it is learned, less any ``trend``.

    Trees and kernels level off beyond their rows. That is where a logarithm's errors cost most, and the
    trend carries them on.
    """

    low: float = -np.inf
    high: float = np.inf
    offset: float | None = None
    factor: float = 1.0  # makes up for the mean of a logarithm being less than the logarithm of the mean
    trend: Trend | None = None

    def learned(self, X: Matrix, y: Array) -> Array:
        return y if self.offset is None else np.log(y + self.offset) - self._trend_at(X)

    def restored(self, X: Matrix, values: Array) -> Array:
        if self.offset is not None:
            values = self.factor * self._raised(X, values, self.offset) - self.offset
        return values.clip(self.low, self.high)

    def unbiased(self, X: Matrix, y: Array, values: Array, weights: Array) -> "TargetScale":
        """With the factor after which these values, restored, add up to what the targets do."""
        if self.offset is None:
            return self
        total = weights @ self._raised(X, values, self.offset)
        return replace(self, factor=float(weights @ (y + self.offset) / total))

    def widened(self, y: Array) -> "TargetScale":
        """For a model that goes on to learn from these values too."""
        if self.offset is not None and y.min() + self.offset <= 0:
            raise InputError(
                f"This model learned a logarithm, which {y.min():g} lacks. Fit it again to all rows."
            )
        return replace(self, low=min(self.low, float(y.min())), high=max(self.high, float(y.max())))

    def _raised(self, X: Matrix, values: Array, offset: float) -> Array:
        return np.exp((values + self._trend_at(X)).clip(max=np.log(self.high + offset)))

    def _trend_at(self, X: Matrix) -> Array | float:
        return self.trend.at(X) if self.trend else 0.0


def choose_scale(
    X: Matrix, y: Array, view_sizes: list[int], weights: Array, logarithm: bool | None = None
) -> TargetScale:
    """The logarithm, if the target is skewed and a quick kernel model clearly predicts it better that way.

    ``logarithm`` settles that, for a target that has one.
    """
    low, high = bounds(y)
    if (
        len(y) < _FEWEST_ROWS
        or y.min() < 0
        or not np.ptp(y)
        or not (skew(y) >= _LEAST_SKEW if logarithm is None else logarithm)
    ):
        return TargetScale(low, high)
    offset = 0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.25))
    plain = TargetScale(low, high)
    logarithmic = TargetScale(low, min(high, _REACH * float(y.max())), offset)
    rows = slice(None, None, -(-len(y) // _PILOT_ROWS))
    gains, is_straight = remembered(_pilot, X[rows], y[rows], view_sizes, weights[rows], plain, logarithmic)
    if not (gains or logarithm):
        return plain
    is_well_known = len(y) >= _TREND_ROWS * X.shape[1] and observed_views(X, view_sizes).all()
    if not (is_straight and is_well_known):
        return logarithmic
    return replace(logarithmic, trend=_fit_trend(X, logarithmic.learned(X, y), view_sizes, weights))


def bounds(y: Array) -> tuple[float, float]:
    """The limits that the values show: a sign, a share's or percentage's top, or an end where rows pile up.

    The least and the largest value are no limits as such, since new rows go beyond them. But amounts that
    crowd towards zero and never reach it, as concentrations do, are not predicted to be zero.
    """
    least = float(y.min())
    largest = float(y.max())
    low = 0.0 if least >= 0 else -np.inf
    high = 0.0 if largest <= 0 else np.inf
    if least >= 0:
        high = next((top for top in _CEILINGS if _NEAR * top <= largest <= top), high)
    pile = max(_PILE_ROWS, _PILE_SHARE * len(y))
    if np.sum(y == least) >= pile or (high == np.inf and 0 < least < _SLIGHT * y.std()):
        low = least
    if np.sum(y == largest) >= pile:
        high = largest
    return low, high


def _fit_trend(X: Matrix, values: Array, view_sizes: list[int], weights: Array) -> Trend:
    cells = dense_with_gaps(X, view_sizes).astype(float)
    cells[:, np.isnan(cells).all(axis=0)] = 0
    scaler = StandardScaler().fit(cells)
    line = Ridge().fit(np.nan_to_num(scaler.transform(cells)), values, weights)
    return Trend(view_sizes, scaler.mean_, line.coef_ / scaler.scale_)


def _pilot(
    X: Matrix, y: Array, view_sizes: list[int], weights: Array, plain: TargetScale, logarithmic: TargetScale
) -> tuple[bool, bool]:
    """By leave-one-out: whether the logarithm predicts the target better, and whether it is linear."""
    linear, curved = _kernels(X, view_sizes)
    logarithms = logarithmic.learned(X, y)
    by_line = _unseen(linear, logarithms)
    by_curve = _unseen(curved, logarithms)

    # Errors count in the target's units, but as in Pearson's χ², lest the largest row or two decide.
    sizes = logarithmic.restored(X, by_curve[-1]) + y.mean()

    def error(scale: TargetScale, attempts: list[Array]) -> float:
        answers = np.array([scale.unbiased(X, y, each, weights).restored(X, each) for each in attempts])
        return float(((answers - y) ** 2 @ (weights / sizes)).min())

    gains = error(logarithmic, by_line + by_curve) < _CLEAR_GAIN * error(plain, _unseen(curved, y))
    of_line, of_curve = (((np.array(each) - logarithms) ** 2 @ weights).min() for each in (by_line, by_curve))
    return gains, bool(of_curve >= _CLEAR_GAIN * of_line)


def _kernels(X: Matrix, view_sizes: list[int]) -> tuple[Array, Array]:
    """A linear one, and its sum with a radial one."""
    points = filled(X, scalers_for(X, view_sizes, "auto" if isinstance(X, np.ndarray) else "keep"))
    distances = squared_distances(points, points).astype(float)
    distances /= distances.mean() or 1.0
    centred = distances - distances.mean(axis=0) - distances.mean(axis=1, keepdims=True) + distances.mean()
    linear = -_LINEAR_WEIGHT * centred
    return linear, linear + decayed(distances)


def _unseen(kernel: Array, values: Array) -> list[Array]:
    """Each row's value by a fit to the others, for each ridge."""
    centred = (values - values.mean())[:, None]
    return [kernel_ridge(kernel, centred, ridge)[1][:, 0] + values.mean() for ridge in _PILOT_RIDGES]
