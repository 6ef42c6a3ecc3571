"""Labels whose truth is known, scores that have not seen them, and reviews of them."""

import numpy as np
from scipy.special import softmax

from distpml.noise.review import Review


def tags(seed, rows=1500, labels=6, forgotten=0.3, false=0.1):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(rows, labels))
    truth = signal + 0.5 * random.normal(size=signal.shape) > 0.8
    given = np.where(truth, random.random(truth.shape) > forgotten, random.random(truth.shape) < false)
    return given.astype(np.uint8), truth.astype(np.uint8), signal


def classes(seed, rows=1500, wrong=0.25):
    """Wrong classes are always the next one."""
    random = np.random.default_rng(seed)
    signal = 2 * random.normal(size=(rows, 4))
    truth = (signal + random.gumbel(size=signal.shape)).argmax(axis=1)
    given = (truth + (random.random(rows) < wrong)) % 4
    return np.eye(4, dtype=np.uint8)[given], np.eye(4, dtype=np.uint8)[truth], softmax(signal, axis=1)


def checked(given, truth, rows, drawn=(), one_class=False):
    is_checked, is_drawn = (np.isin(np.arange(len(given)), each) for each in (rows, drawn))
    labels = np.where(is_checked[:, None], truth, given)
    return Review(given, labels, is_checked, is_checked, is_drawn, one_class)


def overwritten(given, truth, rows):
    review = checked(given, truth, rows)
    return Review(review.labels, review.labels, review.verified, review.drawn, review.drawn)
