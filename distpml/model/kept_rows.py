"""Finds out whether a fitted model holds training rows, by looking through all that it stores.

So it serves for the user's own estimators too. Where it errs, it is meant to
err towards finding rows.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import ceil
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import normalize

from distpml.data.dataset import Dataset
from distpml.data.schema import Schema
from distpml.features.column import Column
from distpml.features.token_lines import TokenLines
from distpml.model.ensemble import Ensemble
from distpml.model.predictor import Predictor
from distpml.numerics.arrays import Matrix, dense, row_count
from distpml.numerics.views import view_slices
from distpml.tables.words import is_id_name, listed

_FEWEST_ROWS = 5  # in a stored matrix; fewer are means, spreads and the like
# Of the training rows, and of a stored matrix for each such sample.
_SAMPLE_ROWS = 5000
_TRIED_ROWS = 20
_ALIKE = 0.8  # the cosine between a row and its stored, rescaled form
_FEW_VALUES = 20
_HOLDERS = ("landmarks_", "support_vectors_", "_fit_X", "X_fit_", "X_train_")  # ours, and scikit-learn's


def kept_rows(model: Ensemble, dataset: Dataset) -> str:
    """A sentence on what the model holds of its training rows. Empty if it holds none."""
    holders = [member for member in model.members if _holds_rows(member, dataset)]
    kinds = dict.fromkeys(type(member.estimator).__name__ for member in holders)
    naming = [c.name for c in model.schema.columns if _names_rows(c, model.schema, len(dataset.y))]
    found = []
    if kinds:
        found.append(f"their features are stored in {', '.join(kinds)}")
    if naming:
        found.append(f"it lists the values of {listed(naming)}, which name rows or subjects")
    return f"The model holds training rows: {', and '.join(found)}." if found else ""


def _names_rows(column: Column, schema: Schema, rows: int) -> bool:
    values = column.categories or getattr(column.kind, "words", ()) or getattr(column.kind, "values", ())
    if schema.form or len(values) <= _FEW_VALUES:
        return False
    is_a_name = is_id_name(column.name) or column.name in (schema.id_column, schema.group_column)
    return is_a_name or len(column.categories) > rows / 4


def _holds_rows(member: Predictor, dataset: Dataset) -> bool:
    if isinstance(member.preprocessor, TokenLines):
        return False  # it has weights alone
    rows = len(dataset.y)
    stored = list(_parts(member.estimator))
    if any(name in getattr(each, "__dict__", ()) for each in stored for name in _HOLDERS):
        return True
    if any(_has_a_line_per_row(each, rows, len(member.outputs), dataset.X.shape[1]) for each in stored):
        return True
    sample = np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLE_ROWS])
    X = dataset.untouched.at(sample) if member.untouched and dataset.untouched else dataset.X[sample]
    matrices = [each for each in stored if _is_matrix(each) and each.shape[0] >= _FEWEST_ROWS]
    return any(
        _is_drawn_from(matrix, form, len(sample) / rows)
        for form in _forms(member, X)
        for matrix in matrices
        # A line for each label or class is a model's weights, and a square matrix relates its features.
        if matrix.shape[1] == form.shape[1] and matrix.shape[0] not in (len(member.outputs), form.shape[1])
    )


def _parts(estimator: Any) -> Iterator[Any]:
    """Every object within it, once. Our own classes may name ``summaries``, which are sums over rows."""
    waiting = [estimator]
    visited = set()
    while waiting:
        value = waiting.pop()
        if id(value) in visited or np.isscalar(value) or isinstance(value, type | FunctionType | ModuleType):
            continue
        visited.add(id(value))
        yield value
        if isinstance(value, Mapping):
            waiting += value.values()
        elif isinstance(value, list | tuple | set):
            waiting += value
        elif not _is_table(value):
            skipped = getattr(value, "summaries", ()) if type(value).__module__.startswith("distpml.") else ()
            waiting += [part for name, part in getattr(value, "__dict__", {}).items() if name not in skipped]


def _is_table(value: Any) -> bool:
    return isinstance(value, np.ndarray | pd.DataFrame | pd.Series) or sparse.issparse(value)


def _has_a_line_per_row(value: Any, rows: int, outputs: int, features: int) -> bool:
    """In whatever form. A number for each row, or one for each of its labels, tells nothing of the row."""
    if isinstance(value, list | tuple | set):
        return len(value) == rows and isinstance(next(iter(value)), str)
    if not _is_table(value) or value.shape[:1] != (rows,):
        return False
    if value.ndim == 1:
        return rows != features and value.dtype.kind in "OUS"
    return rows != features and value.shape[1] not in (1, outputs)


def _is_matrix(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) or sparse.issparse(value)
    return is_array and value.ndim == 2 and value.dtype.kind in "biuf"


def _forms(member: Predictor, X: Any) -> Iterator[Matrix]:
    """The rows as the estimator meets them: whole, view by view, and at the end of a pipeline."""
    X = member.prepared(X)
    forms = [X]
    sizes = member.preprocessor.view_sizes if member.preprocessor else None
    if sizes and len(sizes) > 1:
        forms += [X[:, view] for view in view_slices(sizes)]
    if isinstance(member.estimator, Pipeline) and len(member.estimator) > 1:
        with suppress(AttributeError):  # a step that only resamples has no transform
            forms.append(member.estimator[:-1].transform(X))
    for form in forms:
        if isinstance(form, pd.DataFrame):
            form = form.select_dtypes("number").to_numpy(float, na_value=np.nan)
        if _is_matrix(form):
            yield form


def _is_drawn_from(stored: Matrix, sample: Matrix, share: float) -> bool:
    """Whether the stored lines are rows, rescaled in any way. ``sample`` is this share of all rows."""
    if sparse.issparse(stored) != sparse.issparse(sample):
        # Estimators that make sparse rows dense do so only with narrow ones.
        if max(map(row_count, (stored, sample))) * sample.shape[1] > 10_000 * _SAMPLE_ROWS:
            return False
        stored = dense(stored)
        sample = dense(sample)
    tried = np.random.default_rng(0).permutation(stored.shape[0])[: ceil(_TRIED_ROWS / share)]
    cosines = dense(_directions(stored)[tried] @ _directions(sample).T)
    return bool(np.mean(cosines.max(axis=1) > _ALIKE) >= share / 2)


def _directions(X: Matrix) -> Matrix:
    """Rows of length 1, from which any shift or scale of the columns is gone."""
    if sparse.issparse(X):
        return normalize((sparse.csr_array(X) != 0).astype(np.float32))
    frame = pd.DataFrame(X, dtype=float)
    standard = (frame - frame.mean()) / frame.std()
    return normalize(np.nan_to_num(standard.to_numpy(), posinf=0, neginf=0))
