"""Metrics for classes."""

from statistics import fmean

import numpy as np

from distpml.metrics.metric import Metric, mean_or_nan
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array


def accuracy(classes: Array, prediction: Prediction) -> float:
    """Against a 0/1 matrix of candidates, any of a row's counts as right."""
    if classes.ndim == 2:
        return mean_or_nan(classes[np.arange(len(classes)), prediction.scores.argmax(axis=1)] > 0)
    return mean_or_nan(classes == prediction.decided)


def balanced_accuracy(classes: Array, prediction: Prediction) -> float:
    counts, right = np.bincount(classes), np.bincount(classes, weights=classes == prediction.decided)
    return mean_or_nan(right[counts > 0] / counts[counts > 0])


def _binary_auc(positive: Array, scores: Array) -> float:
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return mean_or_nan(beaten) / (2 * len(negatives))


def auc(classes: Array, prediction: Prediction) -> float:
    """Each class against the rest, averaged over the classes that occur."""
    present = np.unique(classes)
    if len(present) < 2:
        return float("nan")
    return fmean(_binary_auc(classes == index, prediction.scores[:, index]) for index in present)


def log_loss(classes: Array, prediction: Prediction) -> float:
    chances = prediction.scores[np.arange(len(classes)), classes].astype(float)
    return mean_or_nan(-np.log(chances.clip(min=1e-15)))


CLASS_METRICS = (
    Metric(accuracy, +1, "the share of rows given the right class; 1 is perfect"),
    Metric(balanced_accuracy, +1, "accuracy with every class counting alike; 1 is perfect"),
    Metric(auc, +1, "how often a class's rows outrank the others; 0.5 is chance, 1 is perfect"),
    Metric(log_loss, -1, "the surprise at the right class; 0 is perfect"),
)
