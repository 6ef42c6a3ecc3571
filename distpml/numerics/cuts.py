"""Where to cut labels' chances into label sets."""

import numpy as np

from distpml.numerics.arrays import Array


def false_rate(scores: Array, candidates: Array) -> float:
    """How often a label is a candidate by accident: as often as those in the lowest quarter of the scores."""
    return float(candidates[scores <= np.quantile(scores, 0.25)].mean())


def label_cuts(chances: Array, cut: float) -> Array:
    """Moves a shared ``cut`` for each label, so that it serves macro F1 as well as micro F1.

    An F1 gains from every answer that is likelier than half of it, so a label with a low F1 wants a low cut.
    The sum of both measures wants a mean of that half and of micro F1's, each weighed by how far an answer
    moves its measure. The F1s are those that the ``chances`` expect, since a rare label's own is noisy.
    """
    chances = chances + 1e-12
    micro, micro_size = _best_f1(chances.reshape(-1, 1))
    own, sizes = _best_f1(chances)
    weights = micro_size / (len(own) * sizes)
    return cut * (1 + weights * own / micro) / (1 + weights)


def _best_f1(chances: Array) -> tuple[Array, Array]:
    """Per column: the highest expected F1, and its denominator, the true and the predicted added up."""
    hits = np.cumsum(np.sort(chances, axis=0)[::-1], axis=0)
    sizes = hits[-1] + np.arange(1, len(hits) + 1)[:, None]
    best = np.argmax(hits / sizes, axis=0), np.arange(chances.shape[1])
    return 2 * hits[best] / sizes[best], sizes[best]
