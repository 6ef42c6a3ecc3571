"""Score new rows with a run's model."""

import argparse
import sys
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.cli.data_options import HORIZON, add_format_options, format_keywords
from distpml.cli.on_ray import add_ray_options, blocks_on_ray, is_ray_asked
from distpml.cli.out_file import OUT_HELP, OutTable
from distpml.cli.run_options import add_encoder_source, add_tracking_uri, encoder_source
from distpml.errors import InputError, Note

if TYPE_CHECKING:
    from distpml.data.new_rows.novelty import Novelty
    from distpml.model.ensemble import Ensemble
    from distpml.model.promises import Promise

_NOT_CSV = (".tsv", ".xlsx", ".parquet", ".pq", ".arff", ".mat", ".npz", ".gz", ".bz2")
_EXAMPLES = """examples:
  distpml predict runs/photos-1a2b3c4d new_photos.csv --out predictions.csv
  distpml predict runs/photos-1a2b3c4d new_photos.csv --accuracy 0.9 --probabilities
  distpml predict models:/relapse@champion blood=blood.csv scan=scan.csv --out predictions.csv"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder or an MLflow model URI")
    add("data", metavar="DATA", nargs="+", help="the new rows; they need no labels and no role flags")
    add("--out", metavar="FILE", help=OUT_HELP)
    add("--trust", action="store_true", help="load the model even if that may run code stored in it")
    add("--probabilities", action="store_true", help="add each label's probability")
    add(
        "--explain",
        action="store_true",
        help="add `why`: up to three words or columns that counted most for each answer",
    )
    add(
        "--interval",
        type=share,
        metavar="0.9",
        help="add `low` and `high` for a number, or `possible` for a class: right for this share of new rows",
    )
    add("--horizon", **HORIZON, default=[])
    cuts = parser.add_argument_group("the cut", "By default, that of the search, or else the model's own.")
    add = cuts.add_mutually_exclusive_group().add_argument
    add(
        "--accuracy",
        type=share,
        metavar="P",
        help="add `needs_review`, so that this share of the other rows is wholly right",
    )
    add("--precision", type=share, metavar="P", help="answer only so that this share of the answers is right")
    add("--recall", type=share, metavar="R", help="give enough labels to find this share of the true ones")
    add("--top", type=_count, metavar="K", help="write each row's K best labels, a line for each")
    add_ray_options(parser)
    add_tracking_uri(parser)
    add_encoder_source(parser)
    add_format_options(parser)


def run(args: argparse.Namespace) -> None:
    with blocks_on_ray(args):
        _predict(args)


def _predict(args: argparse.Namespace) -> None:
    from distpml.data.new_rows.novelty import Novelty
    from distpml.inference.load_model import load_ensemble
    from distpml.inference.predict import predict_parts
    from distpml.model.answers import Answerer, Form
    from distpml.reporting.wording import plain

    out = OutTable(args.out, "predict", args.data)
    model = load_ensemble(args.model, args.tracking_uri, args.trust)
    model = replace(model, seen=None)  # which every worker would get
    schema = model.schema
    answerer = Answerer(model, Form(**{each.name: getattr(args, each.name) for each in fields(Form)}))
    if schema.task.is_sparse and not args.top:
        _tell(f"This writes two columns for each of {len(schema.outputs):,} labels. --top 5 is quicker.")

    novelty = Novelty(schema)
    with encoder_source(args):
        layout = format_keywords(args)
        out.write(
            predict_parts(
                args.data, schema, answerer, out.pack, novelty, layout, is_ray_asked(args), out.is_parquet
            )
        )

    for remark in dict.fromkeys(novelty.remarks()):
        _tell(plain(f"{'Note' if isinstance(remark, Note) else 'Warning'}: {remark}"))
    if answerer.promise.share:
        _tell(_outcome(model, answerer.promise, novelty))
    if args.out:
        what = f"{'up to ' * schema.task.is_sparse}the {args.top} best of each of " if args.top else ""
        _tell(f"Wrote {what}{novelty.tally.rows:,} rows to {args.out}.")


def _tell(message: str) -> None:
    """Standard output may be taking the table."""
    print(message, file=sys.stderr)


def _outcome(model: "Ensemble", promise: "Promise", novelty: "Novelty") -> str:
    """What the cut did to these rows, and what it achieved on rows like the training rows."""
    tally = novelty.tally
    against = model.calibrated().measured_on
    batch = (
        f"{tally.passing_rows:,} of these {tally.rows:,} rows ({tally.passing_rows / max(tally.rows, 1):.0%})"
    )
    if cut := promise.cut:
        now = f"{batch} got an answer, at a probability of {cut.threshold:.3f} or more."
        found = "" if model.categorical_task().picks_one else f", {cut.recall:.0%} of the labels were found"
        answered = f"{cut.rows:.0%} of the rows got an answer"
        then = f"{cut.precision:.0%} of the answers were right{found}, and {answered}"
    elif (route := promise.route) and route.rows:
        now = f"{batch} need no review, at a confidence of {route.threshold:.3f} or more."
        then = f"{route.rows:.0%} of the rows passed, and {route.accuracy:.0%} of those were wholly right"
    else:
        return (
            f"Every row needs review: against {against}, no cut can promise an accuracy of "
            f"{promise.share:g}. "
            f"The most that the rows at hand prove is {model.calibrated().most_accuracy:g}. Label more to "
            "raise it."
        )
    if novelty.shifted_columns:
        return f"{now} The rows are unlike the training rows, so the promise does not hold for them."
    return f"{now} On training rows that the model had not seen, against {against}, {then}."


def share(text: str) -> float:
    """An argument such as 0.9."""
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"give a share above 0 and up to 1, such as 0.9, not {text!r}")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"give a whole number from 1, not {text!r}")
    return int(text)


def require_csv(path: Path | None) -> None:
    if path and path.suffix.lower() in _NOT_CSV:
        raise InputError(f"{path}: the data is written as CSV. Give --out a name that ends in .csv.")
