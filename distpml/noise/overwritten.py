"""Learning from verified rows whose first tags are lost, and which may have been picked in any way.

Such rows show which tags are false only by lacking tags that rows like them are given. An odd pick looks
just the same, and to learn from one can ruin a model. So they are used only if they pass for a random
sample, and only where false tags follow the features, which nothing else can mend.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from distpml.noise.cell_model import Cells, Freedom, fit, learn_chances
from distpml.noise.cues import main_directions, score_cues, standardised
from distpml.noise.review import Review
from distpml.numerics.arrays import Array, Matrix

_UNUSUAL, _CLEAR = 3.8, 2.5  # in standard errors
_LEAST_GAIN = 0.05  # in average precision
_MOST_LOSS = 0.08  # in the share of other rows whose best tag is a given one
_MOST_CELLS = 300_000


def discounted_tags(review: Review, scores: Array, features: Sequence[Matrix]) -> Array | None:
    """Each given tag's chance of being true, or None if the verified rows cannot be trusted to tell."""
    tags, verified = review.labels > 0, review.verified
    if not tags[~verified].any():
        return None
    cues = standardised(score_cues(scores, review.labels), tags)
    cells = Cells(cues, np.zeros((len(tags), 0)), np.ones(tags.shape))
    others = np.flatnonzero(~verified)[:: -(-tags.size // _MOST_CELLS)]
    given = fit(cells[others], tags[others], Freedom(1, 0)).chances(cells).clip(1e-4, 1 - 1e-3)
    of_scores = main_directions(scores, 16)
    if not _pass_for_random(verified, tags, given, of_scores):
        return None

    contexts = [np.hstack([of_scores, main_directions(each)]) for each in features] or [of_scores]
    true = learn_chances(cues, contexts, given, tags, verified)
    gains = _precisions(true[verified], tags[verified]) - _precisions(given[verified], tags[verified])
    if gains.sum() <= max(_CLEAR * float(np.linalg.norm(gains)), _LEAST_GAIN * len(gains)):
        return None
    # True tags are mostly among the given ones, so a sound correction still points at those.
    tagged = ~verified & tags.any(axis=1)
    if (
        _best_is_tagged(true[tagged], tags[tagged])
        < _best_is_tagged(given[tagged], tags[tagged]) - _MOST_LOSS
    ):
        return None
    return tags * true / given


def _pass_for_random(verified: Array, tags: Array, given: Array, directions: Array) -> bool:
    """Whether their scores are like all rows', and they have no more tags than such rows are given."""
    traits = np.column_stack([given.sum(axis=1), given.max(axis=1), directions[:, :5]])
    places = (rankdata(traits, axis=0) - 0.5) / len(traits)
    shifts = (places[verified].mean(axis=0) - 0.5) * np.sqrt(12 * verified.sum() / (1 - verified.mean()))

    surplus, variance = (tags - given)[verified], (given * (1 - given))[verified]
    by_label = surplus.sum(axis=0) / np.sqrt(variance.sum(axis=0) + 1)
    unlikely = given[verified] < np.median(given[tags]) / 2
    among_unlikely = surplus[unlikely].sum() / np.sqrt(variance[unlikely].sum() + 1)
    return bool(max(np.abs(shifts).max(), by_label.max(), among_unlikely) < _UNUSUAL)


def _precisions(chances: Array, tags: Array) -> Array:
    """The average precision of each row that has a tag."""
    chances, tags = chances[tags.any(axis=1)], tags[tags.any(axis=1)]
    among_all, among_tags = rankdata(-chances, axis=1), rankdata(-chances * tags, axis=1)
    return (tags * among_tags / among_all).sum(axis=1) / tags.sum(axis=1)


def _best_is_tagged(chances: Array, tags: Array) -> float:
    """How often, counting each row by how sure it is."""
    return float(np.average(tags[np.arange(len(tags)), chances.argmax(axis=1)], weights=chances.max(axis=1)))
