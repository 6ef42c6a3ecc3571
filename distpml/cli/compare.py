"""Compare methods over data sets by nested cross-validation, as a paper's tables."""

import argparse
import json
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distpml.cli.data_options import add_data_options, data_keywords
from distpml.cli.groups import add_groups, with_commas
from distpml.cli.run_options import COMPUTE, add_tracking_uri, names, read_compute
from distpml.errors import InputError, labelled, require_answers
from distpml.search.settings import Settings

if TYPE_CHECKING:
    from distpml.compare.experiment import Experiment
    from distpml.compare.schedule import Schedule

_EXAMPLES = """Each DATA is a data set of its own, or DATA is one experiment file (.yaml) that says all this.

examples:
  distpml compare demo:labels --method wpml3cp,ridge --trials 1
  distpml compare medical.arff genbase.arff --false-labels 0.5,1,1.5 --space mine.yaml --method wpml3cp
  distpml compare digits.mat --method gorr,mean-fill --drop-views 0,0.25,0.5,0.75
  distpml compare demo:labels --sweep wpml3cp.alpha=0.1,1,10 --trials 1

The same command again resumes. More methods or --trials add to what is done."""
_SETTINGS = ("folds", "inner_folds", "trials", "seed", "metric", "metrics")
_numbers = with_commas(float, "list numbers with commas, such as 0.25,0.5")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.conflict_handler = "resolve"  # two of the data's flags take lists here
    add_data_options(parser)
    add = parser.add_argument_group("levels, and further protocols").add_argument
    add("--false-labels", type=_numbers, metavar="0.5,1", help="false labels to add per true label")
    add("--drop-views", type=_numbers, metavar="0,0.5", help="shares of the views to hide")
    add("--one-label", metavar="LABEL", help="predict one label as a class; `balanced` is the most balanced")
    add("--verify", type=float, metavar="SHARE", help="check this share of the rows against the truth")
    add = parser.add_argument_group("the comparison", "These overrule an experiment file.").add_argument
    entrant: dict[str, Any] = {"dest": "methods", "action": "extend", "default": []}
    add("--method", type=names, metavar="A,B", help="the first is tested against the others", **entrant)
    add("--space", type=_space, metavar="FILE", help="a search space of your own; repeat it", **entrant)
    add("--sweep", type=_sweep, metavar="METHOD.PARAM=A,B", help="plot the scores by a parameter", **entrant)
    add("--trials", type=int, metavar="N", help="per method and outer fold; 1 is the defaults (default: 10)")
    add("--folds", type=int, metavar="K", help="outer folds, shared by all methods (default: 5)")
    add("--inner-folds", type=int, metavar="K", help="folds to tune on (default: 3)")
    add("--seed", type=int, metavar="S", help="default: 0")
    add("--metric", metavar="M", help="to tune by (default: average_precision, accuracy or rmse)")
    add("--metrics", type=names, metavar="A,B", help="to make tables of; micro_f1_true_count uses the truth")
    add("--dry-run", action="store_true", help="check everything, estimate the time, and stop")
    add_groups(parser, COMPUTE)
    results = parser.add_argument_group("where results go")
    results.add_argument("--out", type=Path, metavar="DIR", help="default: runs/compare-<name>-<fingerprint>")
    add_tracking_uri(results)
    results.add_argument("--experiment", metavar="NAME", help="the MLflow experiment (default: the name)")


