"""How much each feature says about each label, for methods that lean on the telling features."""

import numpy as np

from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.linear import Centred, column_variances


def relevance(X: Matrix, Y: Array) -> Array:
    """√(1 + z²), of shape (features, labels), where z is their correlation in standard errors.

    A feature that says nothing gets about 1, so none is ever dropped.
    """
    chance = len(Y) * np.outer(column_variances(X) + 1e-6 / X.shape[1], Y.var(axis=0) + 1e-9)
    return np.sqrt(1 + Centred(X).transposed_times(Y) ** 2 / chance)
