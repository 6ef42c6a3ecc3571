"""Write the data with the labels or classes that a run found wrong put right."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.cli.data_options import add_format_options, format_keywords
from distpml.cli.on_ray import add_ray_options, blocks_on_ray, is_ray_asked
from distpml.cli.out_file import OUT_HELP, OutTable, sources_beside
from distpml.cli.predict import require_csv, share
from distpml.errors import labelled

if TYPE_CHECKING:
    from distpml.inference.correct import Changes

_EXAMPLES = """examples:
  distpml correct runs/photos-1a2b3c4d photos.csv --confidence 0.9 --out corrected.csv
  distpml correct runs/photos-1a2b3c4d photos.csv --confidence 1 --out checked_rows_only.csv"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN", help="a run folder")
    add("data", metavar="DATA", nargs="+", help="the table with the labels that the run was made on")
    add("--confidence", type=share, default=0.9, metavar="C", help="how sure a change must be (default: 0.9)")
    add("--out", metavar="FILE", help=OUT_HELP)
    add_ray_options(parser)
    add = parser.add_argument_group("what the columns are", "By default, as in the run.").add_argument
    add("--labels", metavar="COLS")
    add("--target", metavar="COL")
    add("--id", metavar="COL")
    add("--tag-separator", metavar="TEXT", help="what stands between labels")
    add_format_options(parser, dates=False)
    parser.set_defaults(date_order=None)


def run(args: argparse.Namespace) -> None:
    with blocks_on_ray(args):
        _correct(args)


def _correct(args: argparse.Namespace) -> None:
    from distpml.inference.correct import correct_data
    from distpml.reporting.wording import plain
    from distpml.tables.request import Request, Roles

    out = OutTable(args.out, "correct", args.data)
    require_csv(None if out.is_parquet else out.path)
    roles = Roles.from_keywords(labels=args.labels, target=args.target, id=args.id)
    request = Request(roles, tag_separator=args.tag_separator, **format_keywords(args))
    sources = sources_beside(out.path, args.data)
    parts, changes = correct_data(
        args.folder, sources, request, args.confidence, out.pack, is_ray_asked(args)
    )
    out.write(parts)
    print(
        plain("\n".join(_account(changes, args.confidence, args.out or "standard output"))), file=sys.stderr
    )


def _account(changes: "Changes", confidence: float, out: str) -> list[str]:
    from distpml.tables.words import counted

    counts = changes.counts
    lines = list(map(labelled, changes.warnings))
    if changes.chances and not counts["unchecked"]:
        lines.append(
            f"Note: The checked rows bear out no change to another row at a confidence of {confidence:g}."
        )
    if counts["emptied"]:
        lines.append(f"Note: No label is left in {counted(counts['emptied'], 'row')}.")
    what = (
        ""
        if changes.one_class
        else f": {counted(counts['removed'], 'label')} removed, {counts['added']:,} added"
    )
    lines.append(
        f"Wrote {counted(counts['rows'], 'row')} to {out}, and changed {counts['changed']:,}{what}. "
        "The correction: columns say what changed."
    )
    if not changes.chances:
        lines.append(
            "This run had too few checked rows to tell how sure a change would be, so it made none of its "
            "own. Check more with `distpml review`, and search again."
        )
    return lines
