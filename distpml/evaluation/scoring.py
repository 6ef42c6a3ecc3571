"""Fitting and scoring one fold."""

import time
from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np

from distpml.errors import InputError
from distpml.evaluation.answering import answering_once
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import Folds
from distpml.evaluation.results import FoldScore
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.model.predictor import Predictor
from distpml.model.recipe import Recipe
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.memo import remembering
from distpml.tables.words import counted, listed

_HISTORY_POINTS = 200


def score_fold(recipe: Recipe, folds: Folds, fold: int) -> tuple[FoldScore, Prediction]:
    """Fit on the other folds and score on this one's labels: as given, or as a review makes likely."""
    started = time.time()
    clock = time.perf_counter()
    split = folds.splits[fold]
    with remembering() as savings:
        predictor = fit_predictor(recipe, folds, split.train)
    fitted = time.perf_counter()
    X = folds.features(split.test, recipe.untouched)
    with answering_once(predictor.estimator):
        prediction = predictor.predict(X)
        scores = scorer_values(folds.scorers, predictor, X, folds, split.test) if folds.scorers else {}
    rows = split.test
    metrics = folds.task.measure(
        folds.answers[rows], prediction.without(folds.unknown(rows)), folds.weights(rows)
    )
    metrics |= {name: score for name, score in scores.items() if np.isfinite(score)}
    ended = time.perf_counter()
    history = _history(predictor.estimator)
    settled = getattr(predictor.estimator, "settled_", {}) if isinstance(recipe.estimator, str) else {}
    saved = sum(savings) + (recipe.checkpoint["seconds"] if recipe.checkpoint else 0)
    score = FoldScore(metrics, started, ended - clock, "", history, ended - fitted, saved, settled)
    return score, prediction


def scorer_values(
    scorers: Mapping[str, Any], predictor: Predictor, X: Matrix, folds: Folds, rows: Array
) -> dict[str, float]:
    """As in scikit-learn's searches, a scorer gets the weights if it takes any."""
    X = predictor.prepared(X)
    y = folds.task.fit_target(folds.answers[rows], folds.outputs)
    scores = {}
    weights = folds.weights(rows)
    for name, scorer in scorers.items():
        weighed = {"sample_weight": weights} if weights is not None and _takes_weights(scorer) else {}
        scores[name] = float(scorer(predictor.estimator, X, y, **weighed))
    return scores


def _takes_weights(scorer: Any) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters


def _history(estimator: object) -> list[float]:
    history = getattr(estimator, "history_", None)
    if not isinstance(history, np.ndarray) or history.ndim != 1 or history.dtype.kind != "f":
        return []
    return [float(value) for value in history[:_HISTORY_POINTS] if np.isfinite(value)]


def require_defined(metric: Metric, folds: Folds, name: str, group_names: Array | None = None) -> None:
    """Refuse a metric that no model could have on some fold, such as AUC where one class is absent."""
    if fold := undefined_fold(metric, folds):
        lack = folds.task.why_undefined
        if (weights := folds.weights(folds.splits[fold - 1].test)) is not None and not weights.any():
            lack = "no row with any weight"
        if group_names is not None:
            own = group_names[folds.rows[folds.splits[fold - 1].test]]
            lack += f" among the {counted(len(own), 'row')} of {listed(dict.fromkeys(own.tolist()))}"
        remedy = "Join it to another fold" if folds.drawn_by == "the user" else "Lower --folds"
        raise InputError(
            f"{name}: {metric.name} is undefined on fold {fold}, which has {lack}. "
            f"{remedy}, or choose another --metric."
        )


def undefined_fold(metric: Metric, folds: Folds) -> int | None:
    """The first, from 1."""
    for fold, split in enumerate(folds.splits, start=1):
        y = folds.answers[split.test]
        perfect = folds.task.perfect(y, len(folds.outputs))
        if np.isnan(metric.compute(y, perfect, folds.weights(split.test))):
            return fold
    return None
