"""The Ray that a search runs on: an embedded one, a cluster, or a session that the user already has."""

import gc
import logging
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from math import inf
from typing import Any
from unittest.mock import patch

import ray

from distpml.environment import environment
from distpml.errors import InputError
from distpml.runtime.cluster import connect, launchable_nodes
from distpml.runtime.embedded import embedded_node
from distpml.tuning.capacity import Capacity
from distpml.tuning.limits import FoldLimits

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor",
}
_NODES_MAX_AGE = 1.0  # seconds


class Session:
    def __init__(self, may_grow: bool) -> None:
        self.may_grow = may_grow
        self._nodes: list[Mapping[str, float]] = []
        self._nodes_read = -_NODES_MAX_AGE

    def share(self, value: Any) -> Any:
        """Put a value in the object store, from where it reaches each node once."""
        return ray.put(value)

    def trial_hosts(self, limits: FoldLimits) -> dict[str, int]:
        """The slots of each machine, by the resource that Ray names after it. The driver's comes first."""
        hosts = {f"node:{ray.util.get_node_ip_address()}": 0}
        for node in self._live_nodes():
            for name in node:
                if name.startswith("node:") and not name.startswith("node:__"):
                    hosts[name] = hosts.get(name, 0) + _slots_of(node, limits)
        return hosts

    def slots(self, limits: FoldLimits) -> int:
        """How many folds the nodes can run at once."""
        return sum(_slots_of(node, limits) for node in self._live_nodes())

    def capacity(self, limits: FoldLimits, n_folds: int) -> Capacity:
        return Capacity.of(self.slots(limits), n_folds, self.may_grow)

    def require_room(self, limits: FoldLimits) -> None:
        """Refuse folds that fit no node. A cluster with no workers yet gets the benefit of the doubt."""
        workers = [node for node in self._live_nodes() if node.get("CPU")]
        workers += launchable_nodes() if self.may_grow else []
        if workers and limits.gpus > (gpus := max(node.get("GPU", 0) for node in workers)):
            raise InputError(
                f"No node has {limits.gpus:g} GPUs for a fold: the most is {gpus:g}. Lower --fold-gpus."
            )
        if workers and not any(_slots_of(node, limits) for node in workers):
            asked = f"{limits.cpus} CPUs" + (f" and {limits.memory / 1e9:.1f} GB" if limits.memory else "")
            cpus, memory = (max(node.get(resource, 0) for node in workers) for resource in ("CPU", "memory"))
            raise InputError(
                f"No node can give a fold {asked}: the most are {cpus:g} CPUs and {memory / 1e9:.1f} GB. "
                "Lower --fold-cpus or --fold-memory."
                + " The cluster's config must declare its workers' memory."
                * (not memory)
            )

    def _live_nodes(self) -> list[Mapping[str, float]]:
        if time.monotonic() - self._nodes_read >= _NODES_MAX_AGE:
            self._nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            self._nodes_read = time.monotonic()
        return self._nodes


def _slots_of(node: Mapping[str, float], limits: FoldLimits) -> int:
    by_memory = node.get("memory", 0) / limits.memory if limits.memory else inf
    gpus = node.get("GPU", 0)  # a share is always of one of them
    by_gpus = (
        gpus * int(1 / limits.gpus) if 0 < limits.gpus < 1 else gpus / limits.gpus if limits.gpus else inf
    )
    return int(min(node.get("CPU", 0) / limits.cpus, by_memory, by_gpus))


@contextmanager
def open_session(cpus: int | None = None, address: str | None = None) -> Iterator[Session]:
    """A Ray that was running before is used as it is, and left running."""
    if ray.is_initialized():
        yield Session(may_grow=address is not None or len(ray.nodes()) > 1)
        return
    settings: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with environment(_SETTINGS), ExitStack() as node:
        try:
            with ExitStack() as watch:
                with _sigterm_kept():
                    if address is None:
                        node.enter_context(embedded_node(cpus, settings))
                    else:
                        watch.enter_context(connect(address, settings))
                yield Session(may_grow=address is not None)
        finally:
            _shut_down()


def _shut_down() -> None:
    """If another thread collected one of Ray's references meanwhile, Ray would end the whole process."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        ray.shutdown()
    finally:
        if was_collecting:
            gc.enable()


@contextmanager
def _sigterm_kept() -> Iterator[None]:
    """``ray.init`` installs handlers of its own, in Python and in C++, which exit without a word."""
    handler = signal.getsignal(signal.SIGTERM)
    install = signal.signal
    try:
        with patch("signal.signal", lambda number, new: number == signal.SIGTERM or install(number, new)):
            yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            install(signal.SIGTERM, handler)
