"""From the user's files to a Dataset."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from distpml.data.answers.renaming import read_renames
from distpml.data.assemble.held_rows import Condition
from distpml.data.assemble.reading import Reading
from distpml.data.dataset import Dataset
from distpml.data.encoders import find_encoders, require_used
from distpml.data.sources import PathLike
from distpml.encoders import embedding
from distpml.errors import InputError
from distpml.features.kinds.date import Date
from distpml.tables.dates import ORDERS
from distpml.tables.request import Columns, Request, Roles, column_patterns, event_and_values
from distpml.tasks.catalog import CLASSES, LABELS, NUMBERS

_LEAST_SAMPLE = 1000


def load_dataset(
    *sources: PathLike,
    labels: Columns = None,
    target: str | int | None = None,
    duration: str | int | None = None,
    event: str | int | None = None,
    horizon: float | Sequence[float] | None = None,
    subgroup: Columns = None,
    task: str | None = None,
    truth: Columns = None,
    verified: str | int | None = None,
    checked: PathLike | Sequence[PathLike] | None = None,
    rename: PathLike | None = None,
    annotator: str | int | None = None,
    views: Mapping[str, Columns] | None = None,
    id: str | int | None = None,
    group: str | int | None = None,
    test: PathLike | Sequence[PathLike] | None = None,
    test_where: str | Sequence[str] | None = None,
    known_groups: bool = False,
    order_by: str | int | None = None,
    fold_column: str | int | None = None,
    weight: str | int | None = None,
    ignore: Columns = None,
    keep: Columns = None,
    categories: Columns = None,
    text: Columns = None,
    dates: Columns = None,
    lists: Columns = None,
    images: Columns = None,
    encoder: PathLike | Sequence[PathLike] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    tag_separator: str | None = None,
    encoding: str | None = None,
    missing: Columns = None,
    blank: str | None = None,
    uncertain: str | None = None,
    features: Columns = None,
    mask: str | None = None,
    orientation: str | None = None,
    sample: int | None = None,
    false_labels: float | None = None,
    map_views: Sequence[int] | None = None,
    drop_views: float | None = None,
    seed: int = 0,
) -> Dataset:
    """Read files, folders, ``"NAME=FILE"`` views or a ``"demo:"`` set.

    Each keyword is the command-line flag of the same name, which docs/how-to/data.md explains. Columns are
    given as a list or a comma-separated string of names, globs (``tag_*``) and ranges (``first..last``).
    Every column without a role is a feature, and its kind is detected.

    Args:
        sources: The data. Files with the same columns are more rows, and the others are joined as views.
        labels: The labels to predict: one column that lists them (``cat;dog``), or several 0/1 columns.
        target: The column with one class or number per row, in place of ``labels``.
        duration: For the time to an event, the column that says how long each row was followed.
        event: The column that says whether that ended in the event. ``"COL=VALUE"`` names the event's value.
        horizon: The times at which risks are given and judged. By default, one in the midst of the events.
        subgroup: Columns for each of whose values a search also gives the score. They stay features.
        task: "classification", "regression" or "labels". By default, the answers tell. With ``labels``,
            "classification" means that exactly one of a row's labels is true.
        truth: The true labels or classes, to assess the model by. They are never trained on.
        verified: A yes-or-no column that marks the rows whose labels are known to be right.
        checked: An earlier run's to_verify.csv with your corrections, or a list with one for each round.
        rename: A table of two columns, with old and new names of labels or classes. Equal new names merge.
        annotator: The column that says who gave the answer, where an id has a line per annotator.
        views: By name, the columns that a row has or lacks together, such as ``{"blood": "b_*"}``.
        id: The column that names each row, and joins the files.
        group: Rows with the same value in this column, such as a patient, are never split.
        test: The files of your own test set, or with ``id`` a list of its ids.
        test_where: ``"COL=VALUE"``, or several such, to take these rows as the test set.
        known_groups: Whether to score test rows of subjects that the model is trained on.
        order_by: A column of dates or times. Rows are tested only if they are later than those trained on.
        fold_column: The column with each row's fold, for your own folds.
        weight: The column that says how much each row counts.
        ignore: Columns or views to leave out.
        keep: Columns to use although they seem to give the answer away, or are named like an id.
        categories: Columns of codes, taken as written even if they look like numbers.
        text: Columns to read as free text.
        dates: Columns to read as dates or times.
        lists: Columns with several items in a cell.
        images: Columns with the paths of images, from the table's folder. They need an ``encoder``.
        encoder: A pretrained model for texts or images, or one for each: a Hugging Face name or a folder.
        header: Whether a table starts with column names. By default, this is detected.
        decimal: The decimal mark, "." or ",".
        date_order: "dmy", "mdy" or "ymd", for dates like 01/02/03.
        sheet: The sheet of a workbook. By default, the first that has the named columns.
        tag_separator: What stands between the labels in a cell. By default, this is detected.
        encoding: A text file's encoding, unless it is UTF-8, UTF-16 or Windows-1252.
        missing: Further spellings of "missing", such as ``"999,n.d."``.
        blank: What an empty label cell means, "no" or "unknown". Rows without any answer become the ``pool``.
        uncertain: What -1 means among labels of 0 and 1: "yes", "no" or "unknown".
        features: In .mat and .npz files, the variable with the features, or one per view.
        mask: In .mat and .npz files, the variable that marks missing views, or "none".
        orientation: Whether the examples are the "rows" or, as in omics data, the "columns".
        sample: Of a CSV or Parquet table with more rows, hold only so many, drawn at random. A search runs
            its trials on them, and then learns from all rows in blocks.
        false_labels: For benchmarks, add this many random false labels per true one.
        map_views: For benchmarks, add views of these widths, which are random maps of the features.
        drop_views: For benchmarks, hide this share of the views at random.
        seed: Steers only ``false_labels``, ``map_views`` and ``drop_views``.

    Returns:
        The data set. How it was read is in its ``notes``, and what looks wrong or needs an answer is in its
        ``warnings``.

    Raises:
        InputError: The data is wrong or ambiguous. The message names the file, the place and the remedy.

    >>> from pathlib import Path
    >>> from distpml import load_dataset
    >>> _ = Path("pets.csv").write_text("name,kg,tags\\nRex,31.5,dog; big\\nTom,4.2,cat\\nFifi,3.1,dog\\n")
    >>> data = load_dataset("pets.csv", labels="tags", id="name")
    >>> data.task, data.outputs, data.y.tolist()
    ('labels', ('big', 'cat', 'dog'), [[1, 0, 1], [0, 1, 0], [0, 0, 1]])
    """
    if labels is not None and target is not None:
        raise InputError("Give --labels for sets of labels or --target for one answer per row, not both.")
    if any(each is not None for each in (duration, event, horizon)):
        _check_survival(
            duration,
            event,
            labels=labels,
            target=target,
            task=task,
            truth=truth,
            annotator=annotator,
            checked=checked,
        )
        target, task = duration, NUMBERS
    event, event_values = event_and_values(event)
    _check_choice("--task", task, [CLASSES, NUMBERS, LABELS])
    _check_choice("--decimal", decimal, [".", ","])
    _check_choice("--date-order", date_order, ORDERS)
    _check_choice("--orientation", orientation, ["rows", "columns"])
    _check_choice("--blank", blank, ["no", "unknown"])
    _check_choice("--uncertain", uncertain, ["yes", "no", "unknown"])
    _check_protocols(false_labels or 0, map_views or (), drop_views or 0, seed)
    if sample is not None and sample < _LEAST_SAMPLE:
        raise InputError(f"--sample is a number of rows from {_LEAST_SAMPLE:,}, not {sample}.")
    conditions = [Condition.parse(text) for text in _several(test_where)]
    if test and conditions:
        raise InputError("Give the test rows with --test or with --test-where, not with both.")
    if (test or conditions) and map_views:
        raise InputError("--map-views makes views that test rows would lack. Leave it out.")
    if order_by is not None and fold_column is not None:
        raise InputError("--order-by draws folds, and --fold-column gives them. Choose one.")
    roles = Roles.from_keywords(
        views,
        order_by=order_by,
        fold_column=fold_column,
        weight=weight,
        test_where=[condition.column for condition in conditions],
        labels=labels,
        target=target,
        event=event,
        subgroup=subgroup,
        truth=truth,
        verified=verified,
        id=id,
        group=group,
        annotator=annotator,
        ignore=ignore,
        keep=keep,
        categories=categories,
        text=text,
        dates=dates,
        lists=lists,
        images=images,
    )
    variables = column_patterns(features)
    request = Request(
        roles,
        header,
        decimal,
        sheet,
        tag_separator,
        variables,
        mask,
        orientation,
        task,
        date_order,
        encoding,
        column_patterns(missing),
        blank,
        uncertain,
        find_encoders(encoder, has_images=bool(roles.images)),
        read_renames(rename) if rename else (),
        event_values,
        np.ravel(() if horizon is None else horizon).astype(float).tolist(),
    )
    protocols = {
        "false_labels": false_labels or 0,
        "map_views": map_views or (),
        "drop_views": drop_views or 0,
    }
    reading = Reading(
        sources,
        request,
        _several(checked),
        _several(test),
        conditions,
        protocols | {"seed": seed},
        known_groups,
        sample,
    )
    with embedding.encoding(caches=True):
        dataset = reading.read()
    require_used(request.encoders, dataset.schema, dataset.remarks)
    has_dates = roles.order_by or any(isinstance(column.kind, Date) for column in dataset.schema.columns)
    if date_order and not has_dates:
        idle = "--date-order has no effect: no column was read as dates. Name them with --dates."
        dataset = replace(dataset, warnings=(*dataset.warnings, idle))
    return dataset


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def _check_survival(duration: Any, event: Any, **others: Any) -> None:
    if duration is None or event is None:
        raise InputError(
            "The time to an event takes both --duration COL, for how long each row was followed, and "
            "--event COL, for whether that ended in the event."
        )
    if given := [f"--{name}" for name, value in others.items() if value is not None]:
        raise InputError(
            f"--duration and --event are the outcome, and {given[0]} does not go with them. Leave it out."
        )


def _check_choice(flag: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{flag} is {' or '.join(repr(str(choice)) for choice in choices)}, not {value!r}.")


def _check_protocols(false_labels: float, map_views: Sequence[int], drop_views: float, seed: int) -> None:
    if not 0 <= false_labels < math.inf:
        raise InputError(
            f"--false-labels is the number of false labels per true one, such as 1, not {false_labels}."
        )
    if not 0 <= drop_views < 1:
        raise InputError(f"--drop-views is a share from 0 to below 1, such as 0.5, not {drop_views}.")
    if any(isinstance(size, str | float) or size < 1 for size in map_views):
        raise InputError(f"--map-views lists the widths of the new views, such as 60,90, not {map_views!r}.")
    if seed < 0:
        raise InputError(f"--seed is a whole number from 0, not {seed}.")
