"""What the user said about the data, and how their names for columns are matched."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Self, TypeAlias

from distpml.tables.conventions import Conventions
from distpml.tables.words import is_id_name, is_untitled, name_key

CORRECTION = "correction:"  # starts the columns in which `distpml correct` says what it changed
KIND_ROLES = ("categories", "text", "dates", "lists", "images")
SPLIT_ROLES = ("order_by", "fold_column", "weight", "test_where")
_ANSWER_ROLES = ("labels", "target", "event", "truth", "verified")
ROLES = (*_ANSWER_ROLES, "subgroup", "id", "group", "annotator", "ignore", "keep", *KIND_ROLES, *SPLIT_ROLES)

# A column's repeats and summaries are called Labels#2 and hb#mean. Its name stands for them too.
_OFFSHOOT = re.compile(r"(.+)#(\d+|mean|min|max|count)", re.DOTALL)

Names = tuple[str, ...]
Columns: TypeAlias = str | int | Sequence[str | int] | None

ONE_COLUMN = ("target", "event", "verified", "id", "group", "annotator", "order_by", "fold_column", "weight")


def flag_of(role: str) -> str:
    return f"--{role.replace('_', '-')}"


def column_patterns(columns: Columns) -> Names:
    """The items of a list, or of a string with commas."""
    if isinstance(columns, str):
        names = next(csv.reader([" ".join(columns.splitlines())], skipinitialspace=True), [])
        return tuple(name.strip() for name in names if name.strip()) or ("",)
    return _one(columns) if columns is None or isinstance(columns, int) else tuple(map(str, columns))


def event_and_values(flag: str | int | None) -> tuple[str | None, Names]:
    """From ``COL`` or ``COL=VALUE,VALUE``."""
    if flag is None:
        return None, ()
    column, _, values = str(flag).partition("=")
    return column.strip(), column_patterns(values) if values.strip() else ()


def _one(column: str | int | None) -> Names:
    return () if column is None else (str(column),)


@dataclass(frozen=True)
class Roles:
    """Which columns play which part: as patterns in a request, as exact names in a table."""

    labels: Names = ()
    target: Names = ()
    truth: Names = ()
    verified: Names = ()
    id: Names = ()
    group: Names = ()
    ignore: Names = ()
    keep: Names = ()
    categories: Names = ()
    text: Names = ()
    dates: Names = ()
    lists: Names = ()
    images: Names = ()
    annotator: Names = ()
    order_by: Names = ()
    fold_column: Names = ()
    weight: Names = ()
    test_where: Names = ()
    views: Mapping[str, Names] = field(default_factory=dict)
    event: Names = ()  # with it, the target is a duration
    subgroup: Names = ()

    @classmethod
    def from_keywords(cls, views: Mapping[str, Columns] | None = None, **roles: Any) -> Self:
        """From the roles as ``load_dataset`` takes them. A role of one column is not split at commas."""
        return cls(
            **{role: (_one if role in ONE_COLUMN else column_patterns)(roles[role]) for role in roles},
            views={name: column_patterns(columns) for name, columns in (views or {}).items()},
        )

    def flag_of(self, role: str) -> str:
        return flag_of("duration" if role == "target" and self.event else role)

    def by_flag(self) -> Iterator[tuple[str, Names]]:
        yield from ((self.flag_of(role), getattr(self, role)) for role in ROLES)
        yield from ((f"--view {view}", names) for view, names in self.views.items())

    def not_features(self) -> set[str]:
        """A column that splits the rows stays a feature if it is kept, or its kind is given too."""
        wanted = {*self.keep, *self.text, *self.dates, *self.lists}
        splitting = {*self.group, *self.order_by, *self.test_where} - wanted
        others = set(ROLES) - {*KIND_ROLES, "keep", "group", "order_by", "test_where", "subgroup"}
        taken = splitting | {name for role in others for name in getattr(self, role)}
        return taken - (set(self.id) & {*self.images, *self.keep})  # a file's name may well name its row


@dataclass(frozen=True)
class ModelInputs:
    """What a fitted model takes, as far as that helps to read its new rows."""

    named: bool
    names: Names  # with and without their view's name in front
    text_names: Names  # those of them to keep as written
    view_widths: tuple[int, ...]  # of the views that a file can hold
    file_widths: tuple[int, ...]  # that a file without a header can have
    image_names: Names = ()
    predicts_number: bool = False


@dataclass(frozen=True)
class Request:
    """All that a reader is told. ``model`` is set when the rows are new ones for a fitted model."""

    roles: Roles = Roles()
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    tag_separator: str | None = None
    features: Names = ()
    mask: str | None = None
    orientation: str | None = None
    task: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    missing: Names = ()  # further spellings of "missing"
    blank: str | None = None  # what an empty label cell says: "no" or "unknown"
    uncertain: str | None = None  # what −1 says beside 0 and 1: "yes", "no" or "unknown"
    encoders: Mapping[str, Any] = field(default_factory=dict)  # by what they take
    renames: Sequence[Sequence[str]] = ()  # of tags and classes: an old name, folded, and its new one
    event_values: Names = ()  # those that mark an event, where the user named them
    horizons: Sequence[float] = ()
    model: ModelInputs | None = None
    with_answers: bool = False  # the new rows are to be scored against their labels or target
    is_sent: bool = False  # to a served model, by a program: no row is padding, and no image lies beside it
    conventions: Conventions = field(default_factory=Conventions)  # of a model's training files

    @property
    def expects_decimal_commas(self) -> bool:
        """Then ``8.500`` is no plain number, and readers leave it as text."""
        if self.decimal:
            return self.decimal == ","
        return bool(self.model and self.conventions.comma_columns)

    @cached_property
    def _patterns(self) -> Names:
        patterns = (pattern for _, patterns in self.roles.by_flag() for pattern in patterns)
        return tuple(dict.fromkeys(pattern for pattern in patterns if pattern not in ("first", "last")))

    @cached_property
    def expected_names(self) -> frozenset[str]:
        """Keys of the names that a header is likely to hold."""
        known = self.model.names if self.model and self.model.named else ()
        ends = (end for pattern in self._patterns for end in pattern.split(".."))
        return frozenset(map(name_key, (*self._patterns, *ends, *known))) - {"first", "last"}

    @cached_property
    def _globs(self) -> Names:
        return tuple(each.casefold() for each in self._patterns if "*" in each and re.search(r"\w", each))

    def expects(self, cell: str) -> bool:
        """Whether the flags or the model have a column of this name."""
        return name_key(cell) in self.expected_names or any(
            fnmatchcase(cell.strip().casefold(), glob) for glob in self._globs
        )

    def is_met_by(self, names: Sequence[str]) -> bool:
        """Whether these are all the columns that the flags name, or are mostly the model's."""
        if self.model:
            return 2 * sum(map(self.expects, names)) > min(len(names), len(set(self.model.names)) / 2)
        finder = Finder([name.strip() for name in names])
        return bool(self._patterns) and all(map(finder.find, self._patterns))

    def flagged(self, names: Sequence[str]) -> Names:
        """Those that any flag names."""
        return Finder(names).find_all([name for _, patterns in self.roles.by_flag() for name in patterns])

    def asked_for(self, names: Sequence[str]) -> Names:
        """Those that are the answers, or the model's columns."""
        known = self.model.names if self.model and self.model.named else ()
        finder = Finder(names)
        return (
            *finder.find_all((*self.roles.labels, *self.roles.target)),
            *filter(None, map(finder.named, known)),
        )

    def text_columns(self, names: Sequence[str]) -> set[str]:
        """The columns to keep as written, since ``007`` and ``1.10`` would not survive as numbers."""
        finder = Finder(names)
        roles = self.roles
        patterns = [
            *(() if self.model and self.model.predicts_number else roles.target),
            *roles.id,
            *roles.group,
            *roles.annotator,
            *roles.fold_column,
            *roles.order_by,
        ]
        patterns += [pattern for role in KIND_ROLES for pattern in getattr(roles, role)]
        patterns += self.model.text_names if self.model else ()
        tags = [found[0] for found in map(finder.find_all, (roles.labels, roles.truth)) if len(found) == 1]
        return {
            *finder.find_all(patterns),
            *tags,
            *filter(is_id_name, names),
            *filter(is_untitled, names[:1]),
        }


