"""What every reader returns: named columns of numbers or text, and where each row stands in its file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distpml.errors import InputError
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.tables.limits import check_shape
from distpml.tables.matrices import LARGE, as_float32, stack_rows, take_columns
from distpml.tables.request import Names, Roles
from distpml.tables.words import quoted

Text: TypeAlias = pa.Array  # trimmed large strings, null where the cell is empty


class Slot(NamedTuple):
    """A column of numbers. Many share one matrix, so that wide and sparse data is never taken apart."""

    matrix: Matrix
    place: int


class Span(NamedTuple):
    """Consecutive rows of a table, with the numbers that the user's editor shows for them."""

    source: str
    numbers: Sequence[int]
    unit: str = "row"


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Slot | Text]
    spans: tuple[Span, ...]
    named: bool = True  # False where the names are only positions
    roles: Roles = field(default_factory=Roles)  # those that the file itself declares
    label_names: Names = ()  # where they differ from the names of the label columns
    variables: Mapping[str, Names] = field(default_factory=dict)  # the columns of each stored array
    absent: Mapping[str, Array] = field(default_factory=dict)  # the rows that lack each declared view
    open_ended: bool = False  # a column that the file never mentions is all zeros
    warnings: tuple[str, ...] = ()
    is_file: bool = False  # the spans' sources begin with paths
    separator: str = ""  # between the cells, in a CSV file and its kin
    tool: str = ""  # the annotation tool whose export this is
    # Where the rows are a sample: of the columns whose values recur, how often each does in all the rows.
    tallies: Mapping[str, Mapping[str, int]] | None = None

    @property
    def source(self) -> str:
        return ", ".join(dict.fromkeys(span.source for span in self.spans))

    @property
    def rows(self) -> int:
        return sum(len(span.numbers) for span in self.spans)

    def place(self, row: int, column: str | None = None) -> str:
        """Where a row or a cell is, for a message."""
        for span in self.spans:
            if row < len(span.numbers):
                break
            row -= len(span.numbers)
        where = f"{span.source}, {span.unit} {span.numbers[row]}"
        return where if column is None else f"{where}, column {quoted(column)}"

    def is_text(self, name: str) -> bool:
        return not isinstance(self.columns[name], Slot)

    def numbers(self, names: Sequence[str]) -> Matrix:
        """Columns of numbers that share a matrix."""
        return take_columns(self.columns[names[0]].matrix, [self.columns[name].place for name in names])

    def text(self, name: str) -> Text:
        """Any column as text; whole numbers have no decimal point."""
        if self.is_text(name):
            return self.columns[name]
        values = dense(self.numbers([name])).ravel()
        return as_text(pa.array(values.astype(np.uint8) if values.dtype == bool else values))

    def take(self, rows: Array) -> "Table":
        """These rows, given in rising order."""
        matrices = {
            id(cells.matrix): cells.matrix for cells in self.columns.values() if isinstance(cells, Slot)
        }
        taken = {key: matrix[rows] for key, matrix in matrices.items()}
        columns = {
            name: Slot(taken[id(cells.matrix)], cells.place) if isinstance(cells, Slot) else cells.take(rows)
            for name, cells in self.columns.items()
        }
        spans = []
        start = 0
        for span in self.spans:
            own = rows[(rows >= start) & (rows < start + len(span.numbers))] - start
            spans.append(span._replace(numbers=np.asarray(span.numbers)[own].tolist()))
            start += len(span.numbers)
        absent = {view: lacks[rows] for view, lacks in self.absent.items()}
        return replace(self, columns=columns, spans=tuple(spans), absent=absent)

    def matrix_id(self, name: str) -> int | None:
        """Equal for columns that share a matrix, and None for text."""
        cells = self.columns[name]
        return id(cells.matrix) if isinstance(cells, Slot) else None


def slots(names: Iterable[str], matrix: Matrix) -> dict[str, Slot]:
    return {name: Slot(matrix, place) for place, name in enumerate(names)}


def as_text(cells: pa.Array | Sequence[str | None]) -> Text:
    values = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.large_string())
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
        numbers = values.drop_null().to_numpy()
        if (np.abs(numbers) < 2**63).all() and (numbers == np.round(numbers)).all():
            values = values.cast(pa.int64(), safe=False)
    text = pc.utf8_trim_whitespace(values.cast(pa.large_string()))
    return pc.if_else(pc.equal(text, ""), None, text)


def collect(chunks: Iterable[Table]) -> Table:
    """One table from a reader's chunks. A large one is narrowed as it arrives, to halve the memory."""
    tables: list[Table] = []
    rows = narrowed = 0
    for chunk in chunks:
        tables.append(chunk)
        rows += chunk.rows
        if len(tables) > 1:
            if chunk.columns.keys() != tables[0].columns.keys():
                raise InputError(f"{chunk.place(0)}: the columns change from here on. Make all rows alike.")
            check_shape(chunk.source, rows, len(chunk.columns))
            if rows * sum(not chunk.is_text(name) for name in chunk.columns) > LARGE:
                tables[narrowed:] = map(_narrowed, tables[narrowed:])
                narrowed = len(tables)
    return stack(tables)


def stack(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns, one table below the other."""
    first = tables[0]
    if len(tables) == 1:
        return first
    columns: dict[str, Slot | Text] = {}
    for matrices, run in groupby(first.columns, key=lambda name: [table.matrix_id(name) for table in tables]):
        names = list(run)
        if None in matrices:
            columns |= {name: pa.concat_arrays([table.text(name) for table in tables]) for name in names}
        else:
            check_shape(first.source, sum(table.rows for table in tables), len(names), dense=False)
            columns |= slots(names, stack_rows([table.numbers(names) for table in tables]))
    absent = {
        view: np.concatenate([table.absent.get(view, np.zeros(table.rows, bool)) for table in tables])
        for view in {view for table in tables for view in table.absent}
    }
    return replace(
        first,
        columns=columns,
        spans=tuple(span for table in tables for span in table.spans),
        absent=absent,
        warnings=tuple(dict.fromkeys(warning for table in tables for warning in table.warnings)),
    )


def _narrowed(table: Table) -> Table:
    numeric = {name: cells for name, cells in table.columns.items() if isinstance(cells, Slot)}
    matrices = {id(slot.matrix): slot.matrix for slot in numeric.values()}
    narrow = {key: as_float32(matrix) for key, matrix in matrices.items()}
    changed = {name: Slot(narrow[id(slot.matrix)], slot.place) for name, slot in numeric.items()}
    return replace(table, columns={**table.columns, **changed})
