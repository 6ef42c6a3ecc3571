"""The Ray that a search runs on: an embedded one, a cluster, or a session that the user already has."""

import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import ray

from distpml.environment import environment
from distpml.errors import InputError
from distpml.runtime.cluster import connect, launchable_nodes
from distpml.runtime.ray_private import lean_loopback_node
from distpml.tuning.limits import FoldLimits

_NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "disabled:"}
_NODES_MAX_AGE = 1.0  # seconds


class Session:
    def __init__(self, may_grow: bool) -> None:
        self.may_grow = may_grow
        self._nodes: list[Mapping[str, float]] = []
        self._nodes_read = -_NODES_MAX_AGE
        self._warming: list[Any] = []
        self._starting: list[Any] = []

    @property
    def is_warm(self) -> bool:
        self._warming = self._warming and ray.wait(self._warming, timeout=0)[1]
        return not self._warming

    def warm_up(self) -> None:
        """Have a worker import what folds need, while the driver and the first trial import Tune."""
        self._warming = [ray.remote(_import_fold_code).remote()]

    def warm_up_all(self) -> None:
        """Slower to the first fold, but quicker to full speed: every process starts at once."""
        for _ in range(self.slots(FoldLimits()) - 1 if self._warming else 0):
            self._starting.append(ray.remote(_import_fold_code).remote())
        self._starting += self._warming
        self._warming = []

    def share(self, value: Any) -> Any:
        """Put a value in the object store, from where it reaches each node once."""
        return ray.put(value)

    def trial_resources(self) -> dict[str, float]:
        """No CPU, or trials could starve their folds; on the driver's node, to outlive the workers."""
        return {f"node:{ray.util.get_node_ip_address()}": 0.001}

    def slots(self, limits: FoldLimits) -> int:
        """How many folds the nodes can run at once."""
        return sum(_slots_of(node, limits) for node in self._live_nodes())

    def require_room(self, limits: FoldLimits) -> None:
        """Refuse folds that fit no node. A cluster with no workers yet gets the benefit of the doubt."""
        workers = [node for node in self._live_nodes() if node.get("CPU")]
        workers += launchable_nodes() if self.may_grow else []
        if workers and not any(_slots_of(node, limits) for node in workers):
            asked = f"{limits.cpus} CPUs" + (f" and {limits.memory / 1e9:.1f} GB" if limits.memory else "")
            cpus, memory = (max(node.get(resource, 0) for node in workers) for resource in ("CPU", "memory"))
            raise InputError(
                f"No node can give a fold {asked}: the most are {cpus:g} CPUs and {memory / 1e9:.1f} GB. "
                "Lower --fold-cpus or --fold-memory."
            )

    def _live_nodes(self) -> list[Mapping[str, float]]:
        if time.monotonic() - self._nodes_read >= _NODES_MAX_AGE:
            self._nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            self._nodes_read = time.monotonic()
        return self._nodes


def _slots_of(node: Mapping[str, float], limits: FoldLimits) -> int:
    by_memory = node.get("memory", 0) / limits.memory if limits.memory else float("inf")
    return int(min(node.get("CPU", 0) / limits.cpus, by_memory))


@contextmanager
def open_session(cpus: int | None = None, address: str | None = None) -> Iterator[Session]:
    """A Ray that was running before is used as it is, and left running."""
    if ray.is_initialized():
        yield Session(may_grow=len(ray.nodes()) > 1)
        return
    settings: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with environment(_NO_REPORTS):
        try:
            with _sigterm_kept():
                watch = _start_embedded(cpus, settings) if address is None else connect(address, settings)
            session = Session(may_grow=address is not None)
            if address is None:
                session.warm_up()
            with watch:
                yield session
        finally:
            ray.shutdown()


def _import_fold_code() -> None:
    import_module("distpml.evaluation.rungs")


def _start_embedded(cpus: int | None, settings: dict[str, Any]) -> AbstractContextManager[None]:
    inherited = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback alone
        # Only the dashboard reads these.
        "RAY_task_events_report_interval_ms": "0",
        "RAY_enable_metrics_collection": "0",
        "PYTHONPATH": os.pathsep.join(sys.path),  # workers find every module that the driver can
    }
    _ensure_token()
    with environment(inherited), lean_loopback_node():
        # "local" ignores a stale cluster file; with TPU at 0, Ray asks no metadata server about them.
        ray.init(
            "local", num_cpus=cpus, num_gpus=0, resources={"TPU": 0}, include_dashboard=False, **settings
        )
    return nullcontext()  # there is no other node to watch


def _ensure_token() -> None:
    """Ray would make this file itself, and announce it on stderr in the midst of the progress."""
    path = Path.home() / ".ray" / "auth_token"
    if path.exists() or os.environ.keys() & {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}:
        return
    with suppress(OSError):  # another search was quicker, or Ray will say what is wrong
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            print(secrets.token_hex(32), end="", file=draft, flush=True)
            os.link(draft.name, path)


@contextmanager
def _sigterm_kept() -> Iterator[None]:
    """``ray.init`` installs a handler of its own, which exits without a word."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
