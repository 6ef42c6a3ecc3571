"""Feeds every row to an estimator that has ``partial_fit``, such as GORR in its streaming form."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from distpml.data.blocks.pieces import Block
from distpml.data.new_rows.novelty import Novelty
from distpml.evaluation.fitting import prepare
from distpml.evaluation.folds import Folds
from distpml.methods.blocks.losses import ASIDE
from distpml.model.predictor import Predictor
from distpml.model.recipe import Recipe
from distpml.numerics.arrays import Array, Matrix
from distpml.runtime.blocks import Kept
from distpml.search.all_rows.lessons import Teacher
from distpml.tasks.catalog import TASKS
from distpml.tasks.classes import Classes

_BATCH = 5000
_JUDGED_SHARE = 0.8  # of the time


@dataclass(frozen=True, eq=False)
class Batch:
    X: Matrix
    y: Array
    is_aside: Array


@dataclass(frozen=True, eq=False)
class Streamed:
    judged: Predictor  # without the rows that are set aside
    final: Predictor
    rows: int  # that ``final`` saw


def can_stream(recipe: Recipe, folds: Folds) -> bool:
    has_plain_answers = folds.y.ndim == 1 and folds.facts.weights is None
    return has_plain_answers and hasattr(recipe.build(), "partial_fit")


def batch_of(teacher: Teacher, opening: Array, block: Block) -> Batch | None:
    """Without the ``opening`` rows of the sample, from which the estimator starts."""
    rows, hashes, *_ = teacher.read(block, Novelty(teacher.schema, unseen_categories=False))
    if rows is None:
        return None
    is_aside = teacher.parts.of_rows(hashes, rows.facts) == ASIDE
    others = np.flatnonzero(~np.isin(rows.facts.source_rows, opening))  # type: ignore[arg-type]
    order = np.random.default_rng(block.start).permutation(others)
    return Batch(rows.X[order], rows.y[order], is_aside[order])


def stream(recipe: Recipe, folds: Folds, opening: Array, batches: Kept, seconds: float) -> Streamed:
    """``opening`` are rows of the folds. They are a random sample, so their scales hold for all rows."""
    started = time.monotonic()
    y = folds.y[opening]
    predictor, X = prepare(recipe, folds, opening, folds.task.targets(y, len(folds.outputs)))
    classes = {"classes": folds.outputs} if isinstance(folds.task, Classes) else {}
    predictor.estimator.partial_fit(X, folds.task.fit_target(y, folds.outputs), **classes)

    def fed(predictor: Predictor, aside: bool, share: float) -> tuple[Predictor, int]:
        left = share * seconds - (time.monotonic() - started)
        return batches.shuffled().gather(partial(_feed, predictor, aside, left))()

    judged, most = fed(predictor, aside=False, share=_JUDGED_SHARE)
    final, rest = fed(judged, aside=True, share=1.0)
    return Streamed(judged, final, len(y) + most + rest)


def _feed(
    predictor: Predictor, aside: bool, seconds: float, batches: Iterable[Batch | None]
) -> tuple[Predictor, int]:
    deadline = time.monotonic() + seconds
    fed = 0
    for batch in filter(None, batches):
        rows = np.flatnonzero(batch.is_aside == aside)
        for start in range(0, len(rows), _BATCH):
            if time.monotonic() > deadline:
                return predictor, fed
            some = rows[start : start + _BATCH]
            y = TASKS[predictor.task].fit_target(batch.y[some], predictor.outputs)
            predictor.estimator.partial_fit(predictor.prepared(batch.X[some]), y)
            fed += len(some)
    return predictor, fed
