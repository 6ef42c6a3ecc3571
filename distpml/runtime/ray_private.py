"""Ray's private names for starting an embedded node; tests/tuning/test_private.py pins them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray._private import ray_constants, services, utils, worker
from ray._private.node import Node

_raylet: Any = import_module("ray._raylet")

_UNWANTED_SERVICES = (
    "start_api_server",  # probes the clouds' metadata addresses, even with statistics and the dashboard off
    "start_monitor",  # the autoscaler, which has nothing to do on one node
    "start_log_monitor",  # forwards the workers' output, which is not shown
)
_AGENT_FLAGS = ("--dashboard_agent_command", "--runtime_env_agent_command")
_AGENT_PORTS = (
    _raylet.METRICS_AGENT_PORT_NAME,
    _raylet.METRICS_EXPORT_PORT_NAME,
    _raylet.DASHBOARD_AGENT_LISTEN_PORT_NAME,
    _raylet.RUNTIME_ENV_AGENT_PORT_NAME,
)
_SETUP_SCRIPT = str(Path(services.__file__).with_name("workers") / ray_constants.SETUP_WORKER_FILENAME)
_start_process = services.start_ray_process


@contextmanager
def lean_loopback_node() -> Iterator[None]:
    """While this holds, ``ray.init`` starts only what a search needs, and binds it to loopback."""
    with ExitStack() as stack:
        for service in _UNWANTED_SERVICES:
            stack.enter_context(patch.object(Node, service, lambda *args, **kwargs: None))
        stack.enter_context(patch.object(services, "start_ray_process", _start_with_idle_agents))
        # Workers run in the driver's own environment. Under `uv run`, Ray would build them a new one.
        stack.enter_context(patch.object(worker, "_maybe_modify_runtime_env", lambda *args: None))
        # Ray reads the variable for this once, on import, and the user may have imported it already.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # Ray would answer a SIGTERM during start-up with a stack trace, or by exiting without a word.
        stack.enter_context(patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True))
        stack.enter_context(patch.object(utils, "set_sigterm_handler", lambda handler: None))
        yield


def _start_with_idle_agents(command: list[str], *args: Any, **kwargs: Any) -> Any:
    """A node waits two seconds for agents that serve the dashboard and runtime environments, and insists on
    having them. Neither is used, so each is a process that just lives as long as the node, with no port."""
    flags = dict(word.partition("=")[::2] for word in command)
    if flags.keys() >= set(_AGENT_FLAGS):
        for name in _AGENT_PORTS:
            _raylet.persist_port(flags["--session_dir"], flags["--node_id"], name, -1)
        command = [word for word in command if not word.startswith(_AGENT_FLAGS)]
        command += [f"{flag}=sh -c cat" for flag in _AGENT_FLAGS]
        # Workers start through a script that sets up runtime environments; ours ties them to the node.
        command = [
            word.replace(_SETUP_SCRIPT, str(Path(__file__).with_name("tether.py"))) for word in command
        ]
    return _start_process(command, *args, **kwargs)
