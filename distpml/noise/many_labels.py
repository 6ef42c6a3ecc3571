"""Which of very many labels to doubt, from each row's best scores. These beliefs only put them in order."""

from typing import Any

import numpy as np

from distpml.noise.review import Review
from distpml.numerics.sparse_rows import SparseRows, from_cells, rows_of_cells, values_at

_FLOOR = 0.01  # stands for the probability of a label outside its row's best


def rank_sparse(review: Review, probabilities: Any) -> SparseRows:
    """A given label is doubtful if it scores far under its other rows. So one that no model finds is not."""
    rows, labels = review.given.nonzero()
    own = values_at(probabilities, rows, labels) + _FLOOR
    usual = (np.bincount(labels, own)[labels] - own + _FLOOR) / np.bincount(labels)[labels]
    others = rows_of_cells(probabilities), probabilities.indices
    is_other = values_at(review.given, *others) == 0
    rows, labels = (
        np.append(given, other[is_other]) for given, other in zip((rows, labels), others, strict=True)
    )
    values = np.append(own / (own + usual / 2), probabilities.data[is_other])
    is_open = ~review.verified[rows]
    settled = SparseRows(SparseRows(review.labels).multiply(review.verified[:, None]))
    return SparseRows(from_cells(values[is_open], rows[is_open], labels[is_open], settled.shape) + settled)
