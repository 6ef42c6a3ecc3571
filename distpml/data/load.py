"""From the user's files to a Dataset."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from distpml.data.corruption import corrupt
from distpml.data.dataset import Dataset
from distpml.data.from_files import assemble
from distpml.data.review.checked import with_checked_rows
from distpml.data.review.votes import read_voted_parts, with_votes
from distpml.data.roles import check_patterns, read_part
from distpml.data.sources import PathLike, data_name, find_sources
from distpml.data.stack_files import read_tables
from distpml.errors import InputError
from distpml.features.basic_kinds import choose_basic_kind
from distpml.features.kinds.date import Date
from distpml.features.recognition import Chooser, choose_kind
from distpml.tables.dates import ORDERS
from distpml.tables.request import Columns, Request, Roles, column_patterns
from distpml.tasks.catalog import CLASSES, LABELS, NUMBERS


def load_dataset(
    *sources: PathLike,
    labels: Columns = None,
    target: str | int | None = None,
    task: str | None = None,
    truth: Columns = None,
    verified: str | int | None = None,
    checked: PathLike | Sequence[PathLike] | None = None,
    annotator: str | int | None = None,
    views: Mapping[str, Columns] | None = None,
    id: str | int | None = None,
    group: str | int | None = None,
    ignore: Columns = None,
    categories: Columns = None,
    text: Columns = None,
    dates: Columns = None,
    lists: Columns = None,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    tag_separator: str | None = None,
    features: Columns = None,
    mask: str | None = None,
    orientation: str | None = None,
    false_labels: float | None = None,
    map_views: Sequence[int] | None = None,
    drop_views: float | None = None,
    seed: int = 0,
) -> Dataset:
    """Read files, folders, ``"NAME=FILE"`` views or a ``"demo:"`` set.

    Each keyword is the command-line flag of the same name, and docs/data.md describes them. Columns are
    given as a list or a comma-separated string of names, globs (``tag_*``) and ranges (``first..last``).
    ``seed`` steers only ``false_labels``, ``map_views`` and ``drop_views``.

    Raises InputError, with the file, the place and the remedy, where the data is wrong or ambiguous.
    What was left out or assumed is in the result's ``warnings``.

    >>> load_dataset("demo:text").task
    'labels'
    """
    if labels is not None and target is not None:
        raise InputError("Give --labels for sets of labels or --target for one answer per row, not both.")
    _check_choice("--task", task, [CLASSES, NUMBERS, LABELS])
    _check_choice("--decimal", decimal, [".", ","])
    _check_choice("--date-order", date_order, ORDERS)
    _check_choice("--orientation", orientation, ["rows", "columns"])
    _check_protocols(false_labels or 0, map_views or (), drop_views or 0, seed)
    roles = Roles.from_keywords(
        views,
        labels=labels,
        target=target,
        truth=truth,
        verified=verified,
        id=id,
        group=group,
        annotator=annotator,
        ignore=ignore,
        categories=categories,
        text=text,
        dates=dates,
        lists=lists,
    )
    variables = column_patterns(features)
    request = Request(
        roles, header, decimal, sheet, tag_separator, variables, mask, orientation, task, date_order
    )
    protocols = {
        "false_labels": false_labels or 0,
        "map_views": map_views or (),
        "drop_views": drop_views or 0,
    }
    lists_checked = [checked] if isinstance(checked, str | os.PathLike) else list(checked or ())
    read = partial(_read, sources, lists_checked, request, protocols | {"seed": seed})
    dataset = read(choose_kind)
    if date_order and not any(isinstance(column.kind, Date) for column in dataset.schema.columns):
        idle = "--date-order has no effect: no column was read as dates. Name them with --dates."
        dataset = replace(dataset, warnings=(*dataset.warnings, idle))
    # A flag that settles a newer kind must take effect, so no earlier run can be meant.
    is_newer = roles.text or roles.dates or roles.lists or date_order
    return dataset if is_newer else replace(dataset, with_basic_kinds=partial(read, choose_basic_kind))


def _read(
    sources: Sequence[PathLike],
    checked: Sequence[PathLike],
    request: Request,
    protocols: Mapping[str, Any],
    choose: Chooser,
) -> Dataset:
    found = find_sources(sources)
    tables = read_tables(found, request)
    check_patterns([table for table, _ in tables], request.roles)
    if (request.features or request.mask or request.orientation) and not any(t.variables for t, _ in tables):
        raise InputError(
            "--features, --mask and --orientation are for the arrays in .mat and .npz files. "
            "Choose the columns of a table with --view and --ignore."
        )
    name = data_name(sources, found)
    if request.roles.annotator:
        parts, agreed = read_voted_parts(tables, request, choose)
        dataset = with_votes(assemble(name, parts, request.task), agreed)
    else:
        dataset = assemble(
            name, [read_part(table, view, request, choose) for table, view in tables], request.task
        )
    dataset = corrupt(dataset, **protocols)
    return with_checked_rows(dataset, checked) if checked else dataset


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
