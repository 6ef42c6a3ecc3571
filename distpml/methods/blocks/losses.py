"""The three losses. Scores and targets end in an axis of outputs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, softmax

from distpml.methods.blocks.inputs import Inputs
from distpml.numerics.arrays import Array

# These are LightGBM's names for them.
SQUARED = "regression"
LOGISTIC = "cross_entropy"  # of each label, or of the second of two classes
MULTINOMIAL = "multiclass"

PARTS = 4
ASIDE = PARTS  # the part of the rows that stop, choose or judge a fit, and are kept from it


@dataclass(frozen=True, eq=False)
class Lesson:
    """A block of rows to learn from."""

    inputs: Inputs
    targets: Array
    weights: Array  # of each cell or each row, as a matrix; 0 where the target is unknown
    parts: Array  # of the cross-fitting, from 0; or ASIDE

    def __getitem__(self, rows: Array) -> "Lesson":
        return Lesson(self.inputs[rows], self.targets[rows], self.weights[rows], self.parts[rows])


def expected(loss: str, scores: Array) -> Array:
    """The targets that these scores stand for."""
    return scores if loss == SQUARED else expit(scores) if loss == LOGISTIC else softmax(scores, axis=-1)


def cell_losses(loss: str, scores: Array, targets: Array) -> Array:
    if loss == SQUARED:
        return (scores - targets) ** 2 / 2
    if loss == LOGISTIC:
        return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - targets * scores
    return -targets * log_softmax(scores, axis=-1)
