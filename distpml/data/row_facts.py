"""What is known of each row, besides its features and its answer."""

from dataclasses import dataclass, replace
from typing import Self

from distpml.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class RowFacts:
    """Each is an array with an entry per row, or None."""

    ids: Array | None = None  # text
    groups: Array | None = None  # integer codes; rows with the same code share a fold
    verified: Array | None = None  # true in rows whose answer is exact
    source_rows: Array | None = None  # where rows were left out: each row's place among all, from 0

    def at(self, rows: Array | slice) -> Self:
        return replace(self, **{name: known[rows] for name, known in vars(self).items() if known is not None})

    def for_fitting(self) -> "RowFacts":
        """Those that may reach a trial."""
        return RowFacts(groups=self.groups, verified=self.verified)
