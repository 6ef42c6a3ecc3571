"""Hashes by which rows are known again. Stored models hold them, so a change needs a new model format."""

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.data.raw_rows import Form
from distpml.data.schema import Schema
from distpml.features.kind import TOKENS, VECTORS
from distpml.numerics.arrays import Array, Matrix, dense, row_count
from distpml.numerics.hashing import row_hashes
from distpml.numerics.views import observed_views, view_slices
from distpml.tables.matrices import take_columns
from distpml.tables.words import folded

ABSENT = np.uint64(0)  # the hash of a view that a row lacks, or that holds only zeros
_COMPARED_DIMENSIONS = 128


def view_hashes(schema: Schema, X: Matrix) -> Array:
    """A hash for each row and view of ``as_numbers``. A text's counts ignore its case and spacing."""
    if schema.form:
        return scrambled(row_hashes(_single(X)))[:, None]
    columns = []
    for place, unit in zip(view_slices(schema.view_sizes), schema.view_units, strict=True):
        view = take_columns(X, range(place.start, place.stop))
        if unit in VECTORS:
            # An encoder's last digits depend on the machine, while the order of its numbers does not.
            view = np.diff(dense(view[:, :_COMPARED_DIMENSIONS]), axis=1, prepend=0) > 0
        # Tokens add nothing to the vectors, and those of an image depend on the library that wrote them.
        columns.append(np.full(X.shape[0], ABSENT) if unit == TOKENS else row_hashes(_single(view)))
    hashes = np.column_stack(columns)
    is_there = observed_views(X, schema.view_sizes) & (hashes != 0)
    numbered = hashes + np.arange(len(columns), dtype=np.uint64)
    return np.where(is_there, scrambled(numbered.ravel()).reshape(hashes.shape), ABSENT)


def answer_hashes(y: Array, outputs: int) -> Array:
    """Labels beyond the model's own ``outputs`` do not count."""
    if y.ndim == 1:
        return row_hashes(_single(y[:, None]))
    return row_hashes(sparse.csr_array(y[:, :outputs], dtype=np.float32))


def scrambled(hashes: Array) -> Array:
    """So that a sum of hashes depends on which cells stood together."""
    return pd.util.hash_array(hashes)


def as_numbers(form: Form | None, rows: Matrix) -> Matrix:
    """The rows that a model takes. Where it takes them untouched, a number stands for each text."""
    if form is None:
        return rows
    if sparse.issparse(rows):
        return sparse.csr_array(rows, dtype=np.float32)
    if not form.dtypes:  # these are no table, so no file can bring them again
        return np.zeros((row_count(rows), 1))
    frame = pd.DataFrame(rows)
    texts = set(form.text_columns)
    numbers = np.empty(frame.shape)
    for place, name in enumerate(form.dtypes):
        cells = frame.iloc[:, place]
        if name in texts:
            words = np.array([_word(cell) for cell in cells], dtype=object)
            numbers[:, place] = pd.util.hash_array(words) >> np.uint64(40)  # as many bits as a float32 holds
        else:
            numbers[:, place] = cells.to_numpy(dtype=float, na_value=np.nan)
    return numbers


def _word(cell: object) -> str:
    return "" if pd.isna(cell) is True else folded(str(cell))


def _single(values: Matrix) -> Matrix:
    """The same rows may be read in single or in double precision."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32, copy=False)
