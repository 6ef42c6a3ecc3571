"""The labels of some rows, before and after whatever review they have had."""

from dataclasses import dataclass, replace

import numpy as np

from distpml.numerics.arrays import Array

FEWEST_ROWS = 20  # verified ones to learn from, and random ones to measure by


@dataclass(frozen=True, eq=False)
class Review:
    """Labels have shape (rows, outputs) and are 0 or 1. The rest is one boolean per row."""

    given: Array  # before the review, as far as is known
    labels: Array  # after it
    verified: Array  # ``labels`` is exact
    checked: Array  # verified, and ``given`` is what the row had before
    drawn: Array  # checked, and picked at random
    one_class: bool = False  # each row has exactly one true output
    pooled: Array | None = None  # verified, and without any label before

    @staticmethod
    def of(labels: Array, one_class: bool = False) -> "Review":
        """The review of rows that nobody has looked at."""
        none = np.zeros(len(labels), dtype=bool)
        return Review(labels, labels, none, none, none, one_class)

    def __getitem__(self, rows: Array | slice) -> "Review":
        parts = ("given", "labels", "verified", "checked", "drawn")
        pooled = None if self.pooled is None else self.pooled[rows]
        return replace(self, **{name: getattr(self, name)[rows] for name in parts}, pooled=pooled)

    @property
    def overwritten(self) -> Array:
        """Verified rows that had labels before, which are lost."""
        return self.verified & ~self.checked & (True if self.pooled is None else ~self.pooled)