def run(args: argparse.Namespace) -> None:
    from distpml.compare.schedule import make_schedule
    from distpml.reporting.progress import Progress
    from distpml.tracking.destination import tracking_uri

    settings = Settings(compute=read_compute(args), experiment=args.experiment)
    tracking_uri(args.tracking_uri)  # to refuse a wrong one before there is a folder
    schedule = make_schedule(_experiment(args))
    progress = Progress()
    datasets = [case.problem.dataset for case in schedule.cases]
    require_answers(dict.fromkeys(warning for each in datasets for warning in each.warnings))
    for line in dict.fromkeys(f"{each.name}: {labelled(text)}" for each in datasets for text in each.remarks):
        progress.note(line)
    if args.dry_run:
        print(_estimate(schedule))
        return

    from distpml.compare.steps import run_comparison
    from distpml.compare.store import open_store
    from distpml.reporting.comparison_tables import all_tables, protocol
    from distpml.reporting.markup import as_text
    from distpml.reporting.wording import plain

    with open_store(schedule, args.out) as store:
        destination = store.destination(args.tracking_uri, settings.experiment, schedule.name[:256])
        try:
            comparison = run_comparison(schedule, store, settings.compute, destination, progress)
        except (KeyboardInterrupt, OSError) as error:
            again = shlex.join(["distpml", *args.argv])
            error.add_note(f"Finished fits and trials are safe in {store.path}. To resume, run:\n  {again}")
            raise
    words = textwrap.fill(plain(f"{protocol(comparison)} * marks the best."), 100)
    files = f"Results are in {store.path}: tables.md, tables.tex, CSV files and any plots."
    print(words, *map(as_text, all_tables(comparison)), files, sep="\n\n")


def _experiment(args: argparse.Namespace) -> "Experiment":
    from distpml.compare.experiment import parse_experiment
    from distpml.tuning.yaml_file import Section, read_yaml

    keywords = data_keywords(args) | {"one_label": args.one_label, "verify": args.verify}
    keywords = {key: value for key, value in keywords.items() if value not in (None, (), {})}
    given = {key: getattr(args, key) for key in _SETTINGS if getattr(args, key) is not None}
    given |= {"methods": args.methods} if args.methods else {}
    if not any(name.endswith((".yaml", ".yml")) for name in args.data):
        has_views = any("=" in name and not Path(name).exists() for name in args.data)
        data = [{"files": files, **keywords} for files in ([args.data] if has_views else args.data)]
        return parse_experiment(Section({"data": data, **given}, "the command line"), Path())
    if len(args.data) > 1 or keywords:
        raise InputError(
            "An experiment file says what the data is, so give no other DATA or data flag with it."
        )
    parse_experiment(Section({"data": args.data, **given}, "the command line"), Path())  # blames the flags
    path = Path(args.data[0])
    document = read_yaml(path)
    document.setdefault("name", path.stem)
    document.update(given)
    return parse_experiment(document, path.parent)


def _estimate(schedule: "Schedule") -> str:
    from distpml.reporting.terminal import table

    methods = list(schedule.entrants.documents)
    rows = []
    total = 0.0
    for case in schedule.cases:
        seconds = {contest.space.name: schedule.seconds(contest) for contest in case.contests}
        cells = [f"{seconds[name]:.0f}" if name in seconds else case.left_out[name] for name in methods]
        levels = (f"{value:g}" for value in case.problem.levels.values())
        rows.append([" ".join([case.problem.dataset.name, *levels]), *cells])
        total += sum(seconds.values())
    summary = (
        f"{len(schedule.cells())} outer fits: roughly {total / 60:.1f} CPU minutes, if none is done yet."
    )
    return f"Estimated CPU seconds\n{table(['data', *methods], rows)}\n\n{summary}"


def _space(text: str) -> list[Path]:
    return [Path(text)]


def _sweep(text: str) -> list[dict[str, Any]]:
    def value(word: str) -> Any:
        for read in (json.loads, float):
            try:
                return read(word)
            except ValueError:
                continue
        return word

    swept, _, values = text.partition("=")
    method, _, parameter = swept.partition(".")
    if not (method and parameter and values):
        raise argparse.ArgumentTypeError(f"write it as wpml3cp.alpha=0.1,1,10, not {text!r}")
    return [{"method": method, "sweep": {parameter: [value(word) for word in names(values)]}}]
