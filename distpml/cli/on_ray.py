"""The flags and the Ray of the commands that apply a stored model to a table."""

import argparse
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distpml.cli.groups import Group, add_groups
from distpml.cli.run_options import COMPUTE
from distpml.runtime.fork_server import BLOCK_WORK, head_start
from distpml.search.settings import Compute

_LARGE_BYTES = 20 << 20


def add_ray_options(parser: argparse.ArgumentParser) -> None:
    flags = {name: COMPUTE.flags[name] for name in ("--cpus", "--address")}
    note = "A large CSV or Parquet table is spread over this machine's CPUs by default."
    add_groups(parser, Group(COMPUTE.title, flags, note))


def is_ray_asked(args: argparse.Namespace) -> bool:
    return args.cpus is not None or args.address is not None


@contextmanager
def blocks_on_ray(args: argparse.Namespace) -> Iterator[None]:
    """Ray starts only if the table is taken in blocks. Its workers' imports then overlap with the model's."""
    compute = Compute(args.cpus, args.address)
    with ExitStack() as stack:
        if is_ray_asked(args) or _may_be_large(args.data):
            stack.enter_context(head_start(args.address, BLOCK_WORK))
        from distpml.reporting.progress import Progress
        from distpml.search.on_demand import blocks_on_demand, session_on_demand

        session = stack.enter_context(session_on_demand(compute))
        stack.enter_context(blocks_on_demand(session, Progress()))
        yield


def _may_be_large(data: list[str]) -> bool:
    """By the size on disk alone, which needs no library."""
    places = [Path(word) for word in data if os.path.exists(word)]  # noqa: PTH110 (Path.exists raises on long names)
    files = [file for place in places for file in (place.glob("*") if place.is_dir() else [place])]
    return sum(file.stat().st_size for file in files if file.is_file()) > _LARGE_BYTES
