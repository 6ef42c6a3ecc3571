"""The values that a label method's parameters may take."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any


@dataclass(frozen=True)
class Allowed:
    description: str  # completes "… must be"
    holds: Callable[[Any], bool]


POSITIVE = Allowed("a positive number", lambda value: isinstance(value, Real) and 0 < float(value) < inf)
NOT_NEGATIVE = Allowed("0 or more", lambda value: isinstance(value, Real) and 0 <= float(value) < inf)
SHARE = Allowed("between 0 and 1", lambda value: isinstance(value, Real) and 0 <= float(value) <= 1)
COUNT = Allowed("a whole number from 1", lambda value: isinstance(value, Integral) and int(value) >= 1)
WHOLE = Allowed("a whole number from 0", lambda value: isinstance(value, Integral) and int(value) >= 0)


def one_of(*options: Any) -> Allowed:
    return Allowed("one of " + ", ".join(map(repr, options)), lambda value: value in options)


def or_none(allowed: Allowed) -> Allowed:
    return Allowed(f"None or {allowed.description}", lambda value: value is None or allowed.holds(value))
