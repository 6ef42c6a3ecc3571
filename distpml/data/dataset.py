"""A data set, as every layer above the readers sees it."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.data.raw_rows import RawRows
from distpml.data.review.ballots import Ballots
from distpml.data.review.excerpts import describe_rows
from distpml.data.row_facts import RowFacts
from distpml.data.schema import Schema
from distpml.data.scored_rows import ScoredRows
from distpml.errors import only_notes, without_notes
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.tables.limits import check_shape
from distpml.tasks.catalog import LABELS
from distpml.tasks.task import Task

if TYPE_CHECKING:
    from distpml.data.blocks.pieces import Population


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows without an answer."""

    X: Matrix
    facts: RowFacts

    def __len__(self) -> int:
        return int(self.X.shape[0])


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features in their original units, and text as counts, with what is to be learned from them.

    ``X`` is a C-contiguous float array or a CSR array with sorted indices, and NaN marks what is missing.
    ``y`` holds 0/1 candidates of shape (rows, labels), indices into ``outputs``, numbers, or
    each row's time and event.
    Very many labels are a CSR array.

    >>> from distpml import load_dataset
    >>> data = load_dataset("demo:views")
    >>> data.task, data.outputs
    ('classification', ('benign', 'malignant'))
    >>> data.X.shape, data.view_sizes
    ((569, 30), (10, 10, 10))
    """

    name: str
    schema: Schema
    X: Matrix
    y: Array
    truth: Array | None = None  # true labels, for reporting alone
    facts: RowFacts = field(default_factory=RowFacts)
    warnings: tuple[str, ...] = ()
    annotators: pd.DataFrame | None = field(default=None, repr=False)  # where ``y`` is their consensus
    ballots: Ballots | None = field(default=None, repr=False)  # and their votes
    test: ScoredRows | None = field(default=None, repr=False)  # the user's own; no part of ``X``
    untouched: RawRows | None = field(default=None, repr=False)  # what ``X`` was made from
    notes: tuple[str, ...] = ()  # on how the data was read
    population: "Population | None" = field(default=None, repr=False)  # of which these rows are a sample
    pool: Pool | None = field(default=None, repr=False)  # no part of ``X``
    excluded: tuple[str, ...] = field(default=(), repr=False)  # the files' columns that have no use

    def __post_init__(self) -> None:
        """The steps of reading hand on all their remarks together, as warnings."""
        object.__setattr__(self, "notes", (*self.notes, *only_notes(self.warnings)))
        object.__setattr__(self, "warnings", tuple(without_notes(self.warnings)))

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self.notes, *self.warnings)

    def at(self, rows: Array) -> "Dataset":
        """These rows, which still know their places in the user's file."""
        places = np.full(len(self.y), -1)
        places[rows] = np.arange(len(rows))
        facts = self.facts.at(rows)
        untouched = self.untouched
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            truth=None if self.truth is None else self.truth[rows],
            facts=replace(facts, source_rows=rows) if facts.source_rows is None else facts,
            ballots=self.ballots and self.ballots.moved(places),
            untouched=untouched and RawRows(untouched.at(rows), untouched.params_at(rows)),
        )

    def with_dense_labels(self) -> "Dataset":
        if not self.task.is_sparse:
            return self
        check_shape(self.name, *self.y.shape)
        given, truth = (None if y is None else dense(y) for y in (self.facts.given, self.truth))
        return replace(
            self,
            schema=replace(self.schema, task=LABELS),
            y=dense(self.y),
            truth=truth,
            facts=replace(self.facts, given=given),
            test=self.test and replace(self.test, y=dense(self.test.y)),
        )

    def excerpt(self, rows: Array) -> list[str]:
        """A line of each of these rows, for a person to judge it by."""
        return describe_rows(self.schema, self.X, self.facts.texts, rows)

    @property
    def has_truth(self) -> Array:
        """For each row, whether any of its truth is known."""
        unknown = self.facts.unknown_truth
        if self.truth is None or unknown is None:
            return np.full(len(self.y), self.truth is not None)
        return ~np.all(unknown.reshape(len(unknown), -1), axis=1)

    def unknown_true_labels(self, rows: Array) -> Array | None:
        """The cells of these rows' truth that nobody knows, where it has single ones."""
        unknown = self.facts.unknown_truth
        return None if unknown is None or unknown.ndim == 1 else unknown[rows]

    @property
    def sparse_y(self) -> Matrix:
        """The labels as a CSR array, however many they are."""
        return sparse.csr_array(self.y)

    @property
    def task(self) -> Task:
        return self.schema.task

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.schema.outputs

    @property
    def view_sizes(self) -> tuple[int, ...]:
        return self.schema.view_sizes

    @property
    def ids(self) -> Array | None:
        return self.facts.ids

    @property
    def groups(self) -> Array | None:
        return self.facts.groups

    @property
    def verified(self) -> Array | None:
        return self.facts.verified

    @property
    def places(self) -> Array:
        """Of the rows in the user's file, from 0."""
        return np.arange(len(self.y)) if self.source_rows is None else self.source_rows

    @property
    def source_rows(self) -> Array | None:
        return self.facts.source_rows
