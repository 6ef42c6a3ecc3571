"""From finished trials to a model: choose, refit, and predict the rows kept back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from distpml.data.dataset import Dataset
from distpml.errors import SearchError
from distpml.evaluation.audit import Audit, audit_labels
from distpml.evaluation.blending import Selection, choose
from distpml.evaluation.folds import Folds
from distpml.evaluation.refit import Probe, fit_everything, probe
from distpml.evaluation.results import Trial
from distpml.evaluation.splits import Split
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.model.calibration import fit_calibration
from distpml.model.ensemble import Ensemble
from distpml.model.predictor import Predictor
from distpml.model.recipe import Recipe
from distpml.numerics.arrays import Array
from distpml.runtime import fold_task
from distpml.tuning.campaign import Campaign
from distpml.workflows.chances import first_model
from distpml.workflows.spaces import baseline_recipe

_PROBE, _FIT = "distpml.evaluation.refit:probe", "distpml.evaluation.refit:fit_everything"
_AUDIT = "distpml.evaluation.audit:audit_labels"
_REFIT_ALLOWANCE = 4  # times a fold's limit


@dataclass(frozen=True)
class Conclusion:
    """``assessed`` is the holdout or else the searched rows. No model that predicts a row has seen it."""

    model: Ensemble
    choice: Selection  # no numbers if no trial finished, and the baseline stands in
    assessed: Array
    prediction: Prediction  # of the assessed rows
    without_view: Sequence[Prediction]
    baseline: Prediction | None
    baseline_trial: Trial | None  # none if the baseline was not searched, and has its defaults
    out_of_fold: Prediction | None  # of every row, in the order of the folds
    audit: Audit | None = None  # none for numbers


def choose_affordable(
    folds: Folds,
    metric: Metric,
    trials: Mapping[int, Trial],
    predictions: Mapping[int, Prediction],
    cost: Callable[[Trial], float],
    seconds: float,
) -> Selection:
    """The best trial, or a blend whose refits cost no more than that many seconds."""
    best = metric.ranked(trials.values())[0].number
    pool = dict(predictions)
    while best in pool:
        choice = choose(folds, metric, pool)
        costs = {number: cost(trials[number]) for number in choice.numbers}
        if choice.blend is None or sum(costs.values()) <= seconds:
            return choice
        dearest = max(costs[number] for number in costs.keys() - {best})
        pool = {n: each for n, each in pool.items() if n == best or cost(trials[n]) < dearest}
    return Selection((best,))


def conclude(
    dataset: Dataset,
    folds: Folds,
    campaign: Campaign,
    choice: Selection,
    predictions: Mapping[int, Prediction],
) -> Conclusion:
    """All fits are started before any is waited for."""
    workers = _Workers(folds, campaign, predictions)
    recipes = {number: campaign.recipe(number) for number in choice.numbers}
    fits = [workers.fit(recipe) for recipe in recipes.values()]
    probing = {n: workers.probe(recipe, n, len(folds.view_sizes) > 1) for n, recipe in recipes.items()}
    tuned = _best_baseline_trial(dataset, campaign)
    if tuned is None:
        probing_baseline = workers.probe(baseline_recipe(dataset), None, False)
    else:
        number = tuned.number
        probing_baseline = probing.get(number) or workers.probe(campaign.recipe(number), number, False)

    probes = [result() for result in probing.values()]
    try:
        baseline = probing_baseline().prediction
    except SearchError:
        baseline = None  # the model is worth delivering without the comparison
    prediction = choice.combine([each.prediction for each in probes])
    without_view = [choice.combine(parts) for parts in zip(*(p.without_view for p in probes), strict=False)]
    out_of_fold = _of_every_row(folds, prediction, choice, predictions)
    audit = None
    if dataset.task.has_scores and out_of_fold:
        rival = None if folds.has_holdout else baseline
        if tuned and baseline:
            rival = _of_every_row(folds, baseline, Selection((tuned.number,)), predictions)
        audit = workers.audit(first_model(dataset), campaign.rules.metric, out_of_fold, rival)
    model = Ensemble(
        dataset.schema, [fit() for fit in fits], choice.blend, audit.calibration if audit else None
    )
    return Conclusion(
        model, choice, _assessed(folds), prediction, without_view, baseline, tuned, out_of_fold, audit
    )


def _of_every_row(
    folds: Folds, assessed: Prediction, choice: Selection, predictions: Mapping[int, Prediction]
) -> Prediction | None:
    """The holdout's predictions and then the folds', if those were kept."""
    if not folds.has_holdout:
        return assessed
    if not set(choice.numbers) <= predictions.keys():
        return None
    return Prediction.join([assessed, choice.combine([predictions[number] for number in choice.numbers])])


class _Workers:
    """Each method starts its fits, and returns a function that waits for them."""

    def __init__(self, folds: Folds, campaign: Campaign, predictions: Mapping[int, Prediction]) -> None:
        self._folds, self._shared, self._predictions = folds, campaign.folds, predictions
        limits = campaign.rules.limits
        self._limits = replace(limits, seconds=limits.seconds and limits.seconds * _REFIT_ALLOWANCE)

    def fit(self, recipe: Recipe) -> Callable[[], Predictor]:
        reference = fold_task.submit(_FIT, recipe, self._shared, limits=self._limits)
        return lambda: self._collect(reference)

    def probe(self, recipe: Recipe, number: int | None, hide_views: bool) -> Callable[[], Probe]:
        if not self._folds.has_holdout and not hide_views and number in self._predictions:
            return lambda: Probe(self._predictions[number], [])  # type: ignore[index]
        references = [
            fold_task.submit(_PROBE, recipe, self._shared, split, hide_views, limits=self._limits)
            for split in _assessment_splits(self._folds)
        ]
        return lambda: _joined([self._collect(reference) for reference in references])

    def audit(self, recipe: Recipe, metric: Metric, unseen: Prediction, baseline: Prediction | None) -> Audit:
        limits = replace(self._limits, seconds=None)
        return self._collect(
            fold_task.submit(_AUDIT, recipe, self._shared, metric.name, unseen, baseline, limits=limits)
        )

    def _collect(self, reference: Any) -> Any:
        answer = fold_task.collect(reference, self._limits)
        if answer.error:
            raise SearchError(f"The trials are safe, but the final fit failed: {answer.error}")
        return answer.value


def _best_baseline_trial(dataset: Dataset, campaign: Campaign) -> Trial | None:
    """By estimator as well as by name, since a user's space may have any name."""
    named = (trial for trial in campaign.study.trials.values() if trial.method == dataset.task.baseline)
    best = next(iter(campaign.rules.metric.ranked(named)), None)
    return (
        best
        if best and campaign.recipe(best.number).estimator == baseline_recipe(dataset).estimator
        else None
    )