class Finder:
    """Finds columns by name, glob (``tag_*``), range (``first..last``) or place from the end (``-1``)."""

    def __init__(self, names: Sequence[str], variables: Mapping[str, Names] | None = None) -> None:
        self._names = list(names)
        self._places = {name: place for place, name in enumerate(names)}
        self._variables = variables or {}

    @cached_property
    def _by_key(self) -> dict[str, str | None]:
        by_key: dict[str, str | None] = {}
        for name in self._names:
            key = name_key(name)
            by_key[key] = None if key in by_key else name
        return by_key

    @cached_property
    def _offshoots(self) -> dict[str, list[str]]:
        offshoots: dict[str, list[str]] = {}
        for name in self._names:
            if "#" in name and (found := _OFFSHOOT.fullmatch(name)):
                offshoots.setdefault(found[1], []).append(name)
        return offshoots

    def _with_offshoots(self, names: Sequence[str]) -> Names:
        return tuple(dict.fromkeys(each for name in names for each in (name, *self._offshoots.get(name, ()))))

    def named(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case or spacing alone."""
        return name if name in self._places else self._by_key.get(name_key(name))

    def find(self, pattern: str) -> Names:
        if pattern in self._variables:
            return self._variables[pattern]
        if (place := self._place(pattern)) is not None:
            return self._with_offshoots([self._names[place]])
        first, _, last = pattern.partition("..")
        start = self._place(first.strip())
        stop = self._place(last.strip())
        if start is not None and stop is not None:
            return self._with_offshoots(self._names[min(start, stop) : max(start, stop) + 1])
        if not set(pattern) & set("*?["):
            return ()
        glob = pattern.casefold()
        exact = [name for name in self._names if fnmatchcase(name, pattern)]
        return self._with_offshoots(exact or [n for n in self._names if fnmatchcase(n.casefold(), glob)])

    def find_all(self, patterns: Sequence[str]) -> Names:
        return tuple(dict.fromkeys(name for pattern in patterns for name in self.find(pattern)))

    def _place(self, word: str) -> int | None:
        if (name := self.named(word)) is not None:
            return self._places[name]
        word = {"first": f"-{len(self._names)}", "last": "-1"}.get(word, word)
        if word[:1] == "-" and word[1:].isdecimal() and 0 < int(word[1:]) <= len(self._names):
            return len(self._names) + int(word)
        return None
