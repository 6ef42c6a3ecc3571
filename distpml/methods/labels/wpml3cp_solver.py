"""The augmented Lagrangian solver of WPML³CP. docs/reference/wpml3cp.md states the objective."""

from dataclasses import dataclass

import numpy as np

from distpml.methods.labels.wpml3cp_loss import DivergenceLoss, EntropicLoss, EuclideanLoss
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.linear import Centred
from distpml.numerics.optimisers import LBFGS, Adam
from distpml.numerics.proximal import shrink_singular_values, singular_values, soft_threshold

_STEPS_PER_ROUND = 5
_SWEEPS_PER_ROUND = 3
_WARM_UP_ROUNDS = 2
_SINKHORN_TOL = 6e-4  # relative to the uniform histogram, from which the contrast sets how far rows stray
# μ, against a loss of curvature near 1.
_FIRST_PENALTY = 1.0
_PENALTY_GROWTH = 1.3
_LAST_PENALTY = 1e4


@dataclass(frozen=True)
class Settings:
    """The parameters of ``WPML3CP`` that the solver reads."""

    alpha: float
    selection: float
    manifold: float
    low_rank: float
    sparsity: float
    loss: str
    sharpness: float
    contrast: float
    count_weight: float
    prototypes: str
    correlation: float
    correlation_step: float
    solver: str


def weight_penalty(W: Array, selection: float) -> tuple[float, Array]:
    """½‖W‖² at ``selection`` 0. Otherwise each term bends from a square to |w| near 1/``selection``.

    The gradient, which is returned too, is that of the square at |w| = 1/3 for every ``selection``.
    """
    if selection < 1e-3:
        return float(np.vdot(W, W)) / 2, W.copy()
    factor = 1 + selection / 3
    sizes = np.abs(W)
    sizes *= selection
    bent = np.log1p(sizes)
    value = float(np.subtract(sizes, bent, out=bent).sum()) * factor / selection**2
    sizes += 1
    np.divide(W, sizes, out=sizes)
    sizes *= factor
    return value, sizes


