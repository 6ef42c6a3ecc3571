"""All that a trial may see of a data set, laid out so that no fit has to copy its rows.

The rows are stored as the holdout, then the folds, then the first folds once more::

    holdout | 1 2 3 4 5 | 1 2 3

Any four folds then stand side by side, so every training set is a slice of the one shared matrix. That is
only a fast path: a split is any numbers of stored rows, and those that do not run on are copied.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.raw_rows import RawRows
from distpml.data.row_facts import RowFacts
from distpml.encoders.tokens import Pretrained
from distpml.evaluation.splits import Division, Split, divide
from distpml.metrics.prediction import Prediction
from distpml.noise.review import Review
from distpml.numerics.arrays import Array, Matrix
from distpml.tasks.categorical import Categorical
from distpml.tasks.classes import Classes
from distpml.tasks.task import Task

UNTESTED = 0
HELD = -1


@dataclass(frozen=True, eq=False)
class Folds:
    task: Task
    outputs: (
        Array  # what estimators are to call the classes, or the times of risks; else only its length counts
    )
    view_sizes: tuple[int, ...]
    view_units: tuple[str, ...]
    X: Matrix
    y: Array
    facts: RowFacts
    rows: Array  # each stored row's place in the data set
    holdout: Array
    searched: Array  # every other row, once
    before_holdout: Array  # what the fit for the holdout is trained on
    splits: tuple[Split, ...]  # one repeat after the other
    repeats: int
    drawn_by: str
    seed: int
    class_codes: Mapping[str, int]  # by name, where estimators get the classes as 0, 1, …; else empty
    chances: Mapping[str, Array] = field(default_factory=dict)  # what fits learn, by their rows' key
    recounted: Mapping[str, Array] = field(default_factory=dict)  # annotators' answers, likewise
    likely_y: Array | None = None  # one truth drawn from such chances, for the searched rows
    untouched: RawRows | None = None  # the rows as the user gave them, for the user's own estimator
    had_counts: bool = False  # views of them were taken out, and recipes still expect the rest to be weighted
    scorers: Mapping[str, Any] = field(default_factory=dict)  # scikit-learn's, by the name of their score
    pretrained: Pretrained | None = None  # the encoder, where a method may fine-tune it
    window: int = 0  # the most tokens that it then takes

    @property
    def categorical_task(self) -> Categorical:
        """The task, for code that is only reached with labels or classes, such as the review."""
        assert isinstance(self.task, Categorical)
        return self.task

    @property
    def has_holdout(self) -> bool:
        return len(self.holdout) > 0

    @property
    def assessing_splits(self) -> tuple[Split, ...]:
        """Those that estimate a finished model's quality: the holdout's, or else the folds."""
        return (Split(self.before_holdout, self.holdout),) if self.has_holdout else self.splits

    @property
    def everything(self) -> Array:
        return np.concatenate([self.holdout, self.searched])

    @property
    def tested(self) -> Array:
        """The rows that a trial's predictions are of, fold after fold."""
        return np.concatenate([split.test for split in self.splits])

    @property
    def untested(self) -> Array:
        """The rows that are only ever trained on."""
        return np.sort(self.searched[~np.isin(self.searched, self.tested)])

    @property
    def parts(self) -> Array:
        return self.parts_in(0)

    def parts_in(self, repeat: int) -> Array:
        """For each row of the data set, the fold that tests it, from 1; or else UNTESTED or HELD."""
        parts = np.full(len(self.everything), UNTESTED)
        count = len(self.splits) // self.repeats
        parts[self.rows[self.holdout]] = HELD
        for fold, split in enumerate(self.splits[repeat * count :][:count], start=1):
            parts[self.rows[split.test]] = fold
        return parts

    def by_fit(self, prediction: Prediction) -> Prediction:
        """A prediction of ``tested``, which knows the fold of each of its rows."""
        sizes = [len(split.test) for split in self.splits]
        return replace(prediction, fits=np.repeat(np.arange(len(sizes)), sizes))

    def halves(self, rows: Array) -> Array:
        """0 or 1 for each of these rows, and the same within a group unless they are all one."""
        groups = self.facts.units
        units = rows if groups is None or not len(rows) or not np.ptp(groups[rows]) else groups[rows]
        return np.unique(units, return_inverse=True)[1] % 2

    def weights(self, rows: Array) -> Array | None:
        return None if self.facts.weights is None else self.facts.weights[rows]

    def unknown(self, rows: Array) -> Array | None:
        """The labels of these rows that nobody knows, if the data has any."""
        return None if self.facts.unknown is None else self.facts.at(rows).still_unknown

    def features(self, rows: Array, untouched: bool = False) -> Matrix:
        """Without a copy, if the rows stand side by side."""
        if untouched and self.untouched:
            return self.untouched.at(self.rows[rows])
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
        facts = self.facts.at(rows)
        nobody = np.zeros(len(rows), dtype=bool)
        given = self.recounted.get(rows_key(rows), self.y[rows] if facts.given is None else facts.given)
        task = self.categorical_task
        given = task.indicators(given, len(self.outputs))
        labels = task.indicators(self.labels(rows), len(self.outputs))
        verified, checked, drawn = (
            nobody if marks is None else marks for marks in (facts.verified, facts.checked, facts.drawn)
        )
        return Review(given, labels, verified, checked, drawn & checked, task.picks_one, facts.pooled)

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
        return self.task.given if self.likely_y is None else "likely labels"


