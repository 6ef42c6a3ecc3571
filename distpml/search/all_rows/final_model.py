"""After the trials: finishes the models of all rows, and puts the best in the place of the sample's."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from distpml.evaluation.audit import Audit
from distpml.evaluation.blending import Selection
from distpml.evaluation.refit import probe_with
from distpml.evaluation.results import Trial
from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import interval
from distpml.methods.blocks.estimators import BlockModel
from distpml.methods.blocks.trees import Forest
from distpml.methods.catalog import METHODS
from distpml.metrics.classes import OF_ANSWERS
from distpml.metrics.prediction import Prediction
from distpml.model.predictor import Predictor
from distpml.model.recipe import Recipe
from distpml.reporting.progress import Progress
from distpml.reporting.summary import AllRows
from distpml.runtime.blocks import RayRunner
from distpml.search.all_rows.boosting import CrossFitted
from distpml.search.all_rows.groundwork import ENCODING_SHARE, LINEAR_SHARE, Groundwork, stopping_rows
from distpml.search.all_rows.lists import BeliefCurves, extended_lists
from distpml.search.all_rows.streaming import batch_of, can_stream, stream
from distpml.search.all_rows.targets import Targets
from distpml.search.budget import Budget
from distpml.search.conclusion import BeyondSample, Conclusion, with_model
from distpml.search.job import Job
from distpml.search.quick_model import judging_split
from distpml.search.results.label_lists import label_lists
from distpml.tasks.categorical import Categorical
from distpml.tasks.classes import class_weights
from distpml.tuning.space import Space
from distpml.tuning.study import Study

_MOST_SHARE = 0.75  # of the time that the groundwork leaves. The rest is the trials' at least
_USUAL_SHARE = 0.05  # of the limit. Slower trees are a little better, and slow every prediction as much
_SLOWEST = 4
_SPARE = 1.5
_LISTING_SECONDS = 9e-6  # for each row, and a third of it for each output
_JUDGING_SECONDS = 3.0
_LEAVES = (31, 127)
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str  # in words
    judged: Predictor  # saw no row that is set aside
    final: Predictor
    rows: int
    tree_rows: int = 0
    out_of_fold: Prediction | None = None  # of the sample's rows, if it is cross-fitted


def seconds_after_trials(job: Job, work: Groundwork, budget: Budget) -> float:
    """The time to keep from the trials."""
    fitting = _SPARE * _pace(work, budget) * work.boosting.seconds
    if not _may_use(job, "trees"):
        streams = any(can_stream(_defaults(space), job.folds) for space in job.spaces)
        fitting = budget.for_fitting() / 2 if streams else 0.0
    closing = _closing(job, work, has_lists=isinstance(job.dataset.task, Categorical))
    return min(fitting + closing, _MOST_SHARE * budget.for_fitting()) if budget.is_limited else 0.0


def finish(
    job: Job,
    end: Conclusion,
    study: Study,
    trials: Sequence[Trial],
    work: Groundwork,
    runner: RayRunner,
    budget: Budget,
    progress: Progress,
) -> Conclusion:
    """``trials`` are ranked. ``job`` may hold only the rows that judge a quick model: see its ``whole``."""
    whole = job.whole or job

    has_lists = bool(end.audit and end.audit.is_doubted)

    def left() -> float:
        return budget.for_fitting() - _closing(whole, work, has_lists)

    model = CrossFitted(work.linear)
    forests: Sequence[Forest] = ()
    seconds = left()
    if _may_use(job, "trees") and seconds > 0:
        progress.note("Boosting trees on the linear model's scores.")
        model, forests = work.boosting.fit(
            _tree_settings(whole, study, trials, work), _pace(work, budget), left
        )
    targets = _targets(whole, work, model)
    candidates = [_block_candidate(whole, work, model, forests, targets)] * (
        bool(forests) or _may_use(job, "linear")
    )
    streamed = _streamed(whole, study, trials, work, runner, left(), progress)
    candidates += [streamed] if streamed else []

    best = max(candidates, key=lambda each: _merit(job, _answers_of(job, each.judged)), default=None)
    own = end.out_of_fold and end.out_of_fold[judging_split(job.folds).test]
    if best and (own is None or not _is_clearly_better(job, own, _answers_of(job, best.judged))):
        end = _delivering(job, end, best)
    else:
        best = None

    lists = {}
    if end.audit and end.audit.is_doubted:
        progress.note("Looking for doubtful labels in all rows.")
        lists = _lists(job, end.audit, work, model, targets)
    sample_rows = job.subsample.trained_rows if job.subsample else len(whole.dataset.y)
    record = AllRows(
        sample_rows=len(whole.dataset.y),
        learner=best.name if best else "",
        trained_rows=best.rows if best else sample_rows,
        tree_rows=best.tree_rows if best else 0,
        read_rows=work.rows,
        was_compared=bool(candidates),
    )
    is_short = (
        work.share < 1
        or work.linear.progress < 1
        or (_may_use(job, "trees") and seconds < work.boosting.seconds)
    )
    is_short |= bool(streamed and streamed.rows < work.rows)
    needed = _seconds_needed(whole, work, budget) if is_short else None
    beyond = BeyondSample(record, lists, work.seen if best else None, work.warnings, needed)
    return replace(end, beyond_sample=beyond)


def _pace(work: Groundwork, budget: Budget) -> float:
    """How many times more slowly than usual the trees may learn."""
    return float(np.clip(_USUAL_SHARE * budget.seconds / work.boosting.seconds, 1, _SLOWEST))


def _may_use(job: Job, learner: str) -> bool:
    """A user who names the methods gets one of their kind."""
    named = [METHODS[name].in_blocks for name in job.settings.methods]
    return learner in named or not (named or job.settings.spaces)


def _closing(job: Job, work: Groundwork, has_lists: bool) -> float:
    listing = work.rows * _LISTING_SECONDS * (1 + len(job.dataset.outputs) / 3) / work.blocks.cpus**0.5
    return _JUDGING_SECONDS + has_lists * listing


def _seconds_needed(job: Job, work: Groundwork, budget: Budget) -> float:
    """The limit under which each step gets as long as it was measured to need."""
    encoding = work.encoding_seconds
    rest = (work.boosting.seconds + _closing(job, work, has_lists=True)) / work.share / _MOST_SHARE
    steps = max(
        encoding / ENCODING_SHARE,
        encoding + work.linear_seconds / LINEAR_SHARE,
        encoding + work.linear_seconds + rest,
    )
    return budget.limit_for(steps)


def _recipe(job: Job, study: Study, trial: Trial) -> Recipe:
    space = next(space for space in job.spaces if space.name == trial.method)
    return space.recipe(study.proposals[trial.number].point)


def _defaults(space: Space) -> Recipe:
    """The estimator's own. A search of GORR starts from its joint form, which cannot stream."""
    return replace(space, start={}).untuned()


