"""How far each label of each row is believed, given the labels, unseen scores and any review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distpml.noise.learner import learn_from_checked, learn_from_overwritten
from distpml.noise.ranking import rank
from distpml.noise.review import FEWEST_ROWS, Review
from distpml.numerics.arrays import Array, Matrix


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Both arrays have shape (rows, outputs), and lie between 0 and 1."""

    values: Array  # exactly 0 or 1 in verified rows
    unseen: Array  # the same, but as if no row's own verification were known
    are_chances: bool  # else they only put the labels in order


def can_learn(review: Review) -> bool:
    """Whether there are enough verified rows to say anything of the others."""
    if review.verified.all():
        return False
    return _enough(review.checked) or (_enough(review.checked | review.overwritten) and not review.one_class)


def estimate_beliefs(review: Review, scores: Array, features: Sequence[Matrix] = ()) -> Beliefs:
    """Chances if enough rows were checked, and else a ranking.

    Args:
        scores: Of fits that were not trained on the row. For classes they are probabilities.
        features: Forms of the rows' features, without gaps, of which one may tell where errors lie.
    """
    are_chances = _enough(review.checked)
    if are_chances:
        unseen = learn_from_checked(review, scores, features)
    else:
        unseen = rank(review.given, scores, review.one_class)
    return Beliefs(_exact_where_verified(review, unseen), unseen, are_chances)


def training_targets(review: Review, scores: Array, features: Sequence[Matrix]) -> Array | None:
    """What a model should learn in place of the labels, or None if nothing better is known."""
    if not can_learn(review):
        return None
    learn = learn_from_checked if _enough(review.checked) else learn_from_overwritten
    chances = learn(review, scores, features)
    return None if chances is None else _exact_where_verified(review, chances)


def _enough(rows: Array) -> bool:
    return bool(rows.sum() >= FEWEST_ROWS)


def _exact_where_verified(review: Review, beliefs: Array) -> Array:
    return np.where(review.verified[:, None], review.labels, beliefs).astype(np.float32)
