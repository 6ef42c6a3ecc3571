"""Ray's private names that the package leans on. If one moves, its reason stands beside its use."""

import inspect

import pytest
from ray import _raylet
from ray._private import ray_constants, services, utils, worker
from ray._private.node import Node
from ray.tune.execution.tune_controller import TuneController


@pytest.mark.parametrize(
    ("holder", "name"),
    [
        (Node, "start_api_server"),
        (Node, "start_monitor"),
        (Node, "start_log_monitor"),
        (services, "start_ray_process"),
        (worker, "_maybe_modify_runtime_env"),
        (ray_constants, "ENABLE_RAY_CLUSTER"),
        (ray_constants, "SETUP_WORKER_FILENAME"),
        (ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER"),
        (utils, "set_sigterm_handler"),
        (_raylet, "persist_port"),
        (TuneController, "_maybe_reuse_cached_actor"),
        (TuneController, "_update_trial_queue"),
        (TuneController, "checkpoint"),
    ],
)
def test_what_is_replaced_or_called_exists(holder, name):
    assert hasattr(holder, name)


@pytest.mark.parametrize(
    "flag", ["dashboard_agent_command", "runtime_env_agent_command", "session_dir", "node_id"]
)
def test_the_raylet_is_still_started_with(flag):
    assert f"--{flag}=" in inspect.getsource(services.start_raylet)


@pytest.mark.parametrize(
    "name",
    [
        "_actor_cache",
        "_actor_manager",
        "_class_cache",
        "_failed_trials",
        "_live_trials",
        "_print_trial_errors",
        "_resetting_trials",
        "_stopped_trials",
        "_trial_to_actor",
        "_trials",
        "_trials_to_cache",
    ],
)
def test_tunes_controller_still_keeps(name):
    assert name in TuneController.__init__.__code__.co_names
