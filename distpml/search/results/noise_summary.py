"""The part of the summary that is about label noise."""

from math import isfinite

import numpy as np

from distpml.evaluation.audit import Audit
from distpml.evaluation.learning_curve import LearningCurve
from distpml.model.promises import keep_promise
from distpml.reporting.summary import Noise, Outlook
from distpml.search.assess import Assessment
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job

_USUAL_ACCURACY = 0.9
_NEXT_ROWS = 200
_WORTH_LABELLING = 0.005  # in the metric, for so many rows
_WORTH_CHECKING = 0.1  # errors that are left, per given label


def summarise_noise(job: Job, end: Conclusion, audit: Audit, assessment: Assessment) -> Noise:
    review = audit.review
    quality = audit.quality
    accuracy = job.settings.promised.get("accuracy", _USUAL_ACCURACY)
    route = audit.calibration.routing and audit.calibration.routing.at_accuracy(accuracy)
    cut = end.model.promised and keep_promise(end.model, end.model.promised).cut
    drawn = job.dataset.facts.drawn
    pooled = 0 if review.pooled is None else int(review.pooled.sum())
    score = quality.score if quality else None
    errors = None
    if audit.false_share:
        doubts = np.abs(audit.beliefs - review.given)[~review.verified]
        errors = float(doubts[review.given[~review.verified] > 0].sum() if review.one_class else doubts.sum())
    return Noise(
        chances=audit.are_chances,
        trained_on_chances=job.folds.chances_of(job.folds.everything) is not None,
        verified_rows=int(review.verified.sum()),
        checked_rows=int(review.checked.sum()) + pooled,
        random_rows=0 if drawn is None else int(drawn.sum()),
        score=assessment.quality.score if assessment.measured_on == "checked rows" else score,
        verified_score=None if quality else _verified_score(job, end),
        false_share=audit.false_share,
        forgotten_share=audit.forgotten_share,
        errors_left=errors,
        worth_checking=audit.is_doubted
        and not review.verified.all()
        and (errors is None or bool(errors >= _WORTH_CHECKING * review.given.sum())),
        unattended_rows=route.rows if route and route.rows else None,
        unattended_accuracy=accuracy,
        answered_rows=cut.rows if cut else None,
        outlook=_outlook(job, assessment.curve),
        precision_measured_on=audit.calibration.measured_on,
        doubted=audit.is_doubted,
    )


def _outlook(job: Job, curve: LearningCurve | None) -> Outlook | None:
    dataset = job.dataset
    if not (curve and dataset.pool):
        return None
    metric = "accuracy" if job.folds.categorical_task.picks_one else "micro_f1"
    rows = min(_NEXT_ROWS, len(dataset.pool))
    gain = max(curve.gain(metric, len(dataset.y), len(dataset.y) + rows), 0.0)
    return Outlook(len(dataset.pool), rows, metric, gain, gain >= _WORTH_LABELLING * rows / _NEXT_ROWS)


def _verified_score(job: Job, end: Conclusion) -> float | None:
    """The out-of-fold score on the verified rows alone, if only some rows are verified."""
    rows = job.folds.everything
    verified = job.folds.facts.verified
    if verified is None or end.out_of_fold is None or not verified.any() or verified.all():
        return None
    score = job.assessed_by.compute(job.folds.y[rows][verified[rows]], end.out_of_fold[verified[rows]])
    return score if isfinite(score) else None