def _tree_settings(job: Job, study: Study, trials: Sequence[Trial], work: Groundwork) -> dict[str, Any]:
    """The best booster's trees, grown with the rows."""
    for trial in trials:
        if trial.method in METHODS and METHODS[trial.method].in_blocks == "trees":
            estimator = _recipe(job, study, trial).build()
            leaves = getattr(estimator, "num_leaves", 0) * (work.rows / len(job.dataset.y)) ** 0.5
            return {"num_leaves": int(np.clip(leaves, *_LEAVES))}
    return {}


def _targets(job: Job, work: Groundwork, model: CrossFitted) -> Targets:
    """With the cut for labels, or the weights of rare classes, that does best on the stopping rows."""
    dataset = job.dataset
    rows = stopping_rows(job.folds)
    scores = model.unseen(work.sample[rows])
    targets = work.teacher.targets.with_rule(scores, dataset.y[rows])
    if job.assessed_by.name not in OF_ANSWERS or not dataset.task.is_imbalanced(dataset.y):
        return targets
    weights = job.folds.weights(judging_split(job.folds).test)
    weighed = (
        replace(targets, class_weights=class_weights(dataset.y[rows], weights, len(dataset.outputs), power))
        for power in _POWERS
    )
    return max(weighed, key=lambda each: _merit(job, each.prediction(scores)))


