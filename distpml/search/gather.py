"""Gathers the fits and predictions that a conclusion is built from."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from distpml.errors import SearchError
from distpml.evaluation.blending import Selection
from distpml.evaluation.conformal import Hidden, has_intervals, splits_to_hide
from distpml.evaluation.folds import Folds
from distpml.evaluation.refit import Probe, probe_with, spare_splits
from distpml.metrics.prediction import Prediction
from distpml.model.predictor import Predictor
from distpml.model.recipe import Recipe
from distpml.search.fits import Fits
from distpml.search.job import Job
from distpml.search.results.equation import suits_an_equation

Recipes = Mapping[int | None, Recipe]  # by trial number; None for a recipe that is no trial's


@dataclass(frozen=True)
class Unseen:
    """A model's predictions, each by a fit that did not see the row."""

    judged: Probe  # of the judge's rows, not yet aligned
    out_of_fold: Prediction | None  # of ``folds.everything``; None if it would cost too much


@dataclass(frozen=True)
class Gathered:
    members: list[Predictor]  # fitted to all rows
    model: Unseen
    baseline: Unseen | None
    hidden: Hidden | None = None  # never of the user's test rows, which no fit may learn from
    linear: Predictor | None = None  # the baseline, fitted to all rows, if it can be written as an equation


def gather(job: Job, fits: Fits, choice: Selection, recipes: Recipes, baseline: Recipes) -> Gathered:
    """Fit the chosen recipes to all rows, and predict the rows without having seen them.

    All fits are started before any is waited for, the largest first.

    Args:
        choice: How the predictions of ``recipes`` are combined.
        baseline: The one recipe to compare with, or none. It may be among ``recipes``.
    """
    has_views = len(job.folds.view_sizes) > 1
    hide_views = has_views and not any(recipe.untouched for recipe in recipes.values())
    fitted = {number: fits.fit(recipe) for number, recipe in recipes.items()}
    judged = {
        number: _start_judged(job, fits, number, recipe, hide_views, fitted[number])
        for number, recipe in recipes.items()
    }
    out_of_fold = [
        _start_out_of_fold(job, fits, number, recipe, judged[number]) for number, recipe in recipes.items()
    ]

    to_hide = splits_to_hide(job.folds) if job.judge.test else job.judge.splits
    hiding = judged
    if job.judge.test:
        hiding = {
            number: fits.probe(recipe, to_hide, hide_views) for number, recipe in recipes.items() if to_hide
        }

    plain = linear = None
    for number, recipe in baseline.items():
        with suppress(SearchError):  # the model is worth delivering without the comparison
            whole = fitted.get(number) or (fits.fit(recipe) if suits_an_equation(job.dataset) else None)
            plain = _baseline(job, fits, number, recipe, judged.get(number))
            linear = whole() if whole else None

    probes = [wait() for wait in judged.values()]
    members = [wait() for wait in fitted.values()]
    predictions = [wait() for wait in out_of_fold if wait]
    combined = choice.combine(predictions) if len(predictions) == len(recipes) else None
    model = Unseen(_combined(choice, probes), combined)
    hidden = None
    if hiding and has_intervals(job.folds):
        probe = _combined(choice, [wait() for wait in hiding.values()]) if job.judge.test else model.judged
        hidden = Hidden(np.concatenate([split.test for split in to_hide]), probe.without_view)
    return Gathered(members, model, plain, hidden, linear)


def _baseline(
    job: Job, fits: Fits, number: int | None, recipe: Recipe, judged: Callable[[], Probe] | None
) -> Unseen:
    """``judged`` is given if the baseline is among the chosen, whose fits have started."""
    judged = judged or _start_judged(job, fits, number, recipe, hide_views=False)
    # Its out-of-fold prediction only serves an estimate from checked rows, and is worth no further fit.
    has_folds = job.judge.source == "folds" or number in fits.predictions
    if job.judge.test or spare_splits(job.folds) or not has_folds:
        return Unseen(judged(), None)
    out_of_fold = _start_out_of_fold(job, fits, number, recipe, judged)
    return Unseen(judged(), out_of_fold() if out_of_fold else None)


def _start_judged(
    job: Job,
    fits: Fits,
    number: int | None,
    recipe: Recipe,
    hide_views: bool,
    fitted: Callable[[], Predictor] | None = None,
) -> Callable[[], Probe]:
    """Start predicting the judge's rows. ``fitted`` waits for the fit to all rows, if that has started."""
    judge = job.judge
    if test := judge.test:
        predictor = fitted or fits.fit(recipe)
        return cache(lambda: probe_with(predictor(), test.X, job.folds.view_sizes, hide_views))
    if judge.source == "folds" and not hide_views:
        return fits.cross_validate(recipe, number)
    return fits.probe(recipe, judge.splits, hide_views)


def _start_out_of_fold(
    job: Job, fits: Fits, number: int | None, recipe: Recipe, judged: Callable[[], Probe]
) -> Callable[[], Prediction] | None:
    """Start predicting every row of the search."""
    folds = job.folds
    match job.judge.source:
        case "folds":
            parts = [judged]
        case "test rows":
            parts = [fits.cross_validate(recipe, number)]
        case "holdout":
            if number is not None and number not in fits.predictions:
                return None  # the time limit has not planned for this trial's folds to be fitted again
            parts = [judged, fits.cross_validate(recipe, number)]
    if spare := spare_splits(folds):
        parts.append(fits.probe(recipe, spare, hide_views=False))
    return lambda: _once_per_row(folds, [wait().prediction for wait in parts])


def _once_per_row(folds: Folds, parts: Sequence[Prediction]) -> Prediction:
    """Each row by the first fit that left it out: the holdout's, then the folds', then a spare one."""
    tests = [folds.holdout, *(split.test for split in (*folds.splits, *spare_splits(folds)))]
    fit_of_entry = np.repeat(np.arange(len(tests)), [len(rows) for rows in tests])
    _, firsts = np.unique(np.concatenate(tests), return_index=True)
    return replace(Prediction.join(parts), fits=fit_of_entry)[firsts]


def _combined(choice: Selection, probes: Sequence[Probe]) -> Probe:
    prediction = choice.combine([probe.prediction for probe in probes])
    by_view = zip(*(probe.without_view for probe in probes), strict=False)
    return Probe(prediction, [choice.combine(members) for members in by_view])
