"""A table's columns as one matrix. Training rows and new rows both come this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import sparse

from distpml.errors import InputError
from distpml.features.column import Column
from distpml.numerics.arrays import Array, Matrix
from distpml.tables.categories import ABSENT, category_codes
from distpml.tables.matrices import stack_columns, stored
from distpml.tables.numbers import NumberReader
from distpml.tables.table import Table


@dataclass(frozen=True, eq=False)
class Features:
    """Some views of some rows. Where ``hidden`` is true, what ``X`` holds for the view means nothing."""

    X: Matrix
    columns: tuple[Column, ...]
    hidden: Array  # (rows, views)

    def at(self, rows: Array) -> "Features":
        """These rows, where -1 stands for a row that lacks every view."""
        hidden = self.hidden[rows] | (rows < 0)[:, None]
        return Features(self.X[rows], self.columns, hidden)


def side_by_side(parts: Sequence[Features]) -> Features:
    columns = tuple(column for part in parts for column in part.columns)
    return Features(stack_columns([part.X for part in parts]), columns, np.hstack([p.hidden for p in parts]))


def absent_view(columns: Sequence[Column], rows: int) -> Features:
    width = sum(column.width for column in columns)
    return Features(
        sparse.csr_array((rows, width), dtype=np.float32), tuple(columns), np.ones((rows, 1), bool)
    )


def read_view(table: Table, columns: Sequence[Column], reader: NumberReader) -> Features:
    """The columns of one view. A missing or unseen category is a row of zeros."""
    blocks: list[Matrix] = []
    hidden = np.ones(table.rows, bool)
    absent = table.absent.get(columns[0].view, np.zeros(table.rows, bool))
    for matrix, run in groupby(columns, key=lambda c: None if c.categories else table.matrix_id(c.name)):
        for group in [list(run)] if matrix else ([column] for column in run):
            names = [column.name for column in group]
            if categories := group[0].categories:
                codes = category_codes(table.text(names[0]), categories)
                block, empty = _one_hot(codes, len(categories)), codes == ABSENT
            else:
                remedy = "Correct the cell, or empty it."
                block = table.numbers(names) if matrix else reader.numbers(names[0], remedy)[:, None]
                empty = _empty_rows(table, names, block)
            blocks.append(block)
            hidden &= empty
    return Features(stack_columns(blocks), tuple(columns), (hidden | absent)[:, None])


def _one_hot(codes: Array, width: int) -> Matrix:
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), shape=(len(codes), width))


def _empty_rows(table: Table, names: Sequence[str], block: Matrix) -> Array:
    """The rows that are all NaN. An infinity is refused."""
    values = stored(block)
    if values.dtype.kind != "f" or not values.size or np.isfinite([values.min(), values.max()]).all():
        return np.zeros(table.rows, bool)
    if np.isinf(values).any():
        rows, columns = (abs(block) == np.inf).nonzero()
        raise InputError(
            f"{table.place(rows[0], names[columns[0]])}: the value is infinite. "
            "Replace it with a number, or leave it empty to mark it missing."
        )
    if isinstance(block, np.ndarray):
        return np.asarray(np.isnan(block).all(axis=1))
    return np.bincount(block.tocoo().row[np.isnan(values)], minlength=table.rows) == len(names)
