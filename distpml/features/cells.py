"""One column's cells, as the kinds of column see them."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distpml.encoders.finding import Encoder
from distpml.errors import InputError
from distpml.numerics.arrays import Array
from distpml.tables.limits import MAX_CELL_CHARACTERS
from distpml.tables.measurements import read_measurements
from distpml.tables.numbers import NumberReader, Reading
from distpml.tables.table import Table
from distpml.tables.words import MISSING, folded

_SAMPLE = 10_000
_LONGEST_GAP = 20  # characters, of a word that means "missing"
_NO_GAP = "[1-9]"  # no such word has one, which spares most codes a closer look


class Cells:
    """Each different spelling is looked at once. ``codes`` leads from the rows to the ``spellings``."""

    def __init__(
        self,
        table: Table,
        name: str,
        reader: NumberReader,
        date_order: str | None = None,
        flag: str = "",
        encoders: Mapping[str, Encoder] | None = None,
    ) -> None:
        self.encoders = encoders or {}  # by what they take
        self.table = table
        self.name = name
        self.reader = reader
        self.date_order = date_order
        self.flag = flag  # the role that settles its kind, such as "dates"; empty if there is none
        self.text = table.text(name)
        lengths = pc.utf8_length(self.text)
        if (longest := pc.max(lengths).as_py() or 0) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"{table.place(pc.index(lengths, longest).as_py(), name)}: the cell has {longest:,} "
                f"characters, past the limit of {MAX_CELL_CHARACTERS:,}. Shorten it, or --ignore the column."
            )

    @cached_property
    def _coded(self) -> pa.DictionaryArray:
        return self.text.dictionary_encode(null_encoding="encode")

    @cached_property
    def codes(self) -> Array:
        return self._coded.indices.to_numpy()

    @cached_property
    def spellings(self) -> list[str]:
        """An empty string stands for every way to write that the value is missing."""
        distinct = self._coded.dictionary.fill_null("")
        spellings: list[str] = distinct.to_pylist()
        is_short = pc.less_equal(pc.utf8_length(distinct), _LONGEST_GAP)
        may_be_gap = pc.and_not(is_short, pc.match_substring_regex(distinct, _NO_GAP))
        for place in pc.indices_nonzero(may_be_gap).to_pylist():
            if _is_gap(spellings[place]):
                spellings[place] = ""
        return spellings

    @cached_property
    def tally(self) -> dict[str, int]:
        """The rows of each spelling that is not missing. Of a sample, those in the whole table."""
        own = zip(self.spellings, np.bincount(self.codes).tolist(), strict=True)
        counts = {**dict(own), **(self.table.tallies or {}).get(self.name, {})}
        return {cell: rows for cell, rows in counts.items() if cell and not _is_gap(cell)}

    @property
    def beyond_sample(self) -> float:
        """Where these cells are a sample: the share of the table's rows whose spelling it lacks."""
        if self.name not in (self.table.tallies or {}):
            return 0.0
        return 1 - sum(self.tally.get(cell, 0) for cell in self.spellings) / max(sum(self.tally.values()), 1)

    @cached_property
    def empty(self) -> Array:
        return ~np.fromiter(map(bool, self.spellings), bool, len(self.spellings))[self.codes]

    @cached_property
    def counts(self) -> Array:
        """The rows of each spelling that is not missing."""
        counts = np.bincount(self.codes[~self.empty])
        return counts[counts > 0]

    @cached_property
    def sample(self) -> list[str]:
        """Different values from all over the column, enough to tell its kind."""
        values = list(filter(None, self.spellings))
        return values[:: 1 + len(values) // _SAMPLE]

    @cached_property
    def measurements(self) -> Reading:
        return read_measurements(self.table, self.name, self.reader)

    @property
    def never_repeats(self) -> bool:
        return bool(pc.count_distinct(self.text).as_py() == len(self.text))

    def by_row(self) -> list[str]:
        return [self.spellings[code] for code in self.codes.tolist()]

    def place(self, spelling: str | None = None) -> str:
        """Where a spelling first stands, for a message."""
        row = 0 if spelling is None else pc.index(self.text, spelling).as_py()
        return self.table.place(row, self.name)


def _is_gap(cell: str) -> bool:
    return len(cell) <= _LONGEST_GAP and folded(cell) in MISSING
