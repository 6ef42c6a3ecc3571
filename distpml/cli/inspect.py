"""Show how the data was understood, before any training."""

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from distpml.cli.data_options import SAMPLE, add_data_options, load_keywords
from distpml.errors import labelled

if TYPE_CHECKING:
    from distpml.data.inspection import Inspection
    from distpml.features.column import Column

_OUTPUTS_SHOWN = 16
_COLUMNS_SHOWN = 30
_LONGEST_PATTERN = 40  # characters

_EXAMPLES = """examples:
  distpml inspect photos.csv --labels tags --id photo
  distpml inspect blood=blood.csv scan=scan.csv outcome.csv --id patient --target relapse"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_data_options(parser, splits=True)
    parser.add_argument("--seed", type=int, default=0, help="seeds the benchmarking flags (default: 0)")
    parser.add_argument("--sample", **SAMPLE)
    parser.add_argument("--json", action="store_true", help="print JSON, for programs")


def run(args: argparse.Namespace) -> None:
    from distpml.data.inspection import inspect_dataset
    from distpml.encoders.embedding import encoding
    from distpml.reporting.progress import Progress
    from distpml.run.source import Source
    from distpml.search.all_rows.sampling import load_for
    from distpml.search.settings import Settings

    with encoding(show=Progress().counting):
        settings = Settings(seed=args.seed, source=Source(args.data, load_keywords(args)))
        found = inspect_dataset(load_for(settings, args.sample)[0])
    print(json.dumps(found.to_dict(), indent=2) if args.json else "\n".join(_lines(found, args)))


def _lines(found: "Inspection", args: argparse.Namespace) -> Iterator[str]:
    from distpml.data.inspection import headline

    yield from headline(found)
    yield from _section(["Role", "Columns"], _roles(found, args))
    if not all(column.is_number for column in found.columns):
        yield from _section(["Column", "Kind", "Features", "Why"], _kinds(found.columns))
    if found.output_rows:
        ranked = sorted(zip(found.outputs, found.output_rows, strict=True), key=lambda pair: -pair[1])
        rows = [[name, *_share(count, found.rows)] for name, count in ranked]
        if (hidden := len(rows) - _OUTPUTS_SHOWN) > 1:
            rows[_OUTPUTS_SHOWN - 4 : -4] = [[f"… {hidden} more", "", ""]]
        yield from _section([found.task.output_noun.capitalize(), "Rows", "Share"], rows, numbers=2)
    if len(found.views) > 1:
        rows = [[v.name, f"{v.features:,}", *_share(v.observed_rows, found.rows)] for v in found.views]
        yield from _section(["View", "Features", "Rows", "Share"], rows, numbers=3)
    if len(found.patterns) > 1:
        rows = [[_present(p.views, found), *_share(p.rows, found.rows)] for p in found.patterns]
        if others := found.rows - sum(pattern.rows for pattern in found.patterns):
            rows.append(["… other patterns", *_share(others, found.rows)])
        yield from _section(["Views present", "Rows", "Share"], rows, numbers=2)
    yield ""
    yield from map(labelled, found.notes)
    yield from [labelled(warning) for warning in found.warnings] or ["No warnings."]


def _present(views: Sequence[str], found: "Inspection") -> str:
    absent = [view.name for view in found.views if view.name not in views]
    if len(", ".join(views)) > _LONGEST_PATTERN and len(absent) < len(views):
        return f"all but {', '.join(absent)}" if absent else "all"
    return ", ".join(views) or "(none)"


def _roles(found: "Inspection", args: argparse.Namespace) -> list[list[str]]:
    rows = [
        ["features" if len(found.views) == 1 else f"view {v.name}", _some(v.columns)]
        for v in found.views
        if not v.name.startswith(f"{v.columns[0]}:")  # the name says it all
    ]
    if found.task.has_candidates:
        rows.append(["labels", args.labels or _some(found.outputs)])
    elif args.event:
        rows += [["duration", args.duration], ["event", args.event]]
    else:
        rows.append(["target", args.target or "as the data declares"])
    if found.true_labels_per_row is not None:
        rows.append(["truth", f"{args.truth or 'known'}, for reporting alone"])
    if found.verified_rows is not None:
        sources = ", ".join(filter(None, [args.verified, *(args.checked or ())])) or "as the data declares"
        rows.append(["verified", f"{sources}: {found.verified_rows:,} rows"])
    if args.annotator:
        rows.append(["annotator", args.annotator])
    if found.groups is not None:
        rows.append(["group", f"{found.group_column}: {found.groups:,} groups"])
    rows += [
        [role, name]
        for role, name in (("time", args.order_by), ("fold", args.fold_column), ("weight", args.weight))
        if name
    ]
    if found.id_column:
        rows.append(["id", found.id_column])
    if args.ignore:
        rows.append(["ignored", ", ".join(args.ignore)])
    return rows


def _kinds(columns: Sequence["Column"]) -> list[list[str]]:
    """Numbers share a line, and so do the columns of any kind that has very many."""
    by_kind: dict[str, list[Column]] = {}
    for column in columns:
        by_kind.setdefault(column.kind.name, []).append(column)
    rows = []
    for kind, own in by_kind.items():
        together = own[0].is_number or len(own) > _COLUMNS_SHOWN
        for group in [own] if together else ([column] for column in own):
            reason = group[0].reason if len({column.reason for column in group}) == 1 else "--json says why"
            width = sum(column.feature_count for column in group)
            rows.append([_some([column.name for column in group]), kind, f"{width:,}", reason])
    return rows


def _some(names: Sequence[str]) -> str:
    names = [name if len(name) <= 24 else name[:23] + "…" for name in names]
    return ", ".join(names) if len(names) <= 6 else f"{names[0]}, {names[1]}, …, {names[-1]} ({len(names):,})"


def _share(count: int, total: int) -> list[str]:
    return [f"{count:,}", f"{count / total:.1%}"]


def _section(header: list[str], rows: list[list[str]], numbers: int = 0) -> Iterator[str]:
    """A table whose last ``numbers`` columns are flush right. Users' text cannot steer the terminal."""
    table = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    sides = "<" * (len(header) - numbers) + ">" * numbers
    yield ""
    for row in table:
        yield "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
