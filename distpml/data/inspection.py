"""How a data set was understood, and what looks wrong with it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from distpml.data.checks.telling_gaps import telling_gaps
from distpml.data.dataset import Dataset
from distpml.data.schema import Schema
from distpml.errors import Note, labelled, only_notes, without_notes
from distpml.features.column import Column, View
from distpml.features.kind import PLAIN, TOKENS
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.views import observed_views
from distpml.tables.matrices import stored
from distpml.tables.words import counted, listed
from distpml.tasks.task import Task

_PATTERNS_SHOWN = 8


@dataclass(frozen=True)
class ViewSummary:
    name: str
    features: int
    observed_rows: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Pattern:
    """Rows that have just these views."""

    views: tuple[str, ...]
    rows: int


@dataclass(frozen=True)
class Inspection:
    name: str
    task: Task
    rows: int
    features: int  # input columns used
    encoded_features: int  # the same, with one for each category, term and part of a date
    columns: tuple[Column, ...]
    sparse: bool
    outputs: tuple[str, ...]
    output_rows: tuple[int, ...]  # the rows with each label or class
    task_line: str
    task_statistics: Mapping[str, Any]
    candidates_per_row: float | None
    true_labels_per_row: float | None
    views: tuple[ViewSummary, ...]
    patterns: tuple[Pattern, ...]  # the commonest first
    id_column: str | None
    verified_rows: int | None
    groups: int | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    group_column: str | None = None
    test_rows: int | None = None
    untested_views: tuple[str, ...] = ()  # those that no test row has
    all_rows: int | None = None  # of the table, where ``rows`` are a sample

    def to_dict(self) -> dict[str, Any]:
        """What ``inspect --json`` prints."""
        return {
            "name": self.name,
            "task": self.task.value,
            "rows": self.rows,
            **({"all_rows": self.all_rows} if self.all_rows else {}),
            "features": self.features,
            "encoded_features": self.encoded_features,
            "text_columns": [column.name for column in self.columns if column.categories],
            **self.task_statistics,
            "candidates_per_row": self.candidates_per_row,
            "true_labels_per_row": self.true_labels_per_row,
            "views": [
                {"name": v.name, "features": v.features, "observed_rows": v.observed_rows} for v in self.views
            ],
            "view_patterns": [{"views": pattern.views, "rows": pattern.rows} for pattern in self.patterns],
            "id": self.id_column,
            "verified_rows": self.verified_rows,
            "groups": self.groups,
            "warnings": self.warnings,
            "notes": self.notes,
            "test_rows": self.test_rows,
            "columns": [{"name": c.name, "kind": c.kind.name, "reason": c.reason} for c in self.columns],
        }


def inspect_dataset(dataset: Dataset) -> Inspection:
    schema = dataset.schema
    task = dataset.task
    y = dataset.y
    truth = dataset.truth
    observed = observed_views(dataset.X, dataset.view_sizes)
    # Tokens only repeat the view of their vectors.
    shown = [place for place, unit in enumerate(schema.view_units) if unit != TOKENS]
    test = dataset.test
    remarks = [*dataset.remarks, *_feature_warnings(dataset, observed), *_answer_warnings(dataset)]
    return Inspection(
        name=dataset.name,
        task=dataset.task,
        rows=len(y),
        features=len(schema.columns),
        encoded_features=dataset.X.shape[1],
        columns=schema.columns,
        sparse=not isinstance(dataset.X, np.ndarray),
        outputs=schema.outputs,
        output_rows=tuple(task.output_rows(y, len(schema.outputs)).tolist()),
        task_line=task.describe(y, schema.outputs),
        task_statistics=task.statistics(y, schema.outputs),
        candidates_per_row=float(y.sum() / len(y)) if task.has_candidates else None,
        true_labels_per_row=None
        if truth is None
        else float(
            task.output_rows(truth[dataset.has_truth], len(schema.outputs)).sum() / dataset.has_truth.sum()
        ),
        views=tuple(
            _summarise(schema, schema.views[place], int(observed[:, place].sum())) for place in shown
        ),
        patterns=_patterns(observed[:, shown], tuple(schema.views[place].name for place in shown)),
        id_column=schema.id_column,
        verified_rows=None if dataset.verified is None else int(dataset.verified.sum()),
        groups=None if dataset.groups is None else len(np.unique(dataset.groups)),
        warnings=tuple(without_notes(remarks)),
        notes=tuple(only_notes(remarks)),
        group_column=schema.group_column,
        test_rows=len(test.y) if test else None,
        untested_views=_absent_views(schema, test.X) if test else (),
        all_rows=dataset.population.rows if dataset.population else None,
    )


def _absent_views(schema: Schema, X: Matrix) -> tuple[str, ...]:
    rows = observed_views(X, schema.view_sizes).sum(axis=0)
    return tuple(name for name, count in zip(schema.view_names, rows, strict=True) if not count)


def _summarise(schema: Schema, view: View, rows: int) -> ViewSummary:
    """The features of a view of counts are its terms."""
    names = tuple(schema.columns[place].name for place in view.places)
    return ViewSummary(view.name, len(names) if view.unit == PLAIN else view.size, rows, names)


def headline(found: Inspection) -> list[str]:
    of_all = f" drawn from {found.all_rows:,}" if found.all_rows else ""
    lines = [f"{found.name}: {counted(found.rows, 'row')}{of_all}, {counted(found.features, 'feature')}"]
    true = found.true_labels_per_row if found.candidates_per_row else None
    lines.append(found.task_line + ("" if true is None else f"; {true:.2f} true labels per row"))
    if len(found.views) > 1:
        missing = 1 - sum(view.observed_rows for view in found.views) / (found.rows * len(found.views))
        lines.append(
            f"{len(found.views)} views, {missing:.0%} missing: {listed((v.name for v in found.views), 6)}"
        )
    if found.test_rows:
        lacking = f", all without {listed(found.untested_views)}" if found.untested_views else ""
        lines.append(f"{counted(found.test_rows, 'test row')} more{lacking}")
    return lines


def short_form(found: Inspection) -> str:
    """The few lines that a search prints first. Users' text is quoted, so it cannot steer the terminal."""
    first, *others = headline(found)
    others += map(labelled, (*found.notes, *found.warnings))
    return "\n".join([first, *(f"  {line}" for line in others)])


