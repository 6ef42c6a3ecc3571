"""Turns counts into features, by what the training rows say of each term."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.extmath import randomized_svd, row_norms

from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.views import hide_views, observed_views, view_slices


class Weighting(TransformerMixin, BaseEstimator):
    def __init__(self, view_sizes: Sequence[int], view_kinds: Sequence[str], *, components: int = 0) -> None:
        self.view_sizes = view_sizes
        self.view_kinds = view_kinds
        self.components = components

    def fit(self, X: Matrix, targets: Any = None) -> Self:
        self.columns_, self.factors_, self.axes_ = [], [], []
        for block, kind in zip(self._blocks(X), self.view_kinds, strict=True):
            filled = np.bincount(block.indices[block.data != 0], minlength=block.shape[1])
            kept = np.flatnonzero(filled >= 2) if kind != "plain" else np.arange(block.shape[1])
            kept = kept if len(kept) else np.zeros(1, int)
            self.columns_.append(kept)
            peaks = abs(block).max(axis=0).toarray()
            factors = (
                1 / np.maximum(peaks, 1e-9) if kind == "plain" else 1 + np.log(X.shape[0] / (1 + filled))
            )
            self.factors_.append(factors[kept].astype(np.float32))
            axes = None
            if self.components and kind != "plain":
                weighted = self._weighted(block, len(self.axes_))
                axes = randomized_svd(weighted, min(self.components, *weighted.shape), random_state=0)[2].T
            self.axes_.append(axes)
        pairs = zip(self.columns_, self.axes_, strict=True)
        self.view_sizes_ = tuple(len(kept) if axes is None else axes.shape[1] for kept, axes in pairs)
        return self

    def transform(self, X: Matrix) -> Matrix:
        blocks = [self._weighted(block, view) for view, block in enumerate(self._blocks(X))]
        if self.components:
            pairs = zip(blocks, self.axes_, strict=True)
            out: Matrix = np.hstack([b.toarray() if axes is None else b @ axes for b, axes in pairs])
        else:
            out = sparse.hstack(blocks, format="csr")
        return hide_views(out, self.view_sizes_, ~observed_views(X, self.view_sizes))

    def _blocks(self, X: Matrix) -> list[sparse.csr_array]:
        X = sparse.csr_array(X, dtype=np.float32, copy=True)
        np.nan_to_num(X.data, copy=False)
        X.eliminate_zeros()
        return [X[:, view] for view in view_slices(self.view_sizes)]

    def _weighted(self, block: sparse.csr_array, view: int) -> sparse.csr_array:
        block = block[:, self.columns_[view]]
        counts = self.view_kinds[view] != "plain"
        block.data = (1 + np.log(block.data) if counts else block.data) * self.factors_[view][block.indices]
        if counts:
            lengths: Array = row_norms(block)
            block.data /= np.repeat(lengths, np.diff(block.indptr))
        return block
