"""From what was chosen to a model, with its predictions of the rows that judge it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from distpml.data.checks.seen_rows import SeenRows
from distpml.data.dataset import Dataset
from distpml.data.new_rows.novelty import number_ranges
from distpml.data.new_rows.shift import profile_of
from distpml.data.pool import with_pool_rows
from distpml.data.raw_rows import Form
from distpml.data.schema import Schema
from distpml.evaluation.audit import Audit, calibrate_on
from distpml.evaluation.blending import Selection
from distpml.evaluation.conformal import Hidden
from distpml.evaluation.folds import Folds
from distpml.evaluation.refit import Probe
from distpml.evaluation.results import Trial
from distpml.metrics.prediction import Prediction
from distpml.model.calibration import Calibration
from distpml.model.ensemble import Ensemble
from distpml.model.predictor import Predictor
from distpml.numerics.arrays import Array
from distpml.reporting.summary import AllRows
from distpml.search.chances import first_model
from distpml.search.choose import Chosen
from distpml.search.fits import DriverFits, Fits
from distpml.search.gather import Gathered, Unseen, gather
from distpml.search.job import Job
from distpml.search.reference import Searched
from distpml.search.results.label_lists import has_grounds
from distpml.tasks.categorical import Categorical

if TYPE_CHECKING:
    from distpml.search.results.explanation import Explanation


@dataclass(frozen=True)
class BeyondSample:
    """What a search on a sample learned from all the rows."""

    record: AllRows
    lists: Mapping[str, pd.DataFrame]  # by file name, in place of the sample's
    seen: SeenRows | None  # none if the model learned from the sample alone
    warnings: Sequence[str]
    seconds_needed: float | None  # the time limit that would have sufficed, if this one did not


@dataclass(frozen=True)
class Conclusion:
    """The model of a search, and its predictions by fits that did not see the rows.

    Attributes:
        model: What is delivered.
        choice: The trials in it. It has no numbers if time allowed for no complete trial.
        prediction: Of the judge's rows, aligned with its answers.
        without_view: The same, with each view hidden in turn.
        baseline: The same by the baseline, if there was time for it.
        baseline_trial: None if the baseline was not searched, and has its defaults.
        out_of_fold: Of ``folds.everything``.
        audit: What ``out_of_fold`` says of the labels. None for numbers.
        unfinished: The trial whose settings the model has, if the choice has no numbers.
        explanation: Which features and views the model rests on.
        beyond_sample: None unless the data set is a sample.
        hidden: Predictions with each view hidden, of rows that the model is fitted to.
        linear: The baseline, fitted to all rows, if it can be written as an equation.
        reference: What --reference found.
    """

    model: Ensemble
    choice: Selection
    prediction: Prediction
    without_view: Sequence[Prediction]
    baseline: Prediction | None
    baseline_trial: Trial | None
    out_of_fold: Prediction | None
    audit: Audit | None = None
    unfinished: Trial | None = None
    explanation: "Explanation | None" = None
    beyond_sample: BeyondSample | None = None
    hidden: Hidden | None = None
    linear: Predictor | None = None
    reference: Searched | None = None

    def unseen(self, job: Job) -> tuple[Array, Prediction] | None:
        """Stored rows, each with its prediction by a fit that did not see it: all, or else the holdout."""
        if self.out_of_fold:
            return job.folds.everything, self.out_of_fold
        is_whole = job.judge.source == "holdout" and job.judge.scored.all() and job.judge.unknown is None
        return (job.folds.holdout, self.prediction) if is_whole else None


def conclude(job: Job, chosen: Chosen, fits: Fits) -> Conclusion:
    """Fit the chosen model, audit the labels, calibrate it, and align its predictions with the judge's."""
    choice = chosen.selection
    gathered = gather(job, fits, choice, chosen.recipes, chosen.baseline)
    audit = _audit(job, fits, gathered)
    calibration = audit.calibration if audit else _holdout_calibration(job.folds, gathered.model)
    model = Ensemble(_schema(job.dataset, gathered.members), gathered.members, choice.blend, calibration)
    align = job.judge.align
    judged = gathered.model.judged
    return Conclusion(
        model=model,
        choice=choice,
        prediction=align(judged.prediction),
        without_view=[align(prediction) for prediction in judged.without_view],
        baseline=align(gathered.baseline.judged.prediction) if gathered.baseline else None,
        baseline_trial=chosen.baseline_trial,
        out_of_fold=gathered.model.out_of_fold,
        audit=audit,
        unfinished=chosen.unfinished,
        hidden=gathered.hidden,
        linear=gathered.linear,
    )


def with_model(
    job: Job, end: Conclusion, final: Predictor, judged: Probe, out_of_fold: Prediction | None
) -> Conclusion:
    """The conclusion with another model, which gave these predictions of the judge's rows and of all."""
    unseen = Unseen(judged, out_of_fold)
    audit = _audit(job, DriverFits(job.folds, final), Gathered([final], unseen, None))
    calibration = audit.calibration if audit else None
    if not audit and job.folds.has_holdout and (calibration := _holdout_calibration(job.folds, unseen)):
        audit = end.audit and replace(end.audit, calibration=calibration, quality=None)
    return replace(
        end,
        model=Ensemble(end.model.schema, [final], None, calibration),
        prediction=job.judge.align(judged.prediction),
        without_view=[job.judge.align(prediction) for prediction in judged.without_view],
        out_of_fold=out_of_fold,
        audit=audit,
        hidden=Hidden(job.folds.holdout, judged.without_view) if job.judge.source == "holdout" else None,
    )


def _audit(job: Job, fits: Fits, gathered: Gathered) -> Audit | None:
    out_of_fold = gathered.model.out_of_fold
    if out_of_fold is None or not isinstance(job.folds.task, Categorical):
        return None
    baseline = gathered.baseline.out_of_fold if gathered.baseline else None
    audit = fits.audit(first_model(job.dataset), job.assessed_by, out_of_fold, baseline)
    return replace(audit, is_doubted=has_grounds(job.dataset, job.folds, out_of_fold))


def _holdout_calibration(folds: Folds, unseen: Unseen) -> Calibration | None:
    """Scores that have no audit are always the holdout's: see `gather`."""
    if not isinstance(folds.task, Categorical):
        return None
    return calibrate_on(folds, folds.holdout, unseen.judged.prediction, folds.review(folds.holdout).labels)


def _schema(dataset: Dataset, members: Sequence[Predictor]) -> Schema:
    """With what the model must know to check new rows."""
    form = Form.of(dataset.untouched.X) if dataset.untouched and members[0].untouched else None
    profile = () if form else profile_of(dataset.schema, with_pool_rows(dataset).X)
    return replace(
        dataset.schema, form=form, ranges=number_ranges(dataset.schema, dataset.X), profile=profile
    )
