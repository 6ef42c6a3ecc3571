"""Write the data with its missing views filled in."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.cli.data_options import add_format_options, add_label_options, data_keywords, format_keywords
from distpml.cli.out_file import check_out, open_out, sources_beside
from distpml.cli.predict import require_csv
from distpml.errors import labelled

if TYPE_CHECKING:
    from distpml.inference.fill import Filled, FilledView
    from distpml.tables.request import Request

_EXAMPLES = """examples:
  distpml fill demo:views --out filled.csv
  distpml fill patients.csv --view 'blood=b_*' --view 'scan=s_*' --target relapse --out filled.csv
  distpml fill blood=blood.csv scan=scan.csv --id patient --out filled.csv

It needs no target. If the file has one, name it, or it is taken for a feature.

The result has every row and column, in the input's order. A missing number
gets an estimate within its column's range, which need not be whole, and a
missing category gets the likeliest one. A single empty cell is estimated from
the rest of its view. A row with no view gets the means, and a column with no
value stays empty. Observed numbers are written plainly (1,50 as 1.5, 20% as
0.2), and above 20 million cells they keep about seven digits. A name that two
files share becomes VIEW:NAME. The added columns filled:VIEW hold the share of
each view's cells that were filled."""
_COPIED = {
    "target": "COL",
    "labels": "COLS",
    "truth": "COLS",
    "verified": "COL",
    "group": "COL",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA… [options]"
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("data", metavar="DATA", nargs="+", help="files, a folder, NAME=FILE for a view, or a demo: set")
    add("--out", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")
    add = parser.add_argument_group("what the columns are", "As for `distpml search`.").add_argument
    add("--view", action="append", default=[], metavar="NAME=COLS", help="one view; repeat it")
    add("--id", metavar="COL", help="row key, which joins files")
    add("--categories", action="append", metavar="COLS", help="columns whose numbers are codes")
    add = parser.add_argument_group(
        "columns that are copied, and neither filled nor learned from"
    ).add_argument
    add("--ignore", action="append", metavar="COLS")
    for role, metavar in _COPIED.items():
        add(f"--{role}", metavar=metavar)
    add_label_options(add)
    add_format_options(parser, dates=False)
    parser.set_defaults(
        keep=None, text=None, dates=None, lists=None, images=None, encoder=None, date_order=None
    )
    parser.set_defaults(
        task=None,
        duration=None,
        event=None,
        horizon=None,
        checked=None,
        rename=None,
        annotator=None,
        false_labels=None,
        map_views=None,
        drop_views=None,
    )


def run(args: argparse.Namespace) -> None:
    from distpml.inference.fill import fill_data
    from distpml.reporting.wording import plain

    require_csv(args.out)
    check_out(args.out, "fill", args.data)
    sources = sources_beside(args.out, args.data)
    with open_out(args.out, "fill") as file:
        filled = fill_data(sources, _request(args))
        filled.write(file)
    print(plain("\n".join(_account(filled, args.out or "standard output"))), file=sys.stderr)


def _request(args: argparse.Namespace) -> "Request":
    from distpml.tables.request import ROLES, Request, Roles

    given = data_keywords(args)
    roles = Roles.from_keywords(given["views"], **{role: given[role] for role in ROLES if role in given})
    labels = {name: given[name] for name in ("tag_separator", "blank", "uncertain")}
    return Request(roles, **labels, **format_keywords(args))


def _account(filled: "Filled", out: object) -> list[str]:
    from distpml.reporting.terminal import table
    from distpml.tables.words import counted

    lines = list(map(labelled, filled.warnings))
    wrote = f"Wrote {counted(filled.table.num_rows, 'row')} to {out}"
    if not any(view.rows or view.cells for view in filled.views):
        return [*lines, f"{wrote}. Nothing needed filling."]
    rows = [(view.name, f"{view.rows:,}", f"{view.cells:,}", _quality(view)) for view in filled.views]
    lines.append(table(("view", "rows filled", "single cells filled", "variance explained"), rows))
    if any(view.explained is not None for view in filled.views):
        lines.append(
            "Variance explained is measured by hiding the view in held-out rows: 0% is a column's mean."
        )
    if len(filled.views) == 1:
        lines.append("All features were taken as one view. If there are several, name them with --view.")
    if filled.bare_rows:
        lines.append(f"{counted(filled.bare_rows, 'row')} had no view to go by, and got the columns' means.")
    return [
        *lines,
        f"{wrote}. Each filled:VIEW column holds the share of that view's cells that were filled.",
    ]


def _quality(view: "FilledView") -> str:
    if view.explained is None:
        return "not measured" if view.rows else ""
    return f"{view.explained:z.0%}{'' if view.explained >= 0.05 else ', no better than the mean'}"
