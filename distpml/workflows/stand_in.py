"""The model for when no trial is complete in time: fitted in the driver, to as many rows as time allows."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from distpml.evaluation.folds import Folds, lay_out
from distpml.evaluation.results import State, Trial
from distpml.evaluation.rungs import score_rung, subsample
from distpml.evaluation.splits import Division, Split
from distpml.metrics.metric import Metric
from distpml.model.recipe import Recipe
from distpml.tuning.study import Study
from distpml.workflows.clock import Clock
from distpml.workflows.conclusion import Conclusion, fall_back
from distpml.workflows.job import Job
from distpml.workflows.spaces import baseline_recipe

_FIRST_ROWS, _STEP = 100, 3
_FEWEST_ROWS = 200
_POWERS = (1.0, 2.5)  # of the rows, with which a fit's time may rise


def stand_in(job: Job, study: Study, clock: Clock, note: Callable[[str], None]) -> tuple[Job, Conclusion]:
    """The job comes back with the rows that were used."""
    fits = len(job.folds.splits) + 3
    trial, recipe = (
        furthest(study.finished(), job.metric, clock.spare(0) / fits),
        baseline_recipe(job.dataset),
    )
    if trial:
        space = next(space for space in job.spaces if space.name == trial.method)
        recipe = space.recipe(study.proposals[trial.number].point)
    name = f"trial {trial.number}, which got furthest," if trial else "the baseline with its defaults"
    note(f"Time ran out before a complete trial could be refitted, so {name} stands in.")
    job = within_time(job, recipe, clock)
    return job, replace(fall_back(job.dataset, job.folds, job.assessed_by, recipe), stand_in=trial)


def furthest(trials: Sequence[Trial], metric: Metric, seconds: float = np.inf) -> Trial | None:
    """The best of the trials that got furthest, among those with a fit that took no more seconds."""

    def merit(trial: Trial) -> tuple[float, float]:
        if trial.folds:
            return np.inf, metric.sign * trial.folds[0].metrics[metric.name]
        return trial.rungs[-1].rows, metric.sign * trial.rungs[-1].score

    def is_usable(trial: Trial) -> bool:
        times = [fit.seconds for fits in (trial.rungs, trial.folds) for fit in fits]
        return trial.state is not State.FAILED and any(took <= seconds for took in times)

    return max(filter(is_usable, trials), key=merit, default=None)


def within_time(job: Job, recipe: Recipe, clock: Clock) -> Job:
    """The job itself, or the same on a subsample, in which every row keeps its fold."""
    folds = job.folds
    if (count := _affordable_rows(folds, recipe, job.assessed_by, clock)) == len(folds.everything):
        return job
    splits = [Split(folds.before_holdout, folds.holdout), *folds.splits[: len(folds.splits) // folds.repeats]]
    kept = np.zeros(len(folds.everything), bool) if job.dataset.verified is None else job.dataset.verified
    kept = kept & (kept.sum() < count / 2)  # a few verified rows are worth more than any others
    for rows in (folds.untested, *(split.test for split in splits)):
        share = int(np.ceil(count * len(rows) / len(kept)))
        kept[folds.rows[rows[subsample(folds, rows, share)]]] = True
    place = kept.cumsum() - 1
    holdout, *splits = (
        Split(*(place[rows[kept[rows]]] for rows in (folds.rows[split.train], folds.rows[split.test])))
        for split in splits
    )
    dataset = job.dataset.at(np.flatnonzero(kept))
    classes = folds.outputs if folds.task.has_classes and not folds.class_codes else None
    thinned = lay_out(dataset, Division(holdout, splits, folds.drawn_by), folds.seed, classes)
    return replace(job, dataset=dataset, folds=thinned, subsample_of=len(kept))


def _affordable_rows(folds: Folds, recipe: Recipe, metric: Metric, clock: Clock) -> int:
    """Times ever larger fits, until they show how far the time will go."""
    everything, trained = len(folds.everything), len(folds.splits[0].train)
    shares = np.array([*(len(split.train) for split in folds.splits), len(folds.searched), everything])
    counts = np.geomspace(min(_FEWEST_ROWS, everything), everything, 50).round().astype(int)
    folds, rows, before, most = replace(folds, scorers={}), _FIRST_ROWS, 0.0, everything
    while everything > _FEWEST_ROWS and rows < trained:
        started = time.monotonic()
        with suppress(ValueError):  # as few rows may cause
            score_rung(recipe, folds, rows, metric.name)
        took = time.monotonic() - started
        power = np.clip(np.log(took / before) / np.log(_STEP), *_POWERS) if before else _POWERS[0]
        needs = [took * ((count * shares / everything / rows) ** power).sum() for count in counts]
        fitting = [count for count, need in zip(counts, needs, strict=True) if need <= clock.spare(count)]
        most = int(max(fitting, default=counts[0]))
        if took * _STEP**power > clock.spare(most) / 8 or (before and most == everything):
            break
        rows, before = rows * _STEP, took
    return most
