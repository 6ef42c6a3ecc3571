"""The list of rows to verify, as it comes back from a spreadsheet."""

from dataclasses import dataclass
from pathlib import Path

from distpml.data.schema import Schema
from distpml.data.sources import PathLike, find_sources
from distpml.errors import InputError
from distpml.tables.conventions import Conventions
from distpml.tables.request import Finder, Request, Roles
from distpml.tables.table import Table, collect
from distpml.tables.words import TRUE, folded, listed

_COLUMNS = ("row", "id", "candidates", "why", "correct", "random")


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table
    cells: dict[str, list[str]]  # of those of the list's columns that are still there

    def cell(self, column: str, line: int) -> str:
        return self.cells[column][line] if column in self.cells else ""

    def is_random(self, line: int) -> bool:
        return folded(self.cell("why", line)) == "random" or folded(self.cell("random", line)) in {*TRUE, "1"}


def read_sheet(path: PathLike, schema: Schema | None = None) -> Sheet:
    """Read a filled-in to_verify.csv.

    With the data's ``schema``, the list may also have the data's encoding, and its name for the ids' column.
    """
    sources = find_sources([path])
    if len(sources) > 1 or sources[0].is_demo or sources[0].view:
        raise InputError(f"{path}: --checked takes one file. Name the to_verify.csv that you filled in.")
    all_as_text = Roles(categories=("*",), ignore=_COLUMNS)
    conventions = schema.conventions if schema else Conventions()
    table = collect(sources[0].read(Request(all_as_text, header=True, conventions=conventions)))
    id_column = schema and schema.id_column
    finder = Finder(list(table.columns))
    found = {column: finder.named(column) for column in _COLUMNS}
    found["id"] = found["id"] or (finder.named(id_column) if id_column else None)
    if not found["correct"]:
        raise InputError(
            f"{table.source}: there is no column 'correct', only {listed(table.columns, 8)}. "
            "--checked takes a run's to_verify.csv, with that column filled in."
        )
    cells = {column: table.text(name).fill_null("").to_pylist() for column, name in found.items() if name}
    return Sheet(table, cells)


def is_filled(path: Path) -> bool:
    """Whether someone has worked in this list, so that it must not be written over."""
    try:
        return path.exists() and any(read_sheet(path).cells["correct"])
    except InputError:  # a list as a run writes it can be read, unless it is empty or has no such column
        lines = path.read_bytes().strip().splitlines()
        return len(lines) > 1 and b"correct" in lines[0]
