"""Search for the best model, assess it, and log everything."""

import argparse
import os
import re
import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.cli.data_options import add_data_options, add_split_options, load_keywords, read_data
from distpml.cli.outcome import print_outcome
from distpml.cli.run_options import add_compute_options, add_result_options, checked, names, read_compute
from distpml.runtime.nursery import head_start
from distpml.workflows.settings import DEFAULT_TRIALS, Settings, parse_seconds
from distpml.workflows.source import Source

if TYPE_CHECKING:
    from distpml.reporting.progress import Progress

_EXAMPLES = """examples:
  distpml search demo:labels
  distpml search photos.csv --labels tags --id photo --time 10m
  distpml search blood=blood.csv scan=scan.csv outcome.csv --id patient --target relapse

The same command again resumes a search, and a larger --trials extends it."""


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
    add_result_options(parser, "runs/<data>-<fingerprint>")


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
        explain=not args.no_explain,
        examples=not args.no_examples,
        source=Source(args.data, load_keywords(args), [str(space.parent) for space in args.space]),
    )
    with head_start(args.address):
        from distpml.reporting.progress import Progress
        from distpml.workflows.encoding import encoding_on_ray

        with encoding_on_ray(settings.compute, progress := Progress(), args.started, settings.seconds):
            _search(args, settings, progress)


def _search(args: argparse.Namespace, settings: Settings, progress: "Progress") -> None:
    dataset = read_data(args)

    from distpml.data.encoders import encoder_hint
    from distpml.data.inspection import inspect_dataset, short_form
    from distpml.workflows.job import open_job

    with open_job(dataset, settings) as job:
        try:
            progress.note(short_form(inspect_dataset(job.dataset, job.folds.parts)))
            if hint := encoder_hint(job.dataset.schema):
                progress.note(hint)
            from distpml.workflows.search import run_search

            result = run_search(job, progress, args.started)
        except (KeyboardInterrupt, OSError) as error:
            again = shlex.join(["distpml", *args.argv])
            error.add_note(f"Finished trials are safe in {job.folder.path}. To resume, run:\n  {again}")
            raise
    summary, sheet = result.summary, job.folder.path / "to_verify.csv"
    print_outcome(job, summary)
    if summary.noise and summary.noise.worth_checking and sheet.exists() and not summary.subsample:
        print(
            f"To check labels, fill in the column `correct` of {sheet} from the top, "
            "for 200 rows or as many as you can: write the whole right answer, or ok if `candidates` "
            f"(not `suggested`) has it. Then run:\n  {next_round(args.argv, job.folder.path)}"
        )
    if result.unregistered:
        raise result.unregistered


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
