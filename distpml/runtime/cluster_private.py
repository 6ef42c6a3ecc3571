"""Ray's private names for launching and joining a cluster; tests/cluster/test_joining.py pins them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from ray._private import services, utils, worker


def find_head() -> str:
    """The host:port that "auto" stands for. Raises ConnectionError if this machine knows of no cluster."""
    return str(services.canonicalize_bootstrap_address("auto"))


@contextmanager
def plain_driver() -> Iterator[None]:
    with (
        # Ray logs a driver's command line and shows it on the dashboard, and it may hold a password.
        patch.object(utils, "get_entrypoint_name", lambda: "distpml"),
        # Under `uv run`, Ray would upload the working folder and build the workers a new environment.
        patch.object(worker, "_maybe_modify_runtime_env", lambda runtime_env, *args: runtime_env),
        # Ray prints a paragraph for each fold that it retries. What fails for good comes back as an error.
        patch.object(worker, "listen_error_messages", lambda *args: None),
    ):
        yield


def validate_launch_config(config: dict[str, Any]) -> None:
    """The part of `ray up`'s checks that needs no cloud."""
    from ray.autoscaler._private.util import prepare_config, validate_config

    validate_config(prepare_config(config))
