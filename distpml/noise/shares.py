"""How much of the labelling is wrong: the chances' sum, corrected by the rows that were drawn at random."""

import numpy as np
from scipy.special import stdtrit

from distpml.noise.review import Review
from distpml.numerics.arrays import Array


def false_share(review: Review, unseen: Array) -> tuple[float, float]:
    """Of the given tags or classes, with the half-width of its 95% interval."""
    given = review.given.astype(np.float32)
    counts = given.sum(axis=1)
    false = (given * (1 - unseen)).sum(axis=1), (given * (1 - review.labels)).sum(axis=1)
    return _ratio(review, false, (counts, counts))


def forgotten_share(review: Review, unseen: Array) -> tuple[float, float]:
    """Of the true tags, with the half-width of its 95% interval."""
    absent = review.given == 0
    forgotten = (absent * unseen).sum(axis=1), (absent * review.labels).sum(axis=1)
    return _ratio(review, forgotten, (unseen.sum(axis=1), review.labels.sum(axis=1)))


def _ratio(review: Review, part: tuple[Array, Array], whole: tuple[Array, Array]) -> tuple[float, float]:
    """Each pair holds every row's expected count, and its actual one, which is read in checked rows alone.

    This is the difference estimator of survey sampling: it is unbiased however wrong the expectations are.
    """
    unchecked, drawn = int((~review.verified).sum()), review.drawn

    def total(expected: Array, actual: Array) -> float:
        surprise = (actual - expected)[drawn].mean()
        return float(actual[review.checked].sum() + expected[~review.verified].sum() + unchecked * surprise)

    size = max(total(*whole), 1.0)
    share = float(np.clip(total(*part) / size, 0, 1))
    errors = ((part[1] - part[0]) - share * (whole[1] - whole[0]))[drawn]
    # Rare errors may all lie outside the sample, so two rows with one each are added.
    variance = errors.var(ddof=1) + 2 / len(errors)
    spread = unchecked * np.sqrt(variance * (1 / len(errors) + 1 / max(unchecked, 1))) / size
    return share, float(stdtrit(len(errors) - 1, 0.975) * spread)
