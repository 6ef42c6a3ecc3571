"""Arrays and frames that are in memory already, as a Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.data.answers.durations import follow_up_of, survival_outcome
from distpml.data.answers.labels import plain_marks, read_flags
from distpml.data.answers.tag_sets import LABEL_TYPE
from distpml.data.answers.targets import Answers, check_classes, guess_task
from distpml.data.assemble.fact_columns import group_codes
from distpml.data.assemble.roles import ONLY_VIEW, check_patterns
from distpml.data.checks.copies import with_copies
from distpml.data.checks.giveaways.asking import with_giveaways
from distpml.data.checks.subjects import with_subjects
from distpml.data.dataset import Dataset
from distpml.data.encoders import find_encoders, require_used
from distpml.data.new_rows.frames import has_names, rows_table
from distpml.data.row_facts import RowFacts
from distpml.data.schema import Schema
from distpml.encoders.embedding import encoding
from distpml.errors import InputError
from distpml.features.kinds.category import Category
from distpml.features.planner import Wishes, plan_features
from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import SparseRows, are_many
from distpml.tables.frames import cell_text
from distpml.tables.matrices import canonical, narrowest
from distpml.tables.numbers import NumberReader
from distpml.tables.request import Columns, Finder, Request, Roles, column_patterns
from distpml.tasks.catalog import CANDIDATE_CLASSES, CLASSES, LABELS, MANY_LABELS, NUMBERS, SURVIVAL
from distpml.tasks.survival import as_times_and_events


def from_arrays(
    X: Any,
    y: Any,
    *,
    view_sizes: Sequence[int] | None = None,
    groups: Any = None,
    verified: Any = None,
    task: str | None = None,
    keep: Columns = None,
    keep_numbers: bool = False,
    encoder: Any = None,
) -> Dataset:
    """A frame's columns are planned as a file's are. ``view_sizes`` counts them before they are encoded.

    Numbers that look like an id are kept in a matrix, in a view, and with ``keep_numbers``.
    """
    if task not in (None, LABELS, CLASSES, NUMBERS, SURVIVAL):
        raise InputError(f"task is one of {LABELS}, {CLASSES}, {NUMBERS}, {SURVIVAL}, not {task!r}.")
    table = rows_table(X, "X", set())
    width = len(table.columns)
    if table.rows < 2 or not width:
        raise InputError(
            f"X has {table.rows} sample(s) and {width} feature(s), which is too few to learn from."
        )
    sizes = [width] if view_sizes is None else list(view_sizes)
    if sum(sizes) != width or any(size < 1 or size != int(size) for size in sizes):
        raise InputError(
            f"view_sizes {sizes} must be positive whole numbers that add up to the {width} columns of X."
        )
    views = [ONLY_VIEW] if len(sizes) == 1 else [f"view{number}" for number in range(1, len(sizes) + 1)]
    view_of = dict(zip(table.columns, np.repeat(views, sizes).tolist(), strict=True))
    roles = Roles(keep=column_patterns(keep))
    check_patterns([table], roles)
    kept = Finder(list(view_of)).find_all(roles.keep)
    outcome = _outcome(y, table.rows, task)
    remarks: list[str] = []
    if groups is None and has_names(X):
        roles, remarks = with_subjects([table], roles, outcome.y)
        view_of = {name: view for name, view in view_of.items() if name not in (*roles.group, *roles.ignore)}
    if roles.group:
        groups = group_codes(pd.Series(table.text(roles.group[0]), dtype="string[pyarrow]"), exact=False)
    numbers = (
        [name for name in view_of if not table.is_text(name)] if keep_numbers or not has_names(X) else []
    )
    wishes = Wishes(
        flags=dict.fromkeys(table.roles.categories, Category.flag),
        wanted=[*numbers, *kept, *table.roles.categories] if view_sizes is None else view_of,
        named_views=views if len(views) > 1 else (),
        encoders=find_encoders(encoder),
        to_declare="give the column pandas' category dtype",
    )
    reader = NumberReader(table, table.columns)
    with encoding(caches=True):
        plan = plan_features(table, view_of, wishes, reader)
    if (features := plan.features) is None:
        raise InputError(" ".join(["No column of X is left to use as a feature.", *plan.warnings]))
    used = {column.name for column in features.columns}
    layouts = () if len(used) == width else (tuple(name if name in used else "" for name in table.columns),)
    schema = Schema(
        outcome.task,
        features.columns,
        outcome.outputs,
        named=has_names(X),
        layouts=layouts,
        follow_up=follow_up_of(outcome.y) if outcome.task == SURVIVAL else (),
        comma_columns=reader.comma_columns(column.name for column in features.columns),
    )
    require_used(wishes.encoders, schema, plan.warnings)
    hidden = None if sparse.issparse(X) else features.hidden
    matrix = narrowest(canonical(features.X, schema.view_sizes, hidden, as_sparse=schema.has_counts or None))
    if verified is not None:
        flags = rows_table(_per_row("verified", verified, table.rows)[:, None], "verified", set())
        verified = read_flags(flags, ["0"], "Give one true or false per row.")[:, 0] == 1
    if groups is not None:
        groups = pd.factorize(_per_row("groups", groups, table.rows), use_na_sentinel=False)[0]
    schema = replace(schema, sparse=not isinstance(matrix, np.ndarray))
    dataset = Dataset(
        "data",
        schema,
        matrix,
        outcome.y,
        facts=RowFacts(groups=groups, verified=verified, texts=plan.texts),
        warnings=(*plan.warnings, *outcome.warnings, *remarks),
    )
    return with_giveaways(with_copies(dataset), kept, in_memory=True)


def _per_row(name: str, values: Any, rows: int) -> Array:
    array = np.asarray(values)
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} has the shape {array.shape}, but X has {rows} rows. Give one value per row."
        )
    return array.ravel()


def _outcome(y: Any, rows: int, task: str | None) -> Answers:
    if y is None:
        raise InputError("Learning requires y to be passed, but the target y is None.")
    try:
        shape = y.shape if hasattr(y, "shape") else np.shape(y)
    except ValueError as error:
        raise InputError("The rows of y differ in length. Give label sets as a 0/1 matrix.") from error
    if task == SURVIVAL or getattr(getattr(y, "dtype", None), "names", None):
        if shape[0] != rows:
            raise InputError(f"y has {shape[0]} rows, but X has {rows}. Give a time and an event for each.")
        return survival_outcome(as_times_and_events(y), "y", (), ())
    if len(shape) == 2 and shape[1] > 1:
        return _label_outcome(y, rows, task)
    if task == LABELS:
        raise InputError(f"Sets of labels need y of shape (rows, labels), not {shape}.")
    name = str(y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None) or "y")
    values = _per_row("y", y.toarray() if sparse.issparse(y) else y, rows)
    if values.dtype == object and pd.api.types.infer_dtype(values) in (
        "integer",
        "floating",
        "mixed-integer-float",
    ):
        values = pd.to_numeric(values)
    if (bad := ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)).any():
        raise InputError(f"y is NaN or infinite in row {bad.argmax()}. Remove the rows that have no target.")
    is_number = values.dtype.kind in "iuf"
    warnings = list[str]()
    if task is None and is_number and not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        task, warnings = guess_task(values, name)
    if task == NUMBERS:
        if not is_number:
            raise InputError(f"Regression needs numbers in y, not {values.dtype}.")
        return Answers(NUMBERS, (name,), values.astype(float), warnings=tuple(warnings))
    try:
        classes, codes = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise InputError(
            "y mixes values of several types. Give the classes all as text or all as numbers."
        ) from error
    check_classes(len(classes), rows, name)
    return Answers(CLASSES, tuple(map(cell_text, classes.tolist())), codes, warnings=tuple(warnings))


def _label_outcome(y: Any, rows: int, task: str | None) -> Answers:
    table = rows_table(y, "y", set())
    if task == NUMBERS:
        raise InputError(f"{task} needs one value of y per row, not {len(table.columns)}.")
    if table.rows != rows:
        raise InputError(f"y has {table.rows} rows, but X has {rows}. Give one row of labels per row.")
    names = tuple(table.columns)
    if task != CLASSES and are_many(rows, len(names)):
        marks = plain_marks(table, names, Request())
        if marks is not None:
            return Answers(MANY_LABELS, names, SparseRows(marks != 0, dtype=LABEL_TYPE))
    flags = read_flags(table, names, "A y of several columns holds candidate labels.")
    if np.isnan(flags).any():
        row, column = np.argwhere(np.isnan(flags))[0]
        raise InputError(
            f"{table.place(row, names[column])}: the label is NaN. Use 1 for a candidate and 0 otherwise."
        )
    if task == CLASSES and not flags.any(axis=1).all():
        raise InputError(f"y has no candidate in row {flags.any(axis=1).argmin()}. Remove such rows.")
    return Answers(
        CANDIDATE_CLASSES if task == CLASSES else LABELS, names, flags.astype(LABEL_TYPE, order="C")
    )
