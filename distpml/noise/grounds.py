"""Whether there are grounds to doubt the given labels at all.

A model disagrees with many right answers: some patients die although they were likely to live. So
disagreement alone shows nothing, and classes are taken as recorded unless something else speaks against them.
"""

import numpy as np
from scipy.stats import binom, rankdata

from distpml.noise.review import Review
from distpml.numerics.arrays import Array

_MOST_ERRORS = 0.75  # of the trivial answer's; with more, disagreement says nothing
_MARGIN = 1.25  # on the errors that an uncertain outcome has among the surest rows
_LEVEL = 0.01


def doubts_classes(review: Review, probabilities: Array, is_content: bool) -> bool:
    """``probabilities`` are from fits that never saw the row.

    ``is_content`` says that the rows are texts or images, whose class a person can check by looking.
    """
    if (review.given != review.labels).any():
        return True  # a review found errors
    if review.overwritten.any():
        return True  # the user has told the sure rows from the others
    given = review.given.argmax(axis=1)
    is_error = probabilities.argmax(axis=1) != given
    trivial = 1 - np.bincount(given).max() / len(given)
    if not 0 < is_error.mean() <= _MOST_ERRORS * trivial:
        return False
    return is_content or _errs_where_surest(is_error, probabilities, trivial)


def _errs_where_surest(is_error: Array, probabilities: Array, trivial: float) -> bool:
    """An uncertain outcome surprises the model near the boundary, and a slip of the pen does so anywhere.

    Where a logistic model errs at the rate e, it errs on the surer half of the rows at about e² / trivial.
    """
    answers = probabilities.argmax(axis=1)
    sureness = probabilities.max(axis=1)
    is_sure = np.zeros(len(answers), dtype=bool)
    for answer in np.unique(answers):
        own = answers == answer
        is_sure[own] = rankdata(sureness[own]) > (own.sum() + 1) / 2
    expected = _MARGIN * is_error.mean() ** 2 / trivial
    return bool(binom.sf(is_error[is_sure].sum() - 1, is_sure.sum(), expected) < _LEVEL)
