"""Hashes of a matrix's rows. Stored models hold them, so a change here needs a new model format."""

import numpy as np

from distpml.numerics.arrays import Array, Matrix

_CELLS = 1 << 14  # that are hashed at once, so that the work stays in the processor's cache


def row_hashes(X: Matrix) -> Array:
    """Equal for equal rows. Integer sums do not depend on the order of adding, as sums of floats would."""
    weights = np.random.default_rng(0).integers(1, 2**63, X.shape[1], dtype=np.uint64) | np.uint64(1)

    def mixed(values: Array) -> Array:
        bits = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float64).view(np.uint64)
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        return bits ^ (bits >> np.uint64(29))

    if isinstance(X, np.ndarray):
        step = max(1, _CELLS // X.shape[1])
        starts = range(0, len(X) or 1, step)
        return np.concatenate([mixed(X[start : start + step]) @ weights for start in starts])
    terms = np.zeros(1 + len(X.data), np.uint64)
    for start in range(0, len(X.data), _CELLS):
        cells = slice(start, start + _CELLS)
        terms[1:][cells] = mixed(X.data[cells]) * weights[X.indices[cells]]
    return np.diff(np.cumsum(terms, out=terms)[X.indptr])
