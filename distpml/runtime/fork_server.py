"""Imports Ray, Tune and scikit-learn once, and forks an embedded node's workers from that.

Each worker and each trial's actor would otherwise spend seconds on the same imports.
"""

import fcntl
import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from importlib.metadata import version

from packaging.version import Version

from distpml.runtime.worker_stub import become_worker

# What the workers are to have imported.
TRIALS = ("distpml.runtime.trial", "distpml.evaluation.rungs")
BLOCK_WORK = ("ray.data", "distpml.runtime.blocks", "distpml.inference.predict")
_open: list[str] = []


def node_variables() -> dict[str, str]:
    """For every process of an embedded node."""
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback alone
        # Only the dashboard reads these.
        "RAY_task_events_report_interval_ms": "0",
        "RAY_enable_metrics_collection": "0",
        "PYTHONPATH": os.pathsep.join(sys.path),  # workers find every module that the driver can
    }


def head_start(address: str | None, modules: Sequence[str] = TRIALS) -> AbstractContextManager[object]:
    """If an embedded node is to follow, its imports may overlap with the reading of the data."""
    return nullcontext() if address or _has_ray() else open_fork_server(modules)


def seconds_to_first_fold() -> float:
    """Roughly, on an idle machine."""
    return 0.5 if _has_ray() else 2.5 if _open else 6.0


def _has_ray() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextmanager
def open_fork_server(modules: Sequence[str] = TRIALS) -> Iterator[str]:
    """Yields the socket at which worker_stub.py asks for workers. Where nothing answers, it makes its own."""
    if _open:
        yield _open[0]
        return
    with tempfile.TemporaryDirectory(prefix="distpml-") as folder, socket.socket(socket.AF_UNIX) as door:
        path = f"{folder}/forks"
        process = None
        with suppress(OSError):  # a socket's path may have 107 bytes
            if _can_fork():
                door.bind(path)
                door.listen(socket.SOMAXCONN)
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, str(door.fileno()), *modules],
                    stdin=subprocess.PIPE,  # which closes with the driver
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={"OMP_NUM_THREADS": "1", **os.environ, **node_variables()},  # as Ray would set it
                    pass_fds=[door.fileno()],
                    start_new_session=True,
                )
        door.close()
        _open.append(path)
        try:
            yield path
        finally:
            _open.remove(path)
            if process:
                process.kill()
                process.communicate()


def _can_fork() -> bool:
    """Only on Linux is it safe for these libraries, and an older Ray reads a worker's job on import."""
    return sys.platform == "linux" and Version(version("ray")) >= Version("2.61")


def _await_request(door: socket.socket) -> socket.socket:
    """Returns only in a new process, which is to answer it."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([door, sys.stdin], [], [])[0]:
        line = door.accept()[0]
        if not os.fork():
            door.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return line
        line.close()
    os._exit(0)


def _take_place_of_stub(line: socket.socket) -> list[str]:
    """Returns its arguments."""
    os.setsid()  # Ray ends a worker's whole process group
    outputs = socket.recv_fds(line, 1, 2)[1]
    for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    with line.makefile() as request:
        argv, variables = json.loads(request.readline())
    os.environ.update(variables)
    sys.path[:0] = [place for place in os.environ["PYTHONPATH"].split(os.pathsep) if place not in sys.path]
    # The kernel kills this process when the stub hangs up, even in the midst of compiled code.
    fcntl.fcntl(line, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(line, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(line, fcntl.F_SETFL, os.O_ASYNC)
    line.sendall(b".")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # by which Ray cancels a fold
    import_module("numpy.random").seed()  # or all workers would draw the same numbers
    return list(argv)


if __name__ == "__main__":
    gc.disable()
    for module in sys.argv[2:]:
        import_module(module)
    gc.freeze()
    gc.enable()
    lifeline = _await_request(socket.socket(fileno=int(sys.argv[1])))
    become_worker(_take_place_of_stub(lifeline))
