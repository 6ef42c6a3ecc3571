"""Which of a table's columns are numbers, which are categories, and which are no features at all."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from distpml.errors import InputError
from distpml.features.column import Column
from distpml.numerics.arrays import Array
from distpml.tables.categories import gap_warnings, missing_cells, vocabulary
from distpml.tables.limits import MAX_CATEGORIES
from distpml.tables.numbers import NumberReader
from distpml.tables.request import Roles
from distpml.tables.table import Table
from distpml.tables.words import UNTITLED, is_id_name, listed, quoted

STRAY_WORD_REMEDY = "Correct or empty the cell, or name the column in --categories or --ignore."

_ID = "it looks like an id"
_EMPTY = "it is empty"
_FEW = 20  # with fewer different values than this, a column that never repeats may do so by chance
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[/.-]\d\d?[/.-](\d\d){1,2}( .*)?")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*([^\d\s.,][^\d]{0,11})")


@dataclass(frozen=True)
class Plan:
    columns: tuple[Column, ...]
    id_column: str | None  # a column that was left out because it names each row
    warnings: tuple[str, ...]


def plan_columns(table: Table, view_of: Mapping[str, str], roles: Roles, reader: NumberReader) -> Plan:
    """How to read the columns in ``view_of``."""
    declared, in_a_view = set(roles.categories), {name for names in roles.views.values() for name in names}
    useless = _useless_numbers(table, [name for name in view_of if name not in in_a_view])
    columns: list[Column] = []
    left_out, warnings, gaps = defaultdict(list), [], {}
    for name, view in view_of.items():
        categories: tuple[str, ...] = ()
        reason = useless.get(name)
        if name in declared or (table.is_text(name) and not reader.read(name).mostly_numbers):
            text = table.text(name)
            if (different := pc.count_distinct(text).as_py()) > 10 * MAX_CATEGORIES:
                reason = _ID if different == len(text) else "it has too many different values"
            else:
                found = vocabulary(text, exact=name in declared)
                if name not in declared:
                    _refuse_units(table, name, found.words)
                    if found.filled < len(text) - text.null_count:
                        gaps[name] = missing_cells(text)
                categories, reason = found.words, _why_no_categories(name, found.words, found.filled)
                warnings += [] if reason else found.warnings(f"Column {quoted(name)}")
                if (
                    not reason
                    and name not in declared
                    and sum(map(bool, map(_NUMBER.fullmatch, categories))) > 2
                ):
                    warnings.append(
                        f"Column {quoted(name)} has more words than numbers, so all are categories."
                    )
        elif table.is_text(name):
            reading = reader.read(name)
            if (
                is_id_name(name)
                and not (np.modf(reading.values)[0] > 0).any()
                and _never_repeats(table, name)
            ):
                reason = _ID
            elif name not in in_a_view and not reading.words.any():
                reason = _why_no_numbers(name, reading.values)
            if not reason:
                reader.numbers(name, STRAY_WORD_REMEDY)
        if reason:
            left_out[reason].append(name)
        else:
            columns.append(Column(name, view, categories))
    warnings += gap_warnings({c.name: gaps[c.name] for c in columns if c.name in gaps}, "category")
    ids = [name for name in left_out[_ID] if not _is_untitled(name) and _never_repeats(table, name)]
    left_out[_EMPTY] = [name for name in left_out[_EMPTY] if not _is_untitled(name)]
    warnings += [f"Left out {listed(names)}: {reason}." for reason, names in left_out.items() if names]
    return Plan(tuple(columns), max(ids, key=is_id_name, default=None), tuple(warnings))


def _is_untitled(name: str) -> bool:
    return name.startswith(UNTITLED.partition("{")[0])


def _never_repeats(table: Table, name: str) -> bool:
    return bool(pc.count_distinct(table.text(name)).as_py() == table.rows)


def _useless_numbers(table: Table, names: list[str]) -> dict[str, str]:
    """Columns of numbers that are empty or count the rows. A stored array is taken as it is."""
    useless = {}
    for name in names if not table.variables else ():
        if table.is_text(name) or not isinstance(table.columns[name].matrix, np.ndarray):
            continue
        matrix, place = table.columns[name]
        values = matrix[:, place]
        suspect = is_id_name(name) or np.isnan(values[0]) or (np.diff(values[:_FEW].astype(float)) == 1).all()
        if suspect and (reason := _why_no_numbers(name, values)):
            useless[name] = reason
    return useless if len(useless) < len(names) or table.roles.views else {}


def _why_no_numbers(name: str, values: Array) -> str | None:
    if np.isnan(values).all():
        return _EMPTY
    if not np.isfinite(values).all() or (values % 1 != 0).any():
        return None
    if is_id_name(name) or _is_untitled(name):
        return _ID if len(np.unique(values)) == len(values) else None
    return _ID if len(values) >= _FEW and values[0] in (0, 1) and (np.diff(values) == 1).all() else None


def _why_no_categories(name: str, words: tuple[str, ...], filled: int) -> str | None:
    if not words:
        return _EMPTY
    if all(_DATE.fullmatch(word) for word in words):
        return "it holds dates, which are of use only as numbers"
    if len(words) == filled and (filled >= _FEW / 2 or is_id_name(name)):
        return _ID
    if len(words) > MAX_CATEGORIES or len(words) > max(_FEW, 0.8 * filled):
        return "it has too many different values, like an id or free text"
    return None


def _refuse_units(table: Table, name: str, words: tuple[str, ...]) -> None:
    units = {match[1] if (match := _WITH_UNIT.fullmatch(word)) else None for word in words}
    if len(words) > 5 and len(units) == 1 and None not in units and not is_id_name(name):
        text = table.text(name)
        row = max(0, pc.index(text, words[0]).as_py())
        raise InputError(
            f"{table.place(row, name)}: {quoted(words[0])} is a number with a unit. "
            "Remove the unit, or name the column in --categories or --ignore."
        )
