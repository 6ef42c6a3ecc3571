"""A few values that recur: one 0/1 feature each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from distpml.features.cells import Cells
from distpml.features.kind import PLAIN, Block, Kind
from distpml.tables.categories import ABSENT, Vocabulary, category_codes, vocabulary
from distpml.tables.limits import MAX_CATEGORIES
from distpml.tables.words import counted, quoted

FEW = 20  # with fewer different values than this, a column that never repeats may do so by chance
_MOST_UNSEEN = 0.01  # of a large table's rows. Codes also know the values that its sample lacks


@dataclass(frozen=True)
class Category(Kind):
    name = "category"
    flag = "categories"

    categories: tuple[str, ...]

    @classmethod
    def recognise(cls, cells: Cells) -> str | None:
        if len(cells.counts) > 10 * MAX_CATEGORIES or cells.beyond_sample > _MOST_UNSEEN:
            return None
        found = _vocabulary(cells)
        values = len(found.words)
        if values == found.filled >= FEW / 2 or values > min(MAX_CATEGORIES, max(FEW, 0.8 * found.filled)):
            return None
        return f"{counted(values, 'different value')} in {counted(found.filled, 'cell')}"

    @classmethod
    def learn(cls, cells: Cells) -> tuple[Self, dict[str, Block]]:
        kind = cls(_vocabulary(cells).words)
        return kind, kind.encode(cells)

    def encode(self, cells: Cells) -> dict[str, Block]:
        """A missing or unseen category is a row of zeros."""
        codes = category_codes(cells.text, self.categories)
        rows = np.flatnonzero(codes >= 0)
        shape = len(codes), len(self.categories)
        one_hot = sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), shape=shape)
        return {PLAIN: Block(one_hot, codes == ABSENT)}

    def features(self) -> dict[str, Sequence[str]]:
        return {PLAIN: self.categories}

    def warnings(self, cells: Cells) -> list[str]:
        return _vocabulary(cells).warnings(f"Column {quoted(cells.name)}")


def _vocabulary(cells: Cells) -> Vocabulary:
    return vocabulary(cells.text, exact=cells.flag == Category.flag)
