"""Learns from answers as they come, and puts the open rows in a new order."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from distpml.data.review.cells import Answer
from distpml.labelling.rows import Rows
from distpml.noise.likeness import ridge_weights
from distpml.noise.queue import Queue, checks_wanted
from distpml.numerics.arrays import Array

_LINE = 40  # picked rows
_STALE = 600  # rows that were closed, after which others come into view


@dataclass(frozen=True, eq=False)
class Order:
    drawn: list[int]
    picked: list[int]
    place_of: Mapping[int, int]  # each row's line in ``beliefs``
    beliefs: Array


class Learner:
    """A Gaussian process spreads what each answer adds to the run's beliefs over the rows that are like it.

    Rows that the run has learned from hold it back, so it comes close to a new fit.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.queue = self._in_view(rows.is_answered, rows.is_answered)

    def order(self, answers: Mapping[int, Answer], is_closed: Array, names: int) -> Order:
        """``answers`` are those since the rows were opened. A closed row was answered or skipped."""
        rows = self._rows
        is_answered = rows.is_answered.copy()
        is_answered[list(answers)] = True
        if is_closed.sum() > self._closed + _STALE:
            self.queue = self._in_view(is_answered, is_closed)
        view = self.queue.rows
        widths = ((0, 0), (0, names - rows.beliefs.shape[1]))
        beliefs = np.pad(rows.beliefs[view].toarray(), widths)
        teachers = self.queue.teachers(is_answered[view])
        surprises = np.pad(rows.labels[view[teachers]].toarray(), widths).astype(np.float32)
        for line, row in enumerate(view[teachers].tolist()):
            if row in answers:
                surprises[line] = np.isin(np.arange(names), list(answers[row]))
        surprises = (surprises - beliefs[teachers]) * is_answered[view[teachers], None]
        kernel = self.queue.kernel
        change = kernel[:, teachers] @ ridge_weights(kernel[np.ix_(teachers, teachers)], surprises)
        beliefs = _moved(beliefs, change, rows.one_class)
        checks = checks_wanted(self._were_wrong(answers))
        drawn, picked = self.queue.lines(beliefs, ~is_closed[view], teachers, _LINE, checks)
        place_of = {row: place for place, row in enumerate(view.tolist())}
        return Order(view[drawn].tolist(), view[picked].tolist(), place_of, beliefs)

    def _were_wrong(self, answers: Mapping[int, Answer]) -> Array:
        """For each labelled row that has been checked."""
        rows = self._rows
        earlier = np.flatnonzero(rows.is_answered & rows.had_labels)
        later = [row for row in answers if rows.had_labels[row]]
        differs = [answers[row] != set(rows.given[[row]].nonzero()[1].tolist()) for row in later]
        return np.append((rows.given[earlier] != rows.labels[earlier]).sum(axis=1) > 0, differs)

    def _in_view(self, is_answered: Array, is_closed: Array) -> Queue:
        rows = self._rows
        self._closed = int(is_closed.sum())
        return Queue.of(rows.data, rows.beliefs, rows.had_labels | is_answered, ~is_closed, rows.seed)


def _moved(beliefs: Array, change: Array, one_class: bool) -> Array:
    beliefs = (beliefs + change).clip(0, 1)
    return beliefs / beliefs.sum(axis=1, keepdims=True).clip(min=1e-6) if one_class else beliefs
