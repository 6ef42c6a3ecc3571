"""The column on which files are joined when the user names none, and what forbids a join by position."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import pyarrow.compute as pc

from distpml.data.assemble.id_spellings import id_codes
from distpml.errors import InputError
from distpml.numerics.arrays import Array
from distpml.tables.numbers import plain_numbers
from distpml.tables.request import Finder, Roles
from distpml.tables.row_names import only_count, row_names
from distpml.tables.table import Slot, Table
from distpml.tables.words import is_id_name, quoted, word_count

_DISTINCT = 0.9  # an id that is repeated or empty in a few rows is still the id, and the join says where
_ENOUGH_ROWS = 20  # with fewer, measurements may all differ by chance
_SPARSE = 50  # whole numbers this many times fewer than their range do not meet by chance
_EXACT = 2**53  # longer ids that were read as numbers have lost their last digits, and may look alike
_MANY_VALUES = 10
_MOST_CANDIDATES = 10  # of each file, where columns of different names are compared
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ].*)?")


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A column whose cells nearly all differ, and are words or whole numbers."""

    table: Table
    name: str
    values: Array  # the different ones, as text
    numbers: Array | None

    @property
    def is_unique(self) -> bool:
        return len(self.values) == self.table.rows

    @property
    def is_telling(self) -> bool:
        """Whether another column would not have the same values by chance."""
        if self.numbers is None:
            return True
        is_sparse = np.ptp(self.numbers) > _SPARSE * len(self.numbers)
        is_long = self.is_unique and self.table.rows >= _ENOUGH_ROWS
        return bool(is_sparse or is_long or self.numbers.min() > _EXACT)

    @property
    def is_code(self) -> bool:
        return not is_informative(self.table, self.name)

    @property
    def may_count_rows(self) -> bool:
        numbers = self.numbers
        return numbers is not None and numbers.min() in (0, 1) and numbers.max() <= 2 * len(numbers)

    def matches(self, other: "_Candidate") -> bool:
        """Whether most ids of the shorter column are in the other."""
        ours, theirs = id_codes([self.values, other.values])
        return len(np.intersect1d(ours, theirs)) > min(len(ours), len(theirs)) / 2


def shared_ids(tables: Sequence[Table], roles: Sequence[Roles]) -> list[str] | None:
    """For each table, the column that names its rows as the other tables do. None if there is no such."""
    if len(tables) < 2 or any(table.variables or table.open_ended for table in tables):
        return None
    usable = [_usable(table, own) for table, own in zip(tables, roles, strict=True)]
    ignored = {name for own in roles for name in own.ignore}
    key = _key_of_one_name(tables, usable, ignored)
    if key is None or _only_count(key):
        key = _key_of_any_names(tables, usable) or key
    return None if key is None else [column.name for column in key]


def is_informative(table: Table, name: str) -> bool:
    """Sentences and dates may name the rows, and are worth learning from all the same."""
    cells = table.text(name).drop_null()[:200].to_pylist()
    return all(map(_DATE.fullmatch, cells)) or bool(np.mean([word_count(cell) for cell in cells]) >= 3)


def line_up(tables: Sequence[Table], names: Sequence[str]) -> bool:
    """Whether these columns, one of each table, are the same row by row."""
    first, *others = (table.text(name) for table, name in zip(tables, names, strict=True))
    return all(first.equals(other) for other in others)


def require_same_order(tables: Sequence[Table], roles: Sequence[Roles]) -> None:
    """Refuse to pair rows by position where a column shows that two files are sorted differently."""
    for (first, ours), (second, theirs) in combinations(zip(tables, roles, strict=True), 2):
        pair = [first, second]
        names = shared_ids(pair, [ours, theirs])
        if names is None or line_up(pair, names):
            names = _reordered_column(first, second, _spared(ours) | _spared(theirs))
        if names:
            raise InputError(
                f"{first.source} and {second.source} have different ids or values in the same rows of "
                f"{quoted(names[0])}, so they cannot be joined by position. Give every file a column that "
                "names each row, and name it in --id. If the rows do belong side by side, --ignore this one."
            )


def _spared(roles: Roles) -> set[str]:
    """Answers that several files give are compared once the rows are joined."""
    return {*roles.ignore, *roles.labels, *roles.target, *roles.event}


def _usable(table: Table, roles: Roles) -> list[str]:
    """The columns that may be the id."""
    if roles.id:
        return list(roles.id)
    taken = {*roles.labels, *roles.target, *roles.event, *roles.truth, *roles.verified}
    taken |= {*roles.annotator, *roles.fold_column, *roles.weight}
    if (index := row_names(table)) and only_count(table, index):
        taken.add(index)
    return [name for name in table.columns if name not in taken]


