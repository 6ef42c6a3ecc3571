"""The fits that follow the search. Each runs in a worker, like a fold."""

import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import Folds
from distpml.evaluation.splits import Split
from distpml.metrics.prediction import Prediction
from distpml.model.predictor import Predictor
from distpml.model.recipe import Recipe
from distpml.numerics.views import hide_views


@dataclass(frozen=True)
class Probe:
    prediction: Prediction
    without_view: list[Prediction]


def fit_everything(recipe: Recipe, folds: Folds) -> Predictor:
    return fit_predictor(recipe, folds, folds.everything)


def probe(recipe: Recipe, folds: Folds, split: Split, hide_each_view: bool) -> Probe:
    """Predict the split's test rows as they are and, if asked, once without each view."""
    predictor = fit_predictor(recipe, folds, split.train)
    X, sizes = folds.features(split.test), folds.view_sizes
    masks = list(np.eye(len(sizes), dtype=bool)) if hide_each_view else []
    without: list[Prediction] = []
    # Some rows are left with no view at all, and an estimator that cannot cope should still be delivered.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        without = [predictor.predict(hide_views(X, sizes, np.tile(mask, (X.shape[0], 1)))) for mask in masks]
    return Probe(predictor.predict(X), without)
