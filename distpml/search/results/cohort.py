"""cohort.csv: the table of the rows that a paper begins with."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from distpml.data.dataset import Dataset
from distpml.features.column import Column
from distpml.numerics.arrays import Array, dense
from distpml.numerics.views import observed_views
from distpml.tables.digits import digits
from distpml.tasks.catalog import NUMBERS

_WIDEST_VIEW = 30  # columns. A wider one gets one line
_MOST_COLUMNS = 80
_MOST_LEVELS = 8
_MOST_CLASSES = 4
_MOST_CODES = 4  # a column of so few different numbers is counted, like a category
_MOST_ROWS = 50_000


def cohort_table(dataset: Dataset) -> pd.DataFrame | None:
    """Medians with quartiles, and counts with shares, in all and by outcome. None for texts or labels."""
    schema = dataset.schema
    if dataset.task.has_candidates or schema.has_counts or schema.encoders or len(dataset.y) > _MOST_ROWS:
        return None
    parts = {"all": np.ones(len(dataset.y), bool), **_by_outcome(dataset)}
    observed = observed_views(dataset.X, schema.view_sizes)
    owners = schema.feature_owners
    lines = [("", "rows", "", *(f"{rows.sum():,}" for rows in parts.values()))]
    if dataset.task == NUMBERS:
        lines.append(("", dataset.outputs[0], "0", _median(dataset.y)))
    shown = 0
    for view, has in zip(schema.views, observed.T, strict=True):
        is_wide = len(view.places) > (_WIDEST_VIEW if len(schema.views) > 1 else _MOST_COLUMNS)
        if is_wide or len(schema.views) > 1:
            counts = (_count(has[rows]) for rows in parts.values())
            lines.append(
                (view.name, f"has the view ({len(view.places):,} columns)", f"{(~has).sum():,}", *counts)
            )
        for place in () if is_wide else view.places[: max(_MOST_COLUMNS - shown, 0)]:
            shown += 1
            values = dense(dataset.X[:, np.flatnonzero(owners == place)]).astype(float)
            for name, cells in _characteristics(
                schema.columns[place], np.where(has[:, None], values, np.nan)
            ):
                say = _count if np.isin(cells[~np.isnan(cells)], (0, 1)).all() else _median
                said = (say(cells[rows & ~np.isnan(cells)]) for rows in parts.values())
                lines.append((view.name, name, f"{np.isnan(cells).sum():,}", *said))
    return pd.DataFrame(lines, columns=["view", "characteristic", "missing", *parts])


def _by_outcome(dataset: Dataset) -> dict[str, Array]:
    task, y = dataset.task, dataset.y
    if 0 < task.class_count(len(dataset.outputs)) <= _MOST_CLASSES:
        return {f"class {name}": y == code for code, name in enumerate(dataset.outputs)}
    is_event = task.is_event(y, len(dataset.outputs))
    return {} if is_event is None else {"event": is_event, "censored": ~is_event}


def _characteristics(column: Column, values: Array) -> Iterator[tuple[str, Array]]:
    if column.is_number:
        cells = values[:, 0]
        codes = np.unique(cells[~np.isnan(cells)])
        if len(codes) > _MOST_CODES or np.isin(codes, (0, 1)).all():
            yield column.name, cells
        else:
            yield from (
                (f"{column.name} = {c:g}", np.where(np.isnan(cells), np.nan, cells == c)) for c in codes
            )
    elif column.categories:
        values = np.where((values == 1).any(axis=1, keepdims=True), values, np.nan)
        for level in np.sort(np.argsort(-np.nansum(values, axis=0), kind="stable")[:_MOST_LEVELS]):
            yield f"{column.name} = {column.categories[level]}", values[:, level]


def _count(marks: Array) -> str:
    return f"{int(marks.sum()):,} ({marks.mean():.0%})" if len(marks) else ""


def _median(values: Array) -> str:
    if not len(values):
        return ""
    low, middle, high = (digits(each, 3) for each in np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{middle} ({low} to {high})"
