"""Numbers as people type them, and yes or no."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from distpml.errors import InputError
from distpml.features.cells import Cells
from distpml.features.kind import PLAIN, Block, Kind
from distpml.numerics.arrays import Matrix
from distpml.tables.limits import MAX_VALUE
from distpml.tables.matrices import stored
from distpml.tables.table import Table

_REMEDY = "Correct or empty the cell, or name the column in --categories, --text or --ignore."


@dataclass(frozen=True)
class Number(Kind):
    name = "number"

    @classmethod
    def recognise(cls, cells: Cells) -> str | None:
        return "its cells are numbers" if cells.reader.read(cells.name).mostly_numbers else None

    @classmethod
    def learn(cls, cells: Cells) -> tuple[Self, dict[str, Block]]:
        cells.reader.numbers(cells.name, _REMEDY)
        return cls(), cls().encode(cells)

    def encode(self, cells: Cells) -> dict[str, Block]:
        values = cells.reader.numbers(cells.name, "Correct the cell, or empty it.")
        return {PLAIN: number_block(cells.table, [cells.name], values[:, None])}

    def features(self) -> dict[str, Sequence[str]]:
        return {PLAIN: ("",)}


def number_block(table: Table, names: Sequence[str], X: Matrix) -> Block:
    """Several columns at once. A row is empty where all are NaN, and an infinity is refused."""
    values = stored(X)
    if (
        values.dtype.kind != "f"
        or not values.size
        or max(-float(values.min()), float(values.max())) <= MAX_VALUE
    ):
        return Block(X, np.zeros(table.rows, bool))
    if (np.abs(values) > np.float64(MAX_VALUE)).any():
        rows, columns = (abs(X) > np.float64(MAX_VALUE)).nonzero()
        raise InputError(
            f"{table.place(rows[0], names[columns[0]])}: the value is infinite, or past {MAX_VALUE:g}. "
            "Replace it with a number, or leave it empty to mark it missing."
        )
    if isinstance(X, np.ndarray):
        return Block(X, np.asarray(np.isnan(X).all(axis=1)))
    return Block(X, np.bincount(X.tocoo().row[np.isnan(values)], minlength=table.rows) == len(names))
