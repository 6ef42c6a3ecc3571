"""Lets the fits of one worker share dear work, such as a text's weighting or a Gram matrix.

A result is known by the bytes of its arguments, and is kept as bytes, so no fit can change another's.
"""

import hashlib
import pickle
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import cloudpickle

MOST_BYTES = 128 * 2**20
_WORTH_KEEPING = 0.05  # seconds

_Result = TypeVar("_Result")
_kept: OrderedDict[bytes, tuple[bytes, float]] = OrderedDict()  # the latest used comes last
_savings: ContextVar[list[float] | None] = ContextVar("savings", default=None)


@contextmanager
def remembering() -> Iterator[list[float]]:
    """Nothing is kept or reused outside this. It yields the seconds that each reuse has saved."""
    savings: list[float] = []
    token = _savings.set(savings)
    try:
        yield savings
    finally:
        _savings.reset(token)


def remembered(function: Callable[..., _Result], *args: Any) -> _Result:
    """``function(*args)``, which must depend on nothing else."""
    if (savings := _savings.get()) is None or (key := _digest((function, args))) is None:
        return function(*args)
    started = time.perf_counter()
    if key in _kept:
        _kept.move_to_end(key)
        stored, seconds = _kept[key]
        result = pickle.loads(stored)
        savings.append(max(seconds - (time.perf_counter() - started), 0))
        return result
    result = function(*args)
    if (seconds := time.perf_counter() - started) > _WORTH_KEEPING:
        _keep(key, result, seconds)
    return result


def _digest(value: Any) -> bytes | None:
    """None for what cannot be pickled."""
    hashed = hashlib.sha256()
    try:
        hashed.update(cloudpickle.dumps(value, 5, lambda buffer: hashed.update(buffer.raw())))
    except (pickle.PicklingError, TypeError):
        return None
    return hashed.digest()


def _keep(key: bytes, result: Any, seconds: float) -> None:
    buffers: list[pickle.PickleBuffer] = []
    try:
        size = len(cloudpickle.dumps(result, 5, buffers.append))  # which copies no array
    except (pickle.PicklingError, TypeError):
        return
    if size + sum(buffer.raw().nbytes for buffer in buffers) <= MOST_BYTES:
        _kept[key] = cloudpickle.dumps(result, 4), seconds
    while sum(len(stored) for stored, _ in _kept.values()) > MOST_BYTES:
        _kept.popitem(last=False)