def _candidate(table: Table, name: str) -> _Candidate | None:
    cells = table.columns[name]
    if isinstance(cells, Slot) and not _starts_whole(cells):
        return None
    values = table.text(name).drop_null().unique()
    numbers = plain_numbers(values)
    if not len(values) or (
        numbers is not None and not (np.isfinite(numbers).all() and (numbers % 1 == 0).all())
    ):
        return None
    is_rounded = numbers is not None and numbers.min() > _EXACT
    if len(values) < max(2, _DISTINCT * table.rows) and not is_rounded:
        return None
    return _Candidate(table, name, values.to_numpy(zero_copy_only=False), numbers)


def _starts_whole(cells: Slot) -> bool:
    """A few cells rule out nearly every column of a wide table."""
    return isinstance(cells.matrix, np.ndarray) and not (np.modf(cells.matrix[:5, cells.place])[0] > 0).any()


def _namesakes(tables: Sequence[Table], usable: Sequence[Sequence[str]]) -> list[list[str]]:
    """The columns that every table has, as each spells them."""
    if not all(table.named for table in tables):
        return []
    finders = [Finder(names) for names in usable]
    found = ([finder.named(name) or "" for finder in finders] for name in usable[0])
    return [names for names in found if all(names)]


def _key_of_one_name(
    tables: Sequence[Table], usable: Sequence[Sequence[str]], ignored: set[str]
) -> list[_Candidate] | None:
    namesakes = _namesakes(tables, usable)
    # Views of the same features, such as two assays of the same genes, share names that mean nothing.
    share_little = 2 * len(namesakes) <= max(map(len, usable))
    is_sole = share_little and len(namesakes) == 1
    ranked = []
    for names in namesakes:
        key = list(_candidates(tables, names))
        if len(key) < len(tables):
            continue
        first = key[0]
        matches = _all_meet(key)
        if first.name in ignored and (not matches or first.may_count_rows):
            continue
        is_named_id = is_id_name(first.name)
        if matches:
            is_key = is_named_id or is_sole or all(column.is_telling for column in key)
        else:
            is_key = is_named_id or (share_little and _look_like_ids(key, is_sole))
        if is_key:
            is_unique = all(column.is_unique for column in key)
            rank = (matches and not _only_count(key), matches, is_unique, is_named_id, first.is_code)
            ranked.append((rank, key))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _candidates(tables: Sequence[Table], names: Sequence[str]) -> Iterator[_Candidate]:
    """Up to the first column that is none."""
    for table, name in zip(tables, names, strict=True):
        if (column := _candidate(table, name)) is None:
            return
        yield column


def _all_meet(key: Sequence[_Candidate]) -> bool:
    """Two views may have no row in common, as long as each matches some other file."""
    return all(any(column.matches(other) for other in key if other is not column) for column in key)


def _only_count(key: Sequence[_Candidate]) -> bool:
    return all(only_count(column.table, column.name) for column in key)


def _look_like_ids(key: Sequence[_Candidate], is_sole: bool) -> bool:
    """Although their values do not match. The join then says so."""
    leads = any(column.name == next(iter(column.table.columns)) for column in key)
    return (leads or is_sole) and all(column.is_telling and column.is_code for column in key)


def _key_of_any_names(tables: Sequence[Table], usable: Sequence[Sequence[str]]) -> list[_Candidate] | None:
    """Such as ``mrn`` in one file and ``patient`` in another."""
    options = []
    for table, names in zip(tables, usable, strict=True):
        columns = (_candidate(table, name) for name in names)
        telling = (c for c in columns if c and c.is_telling and not c.may_count_rows)
        options.append(list(islice(telling, _MOST_CANDIDATES)))
    longest = max(range(len(tables)), key=lambda place: tables[place].rows)
    for anchor in options[longest]:
        found = [next(filter(anchor.matches, own), None) for own in options]
        found[longest] = anchor
        key = [column for column in found if column]
        if len(key) == len(tables):
            return key
    return None


def _reordered_column(first: Table, second: Table, ignored: set[str]) -> list[str] | None:
    """A column that both have, with the same values in another order. It need not name the rows."""
    if first.variables or second.variables or first.open_ended:
        return None
    pair = [first, second]
    shared = _namesakes(pair, [[name for name in table.columns if name not in ignored] for table in pair])
    reordered = []
    for names in shared[:_MOST_CANDIDATES]:
        ours = first.text(names[0])
        theirs = second.text(names[1])
        if ours.equals(theirs):
            continue
        if is_id_name(names[0]):
            return names
        if ours.sort().equals(theirs.sort()):
            reordered.append(names)
            if pc.count_distinct(ours).as_py() >= _MANY_VALUES:
                return names
    # One column of few values may have the same tally by chance, among many that only share their names.
    return reordered[0] if reordered and len(reordered) == len(shared) else None