class Solver:
    """The variables W, C, Q, E and H, with one method for each step of a round.

    The last row of ``weights`` holds the intercepts. H is the copy of Q that the loss sees.
    """

    def __init__(self, X: Matrix, Y: Array, settings: Settings) -> None:
        self.settings = settings
        self.X = Centred(X, Y.shape[1])
        self.Y = Y
        rows, labels = Y.shape
        self.weights = np.zeros((X.shape[1] + 1, labels), Y.dtype)
        self.intercept_unit = 3 / rows**0.5  # makes the intercepts about as steep as the other weights
        self.C = self._first_correlation()
        self.Q = Y.copy()
        self.H = Y.copy()
        self.E = np.zeros_like(Y)
        self.split_multiplier = np.zeros_like(Y)
        self.copy_multiplier = np.zeros_like(Y)
        self.slopes = np.zeros_like(Y)
        self.penalty = _FIRST_PENALTY
        self.nuclear_weight = settings.low_rank * float(singular_values(Y)[-1])
        self.manifold_weight = (
            settings.alpha * settings.manifold / (np.trace(self._laplacian()) / labels or 1)
        )
        self.loss = self._weighted_loss(settings.loss)
        self.loss.aim(self.H, self.C)
        self.first_objective = self.loss.evaluate(np.zeros_like(Y)) + self._split_penalty()
        self.rounds = 0
        self.weight_gain = np.inf  # how far the last round's steps on W lowered the objective
        self.uses_adam = settings.solver == "adam"
        self.descent = Adam(0.05) if self.uses_adam else LBFGS()
        self.confidence_adam = Adam(0.01)
        self.correlation_adam = Adam(settings.correlation_step)
        self.correlation_step = settings.correlation_step

    def warm_up(self) -> None:
        """Rounds under the Euclidean loss, which costs half as much as the divergence and ends near it."""
        loss = self.loss
        self.loss = self._weighted_loss("euclidean")
        for _ in range(_WARM_UP_ROUNDS):
            self._step_weights()
            self._step_confidences()
        self.loss = loss

    def run_round(self) -> float:
        """Returns the objective. W comes last, so that no step is spent on what it will never see."""
        if self.rounds:
            if self.settings.correlation_step:
                self._step_correlation()
            self._step_confidences()
        self.rounds += 1
        return self._step_weights() + self._split_penalty()

    def linear_model(self) -> tuple[Array, Array]:
        """W, of shape (features, labels), and the intercepts."""
        W = self.weights[:-1]
        return W, self.intercept_unit * self.weights[-1] - self.X.mean @ W

    def weight_objective(self, weights: Array) -> tuple[float, Array]:
        """The terms that depend on W, and their gradient."""
        W = weights[:-1]
        scores = self.X.times(W)
        scores += self.intercept_unit * weights[-1]
        value = self.loss.evaluate(scores)
        slopes = self.loss.score_gradient()
        gradient = np.empty_like(weights)
        np.matmul(W, (self.manifold_weight * self._laplacian()).astype(W.dtype), out=gradient[:-1])
        value += float(np.vdot(W, gradient[:-1])) / 2
        size, slope = weight_penalty(W, self.settings.selection)
        value += self.settings.alpha * size
        gradient[:-1] += np.multiply(slope, self.settings.alpha, out=slope)
        gradient[:-1] += self.X.transposed_times(slopes)
        gradient[-1] = self.intercept_unit * slopes.sum(axis=0)
        return value, gradient

    def correlation_gradient(self) -> Array:
        """Of ``weight_objective`` where it was last called, among symmetric matrices."""
        products = self.weights[:-1].T @ self.weights[:-1]
        distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
        gradient = self.loss.correlation_gradient() + self.manifold_weight * distances / 4
        return (gradient + gradient.T) / 2

    def _split_penalty(self) -> float:
        """Taken at Q = H and E = Y − H, which always meets the constraints."""
        false_part = np.abs(self.Y - self.H).sum(dtype=np.float64)
        return float(
            self.nuclear_weight * singular_values(self.H).sum() + self.settings.sparsity * false_part
        )

    def _step_weights(self) -> float:
        self.loss.aim(self.H, self.C)
        values = []

        def objective(weights: Array) -> tuple[float, Array]:
            value, gradient = self.weight_objective(weights)
            values.append(value)
            return value, gradient

        self.weights, value = self.descent.descend(objective, self.weights, _STEPS_PER_ROUND)
        self.weight_gain = values[0] - value
        return value

    def _step_correlation(self) -> None:
        gradient = self.correlation_gradient()
        apart = ~np.eye(len(gradient), dtype=bool)
        if not apart.any():
            return
        if self.uses_adam:
            move = self.correlation_adam.move(gradient[apart])
        else:
            # The loss falls as all of C rises to 1, where it ranks nothing. So C only trades mass.
            move = gradient[apart].mean() - gradient[apart]
            move *= self.correlation_step / (np.abs(move).max() or 1)
            self.correlation_step /= 2
        self.C = self.C.copy()
        self.C[apart] = np.clip(self.C[apart] + move, 0, 1)

    def _step_confidences(self) -> None:
        """A few sweeps over H, Q and E, against a quadratic model of the loss around the present H."""
        Y = self.Y
        mu = self.penalty
        anchor = self.H
        slopes = self.loss.confidence_gradient()
        # Only the change in the loss's pull is new to the multipliers; telling them saves most sweeps.
        self.copy_multiplier += slopes - self.slopes
        self.split_multiplier += slopes - self.slopes
        for _ in range(_SWEEPS_PER_ROUND):
            self.E = soft_threshold(Y - self.Q + self.split_multiplier / mu, self.settings.sparsity / mu)
            middle = (Y - self.E + self.H + (self.split_multiplier - self.copy_multiplier) / mu) / 2
            self.Q = shrink_singular_values(middle, self.nuclear_weight / (2 * mu))
            best = (anchor - slopes + self.copy_multiplier + mu * self.Q) / (1 + mu)
            self.H = self.H + self.confidence_adam.move(self.H - best) if self.uses_adam else best
            self.split_multiplier += mu * (Y - self.Q - self.E)
            self.copy_multiplier += mu * (self.Q - self.H)
        self.slopes = slopes + self.H - anchor
        self.penalty = min(mu * _PENALTY_GROWTH, _LAST_PENALTY)

    def _first_correlation(self) -> Array:
        centred = self.settings.prototypes == "centred"
        prototypes = (self.X.transposed_times(self.Y) if centred else self.X.X.T @ self.Y).astype(np.float64)
        prototypes /= np.maximum(np.linalg.norm(prototypes, axis=0), 1e-12)
        C = self.settings.correlation * np.clip(prototypes.T @ prototypes, 0, 1)
        np.fill_diagonal(C, 1)
        return C

    def _laplacian(self) -> Array:
        return np.diag(self.C.sum(axis=1)) - self.C

    def _weighted_loss(self, name: str) -> EuclideanLoss:
        """The loss, weighted to start where the squared error does, so that ``alpha`` acts as in ridge."""
        contrast = self.settings.contrast
        Y = self.Y
        if name == "euclidean":
            loss = gauge = EuclideanLoss(contrast)
        else:
            arguments = (
                contrast,
                self.settings.sharpness,
                _SINKHORN_TOL * min(contrast, 1) / Y.shape[1] ** 0.5,
            )
            gauge = DivergenceLoss(*arguments)
            loss = gauge if name == "divergence" else EntropicLoss(*arguments)
        gauge.aim(Y, self.C)
        start = gauge.evaluate(np.zeros_like(Y))
        squared_error = float(Y.var(axis=1).sum(dtype=np.float64)) * Y.shape[1] / 2
        loss.weight = squared_error / start if start > 0 else 0.0
        loss.count_weight = self.settings.count_weight
        return loss
