"""Joining a cluster that is already running."""

import json
import math
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import AuthenticationError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from distpml.errors import InputError
from distpml.runtime import versions
from distpml.runtime.address import why_silent
from distpml.runtime.cluster_private import find_head, plain_driver
from distpml.runtime.own_code import copy_own_modules, estimator_libraries
from distpml.runtime.watch import Watch


def connect(address: str, settings: dict[str, Any]) -> Watch:
    """The workers get the user's own modules. Enter the result for as long as the cluster is in use."""
    address = _answering_head(address)
    check = versions.VersionCheck(estimator_libraries())
    cloudpickle.register_pickle_by_value(versions)
    with tempfile.TemporaryDirectory(prefix="distpml-modules-") as scratch, plain_driver():
        runtime_env: dict[str, Any] = {"worker_process_setup_hook": check.worker_hook()}
        if modules := copy_own_modules(Path(scratch)):
            runtime_env["py_modules"] = [str(module) for module in modules]
        _join(address, runtime_env=runtime_env, **settings)
    _greet_workers()
    return Watch(address, check)


def launchable_nodes() -> list[Mapping[str, float]]:
    """The resources of each kind of worker that the autoscaler of a `ray up` head may add."""
    try:
        config = json.loads((Path.home() / "ray_bootstrap_config.yaml").read_text())
    except (OSError, ValueError):
        return []
    return [
        {"memory": math.inf, **kind["resources"]}
        for kind in config.get("available_node_types", {}).values()
        if kind.get("max_workers") and kind.get("resources", {}).get("CPU")
    ]


def _answering_head(address: str) -> str:
    if address == "auto":
        try:
            address = find_head()
        except ConnectionError:
            raise InputError(
                "--address auto found no Ray on this machine. Run the search on a node of the cluster, "
                "as `distpml cluster submit` does, or leave --address out to search here."
            ) from None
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
