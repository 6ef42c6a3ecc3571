"""Rows as a user hands them to SearchCV, which the user's own estimator gets as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.errors import InputError
from distpml.numerics.arrays import Array, row_count
from distpml.tables.new_numbers import number_reader
from distpml.tables.request import Finder, Request
from distpml.tables.table import Table
from distpml.tables.words import counted, listed


@dataclass(frozen=True, eq=False)
class RawRows:
    X: Any
    fit_params: Mapping[str, Any] = field(default_factory=dict)

    def at(self, rows: Array) -> Any:
        return _take(self.X, rows)

    def params_at(self, rows: Array) -> dict[str, Any]:
        """Those with a value for each row are cut to these."""
        count = row_count(self.X)
        return {name: _take(v, rows) if row_count(v) == count else v for name, v in self.fit_params.items()}


def _take(rows: Any, chosen: Array) -> Any:
    from sklearn.utils import _safe_indexing

    return _safe_indexing(rows.tocsr() if sparse.issparse(rows) else rows, chosen)


@dataclass(frozen=True)
class Form:
    """What such rows were like, so that new ones can be made alike."""

    container: str  # "frame", "array", "sparse" or "sequence"
    dtypes: Mapping[str, str]  # by column; empty where the rows are no table
    named: bool = False

    @classmethod
    def of(cls, X: Any) -> "Form":
        if isinstance(X, pd.DataFrame):
            dtypes = {str(name): str(dtype) for name, dtype in X.dtypes.items()}
            return cls("frame", dtypes, all(isinstance(name, str) for name in X.columns))
        if sparse.issparse(X):
            return cls("sparse", dict.fromkeys(map(str, range(X.shape[1])), str(X.dtype)))
        array = X if isinstance(X, np.ndarray) else np.array(X[:1], dtype=object)
        if array.ndim == 2:
            dtype = str(np.array(X[:1]).dtype) if np.array(X[:1]).dtype.kind in "biuf" else "object"
            return cls("array", dict.fromkeys(map(str, range(array.shape[1])), dtype))
        return cls("sequence", {"0": "object"} if isinstance(array.flat[0], str) else {})

    @property
    def text_columns(self) -> list[str]:
        return [name for name, dtype in self.dtypes.items() if not _is_number(dtype)]

    def arranged(self, rows: Any) -> Any:
        """The rows as they are, unless they come in another container or with their columns out of order."""
        if isinstance(rows, dict) or (
            self.named and isinstance(rows, list) and rows and isinstance(rows[0], dict)
        ):
            rows = pd.DataFrame(rows)
        if isinstance(rows, pd.DataFrame):
            if self.named and list(rows.columns) != list(range(rows.shape[1])):
                rows = rows.set_axis(list(map(str, rows.columns)), axis=1)
                return rows[self._find(list(rows.columns), "The new rows")].set_axis(
                    list(self.dtypes), axis=1
                )
            if self.container == "sequence" and rows.shape[1] == 1:
                return rows.iloc[:, 0].fillna("").tolist()
            if not self.named:
                return rows if self.container == "frame" else rows.to_numpy()
        if self.named:
            return pd.DataFrame(rows).set_axis(list(self.dtypes), axis=1).infer_objects()
        return rows

    def from_table(self, table: Table, request: Request) -> Any:
        """A file's rows."""
        names = [name for name in table.columns if name not in table.roles.not_features()]
        if self.named and table.named:
            names = self._find(list(table.columns), table.source)
        elif len(names) != len(self.dtypes):
            raise InputError(
                f"{table.source}: {counted(len(names), 'column')}, taken by position, where the model takes "
                f"{len(self.dtypes)}. Give the columns of the training data, in the same order."
            )
        if self.container == "sparse" and len({table.matrix_id(name) for name in names} - {None}) == 1:
            return sparse.csr_array(table.numbers(names))
        reader = number_reader(table, names, request)
        columns = {}
        for (own, dtype), name in zip(self.dtypes.items(), names, strict=True):
            if _is_number(dtype):
                columns[own] = pd.Series(reader.numbers(name, "The model takes a number here."))
            else:
                cells = pd.Series(table.text(name).to_pylist(), dtype=object)
                columns[own] = cells.where(cells.notna(), np.nan).astype(dtype)
        frame = pd.DataFrame(columns)
        return self.arranged(frame if self.named else frame.set_axis(range(len(names)), axis=1))

    def _find(self, names: list[str], source: str) -> list[str]:
        finder = Finder(names)
        found = {name: finder.named(name) for name in self.dtypes}
        if missing := [name for name, own in found.items() if own is None]:
            raise InputError(
                f"{source}: the model needs the columns {listed(missing, 10)}, which are missing. "
                "Add them, with empty cells where a value is unknown."
            )
        return [own for own in found.values() if own is not None]


def _is_number(dtype: str) -> bool:
    return dtype.lower().startswith(("float", "int", "uint", "bool"))
