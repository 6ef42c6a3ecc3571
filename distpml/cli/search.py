"""Search for the best model, assess it, and log everything."""

import argparse
import os
import re
import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.cli.data_options import add_data_options, add_split_options, read_data
from distpml.cli.run_options import add_compute_options, add_tracking_uri, checked, names, read_compute
from distpml.runtime.nursery import head_start
from distpml.workflows.settings import DEFAULT_TRIALS, Settings, parse_seconds

if TYPE_CHECKING:
    from distpml.reporting.summary import Summary

_EXAMPLES = """examples:
  distpml search demo:labels
  distpml search photos.csv --labels tags --id photo --time 10m
  distpml search blood=blood.csv scan=scan.csv outcome.csv --id patient --target relapse

The same command again resumes a search, and a larger --trials extends it."""

_SHOWN_FILES = (
    "report.html",
    "suspects.csv",
    "missing.csv",
    "to_verify.csv",
    "annotators.csv",
    "views.csv",
    "groups.csv",
    "splits.csv",
    "trials.csv",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_data_options(parser)
    add_split_options(parser)
    add = parser.add_argument_group("the search").add_argument
    add(
        "--method",
        type=names,
        action="extend",
        default=[],
        metavar="A,B",
        help="default: all that suit the data",
    )
    add(
        "--space",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a search space of your own; repeat it",
    )
    add(
        "--trials",
        type=int,
        metavar="N",
        help=f"the run's total trials (default: {DEFAULT_TRIALS}, unless --time is given)",
    )
    add("--time", type=checked(parse_seconds), metavar="10m", help="a limit for this call, refit included")
    add(
        "--folds",
        type=int,
        metavar="K",
        help="cross-validation folds (default: 5, or one for each of few groups)",
    )
    add("--repeats", type=int, default=1, metavar="N", help="draw the folds this many times (default: 1)")
    add(
        "--holdout",
        type=float,
        metavar="0.2",
        help="share of rows kept back to assess the model (default: 0.2, or 0 on small data)",
    )
    add("--seed", type=int, default=0, metavar="S", help="default: 0")
    add("--metric", metavar="M", help="default: average_precision, accuracy or rmse, by task")
    add("--no-prune", action="store_true", help="run every fold of every trial")
    add("--no-ensemble", action="store_true", help="deliver the best single trial")
    add_compute_options(parser)
    results = parser.add_argument_group("where results go")
    results.add_argument(
        "--out", type=Path, metavar="DIR", help="the run folder (default: runs/<data>-<fingerprint>)"
    )
    add_tracking_uri(results)
    results.add_argument(
        "--experiment", metavar="NAME", help="the MLflow experiment (default: the data's name)"
    )
    results.add_argument("--register", metavar="NAME", help="put the model in MLflow's registry")


def run(args: argparse.Namespace) -> None:
    settings = Settings(
        methods=args.method,
        spaces=args.space,
        trials=args.trials,
        seconds=args.time,
        folds=args.folds,
        holdout=args.holdout,
        repeats=args.repeats,
        seed=args.seed,
        metric=args.metric,
        prune=not args.no_prune,
        ensemble=not args.no_ensemble,
        compute=read_compute(args),
        tracking_uri=args.tracking_uri,
        experiment=args.experiment,
        register=args.register,
        out=args.out,
    )
    with head_start(args.address):
        _search(args, settings)


def _search(args: argparse.Namespace, settings: Settings) -> None:
    dataset = read_data(args)

    from distpml.data.inspection import inspect_dataset, short_form
    from distpml.reporting.noise_wording import noise_verdict
    from distpml.reporting.progress import Progress
    from distpml.reporting.terminal import leaderboard
    from distpml.reporting.wording import plain, verdict
    from distpml.workflows.job import open_job

    progress = Progress()
    with open_job(dataset, settings) as job:
        try:
            progress.note(short_form(inspect_dataset(job.dataset, job.folds.parts)))
            from distpml.workflows.search import run_search

            summary = run_search(job, progress, args.started).summary
        except (KeyboardInterrupt, OSError) as error:
            again = shlex.join(["distpml", *args.argv])
            error.add_note(f"Finished trials are safe in {job.folder.path}. To resume, run:\n  {again}")
            raise
    words = plain("\n".join([*verdict(summary), *noise_verdict(summary)]))
    board = ["", leaderboard(summary)] if summary.leaderboard else []
    print(*board, "", words, "", _next_steps(job.folder.path, summary, args), sep="\n")


def _next_steps(folder: Path, summary: "Summary", args: argparse.Namespace) -> str:
    from distpml.tracking.destination import runs_page

    assert summary.mlflow is not None
    uri, experiment = summary.mlflow.tracking_uri, summary.mlflow.experiment_id
    trust = " --trust" if summary.model_needs_trust else ""
    if uri.startswith("http"):
        browse = runs_page(uri, experiment or "0")
    else:
        browse = shlex.join(["distpml", "ui", *(["--tracking-uri", uri] if args.tracking_uri else [])])
    files = [name for name in _SHOWN_FILES if (folder / name).exists()]
    predict = f"distpml predict {shlex.quote(str(folder))} NEW_DATA --out predictions.csv{trust}"
    homes = {
        space.parent for space in args.space if space.parent != Path() and any(space.parent.glob("*.py"))
    }
    if homes:  # the model may need an estimator that lies beside its space
        predict = f"PYTHONPATH={shlex.quote(os.pathsep.join(map(str, sorted(homes))))} {predict}"
    steps = f"Results are in {folder}: {', '.join(files)}. Next:\n  {predict}\n  {browse}"
    if summary.noise and summary.noise.chances:
        steps += f"\n  distpml correct {shlex.quote(str(folder))} DATA --out corrected.csv"
    if summary.noise and summary.noise.worth_checking and "to_verify.csv" in files and not summary.subsample:
        steps += (
            f"\nTo check labels, fill in the column `correct` of {folder / 'to_verify.csv'} from the top, "
            "for 200 rows or as many as you can: write the whole right answer, or ok if `candidates` "
            f"(not `suggested`) has it. Then run:\n  {next_round(args.argv, folder)}"
        )
    return steps


def next_round(argv: Sequence[str], folder: Path) -> str:
    """The same command with the run's list as --checked. Other labels need another folder."""
    words, has_out = list(argv), False
    for place, word in reversed(list(enumerate(argv))):
        flag, equals, _ = word.partition("=")
        if len(flag) > 2 and "--out".startswith(flag) and flag != "--o":
            words[place : place + (1 if equals else 2)], has_out = [], True
    words += ["--checked", str(folder / "to_verify.csv")]
    if has_out:
        stem = re.sub(r"-round\d+$", "", folder.absolute().name)
        later = (folder.absolute().with_name(f"{stem}-round{number}") for number in count(2))
        free = next(path for path in later if not path.exists())
        words += ["--out", str(free) if folder.is_absolute() else os.path.relpath(free)]
    return shlex.join(["distpml", *words])
