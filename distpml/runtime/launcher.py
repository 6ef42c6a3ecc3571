"""Ray's cluster launcher, as `distpml cluster` uses it."""

import json
import subprocess
import sys
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from distpml.environment import environment
from distpml.errors import InputError, SearchError

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_UP_enable_autoscaler_v2": "0",
    "AUTOSCALER_NODE_START_WAIT_S": "300",  # for the head's SSH, in place of a quarter of an hour
}


def validate(config: Path) -> None:
    """By the schema that `ray up` itself goes by."""
    import jsonschema

    schema = json.loads(files("ray.autoscaler").joinpath("ray-schema.json").read_text())
    try:
        jsonschema.validate(yaml.safe_load(config.read_text()), schema)
    except jsonschema.ValidationError as error:
        raise InputError(f"{'.'.join(map(str, error.path)) or 'at the top'}: {error.message}.") from None


def run_launcher(action: str, config: Path, *flags: str) -> None:
    """`ray up` or `ray down`, with its output on stderr."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "ray.scripts.scripts",
        action,
        "--yes",
        "--log-style=pretty",
        *flags,
        str(config),
    ]
    with environment(_SETTINGS):
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            raise SearchError(f"`ray {action}` failed, for the reason above.")


def find_cloud_head(config: Path) -> tuple[str, dict[str, Any]]:
    """The head's address, and the ``auth`` section with the key that Ray made. This asks the cloud."""
    from ray.autoscaler import sdk

    try:
        with redirect_stdout(sys.stderr):
            resolved = sdk.bootstrap_config(yaml.safe_load(config.read_text()))
            return sdk.get_head_node_ip(resolved), resolved["auth"]
    except Exception as error:  # each cloud's client has errors of its own
        raise SearchError(f"Cannot find the head of {config}: {error}") from None
