"""A ridge or logistic regression on all blocks, by L-BFGS. Each step is one pass over them.

Several fits run in the same passes, each without one part of the rows, so that every row gets a score from a
fit that did not see it. Their order does not matter, so a sorted file is learned as well as a shuffled one.
Each view has its own penalty, which maximises the evidence (MacKay, 1992) under a diagonal curvature.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from distpml.methods.blocks.losses import ASIDE, PARTS, SQUARED, Lesson, cell_losses, expected
from distpml.numerics.arrays import Array
from distpml.numerics.optimisers import LBFGS

Passes = Callable[[Callable[[Lesson], Any]], Iterable[Any]]  # a function's result for every block

_ROUNDS = (4, 5, 8)  # the steps between two updates of the penalties and the preconditioner
_LAST_STEPS = 3
_PENALTIES = (1e-2, 1e4)
_INTERCEPT_PENALTY = 1e-3
_LEAST_NOISE = 1e-3  # of a standardised number


@dataclass(frozen=True, eq=False)
class LinearFits:
    """Weights have the shape (inputs, outputs), after any axis of fits."""

    by_part: Array  # each without that part, and without the rows set aside
    final: Array  # of all rows
    progress: float  # the share of the planned steps that there was time for

    def unseen(self, lesson: Lesson) -> Array:
        """Each row's scores by a fit that did not see it."""
        weights = [*self.by_part, self.by_part.mean(axis=0)]
        scores = np.empty(lesson.targets.shape, np.float32)
        for part in np.unique(lesson.parts):
            rows = np.flatnonzero(lesson.parts == part)
            scores[rows] = lesson.inputs[rows].times(weights[part])
        return scores


def fit_linear(
    passes: Passes, loss: str, groups: Array, start: Array, has_time: Callable[[], bool]
) -> LinearFits:
    """Fit the parts' models, and from their mean the model of all rows.

    Args:
        groups: For each input, the group that shares a penalty.
        start: The intercepts to start from.
        has_time: Whether to take another step.
    """
    weights = np.zeros((len(groups), PARTS, len(start)), np.float32)
    weights[0] = start
    penalties = np.where(groups == 0, _INTERCEPT_PENALTY, 1.0)
    skipped = sum(_ROUNDS) + _LAST_STEPS

    def may_step(is_first: bool) -> bool:
        nonlocal skipped
        may = is_first or has_time()
        skipped -= may
        return may

    for number, steps in enumerate(_ROUNDS):
        bends, noise = _curvature(passes, loss, weights)
        if number:
            penalties = _by_evidence(weights, bends * (1 - 1 / PARTS), groups, penalties, noise)
        weights = _descend(passes, loss, weights, bends * (1 - 1 / PARTS), penalties, steps, may_step)
        if not has_time():
            break
    mean = weights.mean(axis=1, keepdims=True)
    final = _descend(passes, loss, mean, bends, penalties, _LAST_STEPS, may_step)
    return LinearFits(
        np.ascontiguousarray(weights.transpose(1, 0, 2)),
        final[:, 0],
        1 - skipped / (sum(_ROUNDS) + _LAST_STEPS),
    )


def _descend(
    passes: Passes,
    loss: str,
    weights: Array,
    bends: Array,
    penalties: Array,
    steps: int,
    may_step: Callable[[bool], bool],
) -> Array:
    """In units of each weight's curvature, since some terms are far commoner than others."""
    ridge = penalties[:, None, None].astype(np.float32)
    unit = ((ridge + bends[:, None]) ** -0.5).astype(np.float32)
    latest: list[Any] = []

    def objective(point: Array) -> tuple[float, Array]:
        if not latest or latest[0] is not point:
            own = unit * point
            value, gradient = _summed(passes(partial(_gradient, loss, own)))
            gradient += ridge * own
            latest[:] = point, (value + float(np.vdot(ridge * own, own)) / 2, unit * gradient)
        return latest[1]

    solver = LBFGS(memory=4)
    point = weights / unit
    for step in range(steps):
        if not may_step(step == 0):
            break
        point = solver.descend(objective, point, 1)[0]
    return unit * point


def _scores(weights: Array, lesson: Lesson) -> Array:
    return lesson.inputs.times(weights.reshape(len(weights), -1)).reshape(-1, *weights.shape[1:])


def _gradient(loss: str, weights: Array, lesson: Lesson) -> tuple[float, Array]:
    """One fit alone is the final one, which learns from every row."""
    scores = _scores(weights, lesson)
    targets = lesson.targets[:, None]
    counts = lesson.weights[:, None]
    if weights.shape[1] > 1:
        is_taught = (lesson.parts[:, None] != np.arange(PARTS)) & (lesson.parts[:, None] != ASIDE)
        counts = counts * is_taught[:, :, None]
    value = float(np.sum(counts * cell_losses(loss, scores, targets), dtype=float))
    slopes = (counts * (expected(loss, scores) - targets)).reshape(len(scores), -1)
    return value, lesson.inputs.transposed_times(slopes).reshape(weights.shape)


def _curvature(passes: Passes, loss: str, weights: Array) -> tuple[Array, float]:
    """The loss's second derivative by each weight, and the variance of a number's error."""
    bends, squares = _summed(passes(partial(_block_curvature, loss, weights.mean(axis=1))))
    return bends, max(float(squares / bends[0, 0]), _LEAST_NOISE) if loss == SQUARED else 1.0


def _block_curvature(loss: str, weights: Array, lesson: Lesson) -> tuple[Array, float]:
    means = expected(loss, lesson.inputs.times(weights))
    counts = lesson.weights * (lesson.parts != ASIDE)[:, None]
    bends = counts * (np.ones_like(means) if loss == SQUARED else means * (1 - means))
    squares = np.sum(counts * (means - lesson.targets) ** 2, dtype=float)
    return lesson.inputs.transposed_times(bends, power=2), float(squares)


def _by_evidence(weights: Array, bends: Array, groups: Array, penalties: Array, noise: float) -> Array:
    """Each group's penalty becomes its effective number of weights over their squared length."""
    effective = np.bincount(groups, (bends / (bends + penalties[:, None])).sum(axis=1))
    lengths = np.bincount(groups, (weights**2).mean(axis=1).sum(axis=1))
    found = np.clip(noise * effective / (lengths + 1e-12), *_PENALTIES)
    found[0] = _INTERCEPT_PENALTY
    return found[groups]


def _summed(results: Iterable[tuple[Any, Any]]) -> tuple[Any, Any]:
    first = second = 0
    for one, other in results:
        first += one
        second += other
    return first, second
