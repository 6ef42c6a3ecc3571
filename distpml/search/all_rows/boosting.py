"""Boosts trees on the blocks: on each half of the rows, and then on all of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from distpml.methods.blocks.linear import LinearFits
from distpml.methods.blocks.losses import ASIDE, Lesson
from distpml.methods.blocks.trees import USUAL_RATE, Forest, TreeRows, fit_forest
from distpml.numerics.arrays import Array
from distpml.runtime.blocks import Kept
from distpml.search.all_rows.lessons import TaughtBlock

_CELL_SECONDS = 3.5e-7  # for all the rounds of one output, on one core
_ROW_CELLS = 8  # what a row costs beside its columns
_CELL_BYTES = 6  # a float32 and its bin, and some to spare
_OUTPUT_BYTES = 50
_MORE_ROUNDS = 1.25  # for twice the rows
_FEWEST_ROWS = 2000
_HALVES_SHARE = 0.45  # of the time
_EVERY_PART = (*range(ASIDE), ASIDE)


@dataclass(frozen=True, eq=False)
class CrossFitted:
    """A model of which every row has a score from fits that did not see it."""

    linear: LinearFits
    halves: Sequence[Forest] = ()  # of the even and of the odd parts

    def unseen(self, lesson: Lesson) -> Array:
        linear = self.linear.unseen(lesson)
        if not self.halves:
            return linear.astype(float)
        scores = np.zeros(linear.shape)
        is_aside = lesson.parts == ASIDE
        for half, forest in enumerate(self.halves):
            if len(rows := np.flatnonzero(is_aside | (lesson.parts % 2 != half))):
                scores[rows] += forest.scores(lesson.inputs[rows], linear[rows])
        return scores / (1 + is_aside[:, None])


@dataclass(frozen=True)
class Boosting:
    """The trees of one search, and what they will cost."""

    blocks: Kept
    linear: LinearFits
    loss: str
    stopping: Lesson
    rows: int

    @property
    def seconds(self) -> float:
        """For all rows, at the usual rate. The halves together take as long as the final fit."""
        outputs = self.stopping.targets.shape[1]
        one_fit = self.rows * outputs * (self._columns + _ROW_CELLS) * _CELL_SECONDS
        return (1 + _MORE_ROUNDS) * one_fit / self.blocks.cpus**0.8

    def fit(
        self, tuned: Mapping[str, Any], pace: float, left: Callable[[], float]
    ) -> tuple[CrossFitted, Sequence[Forest]]:
        """The halves, and the forests to deliver. Too little time thins the rows.

        ``pace`` divides the learning rate if there is time, and ``left`` tells the seconds that remain.
        """
        seconds = left()
        share = min(self._share_in_memory(), seconds / self.seconds)
        if share * self.rows < _FEWEST_ROWS:
            return CrossFitted(self.linear), ()
        rate = USUAL_RATE / float(np.clip(seconds / (share * self.seconds), 1, pace))
        fit = partial(fit_forest, loss=self.loss, tuned={**tuned, "learning_rate": rate})

        stopping = TreeRows.of(self.stopping, self.linear.unseen(self.stopping))
        each = _HALVES_SHARE * seconds / (1 if self.blocks.cpus > 1 else 2)
        waits = [
            self._rows(range(half, ASIDE, 2), share).gather(
                partial(fit, stopping=stopping, seconds=each), beside=2
            )
            for half in (0, 1)
        ]
        halves = [forest for wait in waits if (forest := wait())]
        if len(halves) < 2:
            return CrossFitted(self.linear), ()

        rounds = [ceil(_MORE_ROUNDS * mean) for mean in np.mean([half.rounds for half in halves], axis=0)]
        if left() < _MORE_ROUNDS * max(half.seconds for half in halves):
            return CrossFitted(self.linear, halves), halves
        final = self._rows(_EVERY_PART, share).gather(partial(fit, stopping=rounds, seconds=left()))()
        if final is None or sum(final.rounds) < sum(rounds) / _MORE_ROUNDS:  # time cut it short
            return CrossFitted(self.linear, halves), halves
        return CrossFitted(self.linear, halves), [final]

    @property
    def _columns(self) -> int:
        inputs = self.stopping.inputs
        return int(inputs.numbers.shape[1] + inputs.codes.shape[1] + self.stopping.targets.shape[1])

    def _share_in_memory(self) -> float:
        row_bytes = _CELL_BYTES * self._columns + _OUTPUT_BYTES * self.stopping.targets.shape[1]
        return min(self.blocks.memory / (row_bytes * self.rows), 1.0)

    def _rows(self, parts: Sequence[int], share: float) -> Kept:
        return self.blocks.derive(partial(_tree_rows, self.linear, parts, share))


def _tree_rows(linear: LinearFits, parts: Sequence[int], share: float, block: TaughtBlock) -> TreeRows | None:
    if block.lesson is None:
        return None
    lots = np.random.default_rng(block.places[0]).random(len(block.places))
    lesson = block.lesson[np.flatnonzero(np.isin(block.lesson.parts, parts) & (lots < share))]
    return TreeRows.of(lesson, linear.unseen(lesson))
