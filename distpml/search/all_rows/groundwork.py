"""Encodes every block and fits the linear model. This comes first, so the trials know what time is left."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from distpml.data.checks.row_signatures import view_hashes
from distpml.data.checks.seen_rows import SeenRows
from distpml.errors import Note
from distpml.evaluation.folds import Folds
from distpml.features.kind import is_count
from distpml.methods.blocks.inputs import InputScale
from distpml.methods.blocks.linear import LinearFits, fit_linear
from distpml.methods.blocks.losses import PARTS, Lesson
from distpml.numerics.arrays import Array
from distpml.reporting.progress import Progress
from distpml.runtime.blocks import Kept, RayRunner
from distpml.search.all_rows.boosting import Boosting
from distpml.search.all_rows.lessons import TaughtBlock, Teacher
from distpml.search.all_rows.parts import Parts
from distpml.search.all_rows.targets import Targets
from distpml.search.budget import Budget
from distpml.search.job import Job
from distpml.search.quick_model import judging_split
from distpml.tables.strays import Strays, stray_warnings
from distpml.tables.words import counted

ENCODING_SHARE = 0.45  # of the time that is left
LINEAR_SHARE = 0.5
_MOST_WEIGHTS = 6_000_000  # of the parts' linear models together


@dataclass(frozen=True, eq=False)
class Groundwork:
    """What is learned from all rows before any trial."""

    teacher: Teacher
    blocks: Kept
    sample: Lesson  # the data set's own rows
    linear: LinearFits
    boosting: Boosting
    rows: int  # that were learned from
    share: float  # of the table that there was time to read
    seen: SeenRows
    warnings: list[str]
    encoding_seconds: float  # that all rows take, or would
    linear_seconds: float


def lay_groundwork(job: Job, runner: RayRunner, budget: Budget, progress: Progress) -> Groundwork:
    dataset = job.dataset
    population = dataset.population
    assert population
    stopping = stopping_rows(job.folds)
    aside = np.concatenate([job.folds.rows[job.folds.holdout], stopping])
    taught = np.setdiff1d(np.arange(len(dataset.y)), aside)
    teacher = _teacher(job, aside, taught)

    started = time.monotonic()
    # Should time run out, the pieces that were read are a random choice.
    pieces = [population.pieces[at] for at in np.random.default_rng(0).permutation(len(population.pieces))]
    blocks = runner.keep(
        pieces, population.request, teacher.teach, "Encoding", _within(ENCODING_SHARE, budget)
    )
    account = _Account(teacher.seen)
    for block in blocks.map(_without_rows):
        account.add(*block)
    share = account.read / population.rows
    encoding_seconds = (time.monotonic() - started) / share

    progress.note(f"Fitting a linear model to {counted(account.rows, 'row')}.")
    started = time.monotonic()
    targets = teacher.targets
    start = targets.intercepts(dataset.y[taught])
    linear = fit_linear(
        partial(_passes, blocks), targets.loss, teacher.scale.groups_, start, _within(LINEAR_SHARE, budget)
    )
    linear_seconds = (time.monotonic() - started) / linear.progress / share

    sample = teacher.lesson(dataset, view_hashes(dataset.schema, dataset.X))
    boosting = Boosting(blocks, linear, targets.loss, sample[stopping], account.rows)
    warnings = account.warnings(dataset.task.output_noun, dataset.task.has_candidates)
    for warning in warnings:
        progress.note(f"{'Note' if isinstance(warning, Note) else 'Warning'}: {warning}")
    return Groundwork(
        teacher,
        blocks,
        sample,
        linear,
        boosting,
        account.rows,
        share,
        account.seen,
        warnings,
        encoding_seconds,
        linear_seconds,
    )


def stopping_rows(folds: Folds) -> Array:
    """The sample's rows on which the trees stop, and the models are compared."""
    return folds.rows[judging_split(folds).test]


def _teacher(job: Job, aside: Array, taught: Array) -> Teacher:
    dataset = job.dataset
    most_terms = _MOST_WEIGHTS // (PARTS * len(dataset.outputs))
    counts = list(map(is_count, dataset.schema.view_units))
    scale = InputScale().fit(dataset.X[taught], dataset.view_sizes, counts, most_terms)
    return Teacher.of(
        dataset, Parts.of(dataset, aside), Targets.of(dataset, job.folds.outputs, taught), scale
    )


def _within(share: float, budget: Budget) -> Callable[[], bool]:
    deadline = time.monotonic() + share * budget.for_fitting()
    return lambda: time.monotonic() < deadline


def _passes(blocks: Kept, work: Callable[[Lesson], Any]) -> Iterator[Any]:
    return filter(None, blocks.map(lambda block: block.lesson and work(block.lesson)))


def _without_rows(block: TaughtBlock) -> tuple[TaughtBlock, int]:
    return replace(block, lesson=None, ids=None, places=block.places[:0]), len(block.places)


class _Account:
    """Adds up what the blocks held."""

    def __init__(self, seen: SeenRows) -> None:
        self.read = 0
        self.rows = 0
        self._strange = 0
        self._tested = 0
        self._strays: list[Strays] = []
        self._seen = [seen]

    def add(self, block: TaughtBlock, rows: int) -> None:
        self.read += block.read
        self.rows += rows
        self._strange += block.strange
        self._tested += block.tested
        self._strays += block.strays
        if block.seen:
            self._seen.append(block.seen)
            if len(self._seen) > 100:
                self._seen = [self.seen]

    @property
    def seen(self) -> SeenRows:
        return SeenRows.joined(self._seen)

    def warnings(self, noun: str, has_tags: bool) -> list[str]:
        warnings = [f"Among all rows: {warning}" for warning in stray_warnings(self._strays)]
        if self._tested:
            warnings.append(
                Note(
                    f"Among all rows: left out {counted(self._tested, 'row')} with the features of a test "
                    "row."
                )
            )
        if blank := self.read - self.rows - self._tested - self._strange * (not has_tags):
            warnings.append(
                Note(f"Among all rows: left out {counted(max(blank, 0), 'row')} without an answer.")
            )
        if self._strange:
            fate = "is not learned" if has_tags else "is not learned, and those rows were left out"
            warnings.append(
                f"In {counted(self._strange, 'row')}, a {noun} is too rare to be in the sample. It {fate}. "
                "A larger --sample takes in more."
            )
        return warnings
