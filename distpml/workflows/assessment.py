"""Scores the chosen model on the best labels at hand. True labels are read only here, once all is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from distpml.data.dataset import Dataset
from distpml.evaluation.folds import Folds
from distpml.evaluation.results import Trial
from distpml.evaluation.uncertainty import Interval, bootstrap, optimism
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.workflows.conclusion import Conclusion


@dataclass(frozen=True, eq=False)
class Reference:
    """What the assessed rows are scored against."""

    kind: str  # "truth", "verified rows", "candidates" or "target"
    y: Array
    groups: Array | None

    def score(self, metric: Metric, prediction: Prediction) -> float:
        return metric.compute(self.y, prediction)


@dataclass(frozen=True)
class Assessment:
    reference: Reference
    measured_on: str  # the reference's kind, or "checked rows"
    on_holdout: bool
    metrics: dict[str, float]
    score: Interval
    correction: float  # already in ``score``; without a holdout, for having been chosen on the same rows
    baseline_metrics: dict[str, float]
    lead: Interval | None  # the score minus the baseline's


def assess(
    dataset: Dataset, folds: Folds, metric: Metric, trials: Sequence[Trial], end: Conclusion
) -> Assessment:
    reference = _reference(dataset, folds.rows[end.assessed])
    y, prediction = reference.y, end.prediction
    on_holdout = folds.has_holdout
    correction = baseline_correction = 0.0
    if not on_holdout and end.choice.numbers:
        correction = -metric.sign * optimism(metric, trials)
        if end.baseline_trial:
            own = [trial for trial in trials if trial.method == end.baseline_trial.method]
            same = end.choice.numbers == (end.baseline_trial.number,)
            baseline_correction = correction if same else -metric.sign * optimism(metric, own)
    measured_on, baseline_metrics, lead = reference.kind, {}, None
    if reference.kind != "truth" and end.audit and (true := end.audit.quality):
        measured_on, score, metrics = "checked rows", true.score, true.metrics
        baseline_metrics, lead = true.baseline_metrics, true.lead
    else:
        score, metrics = bootstrap(metric, y, prediction, reference.groups), folds.task.measure(y, prediction)
        if end.baseline is not None:
            baseline_metrics = folds.task.measure(y, end.baseline)
            lead = bootstrap(metric, y, prediction, reference.groups, end.baseline)
    score, lead = score.shifted(correction), lead and lead.shifted(correction - baseline_correction)
    return Assessment(reference, measured_on, on_holdout, metrics, score, correction, baseline_metrics, lead)


def _reference(dataset: Dataset, rows: Array) -> Reference:
    kind, y = "candidates", dataset.y
    if dataset.truth is not None:
        kind, y = "truth", dataset.truth
    elif not dataset.task.has_candidates:
        kind = "target"
    elif dataset.verified is not None and dataset.verified[rows].all():
        kind = "verified rows"  # some of the rows would not do: they may have been picked for being odd
    return Reference(kind, y[rows], None if dataset.groups is None else dataset.groups[rows])