def _block_candidate(
    job: Job, work: Groundwork, model: CrossFitted, forests: Sequence[Forest], targets: Targets
) -> Candidate:
    scale = work.teacher.scale
    some = job.dataset.X[:2]
    return Candidate(
        "boosted trees on top of a linear model" if forests else "a linear model",
        targets.predictor(BlockModel(scale, work.linear.by_part.mean(axis=0), model.halves), some),
        targets.predictor(BlockModel(scale, work.linear.final, forests), some),
        work.rows,
        sum(forest.rows for forest in forests),
        targets.prediction(model.unseen(work.sample)),
    )


def _streamed(
    job: Job,
    study: Study,
    trials: Sequence[Trial],
    work: Groundwork,
    runner: RayRunner,
    seconds: float,
    progress: Progress,
) -> Candidate | None:
    """The leading trial, if it can stream. Of named methods, the best that can, or else their defaults."""
    recipes = [(f"{trial.method} (trial {trial.number})", _recipe(job, study, trial)) for trial in trials]
    recipes += [(space.name, _defaults(space)) for space in job.spaces]
    recipes = recipes if job.settings.methods or job.settings.spaces else recipes[: bool(trials)]
    name, recipe = next((pair for pair in recipes if can_stream(pair[1], job.folds)), ("", None))
    if recipe is None or seconds < 2 * work.encoding_seconds * work.share:
        return None
    population = job.dataset.population
    assert population
    assert job.dataset.source_rows is not None
    started = time.monotonic()
    opening = judging_split(job.folds).train
    read = partial(batch_of, work.teacher, job.dataset.source_rows[job.folds.rows[opening]])
    batches = runner.keep(
        population.pieces,
        population.request,
        read,
        f"For {name}, encoding",
        lambda: time.monotonic() - started < seconds / 2,
    )
    progress.note(f"Streaming the rows through {name}.")
    found = stream(recipe, job.folds, opening, batches, seconds - (time.monotonic() - started))
    return Candidate(f"{name} in its streaming form", found.judged, found.final, found.rows)


def _answers_of(job: Job, predictor: Predictor) -> Prediction:
    return predictor.predict(job.folds.features(judging_split(job.folds).test))


def _merit(job: Job, prediction: Prediction) -> float:
    """On the stopping rows, against what the trials are scored by."""
    folds = job.folds
    rows = judging_split(folds).test
    metric = job.assessed_by
    score = metric.compute(folds.answers[rows], prediction.without(folds.unknown(rows)), folds.weights(rows))
    return float(np.nan_to_num(metric.sign * score, nan=-np.inf))


def _is_clearly_better(job: Job, prediction: Prediction, other: Prediction) -> bool:
    """A tie goes to all rows: that fit is steadier than a sample's, and is judged here by its halves."""
    folds = job.folds
    rows = judging_split(folds).test
    facts = folds.facts.at(rows)
    sample = Sample(folds.task, folds.answers[rows], rows, facts.units, facts.weights)
    lead = interval(
        job.assessed_by, sample, *(each.without(folds.unknown(rows)) for each in (prediction, other))
    )
    ends = [lead.value if end is None else end for end in (lead.low, lead.high)]
    return all(job.assessed_by.sign * end > 0 for end in ends)


def _delivering(job: Job, end: Conclusion, best: Candidate) -> Conclusion:
    folds = job.folds
    test = job.judge.test
    judged = probe_with(
        best.final if test else best.judged,
        test.X if test else folds.features(folds.holdout),
        folds.view_sizes,
        hide_each_view=len(folds.view_sizes) > 1,
    )
    whole = (job.whole or job).dataset
    places = np.searchsorted(whole.source_rows, job.dataset.source_rows)  # type: ignore[arg-type]
    out_of_fold = best.out_of_fold and best.out_of_fold[places[folds.rows[folds.everything]]]
    return with_model(
        job, replace(end, choice=Selection(end.choice.numbers[:1])), best.final, judged, out_of_fold
    )


def _lists(job: Job, audit: Audit, work: Groundwork, model: CrossFitted, targets: Targets) -> dict[str, Any]:
    whole = (job.whole or job).dataset
    places = np.searchsorted(whole.source_rows, job.dataset.source_rows)  # type: ignore[arg-type]
    curves = BeliefCurves.fit(targets.prediction(model.unseen(work.sample[places])).scores, audit)
    lists = label_lists(job.dataset, audit, job.folds.seed)
    del lists["to_verify.csv"]  # its random rows are as good from the sample
    return extended_lists(lists, job.dataset, curves, model, targets, work.blocks)
