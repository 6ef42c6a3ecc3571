"""Fitting and scoring one fold."""

import time

import numpy as np

from distpml.errors import InputError
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import Folds
from distpml.evaluation.results import FoldScore
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe

_HISTORY_POINTS = 200


def score_fold(recipe: Recipe, folds: Folds, fold: int) -> tuple[FoldScore, Prediction]:
    """Fit on the other folds and score on this one's labels: as given, or as a review makes likely."""
    started, clock = time.time(), time.perf_counter()
    split = folds.splits[fold]
    predictor = fit_predictor(recipe, folds, split.train)
    prediction = predictor.predict(folds.features(split.test))
    judged = folds.judged(split.test)
    metrics = folds.task.measure(folds.answers[split.test][judged], prediction[judged])
    history = _history(predictor.estimator)
    return FoldScore(metrics, started, time.perf_counter() - clock, history=history), prediction


def _history(estimator: object) -> list[float]:
    history = getattr(estimator, "history_", None)
    if not isinstance(history, np.ndarray) or history.ndim != 1 or history.dtype.kind != "f":
        return []
    return [float(value) for value in history[:_HISTORY_POINTS] if np.isfinite(value)]


def require_defined(metric: Metric, folds: Folds, name: str) -> None:
    """Refuse a metric that no model could have on some fold, such as AUC where one class is absent."""
    if fold := undefined_fold(metric, folds):
        lack = "too few rows with labels" if folds.task.has_candidates else "only one value of the target"
        raise InputError(
            f"{name}: {metric.name} is undefined on fold {fold}, which has {lack}. "
            "Lower --folds, or choose another --metric."
        )


def undefined_fold(metric: Metric, folds: Folds) -> int | None:
    """The first, from 1."""
    for fold, split in enumerate(folds.splits, start=1):
        y = folds.answers[split.test][folds.judged(split.test)]
        if np.isnan(metric.compute(y, Prediction(np.zeros((len(y), len(folds.outputs))), y))):
            return fold
    return None
