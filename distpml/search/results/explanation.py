"""Has Ray's workers measure which features and views the delivered model rests on."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from distpml.data.schema import Schema
from distpml.evaluation.blending import Selection
from distpml.evaluation.importance import MOST_OUTPUTS, Subject
from distpml.evaluation.results import Trial
from distpml.features.kind import PLAIN, TOKENS, is_count
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe
from distpml.numerics.arrays import Matrix, dense
from distpml.numerics.views import observed_views
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job
from distpml.search.results.alone import telling_alone
from distpml.search.results.feature_tables import feature_tables
from distpml.search.results.view_worth import MOST_SOURCES, Views, folds_for_views, sources_of, view_worth
from distpml.tuning.proposer import Proposer

if TYPE_CHECKING:
    from distpml.runtime.session import Session

_PARTS = "distpml.evaluation.importance:measure_parts"
_VIEWS = "distpml.evaluation.view_worth:predict_with_views"
_MOST_FOLDS = 10
_ENOUGH_ROWS = 3000
_FITS_PER_FOLD = 3.0  # what measuring a blend's features comes to
_ANSWERING_SECONDS = 1.5  # for a fold's thousands of edited rows, however few it has itself
_VIEWS_SHARE = 0.35  # of the time, which the features leave
_SENDING = 0.02  # seconds
_EXPLAINED_COLUMNS = 60
_TYPICAL_ROWS = 5000


@dataclass(frozen=True)
class Explanation:
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    folds: int = 0  # that the features were measured on
    worth: pd.DataFrame | None = None  # of each source
    refitted: str = ""  # the method that it is of
    lacks_refits: bool = False
    planned_folds: int = 0
    alone: Sequence[str] = ()  # the columns that go with the answer on their own


def can_explain(job: Job, trial: Trial) -> bool:
    """A fine-tuned encoder knows no single words, so the best other trial is explained in its place."""
    return not any(space.resumes for space in job.spaces if space.name == trial.method)


def explaining_seconds(job: Job, fold_seconds: float, slots: int) -> float:
    """What it takes, if a fold takes so long."""
    if not job.settings.explain:
        return 0.0
    features = (_FITS_PER_FOLD * fold_seconds + _ANSWERING_SECONDS) * _fold_count(job)
    return 1 + (features + (fold_seconds + 0.1) * _refits(job)) / slots


def explain(
    job: Job,
    end: Conclusion,
    proposer: Proposer,
    session: "Session",
    seconds: float = inf,
) -> Explanation:
    """The features come first. What fails, or is not done in so many seconds, is left out."""
    choice, calibration = end.choice, end.model.calibration
    members = [proposer.study.trials[number] for number in choice.numbers]
    if not all(can_explain(job, trial) for trial in members):
        members = job.metric.ranked(
            each for each in proposer.study.trials.values() if can_explain(job, each)
        )[:1]
        choice, calibration = Selection(tuple(trial.number for trial in members)), None
    recipes = [proposer.recipe(number) for number in choice.numbers]
    folds = job.folds
    schema = job.dataset.schema
    if not job.settings.explain or seconds <= 0 or not recipes or any(recipe.untouched for recipe in recipes):
        return Explanation()
    from distpml.runtime import fold_task  # a search without time for Ray never imports it

    deadline = time.monotonic() + seconds
    limits = replace(proposer.rules.limits, seconds=None)

    def run(task: str, recipe: Recipe, calls: Sequence[tuple[Any, ...]], share: float = 1.0) -> list[Any]:
        """None for each that has no answer once that share of the time is up."""
        until = deadline - (1 - share) * seconds if seconds < inf else inf
        started = [fold_task.submit(task, recipe, proposer.folds, *each, limits=limits) for each in calls]
        return [fold_task.collect(each, limits, _left(until)).value for each in started]

    outputs = np.arange(len(schema.outputs))
    if len(outputs) > MOST_OUTPUTS:
        carriers = folds.task.output_rows(folds.y[folds.searched], len(outputs))
        outputs = np.sort(np.argsort(-carriers, kind="stable")[:MOST_OUTPUTS])
    subject = Subject(schema, recipes, choice, calibration, outputs)
    shared = session.share(subject)
    main = _to_refit(
        job,
        [*members, *filter(None, [end.baseline_trial])],
        _VIEWS_SHARE * seconds * max(session.slots(limits), 1),
    )

    def refit(sets: Sequence[Views], count: int) -> dict[Views, Sequence[Prediction]]:
        calls = [(views, fold) for views in sets for fold in range(count) if _left(deadline) != 0]
        found = run(_VIEWS, proposer.recipe(main), calls)
        by_set = {views: found[place * count :][:count] for place, views in enumerate(sets)}
        return {views: parts for views, parts in by_set.items() if len(parts) == count and None not in parts}

    planned = _fold_count(job)
    measured = run(
        _PARTS, recipes[0], [(shared, fold) for fold in range(planned)], 1 - _VIEWS_SHARE * bool(_refits(job))
    )
    measured = [each for each in measured if each is not None]
    tables = feature_tables(subject, folds, measured) if measured else {}
    worth = view_worth(schema, folds, job.assessed_by, refit)
    lacks = worth is None and 1 < len(set(sources_of(schema))) <= MOST_SOURCES
    method = proposer.study.trials[main].method
    return Explanation(tables, len(measured), worth, method, lacks, planned, telling_alone(schema, folds))


def _refits(job: Job) -> int:
    sources = len(set(sources_of(job.dataset.schema)))
    return (2 * sources + 1) * folds_for_views(job.folds) * (1 < sources <= MOST_SOURCES)


def _to_refit(job: Job, trials: Sequence[Trial], seconds: float) -> int:
    """The best of these trials whose refits take no more CPU seconds than that, or else the quickest."""
    ranked = job.metric.ranked(trials)
    costs = [_refits(job) * (trial.folds[0].seconds_alone + _SENDING) for trial in ranked]
    return next(
        trial.number for trial, cost in zip(ranked, costs, strict=True) if cost <= max(seconds, min(costs))
    )


def typical_values(schema: Schema, X: Matrix, ranked: pd.DataFrame | None) -> dict[str, list[float]]:
    """The training means of the columns that `predict --explain` is to weigh: all, or the most important."""
    owners = schema.feature_owners
    places = {
        c.name: place for place, c in enumerate(schema.columns) if not any(map(is_count, c.kind.features()))
    }
    if len(places) > _EXPLAINED_COLUMNS:
        plain = {view.name for view in schema.views if view.unit == PLAIN}
        names = [] if ranked is None else ranked["feature"][ranked["view"].isin(plain)].tolist()
        places = {name: places[name] for name in [*schema.image_columns, *names][:_EXPLAINED_COLUMNS]}
    X = X[:: 1 + X.shape[0] // _TYPICAL_ROWS]
    observed = observed_views(X, schema.view_sizes)
    view_of = np.repeat(np.arange(len(schema.views)), schema.view_sizes)
    typical = {}
    for name, place in places.items():
        features = np.flatnonzero((owners == place) & (np.array(schema.view_units)[view_of] != TOKENS))
        values = dense(X[:, features])[observed[:, view_of[features[0]]]].astype(float)
        typical[name] = (np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)).tolist()
    return typical


def _fold_count(job: Job) -> int:
    splits = job.folds.splits[: len(job.folds.splits) // job.folds.repeats]
    enough = int(np.searchsorted(np.cumsum([len(split.test) for split in splits]), _ENOUGH_ROWS)) + 1
    return min(max(enough, 3), len(splits), _MOST_FOLDS)


def _left(deadline: float) -> float | None:
    return None if deadline == inf else max(deadline - time.monotonic(), 0)
