"""All that a trial may see of a data set, laid out so that no fit has to copy its rows.

The rows are stored as the holdout, then the folds, then the first folds once more::

    holdout | 1 2 3 4 5 | 1 2 3

Any four folds then stand side by side, so every training set is a slice of the one shared matrix. That is
only a fast path: a split is any numbers of stored rows, and those that do not run on are copied.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.row_facts import RowFacts
from distpml.evaluation.splits import Split, draw_parts
from distpml.noise.review import Review
from distpml.numerics.arrays import Array, Matrix
from distpml.tasks.task import Task

_FEWEST_VERIFIED_PER_FOLD = 10


@dataclass(frozen=True, eq=False)
class Folds:
    task: Task
    outputs: Array  # what estimators are to call the classes; for labels and numbers only its length counts
    view_sizes: tuple[int, ...]
    view_units: tuple[str, ...]
    X: Matrix
    y: Array
    facts: RowFacts
    rows: Array  # each stored row's place in the data set
    holdout: Array
    searched: Array  # every other row, once
    splits: tuple[Split, ...]
    seed: int
    class_codes: Mapping[str, int]  # by name, where estimators get the classes as 0, 1, …; else empty
    chances: Mapping[str, Array] = field(default_factory=dict)  # what fits learn, by their rows' key
    recounted: Mapping[str, Array] = field(default_factory=dict)  # annotators' answers, likewise
    likely_y: Array | None = None  # one truth drawn from such chances, for the searched rows
    verified_at_random: bool = False  # as in a comparison: they may then correct each fit, and judge it

    @property
    def has_holdout(self) -> bool:
        return len(self.holdout) > 0

    @property
    def everything(self) -> Array:
        return np.concatenate([self.holdout, self.searched])

    @property
    def tested(self) -> Array:
        """The rows that a trial's predictions are of, fold after fold."""
        return np.concatenate([split.test for split in self.splits])

    @property
    def parts(self) -> Array:
        """For each row of the data set, the fold that tests it, from 1, or else 0."""
        parts = np.zeros(len(self.everything), dtype=int)
        for fold, split in enumerate(self.splits, start=1):
            parts[self.rows[split.test]] = fold
        return parts

    def features(self, rows: Array) -> Matrix:
        """Without a copy, if the rows stand side by side."""
        runs_on = len(rows) and (np.diff(rows) == 1).all()
        return self.X[rows[0] : rows[-1] + 1] if runs_on else self.X[rows]

    def labels(self, rows: Array) -> Array:
        """What a fit on these rows is taught. Votes on other rows, which it is tested on, have no say."""
        y = self.y[rows]
        if self.recounted and (own := self.recounted.get(rows_key(rows))) is not None:
            unverified = slice(None) if self.facts.verified is None else ~self.facts.verified[rows]
            y[unverified] = own[unverified]
        return y

    def review(self, rows: Array) -> Review:
        facts, nobody = self.facts.at(rows), np.zeros(len(rows), dtype=bool)
        given = self.recounted.get(rows_key(rows), self.y[rows] if facts.given is None else facts.given)
        answers = given, self.labels(rows)
        given, labels = (self.task.targets(y, len(self.outputs)).astype(np.uint8) for y in answers)
        verified, checked, drawn = (
            nobody if marks is None else marks for marks in (facts.verified, facts.checked, facts.drawn)
        )
        return Review(given, labels, verified, checked, drawn, self.task.picks_one)

    def chances_of(self, rows: Array) -> Array | None:
        """The chances of these rows' labels, if some were learned from exactly these rows."""
        chances = self.chances.get(rows_key(rows)) if self.chances else None
        return None if chances is None else chances.astype(np.float32)

    @property
    def answers(self) -> Array:
        """What trials are scored against."""
        if self.likely_y is not None or not self.recounted:
            return self.y if self.likely_y is None else self.likely_y
        answers = self.y.copy()
        answers[self.searched] = self.labels(self.searched)
        return answers

    @property
    def judged_on(self) -> str:
        if self.likely_y is not None:
            return "likely labels"
        return "verified rows" if self.judged_on_verified else self.task.given

    @property
    def judged_on_verified(self) -> bool:
        """Whether the folds have enough verified rows to choose by those, rather than by candidates."""
        if self.facts.verified is None or not (self.verified_at_random and self.task.has_candidates):
            return False
        usable = self.facts.verified & self.y.any(axis=1)
        return all(usable[split.test].sum() >= _FEWEST_VERIFIED_PER_FOLD for split in self.splits)

    def judged(self, rows: Array) -> Array:
        """Which of these rows count towards a trial's score."""
        if self.facts.verified is not None and self.judged_on_verified:
            return self.facts.verified[rows]
        return np.ones(len(rows), dtype=bool)


def rows_key(rows: Array) -> str:
    return hashlib.sha256(rows.astype(np.int64).tobytes()).hexdigest()[:16]


def make_folds(
    dataset: Dataset, n_folds: int, holdout: float | Array, seed: int, classes: Array | None = None
) -> Folds:
    """Split a data set. ``holdout`` is a share of the rows, or marks the very rows to keep back."""
    held, folds = draw_parts(dataset, n_folds, holdout, seed)
    rows = np.concatenate([held, *folds, *folds[:-2]])
    bounds = np.cumsum([len(held), *map(len, folds)])
    coded = dataset.task.has_classes and classes is None
    searched, splits = np.arange(bounds[0], bounds[-1]), _ring_splits(bounds)
    taught = [*(split.train for split in splits), *[searched] * bool(len(held))]
    return Folds(
        task=dataset.task,
        outputs=np.arange(len(dataset.outputs)) if classes is None else classes,
        view_sizes=dataset.view_sizes,
        view_units=dataset.schema.view_units,
        X=dataset.X[rows],
        y=dataset.y[rows],
        facts=dataset.facts.for_fitting().at(rows),
        rows=rows,
        holdout=np.arange(bounds[0]),
        searched=searched,
        splits=splits,
        seed=seed,
        class_codes={name: code for code, name in enumerate(dataset.outputs) if coded},
        recounted=_recounted(dataset, {rows_key(stored): rows[stored] for stored in taught}),
    )


def _recounted(dataset: Dataset, sets: Mapping[str, Array]) -> dict[str, Array]:
    if dataset.ballots is None:
        return {}
    given = dataset.y if dataset.facts.given is None else dataset.facts.given
    recount, picks_one = dataset.ballots.recount, dataset.task.picks_one
    return {key: recount(rows, given, dataset.outputs, picks_one) for key, rows in sets.items()}


def _ring_splits(bounds: Array) -> tuple[Split, ...]:
    """Each fold is trained on the rows that follow it, and the last on those before it."""
    size = bounds[-1] - bounds[0]
    splits = [
        Split(np.arange(stop, start + size), np.arange(start, stop)) for start, stop in pairwise(bounds)
    ]
    return (*splits[:-1], Split(np.arange(bounds[0], bounds[-2]), splits[-1].test))
