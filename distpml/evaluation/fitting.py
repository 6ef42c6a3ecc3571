"""Fits any scikit-learn estimator to some rows of the folds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from distpml.evaluation.folds import Folds
from distpml.features.preprocessing import Preprocessor
from distpml.model.correction import FEWEST_ROWS, fit_correction, rows_to_correct_by
from distpml.model.predictor import Predictor
from distpml.model.recipe import Recipe
from distpml.numerics.arrays import Array


def fit_predictor(recipe: Recipe, folds: Folds, rows: Array) -> Predictor:
    """Fit the preprocessing, the estimator and any correction by verified rows, on those rows alone."""
    predictor, verified = _fit(recipe, folds, rows), folds.facts.verified
    if not folds.task.has_candidates or verified is None:
        return predictor
    held = rows_to_correct_by(verified[rows], shared=has_fit_parameter(predictor.estimator, "verified"))
    if held.sum() < FEWEST_ROWS:
        return predictor
    X, labels = folds.features(rows[held]), folds.y[rows[held]]
    as_if_new = _fit(recipe, folds, rows[~held]).predict(X)
    return replace(predictor, correction=fit_correction(X, as_if_new, labels, folds.view_sizes))


def _fit(recipe: Recipe, folds: Folds, rows: Array) -> Predictor:
    estimator = folds.task.adapted(_prepared(recipe.build(), folds))
    accepts = _tags(estimator).input_tags
    preprocessor = Preprocessor(folds.view_sizes, not _takes_nan(estimator), recipe.scale, accepts.sparse)
    X = preprocessor.fit_transform(folds.features(rows))
    y, verified = folds.task.fit_target(folds.y[rows], folds.outputs), folds.facts.verified
    if verified is not None and has_fit_parameter(estimator, "verified"):
        estimator.fit(X, y, verified=verified[rows])
    else:
        estimator.fit(X, y)
    return Predictor(folds.task.value, folds.outputs, preprocessor, estimator)


def _tags(estimator: Any) -> Tags:
    try:
        return get_tags(estimator)
    except AttributeError:  # it has the methods of an estimator, but not the base class
        return get_tags(BaseEstimator())


def _takes_nan(estimator: Any) -> bool:
    """A pipeline does if every step up to its first imputer does. Its own tags do not say."""
    if not isinstance(estimator, Pipeline):
        return bool(_tags(estimator).input_tags.allow_nan)
    for _, step in estimator.steps:
        if step not in (None, "passthrough") and not _takes_nan(step):
            return False
        if type(step).__name__.endswith("Imputer"):
            break
    return True


def _prepared(estimator: Any, folds: Folds) -> Any:
    """The estimator, told the views and the seed."""
    known = {"view_sizes": folds.view_sizes, "random_state": folds.seed}
    unset = [name for name, value in estimator.get_params().items() if value is None]
    if told := {name: known[leaf] for name in unset if (leaf := name.rpartition("__")[2]) in known}:
        estimator.set_params(**told)
    for name, weights in estimator.get_params().items():
        if folds.class_codes and name.endswith("class_weight") and isinstance(weights, dict):
            estimator.set_params(**{name: _by_code(weights, folds.class_codes)})
    return estimator


def _by_code(weights: dict[Any, float], codes: Mapping[str, int]) -> dict[int, float]:
    if unknown := [name for name in weights if str(name) not in codes]:
        raise ValueError(f"class_weight names {unknown[0]!r}, and the classes are {', '.join(codes)}")
    return {codes[str(name)]: weight for name, weight in weights.items()}
