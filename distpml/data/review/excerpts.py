"""Enough of a row to judge it by, in one cell of a spreadsheet."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from distpml.data.schema import Schema
from distpml.numerics.arrays import Array, Matrix, dense

_MOST_TEXTS = 6
_MOST_CELLS = 12
_LONGEST = 600  # characters of one text


def describe_rows(schema: Schema, X: Matrix, texts: Mapping[str, Array], rows: Array) -> list[str]:
    """Each row's texts, the longest columns first, or else its first numbers and categories."""
    names = sorted(texts, key=lambda name: -sum(map(len, texts[name][:1000])))[:_MOST_TEXTS]
    owners = schema.feature_owners
    descriptions = []
    for row in rows.tolist():
        cells = {name: _one_line(texts[name][row]) for name in names if texts[name][row]}
        pieces = [cell if len(names) == 1 else f"{name}: {cell}" for name, cell in cells.items()]
        shown = pieces or islice(
            map(": ".join, _cells(schema, owners, dense(X[row : row + 1])[0])), _MOST_CELLS
        )
        descriptions.append(" | ".join(shown))
    return descriptions


def describe_columns(schema: Schema, X: Matrix, names: Sequence[str], rows: Array) -> list[str]:
    """Each row's values of those of these columns that are numbers or categories."""
    owners = schema.feature_owners
    described = []
    shown = np.isin([column.name for column in schema.columns], names)[owners]
    for row in rows.tolist():
        values = np.where(shown, dense(X[row : row + 1])[0], np.nan)
        described.append(" | ".join(map(": ".join, _cells(schema, owners, values))))
    return described


def fields_of(schema: Schema, X: Matrix, row: int) -> Iterator[tuple[str, str]]:
    """A row's numbers and categories, each after its column's name."""
    return _cells(schema, schema.feature_owners, dense(X[row : row + 1])[0])


def _cells(schema: Schema, owners: Array, values: Array) -> Iterator[tuple[str, str]]:
    """In a sparse row, such as a bag of words, only what is there says anything."""
    for place in np.flatnonzero(~np.isnan(values) & ((values != 0) | (not schema.sparse))):
        column = schema.columns[owners[place]]
        if column.is_number:
            yield column.name, f"{values[place]:.6g}"
        elif column.categories and values[place]:
            yield column.name, column.categories[place - (owners == owners[place]).argmax()]


def _one_line(text: str) -> str:
    return " ".join(text[:_LONGEST].split()) + "…" * (len(text) > _LONGEST)
