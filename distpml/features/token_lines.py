"""The tokens of a row's texts, as one line for an encoder."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator

from distpml.features.kind import TOKENS
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.views import view_slices


class TokenLines(BaseEstimator):
    """Several texts follow each other. Where they pass ``window`` tokens together, the longest are cut."""

    def __init__(self, view_sizes: Sequence[int], view_units: Sequence[str], window: int) -> None:
        self.view_sizes = view_sizes
        self.view_units = view_units
        self.window = window

    def transform(self, X: Matrix) -> Array:
        views = (
            view
            for view, unit in zip(view_slices(self.view_sizes), self.view_units, strict=True)
            if unit == TOKENS
        )
        tokens = np.nan_to_num(np.hstack([dense(X[:, view]) for view in views])).astype(np.int32)
        if tokens.shape[1] == self.window:
            return tokens
        # Each text's first token comes before any text's second, and so on.
        turns = np.where(tokens > 0, np.arange(tokens.shape[1]) % self.window, self.window)
        kept = np.sort(np.argsort(turns, axis=1, kind="stable")[:, : self.window], axis=1)
        tokens = np.take_along_axis(tokens, kept, axis=1)
        return np.take_along_axis(tokens, np.argsort(tokens == 0, axis=1, kind="stable"), axis=1)
