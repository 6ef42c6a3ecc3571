"""Codes with too many values for categories, such as products or tickets. They are counted like words."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse

from distpml.features.cells import Cells
from distpml.features.kind import CODES, Block, Kind, UnusableError
from distpml.tables.words import as_number, counted, is_id_name

_FEWEST_ROWS = 2  # a value of a single row links it to no other
_RECURRING = 0.1  # the least share of the cells whose value recurs
_PLAIN_NUMBERS = 0.25  # the least share of the values, for forms alone to make a feature
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Code(Kind):
    """One 0/1 feature for each value that recurs, and for each form: ``KB 4711`` has the form ``kb #``."""

    name = "code"

    values: tuple[str, ...]
    forms: tuple[str, ...]

    @classmethod
    def recognise(cls, cells: Cells) -> str | None:
        counts = cells.counts
        if counts[counts >= _FEWEST_ROWS].sum() >= _RECURRING * counts.sum():
            return f"{counted(len(counts), 'different value')}, too many for categories"
        forms = Counter(map(_form, cells.sample))
        has_few_forms = 1 < len(forms) <= len(cells.sample) / 3
        has_numbers = forms["#"] >= _PLAIN_NUMBERS * len(cells.sample)
        if has_few_forms and has_numbers and not is_id_name(cells.name):
            return "its cells are numbers and codes"
        return None

    @classmethod
    def learn(cls, cells: Cells) -> tuple[Self, dict[str, Block]]:
        values = Counter[str]()
        forms = Counter[str]()
        for cell, rows in cells.tally.items():
            values[as_number(cell)] += rows
            forms[_form(cell)] += rows
        telling = [form for form in _recurring(forms) if form not in values and len(forms) > 1]
        kind = cls(_recurring(values), tuple(telling))
        if not kind.values and not kind.forms:
            raise UnusableError("none of its values occurs twice")
        return kind, kind.encode(cells)

    def encode(self, cells: Cells) -> dict[str, Block]:
        places = np.fromiter(
            chain.from_iterable(map(self._places_of.__getitem__, cells.spellings)), int
        ).reshape(-1, 2)
        places[places[:, 0] == places[:, 1], 1] = -1  # a value without digits is its own form
        spellings, which = np.nonzero(places >= 0)
        marks = sparse.csr_array(
            (np.ones(len(spellings), np.float32), (spellings, places[spellings, which])),
            shape=(len(places), len(self._places)),
        )
        return {CODES: Block(marks[cells.codes], cells.empty)}

    def features(self) -> dict[str, Sequence[str]]:
        return {CODES: (*self.values, *self.forms)}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: place for place, key in enumerate((*self.values, *self.forms))}

    @cached_property
    def _places_of(self) -> "_Places":
        return _Places(self._places)


class _Places(dict[str, tuple[int, int]]):
    """Of a spelling's value and its form. The same spellings come in every block of a table."""

    def __init__(self, known: Mapping[str, int]) -> None:
        self._known = known

    def __missing__(self, cell: str) -> tuple[int, int]:
        value = as_number(cell)
        found = self._known.get(value, -1), self._known.get(_DIGITS.sub("#", value), -1)
        if found[0] >= 0:
            self[cell] = found
        return found


def _form(cell: str) -> str:
    return _DIGITS.sub("#", as_number(cell))


def _recurring(rows: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(key for key, count in rows.items() if count >= _FEWEST_ROWS))
