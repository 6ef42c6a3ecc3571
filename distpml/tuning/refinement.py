"""Proposes a point near the best ones. TPE finds the right region, but is slow to settle within it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distpml.numerics.arrays import Array
from distpml.numerics.surrogate import Surrogate
from distpml.tuning.space import Choice, Parameter, Point, Range, Space

_MODELLED = 30  # the results nearest to the best one
_STARTS = 3  # the best results, from which candidates step away
_CANDIDATES = 200
_STEPS = (0.03, 0.08, 0.2)  # as shares of a range
_SWITCHING = 0.3  # the share of the candidates that change one choice
_TOO_NEAR = 0.025  # to a tried point, as a share of a range
_COST_POWER = 0.5  # a dear point costs once, and a good one is kept


@dataclass(frozen=True)
class Result:
    point: Point
    gain: float
    cost: float  # of a fold, on any scale


def refine(space: Space, results: Sequence[Result], pending: Sequence[Point], seed: int) -> Point | None:
    """The step from a leading point that promises most for its cost.

    None if the results near the best one are all alike, or every step has been tried.
    """
    results = sorted(results, key=lambda result: -result.gain)
    places = _places(space, [result.point for result in results])
    near = np.argsort(np.linalg.norm(places - places[0], axis=1), kind="stable")[:_MODELLED]
    behind = np.array([results[0].gain - results[index].gain for index in near])
    if not behind.any():
        return None
    random = np.random.default_rng(seed)
    starts = random.choice(min(_STARTS, len(results)), _CANDIDATES)
    movable = np.array([_movable(space, result.point) for result in results[:_STARTS]])
    steps = random.normal(size=places[starts].shape) * random.choice(_STEPS, (_CANDIDATES, 1))
    candidates = (places[starts] + steps * movable[starts]).clip(0, 1)
    choices = [axis for axis, each in enumerate(space.parameters) if isinstance(each.domain, Choice)]
    for candidate in candidates[: int(_SWITCHING * _CANDIDATES) * bool(choices)]:
        axis = random.choice(choices)
        candidate[axis] = _any_share(space.parameters[axis].domain, random)
    tried = np.vstack([places, _places(space, pending)])
    is_new = np.abs(candidates[:, None] - tried).max(axis=2).min(axis=1) > _TOO_NEAR
    if not is_new.any():
        return None

    # On a log scale, so that a few disasters do not flatten the good region.
    quality = Surrogate(places[near], -np.log(behind + np.quantile(behind[behind > 0], 0.15)), random)
    cost = Surrogate(places[near], np.log([results[index].cost for index in near]), random)
    promise = quality.expected_improvement(candidates, _places(space, pending))
    chosen = np.argmax(np.where(is_new, promise / np.exp(_COST_POWER * cost.mean(candidates)), -np.inf))
    return _point_at(space, candidates[chosen])


def _any_share(domain: Choice | Range, random: np.random.Generator) -> float:
    return domain.share(domain.pick_at(random.random()))


def _movable(space: Space, point: Point) -> list[bool]:
    return [isinstance(each.domain, Range) and each.name in point for each in space.parameters]


def _places(space: Space, points: Sequence[Point]) -> Array:
    """In the unit cube, with an axis per parameter. One that does not apply stands in the middle."""
    places = [
        [each.domain.share(point[each.name]) if each.name in point else 0.5 for each in space.parameters]
        for point in points
    ]
    return np.reshape(places, (len(points), len(space.parameters)))


def _point_at(space: Space, place: Array) -> Point:
    shares = {each.name: share for each, share in zip(space.parameters, place, strict=True)}

    def pick(parameter: Parameter) -> float | str:
        return parameter.domain.pick_at(shares[parameter.name])

    return space.walk(pick)
