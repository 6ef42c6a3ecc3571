"""What is known of each row, besides its features and its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from distpml.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class RowFacts:
    """Each array has an entry per row."""

    ids: Array | None = None  # text
    groups: Array | None = None  # integer codes; rows with the same code share a fold
    group_names: Array | None = None  # text
    copies: Array | None = None  # integer codes; rows with the same code are never on both sides of a split
    times: Array | None = None  # numbers that rise with time; NaN where it is unknown
    folds: Array | None = None  # the user's own, as text; empty in rows that are only trained on
    weights: Array | None = None
    verified: Array | None = None  # true in rows whose answer is exact
    source_rows: Array | None = None  # where rows were left out: each row's place among all, from 0
    given: Array | None = None  # where rows were checked: every row's answer as it was before
    given_verified: Array | None = None  # likewise, ``verified`` as it was before
    checked: Array | None = None  # true in the rows that a --checked list answers; they are verified too
    pooled: Array | None = None  # true where it gave a row its first answer. That is not ``checked``
    drawn: Array | None = None  # true in the rows of both kinds that were listed at random
    unknown: Array | None = None  # (rows, labels): true where nobody knows. The answer there holds 0
    unknown_truth: Array | None = None  # likewise for the truth; (rows,) where it has only whole rows
    texts: Mapping[str, Array] = field(default_factory=dict)  # the cells of the counted columns, by name
    subgroups: Mapping[str, Array] = field(default_factory=dict)  # likewise, of those to give scores by

    def at(self, rows: Array | slice) -> Self:
        arrays = {name: known[rows] for name, known in vars(self).items() if hasattr(known, "shape")}
        texts, subgroups = (
            {name: cells[rows] for name, cells in each.items()} for each in (self.texts, self.subgroups)
        )
        return replace(self, **arrays, texts=texts, subgroups=subgroups)

    @property
    def units(self) -> Array | None:
        """Codes for the rows that are not independent: of their group, or else of their copies."""
        return self.copies if self.groups is None else self.groups

    @property
    def group_count(self) -> int | None:
        """Rows without a group do not make a few large groups many, unless they are the most."""
        if self.units is None:
            return None
        named = np.ones(len(self.units), bool) if self.group_names is None else self.group_names != ""
        return len(np.unique(self.units[named] if named.mean() > 0.5 else self.units))

    @property
    def still_unknown(self) -> Array | None:
        """A checked row has all its labels."""
        return (
            self.unknown
            if self.unknown is None or self.checked is None
            else self.unknown & ~self.checked[:, None]
        )

    def for_fitting(self) -> "RowFacts":
        """Those that may reach a trial."""
        return replace(
            self,
            ids=None,
            group_names=None,
            folds=None,
            source_rows=None,
            unknown_truth=None,
            texts={},
            subgroups={},
        )
