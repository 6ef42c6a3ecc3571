"""How good a model is, beside the plain baseline and the trivial answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from distpml.evaluation.folds import Folds
from distpml.evaluation.uncertainty import Interval
from distpml.metrics.prediction import Prediction


@dataclass(frozen=True)
class Rival:
    metrics: dict[str, float]
    lead: Interval  # the model's score minus this one's


@dataclass(frozen=True)
class Quality:
    score: Interval
    metrics: dict[str, float]
    baseline: Rival | None
    trivial: Rival | None


def judge_quality(
    interval: Callable[[Prediction, Prediction | None], Interval],
    measure: Callable[[Prediction], dict[str, float]],
    model: Prediction,
    baseline: Prediction | None,
    trivial: Prediction,
) -> Quality:
    """``interval`` is of a score, or of its difference from another's."""

    def rival(prediction: Prediction | None) -> Rival | None:
        if prediction is None or not np.isfinite((lead := interval(model, prediction)).value):
            return None
        return Rival(measure(prediction), lead)

    return Quality(interval(model, None), measure(model), rival(baseline), rival(trivial))


def trivial_answer(folds: Folds, names: Sequence[str]) -> tuple[Prediction, str]:
    """Learned from the searched rows."""
    return folds.task.trivial(folds.y[folds.searched], names, folds.weights(folds.searched))
