"""How alike rows are. It is the kernel of the quick learners, which answer in a moment."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from distpml.data.schema import Schema
from distpml.features.weighting import Weighting
from distpml.numerics.arrays import Array, Matrix, dense

RIDGE = 0.5
_SHARED = 0.1  # the likeness of any two rows, by which a label's frequency is learned
_MOST_TARGETS = 50
_COMMON = 0.03  # of the rows. Features that so many have are quicker to multiply as a dense matrix


def likeness(schema: Schema, X: Matrix, targets: Matrix) -> Array:
    """The cosine between every two rows, with their views weighed by what they say of the ``targets``."""
    commonest = np.argsort(-targets.sum(axis=0), kind="stable")[:_MOST_TARGETS]
    weighting = Weighting(schema.view_sizes, schema.view_units)
    cells: Any = sparse.csr_array(weighting.fit_transform(X, dense(targets[:, commonest]).astype(float)))
    cells.data = np.nan_to_num(cells.data)
    cells = normalize(cells)
    is_common = np.bincount(cells.indices, minlength=cells.shape[1]) > _COMMON * cells.shape[0]
    common, rare = cells[:, is_common].toarray(), cells[:, ~is_common]
    return (common @ common.T + (rare @ rare.T).toarray() + _SHARED).astype(np.float32)


def ridge_weights(kernel: Array, values: Array) -> Array:
    """By which the likeness to some rows gives their values, up to noise."""
    noisy = kernel + RIDGE * np.eye(len(kernel), dtype=np.float32)
    return linalg.cho_solve(linalg.cho_factor(noisy), values.astype(np.float32))
