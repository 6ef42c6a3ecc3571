"""One queue for unlabelled and doubtful rows: those whose answer would teach most, among random ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distpml.data.dataset import Dataset
from distpml.noise.likeness import RIDGE, likeness, ridge_weights
from distpml.noise.listing import Listing, doubt_in_bits
from distpml.noise.review import Review
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.sparse_rows import mapped

_RESERVED = 150  # rows that are next to be drawn. Were the hard ones picked first, the rest would flatter
_CANDIDATES = 800
_FIRST_CHECKS = 5
_ENOUGH_CHECKS = 50
_OFTEN_WRONG = 0.1
# In view are so many rows of each kind: the most doubtful, random open ones, and labelled ones.
_IN_VIEW = 1200


@dataclass(frozen=True, eq=False)
class Queue:
    """It keeps a few thousand rows in view. Its arrays, and those that its methods take, are of these."""

    rows: Array  # their numbers in the data set, in the order of their lots
    kernel: Array
    is_labelled: Array
    every: int  # so many turns hold one random row

    @classmethod
    def of(cls, data: Dataset, beliefs: Matrix, is_labelled: Array, is_open: Array, seed: int) -> Self:
        """A row has the same lot in every round, so each goes on where the last one's random rows ended."""
        lots = np.random.default_rng(seed).random(data.places.max() + 1)[data.places]
        # A large pool stands for new rows as well as all rows do, and its answers also teach.
        by_lot = np.argsort(lots + is_labelled * (is_labelled.mean() < 0.5))
        open_rows = by_lot[is_open[by_lot]]
        doubtful = open_rows[np.argsort(-_doubt(beliefs)[open_rows], kind="stable")]
        labelled = by_lot[is_labelled[by_lot]]
        settled_first = labelled[np.argsort(is_open[labelled], kind="stable")]
        in_view = np.concatenate([rows[:_IN_VIEW] for rows in (open_rows, doubtful, settled_first)])
        rows = by_lot[np.isin(by_lot, in_view)]
        every = 2 if is_labelled.all() else 4  # without a pool, measuring the labels is half of the aim
        return cls(rows, likeness(data.schema, data.X[rows], beliefs[rows]), is_labelled[rows], every)

    def is_random_turn(self, turn: int) -> bool:
        """The first is not, since a row without a suggestion is a poor welcome."""
        return turn % self.every == self.every - 1

    def lines(
        self, beliefs: Matrix, is_open: Array, teachers: Array, count: int, checks: int
    ) -> tuple[Array, Array]:
        """The next random rows, and about so many others in the order of what they teach.

        Every third of these is a labelled row, until there are so many ``checks``.
        """
        rows = np.flatnonzero(is_open)
        drawn, others = np.split(rows, [min(_RESERVED, len(rows) // self.every)])
        doubt = _doubt(beliefs)
        others = others[(doubt[others] > 0) | ~self.is_labelled[others]]
        drawn = drawn if len(others) else rows
        labelled = others[self.is_labelled[others]]
        to_check = self._most_teaching(doubt, labelled, teachers, min(checks, count // 3))
        picked = self._most_teaching(
            doubt, others[~np.isin(others, to_check)], teachers, count - len(to_check)
        )
        return drawn, np.insert(picked, (2 + 2 * np.arange(len(to_check))).clip(max=len(picked)), to_check)

    def teachers(self, is_answered: Array) -> Array:
        """The rows that stand for what is known."""
        labelled = np.flatnonzero(self.is_labelled & ~is_answered)
        return np.append(np.flatnonzero(is_answered), labelled[::-1])[: _IN_VIEW + _CANDIDATES // 2]

    def listing(self, beliefs: Matrix, is_open: Array, count: int, review: Review) -> Listing:
        """The first rows for a sheet, by their numbers in the data set. The arguments are of all its rows."""
        beliefs, is_open = beliefs[self.rows], is_open[self.rows]
        is_wrong = (review.given != review.labels).sum(axis=1)[review.checked] > 0
        checks = checks_wanted(is_wrong) if len(is_wrong) else _ENOUGH_CHECKS // 2  # a sheet cannot adapt
        lines = self.lines(beliefs, is_open, self.teachers(~is_open), count - count // self.every, checks)
        drawn, picked = (list(line[::-1]) for line in lines)
        turns: list[tuple[int, bool]] = []
        while len(turns) < count and (drawn or picked):
            is_random = bool(drawn) and (self.is_random_turn(len(turns)) or not picked)
            turns.append(((drawn if is_random else picked).pop(), is_random))
        rows, at_random = np.array(turns, dtype=int).reshape(-1, 2).T
        return Listing(self.rows[rows], at_random > 0, doubt_in_bits(beliefs[rows], review.one_class))

    def _most_teaching(self, doubt: Array, rows: Array, teachers: Array, count: int) -> Array:
        """An answer teaches by how unsure it is, and by how far it would move the other unsure rows.

        That is the fall of their variance in a Gaussian process. Each pick counts as answered for the next,
        so rows that are like it fall back.
        """
        if count <= 0 or not len(rows):
            return rows[:0]
        candidates = rows[np.argsort(-doubt[rows], kind="stable")[:_CANDIDATES]]
        pupils = rows[:_IN_VIEW]
        both = np.append(candidates, pupils)
        known = ridge_weights(
            self.kernel[np.ix_(teachers, teachers)], self.kernel[np.ix_(teachers, candidates)]
        )
        covariance = self.kernel[np.ix_(both, candidates)] - self.kernel[np.ix_(both, teachers)] @ known
        pupil_doubts = (doubt[pupils][:, None] * (pupils[:, None] != candidates)).astype(np.float32)
        moved = covariance[len(candidates) :]
        at_first = covariance.diagonal() + 1e-6
        picks: list[int] = []
        for _ in range(min(count, len(candidates))):
            variance = covariance.diagonal() + RIDGE
            own_doubt = doubt[candidates] * covariance.diagonal() / at_first
            gains = own_doubt * np.einsum("ij,ij,ij->j", pupil_doubts, moved, moved) / variance**2
            gains[picks] = -1
            picks.append(pick := int(gains.argmax()))
            covariance -= np.outer(covariance[:, pick], covariance[pick] / variance[pick])
        return candidates[picks]


def checks_wanted(is_wrong: Array) -> int:
    """How many more labelled rows to check, given how the earlier ones turned out.

    Such a row adds little for itself. But where the labels are often wrong, a few dozen teach the search how.
    """
    is_noisy = is_wrong.sum() > _OFTEN_WRONG * len(is_wrong)
    return max((_ENOUGH_CHECKS if is_noisy else _FIRST_CHECKS) - len(is_wrong), 0)


def _doubt(beliefs: Matrix) -> Array:
    """The expected squared error of each row's beliefs."""
    return mapped(beliefs, lambda cells: cells * (1 - cells)).sum(axis=1)
