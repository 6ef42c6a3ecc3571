"""What new rows have that the training rows had not, counted for one warning."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.data.new_rows.shift import Moments, moments_of, shifted_columns
from distpml.data.schema import Schema
from distpml.features.cells import Cells
from distpml.features.column import Column
from distpml.features.kind import PLAIN, Block
from distpml.numerics.arrays import Array, Matrix, dense, row_count
from distpml.numerics.views import observed_views
from distpml.tables.strays import Strays, stray_warnings
from distpml.tables.table import Table
from distpml.tables.words import counted, listed, quoted

_MOST_UNSEEN = 10_000
_MOSTLY_ZERO = 0.1  # counts that are rarer than this have no range to speak of


def number_ranges(schema: Schema, X: Matrix) -> dict[str, list[float]]:
    """The lowest and the highest value of each column of numbers that varies."""
    names, places = _numbers(schema)
    if not isinstance(X, np.ndarray):
        kept = np.bincount(X.indices, minlength=X.shape[1])[places] > _MOSTLY_ZERO * X.shape[0]
        names = names[kept]
        X = dense(X[:, places[kept]])
        places = np.arange(len(names))
    ends = np.array([np.fmin.reduce(X), np.fmax.reduce(X)])[:, places].T.tolist()
    return {name: own for name, own in zip(names.tolist(), ends, strict=True) if own[0] < own[1]}


def _numbers(schema: Schema) -> tuple[Array, Array]:
    """The names of the columns of numbers, and their places in the matrix."""
    owners = schema.feature_owners
    places = np.flatnonzero(np.array([column.is_number for column in schema.columns])[owners])
    return np.array([schema.columns[owner].name for owner in owners[places]], dtype=object), places


def lacks_features(schema: Schema, X: Any) -> Array:
    """The rows in which every cell that the model reads is empty, so that all get the same answer."""
    if schema.form is None:
        return observed_views(X, schema.view_sizes).sum(axis=1) == 0
    if sparse.issparse(X) or not schema.form.dtypes:
        return np.zeros(row_count(X), bool)
    cells = pd.DataFrame(X)
    return (cells.isna() | cells.isin([""])).all(axis=1).to_numpy()


def bare_rows(count: int) -> str:
    return f"{counted(count, 'row')} without any feature, for which the answer is a mere guess"


@dataclass
class Tally:
    """Small enough to travel with each block's answers."""

    rows: int = 0
    bare_rows: int = 0
    passing_rows: int = 0  # that the model's cut let through
    moments: Moments = field(default_factory=Moments)
    unseen: Counter[str] = field(default_factory=Counter)  # cells, by category and column
    absent: Counter[str] = field(default_factory=Counter)  # rows, by view
    far: Counter[str] = field(default_factory=Counter)  # values, by column
    on_cells: list[str] = field(default_factory=list)
    on_files: list[str] = field(default_factory=list)
    strays: list[Strays] = field(default_factory=list)


class Novelty:
    """Counts, over all chunks of new rows, what they have that the training rows had not.

    Args:
        schema: The model's.
        unseen_categories: Whether to count categories that no training row has.
    """

    def __init__(self, schema: Schema, unseen_categories: bool = True) -> None:
        names, places = _numbers(schema)
        has_range = np.array([name in schema.ranges for name in names], dtype=bool)
        self._schema = schema
        self._counts_unseen = unseen_categories
        self._ranged_names = names[has_range]
        self._ranged_places = places[has_range]
        self.tally = Tally()

    def add(self, other: Tally) -> None:
        """Adds the counts of another block. Only the commonest unseen categories keep their names."""
        for name, part in vars(other).items():
            setattr(self.tally, name, getattr(self.tally, name) + part)
        self.tally.on_files = list(dict.fromkeys(self.tally.on_files))
        if len(unseen := self.tally.unseen) > _MOST_UNSEEN:
            (first, _), *others = unseen.most_common(_MOST_UNSEEN // 2)
            self.tally.unseen = Counter(dict(others))
            self.tally.unseen[first] = unseen.total() - self.tally.unseen.total()

    def note(self, remarks: Iterable[str]) -> None:
        self.tally.on_files += remarks

    def see_file(self, table: Table) -> None:
        """Keeps its reader's remarks, which tell of lines that were skipped and so get no answer."""
        self.tally.on_files += table.warnings

    def see_cells(self, column: Column, cells: Cells, blocks: Mapping[str, Block]) -> None:
        """Looks at one column's cells, and at the ``blocks`` that they were encoded as."""
        self.tally.on_cells += [remark for block in blocks.values() for remark in block.remarks]
        if column.categories and self._counts_unseen:
            one_hot = blocks[PLAIN]
            unseen = cells.text.filter(~one_hot.empty & (one_hot.X.sum(axis=1) == 0))
            self.tally.unseen.update(f"{quoted(cell)} in {quoted(cells.name)}" for cell in unseen.to_pylist())

    def count(self, X: Any) -> None:
        """Counts the rows, and those without any feature."""
        self.tally.rows += row_count(X)
        self.tally.bare_rows += int(lacks_features(self._schema, X).sum())

    def see_rows(self, X: Matrix, views: Sequence[str]) -> None:
        """Looks at rows of the model's matrix, whose input had these ``views``."""
        schema = self._schema
        self.count(X)
        self.tally.moments += moments_of(schema, X)
        for view in schema.declared_views:
            if view not in views and view not in schema.added_views:
                self.tally.absent[view] += row_count(X)
        if len(self._ranged_names):
            low, high = np.transpose([schema.ranges[name] for name in self._ranged_names])
            values = dense(X[:, self._ranged_places])
            # Far means further outside the range than the range is wide.
            far = ((values < 2 * low - high) | (values > 2 * high - low)).sum(axis=0)
            for place in np.flatnonzero(far):
                self.tally.far[self._ranged_names[place]] += int(far[place])

    def remarks(self) -> list[str]:
        """The remarks on files and stray cells, and one warning with all the counts, if there is any."""
        remarks = [*dict.fromkeys(self.tally.on_files), *stray_warnings(self.tally.strays)]
        if findings := self._findings():
            rows = counted(self.tally.rows, "new row")
            remarks.append(f"Unlike the training data, among {rows}: {'; '.join(findings)}.")
        return remarks

    @property
    def shifted_columns(self) -> list[str]:
        return shifted_columns(self._schema, self.tally.moments)

    def _findings(self) -> list[str]:
        findings = list(self.tally.on_cells)
        if shifted := self.shifted_columns:
            findings.append(f"a clearly different mix of values in {listed(shifted)}")
        if self.tally.bare_rows:
            findings.append(bare_rows(self.tally.bare_rows))
        if self.tally.absent:
            rows = counted(max(self.tally.absent.values()), "row")
            findings.append(f"{rows} without the view {listed(self.tally.absent)}")
        if self.tally.unseen:
            cells = counted(self.tally.unseen.total(), "cell")
            examples = ", ".join(cell for cell, _ in self.tally.unseen.most_common(3))
            findings.append(f"{cells} with an unseen category, such as {examples}")
        if self.tally.far:
            values = counted(self.tally.far.total(), "value")
            columns = listed(name for name, _ in self.tally.far.most_common())
            findings.append(f"{values} far outside the training range, in {columns}")
        return findings
