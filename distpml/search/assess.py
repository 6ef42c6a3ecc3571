"""Scores the chosen model on the judge's rows. True labels are first used here, once all is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from distpml.evaluation.folds import Folds
from distpml.evaluation.learning_curve import LearningCurve
from distpml.evaluation.optimism import optimism
from distpml.evaluation.quality import Quality, Rival, judge_quality, trivial_answer
from distpml.evaluation.results import Trial
from distpml.evaluation.uncertainty import Interval, interval
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job


@dataclass(frozen=True)
class Assessment:
    """How good the delivered model is.

    Attributes:
        quality: Its score, and its leads over the baseline and the trivial answer.
        measured_on: What the judge scores against, or "checked rows" for an estimate from those.
        correction: For having been chosen on the rows that judge it. ``quality`` includes it.
        trivial_answer: That answer, in words.
        curve: What more rows are worth, where someone is labelling.
    """

    quality: Quality
    measured_on: str
    correction: float
    trivial_answer: str
    curve: LearningCurve | None = None


def assess(
    job: Job, trials: Sequence[Trial], end: Conclusion, curve: LearningCurve | None = None
) -> Assessment:
    """Score the model, and take off what it gained by being the best of ``trials`` on the same rows."""
    trivial, trivial_in_words = trivial_answer(job.folds, job.dataset.outputs)
    quality, measured_on = _measure(job, end, trivial)
    if curve and measured_on == "checked rows":
        quality = replace(quality, score=up_to_all_rows(quality.score, job.assessed_by, job.folds, curve))
    if job.judge.is_held_out or not end.choice.numbers:
        return Assessment(quality, measured_on, 0.0, trivial_in_words, curve)

    flattery = end.choice.flattery if job.metric.name == job.assessed_by.name else 0.0
    correction = _correction(job, trials) - job.assessed_by.sign * flattery
    baseline_correction = _baseline_correction(job, trials, end, correction)
    corrected = replace(
        quality,
        score=quality.score.corrected(correction).within(*job.assessed_by.bounds),
        baseline=_corrected(quality.baseline, correction - baseline_correction),
        trivial=_corrected(quality.trivial, correction),
    )
    return Assessment(corrected, measured_on, correction, trivial_in_words, curve)


def up_to_all_rows(score: Interval, metric: Metric, folds: Folds, curve: LearningCurve) -> Interval:
    """Fits to part of the rows gave the score, so its interval also reaches as far as all rows should."""
    gain = curve.gain(metric.name, len(folds.splits[0].train), len(folds.everything))
    if score.low is None or score.high is None or metric.sign * gain <= 0:
        return score
    return replace(score, low=score.low + min(gain, 0), high=score.high + max(gain, 0)).within(*metric.bounds)


def _measure(job: Job, end: Conclusion, trivial: Prediction) -> tuple[Quality, str]:
    """The truth and test rows come first. An estimate from checked rows beats the labels as given."""
    judge = job.judge
    estimated = end.audit.quality if end.audit else None
    if estimated and judge.against != "truth" and not judge.test:
        return estimated, "checked rows"
    quality = judge_quality(
        partial(interval, job.assessed_by, judge.sample),
        judge.sample.measure,
        end.prediction,
        end.baseline,
        judge.align_constant(trivial),
    )
    return quality, judge.against


def _correction(job: Job, trials: Sequence[Trial]) -> float:
    """What to add to the score of the best of these trials."""
    metric = job.assessed_by
    return -metric.sign * optimism(metric, trials, job.folds.repeats)


def _baseline_correction(job: Job, trials: Sequence[Trial], end: Conclusion, of_model: float) -> float:
    """A tuned baseline is the best of several trials too."""
    tuned = end.baseline_trial
    if tuned is None:
        return 0.0
    if end.choice.numbers == (tuned.number,):
        return of_model
    return _correction(job, [trial for trial in trials if trial.method == tuned.method])


def _corrected(rival: Rival | None, by: float) -> Rival | None:
    return rival and replace(rival, lead=rival.lead.corrected(by))
