"""The views of tokens: fine-tuning gets them as one line for each row, and no other method sees them."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator

from distpml.features.kind import EMBEDDING, PIXELS, TOKENS
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.views import view_slices


def without_tokens(X: Matrix, view_sizes: Sequence[int], view_units: Sequence[str]) -> Matrix:
    if TOKENS not in view_units:
        return X
    return X[:, np.flatnonzero(np.repeat(np.array(view_units) != TOKENS, view_sizes))]


class WithoutTokens(BaseEstimator):
    """For data without counts, which has no ``Weighting`` to leave them out."""

    def __init__(self, view_sizes: Sequence[int], view_units: Sequence[str]) -> None:
        self.view_sizes = view_sizes
        self.view_units = view_units

    @property
    def view_sizes_(self) -> tuple[int, ...]:
        return tuple(
            size for size, unit in zip(self.view_sizes, self.view_units, strict=True) if unit != TOKENS
        )

    def transform(self, X: Matrix) -> Matrix:
        return without_tokens(X, self.view_sizes, self.view_units)


class TokenLines(BaseEstimator):
    """Several texts follow each other. Where they pass ``window`` tokens together, the longest are cut.

    Of several images, a row gives the first that it has.
    """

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
        if PIXELS in self.view_units and EMBEDDING not in self.view_units:
            images = tokens.reshape(len(tokens), -1, self.window)
            return images[np.arange(len(images)), images.any(axis=2).argmax(axis=1)]
        # Each text's first token comes before any text's second, and so on.
        turns = np.where(tokens > 0, np.arange(tokens.shape[1]) % self.window, self.window)
        kept = np.sort(np.argsort(turns, axis=1, kind="stable")[:, : self.window], axis=1)
        tokens = np.take_along_axis(tokens, kept, axis=1)
        return np.take_along_axis(tokens, np.argsort(tokens == 0, axis=1, kind="stable"), axis=1)
