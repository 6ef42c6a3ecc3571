"""The flags that say where work runs and where it is logged."""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distpml.environment import environment
from distpml.errors import InputError
from distpml.tuning.limits import FoldLimits
from distpml.workflows.settings import Compute, parse_bytes, parse_seconds


def checked(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """A flag's type whose own message reaches the user; argparse would replace it."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None

    return convert


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def add_compute_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where it runs").add_argument
    add("--cpus", type=int, metavar="N", help="CPUs for the embedded Ray (default: all)")
    add("--address", metavar="ADDR", help="an existing Ray cluster: auto or host:port")
    add("--fold-cpus", type=int, default=1, metavar="N", help="CPUs, and BLAS threads, per fold (default: 1)")
    add(
        "--fold-gpus",
        type=float,
        default=0,
        metavar="N",
        help="GPUs per fold, or a share of one (default: 0)",
    )
    add("--fold-memory", type=checked(parse_bytes), metavar="4GB", help="memory to set aside per fold")
    add("--fold-time", type=checked(parse_seconds), metavar="5m", help="fail a trial whose fold takes longer")


def read_compute(args: argparse.Namespace) -> Compute:
    return Compute(
        args.cpus, args.address, FoldLimits(args.fold_cpus, args.fold_memory, args.fold_time, args.fold_gpus)
    )


def add_tracking_uri(parser: Any) -> None:
    help = "MLflow's store (default: MLFLOW_TRACKING_URI, else the run's own, else mlflow.db here)"
    parser.add_argument("--tracking-uri", metavar="URI", help=help)


def add_result_options(parser: argparse.ArgumentParser, folder: str) -> None:
    results = parser.add_argument_group("where results go")
    results.add_argument("--out", type=Path, metavar="DIR", help=f"the run folder (default: {folder})")
    add_tracking_uri(results)
    results.add_argument(
        "--experiment", metavar="NAME", help="the MLflow experiment (default: the data's name)"
    )
    results.add_argument("--register", metavar="NAME", help="put the model in MLflow's registry")
    results.add_argument(
        "--no-explain", action="store_true", help="skip the fits that measure features and views"
    )
    add_no_examples(results)


def add_no_examples(parser: Any) -> None:
    parser.add_argument(
        "--no-examples", action="store_true", help="leave rows' contents out of the report, and out of MLflow"
    )


def add_encoder_source(parser: argparse.ArgumentParser) -> None:
    help = "the model's encoder, where this machine lacks it: its name, to download it, or its folder"
    parser.add_argument("--encoder", action="append", default=[], metavar="MODEL", help=help)


@contextmanager
def encoder_source(args: argparse.Namespace) -> Iterator[None]:
    from distpml.encoders.embedding import encoding
    from distpml.encoders.finding import NAMED
    from distpml.reporting.progress import Progress

    with (
        environment({NAMED: os.pathsep.join(args.encoder)} if args.encoder else {}),
        encoding(show=Progress().counting),
    ):
        yield
