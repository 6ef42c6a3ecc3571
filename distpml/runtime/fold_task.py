"""Runs one job on the shared folds in a Ray worker, within its limits. Errors come back as data.

A trial that raised would lose its actor.
Workers import this module, so it imports neither Tune nor MLflow, each of which costs seconds.
"""

import faulthandler
import os
import signal
import socket
import sys
import time
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from types import FrameType
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from distpml.model.recipe import Recipe
from distpml.tuning.limits import TIMED_OUT, FoldLimits

_RETRIES = 2  # of a job whose worker or node was lost
_GRACE_SECONDS = 1
_HEEDING = 0.2  # seconds, in which a job that is cancelled ends by itself


@dataclass(frozen=True)
class Answer:
    value: Any = None
    error: str = ""
    seconds: float = 0.0
    node: str = ""


class _OutOfTime(BaseException):
    """Not an Exception, so that an estimator's own ``except`` does not swallow it."""


def submit(job: str, recipe: Recipe, folds: Any, *args: Any, limits: FoldLimits) -> Any:
    """Start ``job(recipe, folds, *args)``, where ``job`` is "module:function". Returns a reference."""
    gpus = limits.gpus or (recipe.gpus if recipe.gpus and ray.cluster_resources().get("GPU") else 0)
    return _task(limits.cpus, gpus, limits.memory, bool(limits.gpus)).remote(job, recipe, folds, args, limits)


def collect(reference: Any, limits: FoldLimits, timeout: float | None = None) -> Answer:
    try:
        # As bytes, because arrays that cross the object store turn read-only, and some fitted models mind.
        return cloudpickle.loads(ray.get(reference, timeout=timeout))
    except ray.exceptions.GetTimeoutError:
        cancel([reference], insist=True)
        return Answer(error="it did not finish in time")
    except OutOfMemoryError:
        return Answer(error="its worker ran out of memory; set --fold-memory to run fewer folds at once")
    except RayTaskError as error:
        return Answer(error=f"{type(error.cause).__name__}: {str(error.cause).strip().splitlines()[-1]}")
    except RayError as error:
        stuck = f", or was stuck past the time limit of {limits.seconds:g} s" if limits.seconds else ""
        tries = f"on each of {1 + _RETRIES} tries ({type(error).__name__})"
        return Answer(error=f"its worker died{stuck}, {tries}")


def finished(references: Sequence[Any], timeout: float | None) -> list[Any]:
    """Those that have an answer, after waiting that long for the first."""
    if timeout != 0:
        ray.wait(list(references), timeout=timeout, fetch_local=False)
    return ray.wait(list(references), num_returns=len(references), timeout=0, fetch_local=False)[0]


def cancel(references: Sequence[Any], insist: bool = False) -> None:
    """Compiled code does not heed this. With ``insist``, a worker that goes on is ended."""
    for reference in references:
        ray.cancel(reference)
    if insist and references:
        running = ray.wait(
            list(references), num_returns=len(references), timeout=_HEEDING, fetch_local=False
        )[1]
        for reference in running:
            ray.cancel(reference, force=True)


@cache
def _task(cpus: int, gpus: float, memory: int | None, frees_gpu: bool) -> Any:
    """A user's estimator may hold on to a GPU's memory, so its worker ends. Ours keep PyTorch loaded."""
    # DEFAULT takes the task out of its trial's placement group, which holds no CPU.
    options: dict[str, Any] = {"num_cpus": cpus, "memory": memory, "scheduling_strategy": "DEFAULT"}
    return ray.remote(max_retries=_RETRIES, max_calls=int(frees_gpu), num_gpus=gpus, **options)(_work)


def _work(job: str, recipe: Recipe, folds: Any, args: tuple[Any, ...], limits: FoldLimits) -> bytes:
    node = f"{socket.gethostname()} ({ray.util.get_node_ip_address()})"
    started = time.perf_counter()
    try:
        function = resolve_name(job)
        args = tuple(ray.get(each) if isinstance(each, ray.ObjectRef) else each for each in args)
        if isinstance(recipe.estimator, str):
            resolve_name(recipe.estimator)  # so that importing is not timed, and its thread pools are found
        started = time.perf_counter()
        with (
            _thread_pools(len(sys.modules)).limit(limits=limits.cpus),
            warnings.catch_warnings(action="ignore"),
            _time_limit(limits.seconds),
        ):
            value = function(recipe, folds, *args)
        return cloudpickle.dumps(Answer(value, "", time.perf_counter() - started, node))
    except KeyboardInterrupt as cancelled:
        if _is_importing(traceback.walk_tb(cancelled.__traceback__)):
            os._exit(1)
        raise
    except _OutOfTime:
        error = f"{TIMED_OUT} of {limits.seconds:g} s for a fold"
    except (Exception, SystemExit) as raised:
        place = traceback.extract_tb(raised.__traceback__)[-1]
        error = f"{type(raised).__name__}: {raised} ({Path(place.filename).name}:{place.lineno})"
    return cloudpickle.dumps(Answer(None, error, time.perf_counter() - started, node))


def _is_importing(frames: Iterable[tuple[FrameType, int]]) -> bool:
    """An import that is broken off leaves modules half made, which would fail the worker's later folds."""
    # Python trims its own import frames from some tracebacks, so look for the module's instead.
    modules = (frame.f_globals.get("__name__") for frame, _ in frames if frame.f_code.co_name == "<module>")
    return any(name != "__main__" for name in modules)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding the pools takes milliseconds, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    if seconds is None:
        yield
        return

    def give_up(_: int, frame: FrameType | None) -> None:
        if not _is_importing(traceback.walk_stack(frame)):
            raise _OutOfTime
        signal.setitimer(signal.ITIMER_REAL, 0.05)

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    # Compiled code does not heed a signal, so a little later the whole worker is ended.
    faulthandler.dump_traceback_later(seconds * 1.1 + _GRACE_SECONDS, exit=True, file=2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
        signal.signal(signal.SIGALRM, previous)
