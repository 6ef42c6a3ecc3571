"""Search for the best model, assess it, and log everything."""

import argparse
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.cli.data_options import (
    ANSWERS,
    BENCHMARKING,
    COLUMNS,
    DATA,
    LAYOUT,
    SAMPLE,
    SPLITS,
    SUBGROUP,
    load_keywords,
)
from distpml.cli.groups import MOST_NEEDED, Group, add_groups, flag, moved_first, switch
from distpml.cli.outcome import print_outcome
from distpml.cli.predict import share
from distpml.cli.run_options import COMPUTE, checked, names, read_compute, results_group
from distpml.errors import InputError
from distpml.run.rounds import next_folder, next_round
from distpml.run.source import Source
from distpml.runtime.fork_server import head_start
from distpml.search.budget import Budget
from distpml.search.settings import Settings, parse_seconds
from distpml.tracking.destination import hide_passwords
from distpml.tuning.limits import DEFAULT_TRIALS

if TYPE_CHECKING:
    from distpml.reporting.progress import Progress

_EXAMPLES = """examples:
  distpml search demo:text
  distpml search tickets.csv --labels tags --id ticket --time 10m --out run1
  distpml search tickets.csv --labels tags --id ticket --time 10m --out run2 \\
      --checked run1/to_verify.csv
  distpml search blood=blood.csv scan=scan.csv outcome.csv --id patient \\
      --target relapse --group hospital"""
