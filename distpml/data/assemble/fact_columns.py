"""The columns that say how rows are split, weighed and scored: their group, fold, weight and the like."""

import re
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from distpml.data.answers.durations import read_events
from distpml.data.row_facts import RowFacts
from distpml.errors import InputError, NothingToScore
from distpml.features.cells import Cells
from distpml.features.kind import UnusableError
from distpml.features.kinds.date import read_moments
from distpml.numerics.arrays import Array
from distpml.tables.categories import ABSENT, category_codes, gap_warnings, missing_cells, vocabulary
from distpml.tables.new_numbers import number_reader
from distpml.tables.numbers import NumberReader
from distpml.tables.request import Request, Roles
from distpml.tables.table import Table, as_text
from distpml.tables.words import MISSING, counted, folded, quoted

FACT_ROLES = ("group", "order_by", "fold_column", "weight", "event", "subgroup")
_MOST_SUBGROUPS = 50
_NEVER_TESTED = MISSING | {"-1", "train", "training"}
# As years. 11.2012 is a number too, but not one that rises with time.
_PERIODS: dict[str, Callable[[re.Match[str]], float]] = {
    r"(0?[1-9]|1[0-2])[.,]((?:19|20)\d\d?)": lambda found: (
        int(found[2].ljust(4, "0")) + (int(found[1]) - 1) / 12
    ),
    r"(\d{4})[-/ ]?Q([1-4])": lambda found: int(found[1]) + (int(found[2]) - 1) / 4,
    r"Q([1-4])[-/ ]?(\d{4})": lambda found: int(found[2]) + (int(found[1]) - 1) / 4,
    r"(\d{4})[- ]?W(\d\d?)": lambda found: int(found[1]) + (int(found[2]) - 1) / 53,
}
_KEPT_BACK = ("test", "holdout")


