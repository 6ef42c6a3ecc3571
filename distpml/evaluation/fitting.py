"""Fits any scikit-learn estimator to some rows of the folds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

from distpml.evaluation.folds import Folds
from distpml.evaluation.pipelines import sharing_steps
from distpml.evaluation.row_weights import taught_rows, weight_arguments
from distpml.evaluation.unknown_labels import with_estimates
from distpml.features.kind import TOKENS, is_count
from distpml.features.preprocessing import Preprocessor
from distpml.features.token_lines import TokenLines, WithoutTokens
from distpml.features.weighting import Weighting, weigh
from distpml.model.predictor import Predictor
from distpml.model.recipe import CLASS_WEIGHT, DENSE_COMPONENTS, Recipe
from distpml.noise.answers import in_form_of, likeliest, sample
from distpml.numerics.arrays import Array, Matrix
from distpml.tasks.classes import class_weights


def fit_predictor(recipe: Recipe, folds: Folds, rows: Array) -> Predictor:
    """Fit the preprocessing and the estimator on those rows alone.

    Where a review gave the rows chances, an estimator that cannot take them gets the likeliest labels.
    """
    task = folds.task
    if len(rows) >= len(folds.searched):  # what the folds settled must not reach a fit that they test
        recipe = replace(recipe, params={**recipe.params, **recipe.settled})
    y = folds.labels(rows)
    chances = folds.chances_of(rows)
    if (weights := folds.weights(rows)) is not None:
        taught = taught_rows(task.adapted(recipe.build()), weights, folds.seed)
        rows = rows[taught]
        y = y[taught]
        chances = None if chances is None else chances[taught]
    if chances is not None:
        y = in_form_of(y, likeliest(chances, folds.categorical_task.picks_one))
    predictor, X = prepare(recipe, folds, rows, task.targets(y, len(folds.outputs)))
    estimator = predictor.estimator
    weights = folds.weights(rows)
    if (unknown := folds.unknown(rows)) is not None and unknown.any() and not recipe.untouched:
        features = X
        if isinstance(predictor.preprocessor, TokenLines):  # tokens are no amounts, so other views estimate
            features = weigh(Weighting(folds.view_sizes, folds.view_units), folds.features(rows), y, None)[1]
        chances = with_estimates(features, y if chances is None else chances, unknown)
        y = np.where(unknown, sample(chances, False, np.random.default_rng(folds.seed)), y)
    known = {
        "verified": folds.facts.at(rows).verified,
        "chances": chances,
        "subjects": _subjects(folds, rows),
        "pretrained": folds.pretrained,
        "checkpoint": recipe.checkpoint,
    }
    taken = {
        name: part for name, part in known.items() if part is not None and has_fit_parameter(estimator, name)
    }
    weighing = {} if weights is None else weight_arguments(estimator, weights)
    if recipe.untouched and folds.untouched:
        taken |= folds.untouched.params_at(folds.rows[rows])
    with sharing_steps(estimator):
        estimator.fit(X, task.fit_target(y, folds.outputs), **weighing | taken)
    if power := recipe.params.get(CLASS_WEIGHT):
        balance = class_weights(y, weights if weighing else None, len(folds.outputs), power)
        return replace(predictor, class_weights=balance)
    return predictor


def prepare(recipe: Recipe, folds: Folds, rows: Array, targets: Array) -> tuple[Predictor, Matrix]:
    """A predictor whose estimator is still to be fitted, and the rows' features as that takes them."""
    estimator = recipe.build()
    X = folds.features(rows, recipe.untouched)
    view_sizes = folds.view_sizes
    if recipe.untouched:
        estimator = folds.task.adapted(_prepared(estimator, folds, None))
        return Predictor(folds.task.key, folds.outputs, None, estimator), X
    if getattr(estimator, "takes_tokens", False):
        lines = TokenLines(view_sizes, folds.view_units, folds.window)
        return Predictor(
            folds.task.key, folds.outputs, lines, _prepared(estimator, folds, None)
        ), lines.transform(X)
    scale = recipe.scale
    weighting: Weighting | WithoutTokens | None = None
    if unfitted := _weighting(recipe, folds, _tags(estimator).input_tags.sparse):
        weighting, X = weigh(unfitted, X, targets, _subjects(folds, rows))
        scale = scale and unfitted.components > 0  # scaling each column would undo the weighting of counts
    elif TOKENS in folds.view_units:
        weighting = WithoutTokens(view_sizes, folds.view_units)
        X = weighting.transform(X)
    view_sizes = weighting.view_sizes_ if weighting else view_sizes
    estimator = folds.task.adapted(_prepared(estimator, folds, view_sizes))
    preprocessor = Preprocessor(
        view_sizes, not _takes_nan(estimator), scale, _tags(estimator).input_tags.sparse
    )
    X = preprocessor.fit_transform(X)
    return Predictor(folds.task.key, folds.outputs, preprocessor, estimator, weighting=weighting), X


def _subjects(folds: Folds, rows: Array) -> Array | None:
    return None if folds.facts.units is None else folds.facts.units[rows]


def _weighting(recipe: Recipe, folds: Folds, takes_sparse: bool) -> Weighting | None:
    if not (folds.had_counts or any(map(is_count, folds.view_units))):
        return None
    unless_asked: dict[str, Any] = {} if takes_sparse else {"components": DENSE_COMPONENTS}
    return Weighting(folds.view_sizes, folds.view_units, **unless_asked | recipe.feature_params)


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


def _prepared(estimator: Any, folds: Folds, view_sizes: tuple[int, ...] | None) -> Any:
    """The estimator, told the views and the seed."""
    known = {"view_sizes": view_sizes, "random_state": folds.seed}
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
