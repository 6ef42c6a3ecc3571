"""The array types that every layer shares."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Array: TypeAlias = np.ndarray[Any, Any]
Matrix: TypeAlias = Array | sparse.csr_array


def dense(X: Matrix) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()


def row_count(rows: Any) -> int:
    """Of a matrix, a frame or a list. Anything else has none."""
    return len(rows) if isinstance(rows, list | tuple) else next(iter(getattr(rows, "shape", ())), 0)