def _assessed(folds: Folds) -> Array:
    return folds.holdout if folds.has_holdout else folds.tested


def fall_back(dataset: Dataset, folds: Folds, metric: Metric) -> Conclusion:
    """The baseline with its defaults, fitted right here, for when time ran out before any trial finished."""
    recipe, has_holdout = baseline_recipe(dataset), folds.has_holdout
    probed = _joined(
        [probe(recipe, folds, split, len(folds.view_sizes) > 1) for split in _assessment_splits(folds)]
    )
    out_of_fold, audit, calibration = None if has_holdout else probed.prediction, None, None
    if dataset.task.has_scores and out_of_fold:
        audit = audit_labels(first_model(dataset), folds, metric.name, out_of_fold, None)
        calibration = audit.calibration
    elif dataset.task.has_scores:
        calibration = fit_calibration(
            dataset.task, probed.prediction.scores, folds.review(folds.holdout).labels
        )
    model = Ensemble(dataset.schema, [fit_everything(recipe, folds)], None, calibration)
    return Conclusion(
        model,
        Selection(()),
        _assessed(folds),
        probed.prediction,
        probed.without_view,
        None,
        None,
        out_of_fold,
        audit,
    )


def _assessment_splits(folds: Folds) -> Sequence[Split]:
    return [Split(folds.searched, folds.holdout)] if folds.has_holdout else folds.splits


def _joined(probes: Sequence[Probe]) -> Probe:
    without = zip(*(each.without_view for each in probes), strict=False)
    return Probe(
        Prediction.join([each.prediction for each in probes]), [Prediction.join(parts) for parts in without]
    )
