"""The rows of the user's own files that are the test set. They are set apart before anything is learned."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from distpml.data.assemble.id_spellings import id_codes
from distpml.data.assemble.join_files import join_by_position, read_ids
from distpml.data.assemble.roles import resolve_roles
from distpml.data.assemble.stack_files import Tables
from distpml.data.sources import Source
from distpml.errors import InputError, suggest
from distpml.numerics.arrays import Array
from distpml.tables.categories import category_codes
from distpml.tables.request import Finder, Request, Roles
from distpml.tables.table import Span, Table, collect
from distpml.tables.words import folded, listed, quoted

PART = "part"  # stands for the part of a published split, unless a column has this name
_TEST_PART = re.compile(r"\(test part\)$|(?<![a-z])test(ing|set)?(?![a-z])[^/(]*$", re.IGNORECASE)


@dataclass(frozen=True)
class Condition:
    column: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        column, _, value = (part.strip() for part in str(text).partition("="))
        if not column or not (value := value.removeprefix("=").strip()):
            raise InputError(f"--test-where takes COL=VALUE, such as hospital=Bonn, not {text!r}.")
        return cls(column, value)


@dataclass(frozen=True, eq=False)
class Parted:
    kept: Tables
    held: Tables
    is_held: Array  # for each row of the joined files


def hold_where(tables: Tables, roles: Roles, conditions: Sequence[Condition]) -> Parted:
    """The rows that meet any of the conditions, in whichever file."""
    codes = _row_codes(tables, roles)
    is_held = np.zeros(max(own.max() for own in codes) + 1, bool)
    for condition in conditions:
        for own, marks in zip(codes, _marks(tables, condition), strict=True):
            is_held[own[marks]] = True
    return _parted(tables, codes, is_held)


def hold_listed(tables: Tables, request: Request, sources: Sequence[Source]) -> Parted | None:
    """The rows whose ids these files list, if the files have no features of their own."""
    if not lists_ids(sources, request):
        return None
    lists = [(collect(source.read(request)), source.view) for source in sources]
    codes = _row_codes([*tables, *lists], request.roles)
    count = max(own.max() for own in codes[: len(tables)]) + 1
    is_held = np.zeros(count, bool)
    for (table, _), own in zip(lists, codes[len(tables) :], strict=True):
        if (strangers := own >= count).any():
            raise InputError(
                f"{table.place(int(strangers.argmax()))}: the data lacks this id, and the file has no "
                "features. Repeat --test for the files that have them."
            )
        is_held[own] = True
    parted = _parted(tables, codes[: len(tables)], is_held)
    return replace(parted, held=[*parted.held, *lists])  # which may have the answers


def lists_ids(sources: Sequence[Source], request: Request) -> bool:
    def has_no_features(table: Table) -> bool:
        roles = resolve_roles(table, request.roles)
        return bool(roles.id) and set(table.columns) <= roles.not_features()

    return bool(request.roles.id) and all(has_no_features(next(each.read(request))) for each in sources)


def names_a_part(tables: Tables, column: str) -> bool:
    return folded(column) == PART and not any(_column(table, column) for table, _ in tables)


def has_published_split(tables: Tables) -> bool:
    return any(len({_is_test(span) for span in table.spans}) > 1 for table, _ in tables)


def without_test_files(found: Sequence[Source], tests: Sequence[Source]) -> list[Source]:
    """A folder of data may hold its test file."""
    places = {Path(source.location).resolve() for source in tests}
    return [source for source in found if Path(source.location).resolve() not in places]


def _is_test(span: Span) -> bool:
    return _TEST_PART.search(span.source) is not None


def _column(table: Table, pattern: str) -> tuple[str, ...]:
    return Finder(list(table.columns), table.variables).find(pattern)


def _marks(tables: Tables, condition: Condition) -> list[Array]:
    if names_a_part(tables, condition.column):
        if folded(condition.value) != "test" or not has_published_split(tables):
            raise InputError(
                f"There is no column {PART!r}. Without one, --test-where {PART}=test takes the test part "
                "of a published split: variables such as test_data, or a file with test in its name."
            )
        return [
            np.repeat(list(map(_is_test, table.spans)), [len(span.numbers) for span in table.spans])
            for table, _ in tables
        ]
    marks = []
    values = set()
    for table, _ in tables:
        marks.append(np.zeros(table.rows, bool))
        if len(names := _column(table, condition.column)) > 1:
            raise InputError(f"{table.source}: --test-where takes one column, but matches {listed(names)}.")
        for cells in map(table.text, names):
            spellings = {"true": "1", "false": "0"}.get(
                folded(condition.value), condition.value.removesuffix(".0")
            )
            marks[-1] = category_codes(cells, [condition.value, spellings]) >= 0
            values.update(cells.drop_null().unique().to_pylist()[:1000])
    if not any(own.any() for own in marks):
        raise InputError(
            f"--test-where: no row has {quoted(condition.value)} in the column {quoted(condition.column)}. "
            f"{suggest(condition.value, sorted(values))}"
        )
    return marks


def _row_codes(tables: Tables, asked: Roles) -> list[Array]:
    """For each table, the place of each of its rows among the joined rows."""
    roles = [resolve_roles(table, asked) for table, _ in tables]
    if not all(own.id for own in roles):
        if lacking := [
            table for (table, _), own in zip(tables, roles, strict=True) if asked.id and not own.id
        ]:
            raise InputError(
                f"{lacking[0].source}: the --id column is not here. Every file needs it to be joined."
            )
        return list(join_by_position([table for table, _ in tables]).rows)
    return id_codes(
        [
            table.text(own.id[0]).fill_null("").to_numpy(False)
            if own.annotator
            else read_ids(table, own.id[0])
            for (table, _), own in zip(tables, roles, strict=True)
        ]
    )


def _parted(tables: Tables, codes: Sequence[Array], is_held: Array) -> Parted:
    sides: tuple[Tables, Tables] = [], []
    for (table, view), own in zip(tables, codes, strict=True):
        sides[0].append((table.take(np.flatnonzero(~is_held[own])), view))
        if is_held[own].any():
            sides[1].append((table.take(np.flatnonzero(is_held[own])), view))
    return Parted(*sides, is_held)
