"""Which rows to ask a person about."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from distpml.noise.review import Review
from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import mapped

MOST_LISTED = 500
_SCATTER = 0.25  # at 0 the most doubtful rows come first, and those are too much alike to learn from


@dataclass(frozen=True, eq=False)
class Listing:
    """The rows of to_verify.csv, in its order."""

    rows: Array
    at_random: Array  # true where the row was drawn at random, and false where it was picked for its doubt
    doubt: Array  # the entropy of the row's beliefs, in bits


def doubt_in_bits(beliefs: Array, one_class: bool) -> Array:
    entropies = mapped(beliefs, entr if one_class else lambda cells: entr(cells) + entr(1 - cells))
    return entropies.sum(axis=1) / np.log(2)


def list_rows(review: Review, beliefs: Array, seed: int) -> Listing:
    """Unverified rows, random and doubtful ones in turn, so that any first part holds a random sample."""
    doubt = doubt_in_bits(beliefs, review.one_class)
    open_rows = np.flatnonzero(~review.verified)
    random = np.random.default_rng([seed, len(open_rows)])
    count = min(MOST_LISTED, len(open_rows))
    drawn, others = np.split(random.permutation(open_rows), [(count + 1) // 2])
    priority = doubt[others] / random.exponential(size=len(others)) ** _SCATTER
    doubtful = others[np.argsort(-priority, kind="stable")[: count // 2]]

    at_random = np.arange(count) % 2 == 0
    rows = np.empty(count, dtype=int)
    rows[at_random] = drawn
    rows[~at_random] = doubtful
    return Listing(rows, at_random | ~doubt.any(), doubt[rows])  # without any doubt, all are drawn
