"""Makes the summary and trials.csv of a concluded search."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from math import isfinite
from statistics import pstdev
from typing import Any

import pandas as pd

from distpml.data.dataset import Dataset
from distpml.data.leaks import shared_texts
from distpml.evaluation.results import State, Trial
from distpml.metrics.metric import Metric
from distpml.reporting.summary import (
    Baseline,
    DataSummary,
    Estimate,
    FailedMethod,
    Leader,
    Member,
    ScoredTrial,
    Summary,
)
from distpml.workflows.assessment import Assessment
from distpml.workflows.conclusion import Conclusion
from distpml.workflows.job import Job
from distpml.workflows.logbook import versions
from distpml.workflows.noise_summary import summarise_noise


def trials_table(trials: Sequence[Trial], metric: Metric) -> pd.DataFrame:
    columns = ("number", "method", "state", "score", "params", "seconds", "error", "fold_scores", "nodes")
    rows = [
        (
            trial.number,
            trial.method,
            trial.state.value,
            trial.score(metric.name),
            json.dumps(trial.params),
            round(trial.seconds, 3),
            trial.error,
            json.dumps(trial.scores(metric.name)),
            json.dumps([fold.node for fold in trial.folds]),
        )
        for trial in trials
    ]
    return pd.DataFrame(rows, columns=columns)


def summarise(
    job: Job, trials: Sequence[Trial], end: Conclusion, assessment: Assessment, needs_trust: bool
) -> Summary:
    dataset, metric, choice = job.dataset, job.metric, end.choice
    ranked, by_number = metric.ranked(trials), {trial.number: trial for trial in trials}
    stand_in = ScoredTrial(dataset.task.baseline, None, {}, None)
    members = zip(choice.numbers, choice.blend.weights.tolist(), strict=True) if choice.blend else ()
    return Summary(
        task=dataset.task.value,
        metric=metric.name,
        higher_is_better=metric.sign > 0,
        best=ScoredTrial(**_fields(ranked[0], metric)) if ranked else stand_in,
        ensemble=[Member(**_fields(by_number[number], metric), weight=weight) for number, weight in members],
        ensemble_lead=choice.lead,
        holdout=assessment.metrics if assessment.on_holdout else {},
        estimate=_estimate(dataset, end, assessment) if isfinite(assessment.score.value) else None,
        trials={state.value: sum(trial.state is state for trial in trials) for state in State},
        leaderboard=_leaderboard(trials, metric),
        cv_measured_on=job.folds.judged_on,
        folds=len(job.folds.splits),
        ensemble_allowed=job.settings.ensemble,
        too_costly=list(job.too_costly),
        model_needs_trust=needs_trust,
        data=DataSummary(
            dataset.name,
            job.fingerprint,
            len(dataset.y),
            len(dataset.schema.columns),
            [*dataset.warnings, *shared_texts(dataset, job.folds.parts)],
        ),
        versions=versions(),
        noise=summarise_noise(job, end, end.audit) if end.audit else None,
    )


def _estimate(dataset: Dataset, end: Conclusion, assessment: Assessment) -> Estimate:
    baseline = None
    if assessment.lead:
        baseline = Baseline(
            method=dataset.task.baseline,
            tuned=end.baseline_trial is not None,
            score=assessment.score.value - assessment.lead.value,
            metrics=assessment.baseline_metrics,
            difference=assessment.lead,
        )
    return Estimate(
        **asdict(assessment.score),
        source="holdout" if assessment.on_holdout else "cross-validation",
        measured_on=assessment.measured_on,
        rows=len(assessment.reference.y),
        correction=assessment.correction,
        metrics=assessment.metrics,
        baseline=baseline,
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
        count, seconds = len(own), sum(trial.seconds for trial in own)
        if ranked := metric.ranked(own):
            lines.append(Leader(**_fields(ranked[0], metric), trials=count, seconds=seconds))
        else:
            lines.append(FailedMethod(method=method, error=own[0].error, trials=count, seconds=seconds))
    return lines
