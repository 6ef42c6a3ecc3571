"""Joins tables of new rows, and encodes them as the model's matrix."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from distpml.data.assemble.join_files import Join, join_by_id, join_by_position
from distpml.data.assemble.shared_ids import require_same_order
from distpml.data.new_rows.columns import MatchedTable, find_columns, missing_columns
from distpml.data.new_rows.novelty import Novelty
from distpml.data.raw_rows import Form
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.features.cells import Cells
from distpml.features.column import Column
from distpml.features.encoding import Features, absent_view, read_view, side_by_side
from distpml.features.kind import Block, UnusableError
from distpml.numerics.arrays import Array, Matrix
from distpml.tables.matrices import canonical
from distpml.tables.new_numbers import number_reader
from distpml.tables.request import Request, Roles
from distpml.tables.table import Table
from distpml.tables.words import listed, quoted


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows that a model can score."""

    X: Matrix
    ids: Array | None = None
    start: int = 0  # how many rows came in earlier chunks


def join_tables(tables: Sequence[Table], roles: Sequence[Roles]) -> Join:
    """Joins the tables on the id columns in their roles, or by position if none has one."""
    names = [own.id[0] for own in roles if own.id]
    if not names:
        join = join_by_position(tables)
        require_same_order(tables, roles)
        return join
    if len(tables) == 1:  # the ids only name the rows, so they may repeat or be empty
        ids = tables[0].text(names[0]).fill_null("").to_numpy(zero_copy_only=False)
        return join_by_position(tables, ids)
    for table, own in zip(tables, roles, strict=True):
        if not own.id:
            raise InputError(
                f"{table.source}: the id column {quoted(names[0])} is missing. Add it to join the files."
            )
    return join_by_id(tables, names)


def encode_tables(
    tables: Sequence[MatchedTable],
    join: Join,
    schema: Schema,
    request: Request,
    novelty: Novelty,
    chunk_rows: int | None = None,
) -> Iterator[NewRows]:
    """Yields the model's matrix for the joined rows. A view that no table has is missing in it.

    Args:
        tables: The tables, in the order of ``join``. Those without any of the model's columns are skipped.
        join: Which row of each table belongs to each row of the matrix.
        schema: The model's.
        request: How to read the cells: a ``model_request``.
        novelty: Is told what the rows have that the training rows had not.
        chunk_rows: The most rows to yield at a time. By default, all come at once.
    """
    source = ", ".join(matched.table.source for matched in tables)
    parts = [(matched, rows) for matched, rows in zip(tables, join.rows, strict=True) if matched.columns]
    if not parts:
        columns = listed((column.name for column in schema.columns), 6)
        raise InputError(
            f"{source}: none of the model's columns is here, such as {columns}. Add their files."
        )
    if schema.form:
        matched, rows = parts[0]
        X = _untouched(matched.table, rows, join, schema.form, request)
        novelty.count(X)
        yield NewRows(X, join.ids)
        return

    views = [(view, rows) for matched, rows in parts for view in _read_views(matched, request, novelty)]
    novelty.tally.strays += [strays for view, _ in views for strays in view.strays]
    names = [view.columns[0].view for view, _ in views]
    if len(set(names)) < len(names):
        raise InputError(f"{source}: several files hold the same view. Give each view once.")
    total = max(len(join.rows[0]), 1)  # a frame without rows still gives a matrix
    step = chunk_rows or total
    for start in range(0, total, step):
        chunk = slice(start, start + step)
        X = _matrix([view.at(rows[chunk]) for view, rows in views], schema)
        novelty.see_rows(X, names)
        yield NewRows(X, None if join.ids is None else join.ids[chunk], start)


def _read_views(matched: MatchedTable, request: Request, novelty: Novelty) -> list[Features]:
    """Encodes each view that the table has. A view must have all its columns."""
    found = find_columns(matched.table, matched.columns)
    if missing := [column for column in matched.columns if column.name not in found]:
        raise missing_columns(matched.table, missing)
    table = replace(matched.table, columns={name: matched.table.columns[own] for name, own in found.items()})
    reader = number_reader(table, [column.name for column in matched.columns if column.is_number], request)

    def encode_column(column: Column) -> Mapping[str, Block]:
        cells = Cells(table, column.name, reader, request.date_order)
        try:
            blocks = column.kind.encode(cells)
        except UnusableError as why:
            raise InputError(f"{table.source}, column {quoted(column.name)}: {why}.") from None
        novelty.see_cells(column, cells, blocks)
        return blocks

    views = groupby(matched.columns, key=lambda column: column.view)
    return [read_view(table, list(columns), encode_column) for _, columns in views]


def _matrix(views: Sequence[Features], schema: Schema) -> Matrix:
    """Puts the views in the model's order, with the others marked as missing."""
    given = {view.columns[0].view: view for view in views}
    rows = len(views[0].hidden)
    wanted = groupby(schema.columns, key=lambda column: column.view)
    features = side_by_side([given.get(name) or absent_view(list(own), rows) for name, own in wanted])
    return canonical(features.X, schema.view_sizes, features.hidden, as_sparse=schema.sparse)


def _untouched(table: Table, rows: Array, join: Join, form: Form, request: Request) -> Matrix:
    """For a user's own estimator, which takes one table as it is and so knows no missing view."""
    if (rows < 0).any():
        place = join.place(int(rows.argmin()))
        raise InputError(f"{place}: {table.source} has no row with this id. Add it there, or remove it here.")
    return form.from_table(table.take(rows), request)