_EPILOG = """The same command again resumes a search, and a larger --trials extends it.
Results go to stdout and progress to stderr. The exit status is 0 when done,
2 for wrong input, 130 when interrupted, and 1 for any other failure.

To see how a file is understood before searching: distpml inspect DATA"""
_MOST_NEEDED = (
    *(
        "data",
        "--labels",
        "--target",
        "--duration",
        "--event",
        "--id",
        "--view",
        "--time",
        "--out",
        "--checked",
    ),
    *("--test", "--group", "--order-by"),
)
_TRIALS = Group(
    "what is tried",
    {
        "data": DATA,
        "--time": flag(
            "10m",
            "finish within this time (90s, 10m, 1h30m), the final fit and the report included "
            "(default: no limit)",
            type=checked(parse_seconds),
        ),
        "--trials": flag(
            "N",
            "how many settings to try, counting the run's earlier calls "
            f"(default: {DEFAULT_TRIALS} on two CPUs and more on more, or no limit with --time)",
            type=int,
        ),
        "--metric": flag(
            "M",
            "what trials are ranked by, such as micro_f1, auc or mae (default: average_precision for labels, "
            "accuracy for classes, rmse for numbers, c_index for times to an event)",
        ),
        "--method": flag(
            "A,B",
            "the methods to try, which `distpml methods` lists "
            "(default: those that suit the data and the time)",
            type=names,
            action="extend",
            default=[],
        ),
        "--space": flag(
            "FILE",
            "a YAML file with an estimator and the settings to try; repeat it. Without --method, nothing "
            "else is tried",
            type=Path,
            action="append",
            default=[],
        ),
        "--seed": flag("S", "seeds the splits, the trials and the fits (default: 0)", type=int, default=0),
        "--sample": SAMPLE,
        "--no-prune": switch("give every trial all its folds and rows, and stop none for doing poorly"),
        "--no-ensemble": switch("deliver the best single trial, never a blend of several"),
    },
)
_PROMISES = Group(
    "what the model promises (`predict` may ask for another)",
    {
        "--accuracy": flag(
            "P", "mark rows for review, so that this share of the others is wholly right", type=share
        ),
        "--precision": flag("P", "answer only so that this share of the answers is right", type=share),
    },
)
_REVIEWERS = Group(
    "what a reviewer asks for",
    {
        "--subgroup": SUBGROUP,
        "--reference": flag(
            "VIEWS",
            "also search a model of these views or columns alone, and give the gain over it with its "
            "interval",
            type=names,
            action="extend",
            default=[],
        ),
    },
)
_FOLDS = {
    "--folds": flag(
        "K", "cross-validation folds (default: 5, or one per group if there are 2 to 10)", type=int
    ),
    "--repeats": flag(
        "N",
        "draw the folds this many times, for steadier scores on few rows (default: 1)",
        type=int,
        default=1,
    ),
    "--holdout": flag(
        "0.2",
        "the share of the rows kept back to assess the model; 0 keeps none (default: 0.2; but 0 with your "
        "own test set or folds, and 0 on under 500 rows, 500 events or 50 groups, except with --order-by)",
        type=float,
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA… (--labels COLS | --target COL | …) [options]"
    parser.description = f"{__doc__}\n\n{_EXAMPLES}"
    parser.epilog = _EPILOG
    groups = (
        _TRIALS,
        Group(SPLITS.title, {**SPLITS.flags, **_FOLDS}),
        ANSWERS,
        _PROMISES,
        _REVIEWERS,
        COLUMNS,
        LAYOUT,
        results_group("runs/<data>-<fingerprint>"),
        COMPUTE,
        BENCHMARKING,
    )
    add_groups(parser, *moved_first(MOST_NEEDED, _MOST_NEEDED, *groups))


def run(args: argparse.Namespace) -> None:
    promised = {name: share for name in ("accuracy", "precision") if (share := getattr(args, name))}
    if len(promised) > 1:
        raise InputError("Give --accuracy for whole rows or --precision for single labels, not both.")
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
        upload_rows=args.upload_rows,
        out=args.out,
        explain=not args.no_explain,
        examples=not args.no_examples,
        source=Source(
            args.data,
            load_keywords(args),
            [str(space.parent) for space in args.space],
            command=list(map(hide_passwords, args.argv)),
        ),
        promised=promised,
        reference=args.reference,
    )
    budget = Budget(settings.seconds, args.started)
    with ExitStack() as stack:
        # Their imports run on other cores while the data is read.
        if not budget.is_brief or settings.methods or settings.spaces:
            stack.enter_context(head_start(args.address))
        if budget.is_limited:
            from distpml.tracking.mirror import preloading_mlflow

            stack.enter_context(preloading_mlflow())
        from distpml.reporting.progress import Progress
        from distpml.search.on_demand import reading_on_ray

        progress = Progress()
        with reading_on_ray(settings.compute, progress, budget):
            _search(args, settings, progress, budget)


def _search(args: argparse.Namespace, settings: Settings, progress: "Progress", budget: Budget) -> None:
    from distpml.search.all_rows.sampling import load_for

    with progress.working("Reading and checking the data"):
        dataset, settings = load_for(settings, args.sample)

    from distpml.data.encoders import encoder_hint
    from distpml.data.inspection import inspect_dataset, short_form
    from distpml.search.job import open_job

    with open_job(dataset, settings) as job:
        try:
            progress.note(short_form(inspect_dataset(job.dataset)))
            if hint := encoder_hint(job.dataset.schema):
                progress.note(hint)
            from distpml.search.run import run_search

            result = run_search(job, progress, budget)
        except (KeyboardInterrupt, OSError) as error:
            again = shlex.join(["distpml", *args.argv])
            error.add_note(f"Finished trials are safe in {job.folder.path}. To resume, run:\n  {again}")
            raise
    summary = result.summary
    more = []
    noise = summary.noise
    is_worth_it = noise and (noise.worth_checking or (noise.outlook and noise.outlook.is_worth_it))
    if is_worth_it and (summary.all_rows or not summary.subsample):
        folder = job.folder.path
        sheet = folder / "to_verify.csv"
        again = shlex.join(["distpml", *next_round(args.argv, [sheet], next_folder(folder))])
        more.append(
            f"\nTo {'label and check rows' if job.dataset.pool else 'check labels'} in your browser:\n"
            f"  distpml review {shlex.quote(str(folder))}\n"
            f"Or fill in the column `correct` of {sheet} from the top, for 200 rows or as many as you can: "
            "write the whole right answer, or ok if `candidates` is exactly that. Then run:\n  "
            f"{again}"
        )
    print_outcome(job, summary, more)
    if result.unregistered:
        raise result.unregistered