def read_fact_columns(
    table: Table, roles: Roles, request: Request
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """A frame of one column for each role that the table has, and warnings."""
    columns: dict[str, pd.Series | Array] = {}
    warnings = []
    for name in roles.group:
        columns["group"] = pd.Series(table.text(name), dtype="string[pyarrow]")
        if name not in roles.categories:
            warnings += gap_warnings({name: missing_cells(table.text(name))}, "group")
    for name in roles.order_by:
        columns["order_by"] = _read_times(table, name, _reader(table, name, roles, request), request)
    for name in roles.fold_column:
        columns["fold_column"] = _read_folds(table, name)
    for name in roles.weight:
        columns["weight"] = _read_weights(table, name, _reader(table, name, roles, request))
    for name in roles.event:
        columns["event"], remarks = read_events(table, name, request.event_values)
        warnings += remarks
    frames = {role: pd.DataFrame({role: cells}) for role, cells in columns.items()}
    if roles.subgroup:
        frames["subgroup"] = pd.DataFrame(
            {
                name: _read_subgroups(table, name, _reader(table, name, roles, request))
                for name in roles.subgroup
            }
        )
    return frames, warnings


def gather_facts(frames: Mapping[str, pd.DataFrame], exact_groups: bool) -> tuple[RowFacts, list[str]]:
    """From those frames, once the files are joined."""
    cells = {role: frames[role][role] for role in FACT_ROLES if role in frames and role != "subgroup"}
    warnings = []
    facts: dict[str, Array] = {}
    if "group" in cells:
        codes = facts["groups"] = group_codes(cells["group"], exact_groups)
        names = cells["group"].fillna("").to_numpy(dtype=object)
        if not exact_groups:
            names[category_codes(as_text(names.tolist()), ()) == ABSENT] = ""
        facts["group_names"] = names[np.unique(codes, return_index=True)[1]][codes]
        if alone := int((names == "").sum()):
            warnings.append(
                f"--group is empty in {counted(alone, 'row')}: each is taken to be alone in its group."
            )
    if "order_by" in cells:
        facts["times"] = cells["order_by"].to_numpy(dtype=float)
        if unknown := int(np.isnan(facts["times"]).sum()):
            warnings.append(f"--order-by is empty in {counted(unknown, 'row')}, taken to be the earliest.")
    if "fold_column" in cells:
        facts["folds"] = cells["fold_column"].fillna("").to_numpy(dtype=object)
    if "weight" in cells:
        facts["weights"] = cells["weight"].to_numpy(dtype=float)
        if unknown := int(np.isnan(facts["weights"]).sum()):
            raise InputError(f"The file with --weight lacks {counted(unknown, 'row')}. Give each a weight.")
        if not facts["weights"].any():
            raise NothingToScore("--weight is 0 in every row. Check the column.")
    subgroups = {name: own.to_numpy() for name, own in frames.get("subgroup", {}).items()}
    return RowFacts(**facts, subgroups=subgroups), warnings  # type: ignore[arg-type]


def group_codes(groups: pd.Series, exact: bool) -> Array:
    """Codes in order of first appearance. A row without a group is a group of its own."""
    codes, words = pd.factorize(groups)
    keys = [word if exact else None if (key := folded(str(word))) in MISSING else key for word in words]
    codes = pd.factorize(np.array([*keys, None], dtype=object))[0][codes]
    alone = codes < 0
    codes[alone] = codes.max() + 1 + np.arange(alone.sum())
    return codes


def _reader(table: Table, name: str, roles: Roles, request: Request) -> NumberReader:
    """The features' decimal mark holds for this column too."""
    taken = roles.not_features() - {name}
    return number_reader(table, [each for each in table.columns if each not in taken], request)


def _read_times(table: Table, name: str, reader: NumberReader, request: Request) -> Array:
    cells = Cells(table, name, reader, request.date_order)
    # 31012024 is a number too, but not one that rises with time.
    is_compact = request.date_order and all(cell.isdecimal() and 5 <= len(cell) <= 8 for cell in cells.sample)
    for pattern, as_year in _PERIODS.items():
        if cells.sample and all(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells.sample):
            found = (re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells.spellings)
            return np.array([as_year(match) if match else np.nan for match in found])[cells.codes]
    if not is_compact and reader.read(name).mostly_numbers:
        return reader.numbers(name, "--order-by takes dates, or numbers that rise with time.").astype(float)
    try:
        return (read_moments(cells) - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    except UnusableError as why:
        raise InputError(f"{table.source}, column {quoted(name)}: {why}.") from None


def _read_folds(table: Table, name: str) -> pd.Series:
    cells = pd.Series(table.text(name), dtype="string[pyarrow]").fillna("")
    words = {cell: folded(cell).removesuffix(".0") for cell in cells.unique()}
    if kept := [cell for cell, word in words.items() if word in _KEPT_BACK]:
        raise InputError(
            f"{table.source}: {quoted(kept[0])} in column {quoted(name)} would be a fold, which the search "
            "chooses by and trains on. To keep those rows back, give "
            f"--test-where {quoted(f'{name}={kept[0]}')}."
        )
    return cells.map({cell: "" if word in _NEVER_TESTED else word for cell, word in words.items()})


def _read_subgroups(table: Table, name: str, reader: NumberReader) -> pd.Series:
    """Numbers, or else each word in its usual spelling."""
    text = table.text(name)
    words = list({folded(word): word for word in reversed(vocabulary(text).words)}.values())
    if any(map(str.isdecimal, "".join(words[:_MOST_SUBGROUPS]))) and not reader.read(name).words.any():
        return pd.Series(reader.read(name).values, dtype=float)
    if len(words) > _MOST_SUBGROUPS:
        raise InputError(
            f"{table.source}: --subgroup {quoted(name)} has {len(words):,} values, past the limit of "
            f"{_MOST_SUBGROUPS}. Name a column of categories or of numbers."
        )
    codes = category_codes(text, words)
    return pd.Series(np.array([*words, None], dtype=object)[np.where(codes < 0, -1, codes)], dtype=object)


def _read_weights(table: Table, name: str, reader: NumberReader) -> Array:
    remedy = "A weight is a number from 0."
    weights = reader.numbers(name, remedy).astype(float)
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        place = table.place(int(wrong.argmax()), name)
        raise InputError(f"{place}: the weight is empty, negative or infinite. {remedy}")
    return weights
