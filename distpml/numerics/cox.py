"""Cox's partial likelihood, with Breslow's handling of ties, and its penalised maximum."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from distpml.numerics.arrays import Array
from distpml.numerics.survival import RiskSets

FARTHEST = 30.0  # of a log hazard ratio
_MOST_STEPS = 40
_SETTLED = 1e-10  # the gain in log likelihood that a step promises
_ROUNDS = 8  # in which the variances are learned


class PartialLikelihood:
    """Of the rows' log hazard ratios, which are called scores."""

    def __init__(self, time: Array, event: Array, weights: Array | None = None) -> None:
        self._sets = RiskSets(time, event)
        self._weights = np.ones(len(time)) if weights is None else weights
        self._own = self._weights * self._sets.event
        self._events = self._sets.at_each(self._own)

    def loss(self, scores: Array) -> float:
        """The negative log likelihood."""
        scores = scores.clip(-FARTHEST, FARTHEST)
        return float(self._events @ np.log(self._exposure(scores)[1]) - self._own @ scores)

    def slopes(self, scores: Array) -> tuple[Array, Array]:
        """The loss's gradient, and each row's expected events, which bound its curvature."""
        hazards, exposed = self._exposure(scores)
        expected = hazards * (self._events / exposed).cumsum()[self._sets.place]
        return expected - self._own, expected

    def derivatives(self, X: Array, coefficients: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian in the coefficients of a linear score."""
        scores = X @ coefficients
        gradient, expected = self.slopes(scores)
        hazards, exposed = self._exposure(scores)
        has_event = self._events > 0
        means = self._sets.at_risk(X.T * hazards)[:, has_event] * (self._events**0.5 / exposed)[has_event]
        rooted = X * expected[:, None] ** 0.5
        return gradient @ X, rooted.T @ rooted - means @ means.T

    def _exposure(self, scores: Array) -> tuple[Array, Array]:
        hazards = self._weights * np.exp(scores.clip(-FARTHEST, FARTHEST))
        return hazards, np.maximum(self._sets.at_risk(hazards), 1e-300)


def ridge_cox(likelihood: PartialLikelihood, X: Array, penalties: Array, start: Array | None = None) -> Array:
    """The coefficients with the least loss plus half of each one's penalty times its square."""
    coefficients = np.zeros(X.shape[1]) if start is None else start
    for _ in range(_MOST_STEPS):
        coefficients, _, gain = _newton_step(likelihood, X, penalties, coefficients)
        if gain < _SETTLED:
            break
    return coefficients


def grouped_cox(
    likelihood: PartialLikelihood, X: Array, groups: Array, variances: Array, firmness: float
) -> tuple[Array, Array]:
    """The coefficients, and the prior variance of those of each group, which is learned too.

    The variances start as given, and move to where the marginal likelihood is greatest, by MacKay's
    updates. ``firmness`` is the number of well-measured coefficients that the given ones count for.
    """
    learned = variances
    coefficients = np.zeros(X.shape[1])
    for _ in range(_ROUNDS):
        penalties = 1 / learned[groups]
        coefficients, factor, _ = _newton_step(likelihood, X, penalties, coefficients)
        measured = 1 - penalties * np.diag(cho_solve(factor, np.eye(len(penalties))))
        squares, freedom = (np.bincount(groups, each, len(variances)) for each in (coefficients**2, measured))
        learned = (squares + firmness * variances) / (freedom.clip(min=0) + firmness)
    return ridge_cox(likelihood, X, 1 / learned[groups], coefficients), learned


def _newton_step(
    likelihood: PartialLikelihood, X: Array, penalties: Array, coefficients: Array
) -> tuple[Array, tuple[Array, bool], float]:
    """Halved until it gains. Also the Hessian's Cholesky factor, and what the whole step promised."""

    def objective(point: Array) -> float:
        return likelihood.loss(X @ point) + float(penalties @ point**2) / 2

    gradient, hessian = likelihood.derivatives(X, coefficients)
    gradient = gradient + penalties * coefficients
    factor = cho_factor(hessian + np.diag(penalties + 1e-12 * np.trace(hessian)))
    step = cho_solve(factor, gradient)
    gain = float(gradient @ step) / 2
    before = objective(coefficients)
    for _ in range(_MOST_STEPS):
        if objective(coefficients - step) <= before + _SETTLED:
            break
        step = step / 2
    return coefficients - step, factor, gain