def _patterns(observed: Array, views: tuple[str, ...]) -> tuple[Pattern, ...]:
    packed = np.ascontiguousarray(np.packbits(observed, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel() if packed.shape[1] > 1 else packed.ravel()
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    commonest = Counter(dict(zip(firsts.tolist(), counts.tolist(), strict=True))).most_common(_PATTERNS_SHOWN)
    return tuple(
        Pattern(tuple(views[i] for i in np.flatnonzero(observed[row])), rows) for row, rows in commonest
    )


def _feature_warnings(dataset: Dataset, observed: Array) -> list[str]:
    warnings = []
    if bare := int((~observed.any(axis=1)).sum()):
        warnings.append(f"Every feature is empty in {counted(bare, 'row')}.")
    if unseen := [view for i, view in enumerate(dataset.schema.view_names) if not observed[:, i].any()]:
        warnings.append(f"The view {listed(unseen)} is empty in every row.")
    if (gaps := _missing_numbers(dataset, observed) + _missing_categories(dataset, observed)) > 0:
        warnings.append(Note(f"{counted(gaps, 'feature value')} missing, apart from whole views."))
    return warnings + telling_gaps(dataset)


def _missing_numbers(dataset: Dataset, observed: Array) -> int:
    """A cell that makes several features, as a date does, is missing where the last of them is."""
    X = dataset.X
    schema = dataset.schema
    is_last = np.diff(schema.feature_owners, append=-1) != 0
    if isinstance(X, np.ndarray):
        hidden = (~observed).sum(axis=0) @ [len(view.places) for view in schema.views]
        return int(np.isnan(X).sum(axis=0)[is_last].sum() - hidden)
    gaps = np.flatnonzero(np.isnan(X.data))
    rows = np.searchsorted(X.indptr, gaps, side="right") - 1
    features = X.indices[gaps]
    views = np.repeat(np.arange(len(schema.views)), schema.view_sizes)[features]
    return int(np.count_nonzero(observed[rows, views] & is_last[features]))


def _missing_categories(dataset: Dataset, observed: Array) -> int:
    """A category that is there sets one feature to 1, so the others are missing."""
    columns = dataset.schema.columns
    views = dataset.schema.view_names
    rows = dict(zip(views, observed.sum(axis=0).tolist(), strict=True))
    if not (cells := sum(rows[column.view] for column in columns if column.categories)):
        return 0
    coded = np.array([bool(column.categories) for column in columns])[dataset.schema.feature_owners]
    return int(cells - np.count_nonzero(stored(dataset.X[:, np.flatnonzero(coded)]) == 1))


def _uncovered(truth: Array, y: Array) -> int:
    return len(np.unique((truth > y).nonzero()[0])) if y.ndim == 2 else 0


def _answer_warnings(dataset: Dataset) -> list[str]:
    warnings = dataset.task.warnings(dataset.y, dataset.outputs)
    if dataset.truth is not None and (uncovered := _uncovered(dataset.truth, dataset.y)):
        warnings.append(Note(f"A true label is not among the given ones in {counted(uncovered, 'row')}."))
    return warnings
