"""Makes the summary and trials.csv of a concluded search."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from math import isfinite
from statistics import pstdev
from typing import Any

import numpy as np
import pandas as pd

from distpml.data.checks.telling_gaps import telling_gaps
from distpml.data.dataset import Dataset
from distpml.errors import only_notes, without_notes
from distpml.evaluation.blending import Selection
from distpml.evaluation.results import State, Trial
from distpml.evaluation.risk_checks import calibration_lines
from distpml.metrics.labels import wholly_right
from distpml.metrics.metric import Metric
from distpml.reporting.summary import (
    Baseline,
    DataSummary,
    Estimate,
    Explained,
    FailedMethod,
    GroupScore,
    Leader,
    Member,
    Outcome,
    ScoredTrial,
    Splits,
    Summary,
    Trivial,
)
from distpml.search.assess import Assessment
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job
from distpml.search.publishing.entries import versions
from distpml.search.results.noise_summary import summarise_noise
from distpml.tasks.catalog import LABELS
from distpml.tasks.categorical import Categorical
from distpml.tuning.limits import OUT_OF_TIME, TIMED_OUT
from distpml.tuning.study import Study

_MOST_GROUPS = 50
_MOST_EXCLUDED = 200


def trials_table(study: Study, metric: Metric) -> pd.DataFrame:
    """trials.csv. An outdated trial may have been scored by another metric, and then has no score."""
    columns = (
        "number",
        "method",
        "state",
        "score",
        "params",
        "seconds",
        "error",
        "fold_scores",
        "nodes",
        "rung_scores",
        "outdated",
    )
    rows = [
        (
            trial.number,
            trial.method,
            trial.state.value,
            trial.score(metric.name) if _has(trial, metric) else None,
            json.dumps(trial.params),
            round(trial.seconds, 3),
            trial.error,
            json.dumps(trial.scores(metric.name) if _has(trial, metric) else []),
            json.dumps([fold.node for fold in trial.folds]),
            json.dumps({rung.rows: rung.score for rung in trial.rungs}),
            int(trial.number not in study.trials),
        )
        for trial in study.record()
    ]
    return pd.DataFrame(rows, columns=columns)


def _has(trial: Trial, metric: Metric) -> bool:
    return all(metric.name in fold.metrics for fold in trial.folds)


def summarise(
    job: Job,
    study: Study,
    end: Conclusion,
    assessment: Assessment,
    needs_trust: bool,
    groups: pd.DataFrame | None = None,
) -> Summary:
    """summary.json. ``needs_trust`` says that loading the model runs code, and ``groups`` is groups.csv."""
    whole = job.whole or job
    dataset = whole.dataset
    folds = whole.folds
    metric = job.metric
    trials = study.finished()
    beyond = end.beyond_sample
    behind = methods_behind(trials, metric)
    has_estimate = isfinite(assessment.quality.score.value)
    return Summary(
        task=dataset.task.value,
        metric=metric.name,
        higher_is_better=metric.sign > 0,
        best=_best(job, trials, end),
        ensemble=_members(end.choice, trials, metric),
        ensemble_lead=end.choice.lead,
        holdout=_holdout_metrics(job, assessment),
        estimate=_estimate(job, end, assessment, groups) if has_estimate else None,
        trials={state.value: sum(trial.state is state for trial in study.record()) for state in State},
        leaderboard=_leaderboard(trials, metric),
        cv_measured_on=job.folds.judged_on,
        folds=len(folds.splits) // folds.repeats,
        ensemble_allowed=job.settings.ensemble,
        too_costly=list(job.too_costly),
        model_needs_trust=needs_trust,
        data=_data(dataset, job.fingerprint, beyond.warnings if beyond else ()),
        versions=versions(),
        noise=summarise_noise(job, end, end.audit, assessment) if end.audit else None,
        promised=job.settings.promised,
        subgroup_columns=list(dataset.facts.subgroups),
        splits=Splits(
            job.folds.drawn_by,
            job.folds.repeats,
            job.judge.test is not None,
            job.scheme.too_small,
            job.scheme.few_events,
        ),
        subsample=job.subsample,
        explained=_explained(end) if job.settings.explain else None,
        encoders=dataset.schema.encoders,
        out_of_time=[name for name in _out_of_time(job, trials) if name not in behind],
        behind=behind,
        all_rows=beyond.record if beyond else None,
        seconds_needed=beyond.seconds_needed if beyond else job.seconds_needed,
    )


def _best(job: Job, trials: Sequence[Trial], end: Conclusion) -> ScoredTrial:
    """The trial that is delivered or, beside a blend, the best single one."""
    if end.choice.numbers:
        chosen = next(trial for trial in trials if trial.number == end.choice.numbers[0])
        best = job.metric.ranked(trials)[0] if end.choice.blend else chosen
        return ScoredTrial(**_fields(best, job.metric))
    if end.unfinished:
        return ScoredTrial(end.unfinished.method, None, end.unfinished.params, None)
    return ScoredTrial(job.dataset.task.baseline, None, {}, None)


def _members(choice: Selection, trials: Sequence[Trial], metric: Metric) -> list[Member]:
    if choice.blend is None:
        return []
    by_number = {trial.number: trial for trial in trials}
    weights = zip(choice.numbers, choice.blend.weights.tolist(), strict=True)
    return [Member(**_fields(by_number[number], metric), weight=weight) for number, weight in weights]


def _explained(end: Conclusion) -> Explained:
    if not (found := end.explanation):
        return Explained(0, [], 0, "")
    table = found.tables.get("features.csv")
    clear = [] if table is None else table["feature"][table["clear"] == 1].tolist()
    return Explained(
        found.folds,
        clear[:5],
        len(clear),
        found.refitted,
        found.lacks_refits,
        found.planned_folds,
        found.alone[:5],
    )


def methods_behind(trials: Sequence[Trial], metric: Metric) -> list[str]:
    """Those without a complete trial that every method with one beat on the first fold."""
    firsts: dict[str, float] = {}
    for trial in trials:
        if trial.folds and (score := trial.folds[0].metrics.get(metric.name)) is not None:
            firsts[trial.method] = max(firsts.get(trial.method, -np.inf), metric.sign * score)
    complete = {trial.method for trial in metric.ranked(trials)}
    least = min((firsts[name] for name in complete & firsts.keys()), default=-np.inf)
    return [name for name, gain in firsts.items() if gain < least]


def _out_of_time(job: Job, trials: Sequence[Trial]) -> list[str]:
    """The methods that have no complete trial for lack of time."""

    def is_short_of_time(method: str) -> bool:
        own = [trial for trial in trials if trial.method == method]
        if not own:
            return job.settings.seconds is not None
        return not job.metric.ranked(own) and any(OUT_OF_TIME in t.error or TIMED_OUT in t.error for t in own)

    return [space.name for space in job.spaces if is_short_of_time(space.name)]


def _holdout_metrics(job: Job, assessment: Assessment) -> dict[str, float]:
    """The summary's ``holdout``. For data too small for the default holdout, it has the folds' estimate."""
    quality = assessment.quality
    if job.scheme.too_small and job.assessed_by.name in quality.metrics:
        return quality.metrics | {job.assessed_by.name: quality.score.value}
    return quality.metrics if job.judge.is_held_out else {}


def _data(dataset: Dataset, fingerprint: str, further: Sequence[str]) -> DataSummary:
    remarks = [
        *dataset.remarks,
        *further,
        *telling_gaps(dataset),
        *dataset.task.warnings(dataset.y, dataset.outputs),
    ]
    return DataSummary(
        dataset.name,
        fingerprint,
        dataset.population.rows if dataset.population else len(dataset.y),
        len(dataset.schema.columns),
        warnings=list(map(str, without_notes(remarks))),
        notes=list(map(str, only_notes(remarks))),
        outcome=_outcome(dataset),
        excluded=dataset.excluded[:_MOST_EXCLUDED],
        views=len(dataset.schema.declared_views),
        has_text=dataset.schema.has_counts,
        group_column=dataset.schema.group_column,
        incomplete_rows=_incomplete_rows(dataset),
    )


def _outcome(dataset: Dataset) -> Outcome:
    task, y, names = dataset.task, dataset.y, dataset.outputs
    is_event = task.is_event(y, len(names))
    event = ", ".join(dataset.schema.spellings.get("event_values", ()))
    if is_event is not None and task.class_count(len(names)):
        event = names[y[is_event.argmax()]]
    found = task.statistics(y, names)
    return Outcome(
        columns=dataset.schema.answer_columns[:_MOST_EXCLUDED] or names[: not isinstance(task, Categorical)],
        outputs=len(names),
        event=event,
        events=None if is_event is None or dataset.population else int(is_event.sum()),
        horizons=found.get("horizons", ()),
        median_follow_up=found.get("median_follow_up"),
    )


def _incomplete_rows(dataset: Dataset) -> int | None:
    X = dataset.X
    return (
        int(np.isnan(X).any(axis=1).sum()) if isinstance(X, np.ndarray) and not dataset.population else None
    )


def _estimate(job: Job, end: Conclusion, assessment: Assessment, groups: pd.DataFrame | None) -> Estimate:
    quality, sample = assessment.quality, job.judge.sample
    name = job.assessed_by.name
    baseline = None
    if rival := quality.baseline:
        score = quality.score.value - rival.lead.value
        tuned = end.baseline_trial is not None
        baseline = Baseline(job.dataset.task.baseline, tuned, score, rival.metrics, rival.lead)
    trivial = None
    if rival := quality.trivial:
        trivial = Trivial(assessment.trivial_answer, rival.metrics[name], rival.metrics, rival.lead)
    lines = [] if groups is None or len(groups) > _MOST_GROUPS else groups.itertuples(index=False)
    right = wholly_right(sample.y, end.prediction, sample.weights) if sample.task == LABELS else None
    return Estimate(
        **asdict(quality.score),
        source="holdout" if job.judge.is_held_out else "cross-validation",
        measured_on=assessment.measured_on,
        rows=len(sample.firsts),
        correction=assessment.correction,
        metrics=quality.metrics,
        baseline=baseline,
        trivial=trivial,
        metric=name,
        wholly_right=float(right) if right is not None else None,
        events=sample.events(len(job.judge.outputs)),
        calibration=calibration_lines(sample, end.prediction, job.judge.outputs),
        weighted=sample.weights is not None,
        groups=[GroupScore(group, rows, score if isfinite(score) else None) for group, rows, score in lines],
    )


def _fields(trial: Trial, metric: Metric) -> dict[str, Any]:
    return {
        "method": trial.method,
        "number": trial.number,
        "params": trial.params,
        "cv_score": trial.score(metric.name),
        "cv_std": pstdev(trial.scores(metric.name)),
    }


def _leaderboard(trials: Sequence[Trial], metric: Metric) -> list[Leader | FailedMethod]:
    """Each method's best trial, best first; then the methods that completed none."""
    lines: list[Leader | FailedMethod] = []
    for method in dict.fromkeys(trial.method for trial in (*metric.ranked(trials), *trials)):
        own = [trial for trial in trials if trial.method == method]
        count = len(own)
        seconds = sum(trial.seconds for trial in own)
        if ranked := metric.ranked(own):
            lines.append(Leader(**_fields(ranked[0], metric), trials=count, seconds=seconds))
        else:
            error = next((trial.error for trial in own if trial.error), "")
            lines.append(FailedMethod(method=method, error=error, trials=count, seconds=seconds))
    return lines
