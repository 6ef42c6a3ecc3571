"""A search space: an estimator, and the values that its parameters may take."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

from distpml.model.recipe import Recipe

# A place in a space. Choices stand in it by label, so that it is plain JSON whatever they are.
Point: TypeAlias = Mapping[str, float | str]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    integer: bool = False

    def value(self, pick: Any) -> Any:
        return int(pick) if self.integer else float(pick)

    def pick_near(self, value: Any) -> float | None:
        if not isinstance(value, Real) or isinstance(value, bool):
            return None
        return self.value(min(max(float(value), self.low), self.high))

    def share(self, pick: Any) -> float:
        """How far along the range a pick lies, from 0 to 1."""
        low, at, high = map(math.log if self.log else float, (self.low, pick, self.high))
        return (at - low) / (high - low or 1)

    def pick_at(self, share: float) -> float:
        low = self.low
        high = self.high
        at = low * (high / low) ** share if self.log else low + (high - low) * share
        return self.value(min(max(round(at) if self.integer else at, low), high))

    def picks(self) -> range | list[float] | None:
        """Everything that can be picked, if that is countable."""
        if self.integer:
            return range(int(self.low), int(self.high) + 1)
        return [self.low] if self.low == self.high else None


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    @cached_property
    def by_label(self) -> dict[str, Any]:
        plain = str | int | float | list | tuple | dict | None
        return {
            repr(value) if isinstance(value, plain) else f"{type(value).__name__} #{place}": value
            for place, value in enumerate(self.values, start=1)
        }

    def value(self, pick: Any) -> Any:
        return self.by_label[pick]

    def pick_near(self, value: Any) -> str | None:
        return next((label for label, known in self.by_label.items() if same(known, value)), None)

    def share(self, pick: Any) -> float:
        return self.picks().index(pick) / max(len(self.by_label) - 1, 1)

    def pick_at(self, share: float) -> str:
        return self.picks()[round(share * (len(self.by_label) - 1))]

    def picks(self) -> list[str]:
        return list(self.by_label)


@dataclass(frozen=True)
class Parameter:
    name: str
    domain: Range | Choice
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # searched only if all of these hold


@dataclass(frozen=True)
class Space:
    name: str
    estimator: Any  # "module:Class", or an unfitted estimator
    parameters: tuple[Parameter, ...]  # each stands after those that its conditions name
    fixed: Mapping[str, Any]
    defaults: Mapping[str, Any]  # the estimator's own, with ``fixed`` and ``start`` over them
    scale: bool
    cost: float = 1.0  # estimated seconds per fit
    start: Mapping[str, Any] = field(default_factory=dict)  # the first trial's values, where they are given
    untouched: bool = False
    portfolio: tuple[Mapping[str, Any], ...] = ()  # the next trials' values, over those of the first
    rounds: str | None = None  # the parameter that counts iterations or trees, of which a rung takes fewer
    rung_rows: int = 0  # the fewest that a rung is worth
    resumes: bool = False  # its rungs are shares of the first fold's fit, and each goes on from the last
    most_trials: float = math.inf  # that a time limit has room for, where each must be planned
    gpus: float = 0  # the share of one that a fit takes, where the cluster has any

    def params(self, point: Point) -> dict[str, Any]:
        picked = (parameter for parameter in self.parameters if parameter.name in point)
        return {**self.fixed, **{p.name: p.domain.value(point[p.name]) for p in picked}}

    def recipe(self, point: Point) -> Recipe:
        return Recipe(self.estimator, self.params(point), self.scale, self.untouched, gpus=self.gpus)

    def untuned(self) -> Recipe:
        return Recipe(
            self.estimator, {**self.fixed, **self.start}, self.scale, self.untouched, gpus=self.gpus
        )

    def walk(self, pick: Callable[[Parameter], float | str]) -> Point:
        """The point made by picking each parameter that applies, in turn."""
        point: dict[str, float | str] = {}
        for parameter in self.parameters:
            if self._applies(parameter, point):
                point[parameter.name] = pick(parameter)
        return point

    def grid(self, point: Point | None = None, start: int = 0) -> Iterator[Point]:
        """Every point that has no continuous parameter."""
        point = point or {}
        if start == len(self.parameters):
            yield point
        elif self._applies(parameter := self.parameters[start], point):
            for pick in parameter.domain.picks() or ():
                yield from self.grid({**point, parameter.name: pick}, start + 1)
        else:
            yield from self.grid(point, start + 1)

    def _applies(self, parameter: Parameter, point: Point) -> bool:
        if not parameter.when:
            return True
        searched = {other.name for other in self.parameters}
        values = {name: value for name, value in self.defaults.items() if name not in searched}
        values |= self.params(point)
        return all(
            name in values and any(same(values[name], value) for value in allowed)
            for name, allowed in parameter.when.items()
        )


def same(first: Any, second: Any) -> bool:
    """Equal as parameter values: 1 is 1.0 and a list is its tuple, but ``True`` is not 1."""
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(same, first, second))
    return isinstance(first, bool) == isinstance(second, bool) and (first == second) is True
