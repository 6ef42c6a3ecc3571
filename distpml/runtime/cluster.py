"""Joining a cluster that is already running."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import AuthenticationError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from distpml.errors import InputError
from distpml.runtime import private, versions
from distpml.runtime.address import why_silent
from distpml.runtime.own_code import copy_own_modules, estimator_libraries
from distpml.runtime.watch import Watch


def connect(address: str, settings: dict[str, Any]) -> Watch:
    """The workers get the user's own modules. Enter the result for as long as the cluster is in use."""
    address = _answering_head(address)
    check = versions.VersionCheck(estimator_libraries(), private.find("store_put"), private.find("store_get"))
    cloudpickle.register_pickle_by_value(versions)
    plain_driver = private.replaced(
        # Ray logs a driver's command line and shows it on the dashboard, and it may hold a password.
        command_line=lambda: "distpml",
        # Under `uv run`, Ray would upload the working folder and build the workers a new environment.
        uv_environment=lambda runtime_env, *args: runtime_env,
        # Ray prints a paragraph for each fold that it retries. What fails for good comes back as an error.
        error_printer=lambda *args: None,
    )
    with tempfile.TemporaryDirectory(prefix="distpml-modules-") as scratch, plain_driver:
        runtime_env: dict[str, Any] = {"worker_process_setup_hook": check.worker_hook()}
        if modules := copy_own_modules(Path(scratch)):
            runtime_env["py_modules"] = [str(module) for module in modules]
        _join(address, runtime_env=runtime_env, **settings)
    _greet_workers()
    return Watch(ray.get_runtime_context().gcs_address if address == "auto" else address, check)


def launchable_nodes() -> list[Mapping[str, float]]:
    """The resources of each kind of worker that the autoscaler of a `ray up` head may add.

    It adds none for a fold that asks for memory, if the kind declares none.
    """
    try:
        config = json.loads((Path.home() / "ray_bootstrap_config.yaml").read_text())
    except (OSError, ValueError):
        return []
    return [
        kind["resources"]
        for kind in config.get("available_node_types", {}).values()
        if kind.get("max_workers") and kind.get("resources", {}).get("CPU")
    ]


def _answering_head(address: str) -> str:
    """Where "auto" has no file to go by, Ray looks among the running processes."""
    if address == "auto":
        started = Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir(), "ray", "ray_current_cluster")
        address = os.environ.get("RAY_ADDRESS") or address
        if address == "auto" and started.exists():
            address = started.read_text().strip()
    if address == "auto":
        return address
    if reason := why_silent(address):
        raise InputError(
            f"No Ray cluster answers at {address}: {reason}. "
            "Check that it is up, and give the head's own port (6379 by default), not the dashboard's."
        )
    return address


def _join(address: str, **settings: Any) -> None:
    try:
        ray.init(address, **settings)
    except AuthenticationError:
        raise InputError(
            f"The Ray cluster at {address} did not accept this machine's token. Copy the head's "
            "~/.ray/auth_token here, or set RAY_AUTH_TOKEN. If it has none, set RAY_AUTH_MODE=disabled."
        ) from None
    except (ConnectionError, RuntimeError, ValueError) as error:
        if address == "auto" and isinstance(error, ConnectionError):
            raise InputError(
                "--address auto found no Ray on this machine. Run the search on a node of the cluster, "
                "as `distpml cluster submit` does, or leave --address out to search here."
            ) from None
        said = " ".join(str(error).split())
        advice = "the same Python and Ray" if "mismatch" in said else "`ray start` run on it"
        raise InputError(
            f"Cannot join the Ray cluster at {address}; this machine needs {advice}. {said}"
        ) from None


def _greet_workers() -> None:
    """Start a worker on each node, so that it is checked now, whenever its first fold comes."""
    nothing = ray.remote(num_cpus=0, max_retries=0)(lambda: None)
    for node in ray.nodes():
        if node["Alive"] and node["Resources"].get("CPU"):
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            nothing.options(scheduling_strategy=there).remote()
