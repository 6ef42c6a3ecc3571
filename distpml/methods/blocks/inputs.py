"""What the linear model and the trees read of a block. The scales are those of a sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from distpml.methods.tables.columns import Columns
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.views import view_slices

_FAR = 5.0  # standard deviations, beyond which a number grows only with its logarithm


@dataclass(frozen=True, eq=False)
class Inputs:
    numbers: Array  # standardised, with NaN in the gaps
    codes: Array  # each category's level, with NaN where there is none
    terms: sparse.csr_array  # words, codes and the levels of categories

    def __getitem__(self, rows: Array) -> "Inputs":
        return Inputs(self.numbers[rows], self.codes[rows], self.terms[rows])

    def times(self, weights: Array) -> Array:
        """``weights`` has a line for the intercept, then for each number, and then for each term."""
        dense = 1 + self.numbers.shape[1]
        return weights[0] + _filled(self.numbers) @ weights[1:dense] + self.terms @ weights[dense:]

    def transposed_times(self, values: Array, power: int = 1) -> Array:
        terms = self.terms if power == 1 else self.terms.power(power)
        return np.vstack([values.sum(axis=0), (_filled(self.numbers) ** power).T @ values, terms.T @ values])


class InputScale:
    """Plain views become numbers and categories. A row of a view of counts gets unit length.

    Attributes:
        groups_: For each weight of a linear model, the group that shares a penalty. The intercept's is 0.
    """

    def fit(self, X: Matrix, view_sizes: Sequence[int], is_count: Sequence[bool], most_terms: int) -> Self:
        view_of = np.repeat(np.arange(len(view_sizes)), view_sizes)
        self.view_sizes_ = list(view_sizes)
        self.is_count_ = list(is_count)
        self.plain_ = np.flatnonzero(~np.array(is_count)[view_of])
        is_term = np.ones(len(view_of), bool)
        self.columns_ = None
        if len(self.plain_):
            plain = X[:, self.plain_]
            self.columns_ = Columns().fit(
                plain, [n for n, c in zip(view_sizes, is_count, strict=True) if not c]
            )
            is_term[self.plain_[self.columns_.is_number_]] = False
        numbers = np.ma.masked_invalid(self._table(X)[0].astype(float))
        self.means_ = np.ma.filled(numbers.mean(axis=0), 0).astype(np.float32)
        spreads = np.ma.filled(numbers.std(axis=0), 0).astype(np.float32)
        self.spreads_ = np.where(spreads > 0, spreads, np.float32(1))

        terms = np.flatnonzero(is_term)
        uses = np.bincount(sparse.csr_array(X).indices, minlength=len(view_of))[terms]
        self.terms_ = np.sort(terms[np.argsort(-uses, kind="stable")[:most_terms]]).astype(np.int32)
        self.groups_ = np.concatenate([[0], np.ones(len(self.means_), int), 2 + view_of[self.terms_]])
        return self

    def transform(self, X: Matrix) -> Inputs:
        numbers, codes = self._table(X)
        numbers -= self.means_
        numbers /= self.spreads_
        far = np.abs(numbers) > _FAR
        numbers[far] = np.sign(numbers[far]) * (_FAR + np.log1p(np.abs(numbers[far]) - _FAR))
        return Inputs(numbers, codes, self._terms(X))

    def _table(self, X: Matrix) -> tuple[Array, Array]:
        if self.columns_ is None:
            return np.zeros((X.shape[0], 0), np.float32), np.zeros((X.shape[0], 0), np.float32)
        plain = X if len(self.plain_) == X.shape[1] else X[:, self.plain_]
        codes = self.columns_.codes(plain)
        return self.columns_.numbers(plain), np.where(codes > 0, codes, np.nan).astype(np.float32)

    def _terms(self, X: Matrix) -> sparse.csr_array:
        terms = sparse.csr_array(X[:, self.terms_], dtype=np.float32)
        terms.data[~(terms.data > 0)] = 0  # the mark of a missing view
        terms.eliminate_zeros()
        terms.data = 1 + np.log(terms.data)
        starts = [view.start for view in view_slices(self.view_sizes_)]
        views = (np.searchsorted(starts, self.terms_, side="right") - 1)[terms.indices]
        cells = np.repeat(np.arange(X.shape[0]) * len(starts), np.diff(terms.indptr)) + views
        lengths = np.sqrt(np.bincount(cells, terms.data**2))[cells]
        terms.data /= np.where(np.array(self.is_count_)[views], lengths, 1).astype(np.float32)
        terms.indices, terms.indptr = sparse.safely_cast_index_arrays(terms)
        return terms


def _filled(numbers: Array) -> Array:
    return np.where(np.isnan(numbers), 0, numbers) if numbers.size and np.isnan(numbers.min()) else numbers
