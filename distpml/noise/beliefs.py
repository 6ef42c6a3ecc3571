"""How far each label of each row is believed, given the labels, unseen scores and any review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distpml.noise.cell_model import learn_chances
from distpml.noise.cues import label_cues, main_directions, score_cues, standardised
from distpml.noise.overwritten import discounted_tags
from distpml.noise.ranking import rank
from distpml.noise.review import FEWEST_ROWS, Review
from distpml.numerics.arrays import Array, Matrix

_LABEL_DIRECTIONS = 16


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
    return _enough(review.checked) or (_enough(review.verified) and not review.one_class)


def judge(review: Review, scores: Array, features: Sequence[Matrix] = ()) -> Beliefs:
    """No row's ``scores`` may come from a fit to that row. For classes they are probabilities.

    ``features`` are forms of the rows' features, without gaps, of which one may tell where errors lie.
    Checked rows may have been picked by their given labels, their features and their scores, in any way:
    the model conditions on those, so the pick does not mislead it.
    """
    beliefs = rank(review.given, scores, review.one_class)
    if _enough(review.checked):
        beliefs = _chances(review, scores, features, beliefs)
    return Beliefs(_settled(review, beliefs), beliefs, _enough(review.checked))


def training_targets(review: Review, scores: Array, features: Sequence[Matrix]) -> Array | None:
    """What a model should learn in place of the labels, or None if nothing better is known."""
    if not can_learn(review):
        return None
    if _enough(review.checked):
        return judge(review, scores, features).values
    discounted = discounted_tags(review, scores, features)
    return None if discounted is None else _settled(review, discounted)


def _enough(rows: Array) -> bool:
    return bool(rows.sum() >= FEWEST_ROWS)


def _settled(review: Review, beliefs: Array) -> Array:
    return np.where(review.verified[:, None], review.labels, beliefs).astype(np.float32)


def _chances(review: Review, scores: Array, features: Sequence[Matrix], ranking: Array) -> Array:
    """One model for the labels that were given, and one for those that were not."""
    given = review.given > 0
    if review.one_class:
        scores = np.log(scores.clip(min=1e-4))
    cues = score_cues(scores, review.given) + label_cues(review.given, ranking)
    of_labels = np.hstack([main_directions(each, _LABEL_DIRECTIONS) for each in (scores, review.given)])
    contexts = [np.hstack([of_labels, main_directions(each)]) for each in features] or [of_labels]
    kept, added = (
        learn_chances(standardised(cues, part), contexts, part.astype(float), review.labels, review.checked)
        if part.any()
        else np.zeros(given.shape)
        for part in (given, ~given)
    )
    if not review.one_class:
        return kept + added
    # What the given class lacks is shared among the others.
    kept /= kept.sum(axis=1, keepdims=True).clip(min=1)
    added *= (1 - kept.sum(axis=1, keepdims=True)).clip(min=0) / added.sum(axis=1, keepdims=True).clip(
        min=1e-12
    )
    return (kept + added) / (kept + added).sum(axis=1, keepdims=True)
