"""What a row's given class and its unseen scores together say of its true class.

``given`` has shape (rows, classes), and marks each row's class, or several of which one is true.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from distpml.numerics.arrays import Array

_LEAST_PROBABILITY = 1e-4
_SHARPNESS = (0.1, 50.0)  # bounds


def fit_sharpness(scores: Array, targets: Array) -> float:
    """The factor after which the softmax of the scores fits the targets best."""

    def loss(factor: float) -> float:
        return -float(np.vdot(targets, log_softmax(factor * scores.astype(float), axis=1)))

    return float(minimize_scalar(loss, bounds=_SHARPNESS, options={"xatol": 0.01}).x)


def as_probabilities(scores: Array, given: Array) -> Array:
    """Scores on any scale, as probabilities of the classes."""
    scores = scores / (4 * scores.std() or 1.0)
    return softmax(
        fit_sharpness(scores, given / given.sum(axis=1, keepdims=True).clip(min=1)) * scores, axis=1
    )


def class_posteriors(probabilities: Array, given: Array) -> Array:
    """Bayes' rule, with the confusion between predicted and given classes in the place of the noise.

    A class that is often given where another is predicted is thus believed less against that one.
    """
    likelihoods = given
    if (given.sum(axis=1) == 1).all():
        classes = given.shape[1]
        confusion = np.eye(classes) + 1 / classes
        np.add.at(confusion, (probabilities.argmax(axis=1), given.argmax(axis=1)), 1)
        likelihoods = (confusion / confusion.sum(axis=1, keepdims=True)).T[given.argmax(axis=1)]
    posteriors = probabilities.clip(min=_LEAST_PROBABILITY) * likelihoods.clip(min=1e-9)
    return posteriors / posteriors.sum(axis=1, keepdims=True)