def rows_key(rows: Array) -> str:
    return hashlib.sha256(rows.astype(np.int64).tobytes()).hexdigest()[:16]


def make_folds(dataset: Dataset, n_folds: int, holdout: float | Array, seed: int) -> Folds:
    """Split a data set. ``holdout`` is a share of the rows, or marks the very rows to keep back."""
    return lay_out(dataset, divide(dataset, n_folds, holdout, seed), seed)


def lay_out(dataset: Dataset, division: Division, seed: int, classes: Array | None = None) -> Folds:
    held = division.holdout.test
    count = len(dataset.y)
    ring = []
    rows = np.concatenate([held, np.delete(np.arange(count), held)])
    trains_on_the_rest = all(len(s.train) + len(s.test) + len(held) == count for s in division.splits)
    if division.drawn_by in ("chance", "groups") and trains_on_the_rest:
        folds = [split.test for split in division.splits[: len(division.splits) // division.repeats]]
        rows = np.concatenate([held, *folds, *folds[:-2]])
        ring = _ring_splits(np.cumsum([len(held), *map(len, folds)]))
    place = np.argsort(rows[:count])
    searched = np.arange(len(held), count)
    splits = [*ring, *(Split(place[each.train], place[each.test]) for each in division.splits[len(ring) :])]
    before_holdout = np.sort(place[division.holdout.train])
    coded = isinstance(dataset.task, Classes) and classes is None
    taught = [*(split.train for split in splits), *[searched, before_holdout] * bool(len(held))]
    return Folds(
        task=dataset.task,
        outputs=dataset.task.fit_outputs(len(dataset.outputs)) if classes is None else classes,
        view_sizes=dataset.view_sizes,
        view_units=dataset.schema.view_units,
        X=dataset.X[rows],
        y=dataset.y[rows],
        facts=dataset.facts.for_fitting().at(rows),
        rows=rows,
        holdout=np.arange(len(held)),
        searched=searched,
        before_holdout=before_holdout,
        splits=tuple(splits),
        repeats=division.repeats,
        drawn_by=division.drawn_by,
        untouched=dataset.untouched,
        seed=seed,
        class_codes={name: code for code, name in enumerate(dataset.outputs) if coded},
        recounted=_recounted(dataset, {rows_key(stored): rows[stored] for stored in taught}),
    )


def _recounted(dataset: Dataset, sets: Mapping[str, Array]) -> dict[str, Array]:
    if dataset.ballots is None or not isinstance(dataset.task, Categorical):
        return {}
    given = dataset.y if dataset.facts.given is None else dataset.facts.given
    recount = dataset.ballots.recount
    picks_one = dataset.task.picks_one
    return {key: recount(rows, given, dataset.outputs, picks_one) for key, rows in sets.items()}


def _ring_splits(bounds: Array) -> list[Split]:
    """Each fold is trained on the rows that follow it, and the last on those before it."""
    size = bounds[-1] - bounds[0]
    splits = [
        Split(np.arange(stop, start + size), np.arange(start, stop)) for start, stop in pairwise(bounds)
    ]
    return [*splits[:-1], Split(np.arange(bounds[0], bounds[-2]), splits[-1].test)]
