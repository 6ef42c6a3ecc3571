"""GORR's repository: every view of a row, rebuilt from the views that the row has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state

from distpml.methods.kernel_map import KernelMap
from distpml.methods.views.base import ViewEstimator
from distpml.methods.views.blocks import Block
from distpml.methods.views.encoder import fit_encoders, view_features
from distpml.methods.views.link import Link
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.views import view_slices

_CONSTANT = 0.2  # the entry that ends each code and gives the maps a lightly penalised intercept


@dataclass(frozen=True)
class Encoded:
    """Some rows, view by view."""

    features: list[Block]
    codes: list[Array]  # of the rows that have the view, with the constant
    observed: Array  # (rows, views)


class Repository:
    """A missing view j gets the code Σᵢ sᵢⱼ zᵢ Φᵢⱼ, over the views i that the row has.

    Φᵢⱼ starts as a ridge fit on the rows that have both views. The shares sᵢⱼ add up to 1, in proportion
    to δᵢ over the error of that fit. δ starts from how much of the other views, and of the target if
    there is one, each view explains. Supervision moves both, through ``shifts`` and ``tilt``.
    """

    summaries = ("links", "target_links", "starts", "shifts", "uncertainties")  # these hold no rows

    def __init__(
        self,
        X: Matrix,
        view_sizes: Sequence[int],
        rank: int,
        kernel: KernelMap | None,
        random_state: Any,
        root: bool = False,
    ) -> None:
        self.view_sizes = list(view_sizes)
        self.encoders = fit_encoders(X, view_sizes, rank, check_random_state(random_state), kernel, root)
        self.ranks = [encoder.basis_.shape[1] for encoder in self.encoders]
        self.links = [Link(self.ranks[i] + 1, self.ranks[j]) for i, j in self.pairs]
        self.target_links: list[Link] = []
        self.shifts = [np.zeros((rank + 1, sum(self.ranks)), dtype=X.dtype) for rank in self.ranks]
        self.tilt = np.zeros(len(self.ranks))

    @property
    def pairs(self) -> list[tuple[int, ...]]:
        return list(permutations(range(len(self.ranks)), 2))

    @property
    def view_weights(self) -> Array:
        return softmax(np.log(self.merit) + self.tilt)

    def encode(self, X: Matrix) -> Encoded:
        features = view_features(X, self.encoders)
        observed = np.zeros((X.shape[0], len(features)), dtype=bool)
        codes = []
        for view, block in enumerate(features):
            observed[block.rows, view] = True
            code = block.dot(self.encoders[view].basis_)
            codes.append(np.column_stack([code, np.full(len(code), _CONSTANT, dtype=code.dtype)]))
        return Encoded(features, codes, observed)

    def observe(self, batch: Encoded, centred_targets: Array | None = None) -> None:
        """Adds rows to the running sums. ``solve`` brings the maps up to date."""
        for (i, j), link in zip(self.pairs, self.links, strict=True):
            has_j = batch.observed[batch.features[i].rows, j]
            has_i = batch.observed[batch.features[j].rows, i]
            link.add(batch.codes[i][has_j], batch.codes[j][has_i, :-1])
        if centred_targets is not None:
            outputs = centred_targets.shape[1]
            self.target_links = self.target_links or [Link(rank + 1, outputs) for rank in self.ranks]
            for link, codes, block in zip(self.target_links, batch.codes, batch.features, strict=True):
                link.add(codes, centred_targets[block.rows])

    def solve(self) -> None:
        views = len(self.ranks)
        columns = view_slices(self.ranks)
        self.starts = [np.zeros_like(shift) for shift in self.shifts]
        self.uncertainties = []
        missed = np.ones((views, views))
        for (i, j), link in zip(self.pairs, self.links, strict=True):
            self.starts[i][:, columns[j]], missed[i, j], uncertainty = link.solve()
            self.uncertainties.append(uncertainty.astype(self.starts[i].dtype))
        # A view that explains nothing of another must not water down those that do.
        self.trust = np.clip(20 * (1 - missed), 1e-3, 1) / missed
        self.merit = 1e-3 + (1 - missed).sum(axis=1) / max(views - 1, 1)
        if self.target_links:
            self.merit += [1 - link.solve()[1] for link in self.target_links]

    def maps(self) -> list[Array]:
        """For each view i, its Φᵢⱼ side by side; Φᵢᵢ is zero."""
        return [start + shift for start, shift in zip(self.starts, self.shifts, strict=True)]

    def shares(self, batch: Encoded) -> list[Array]:
        """For each view i, sᵢⱼ for every entry of every code, in the rows that have i; 0 where j is there."""
        say = self.view_weights[:, None] * self.trust + 1e-300
        total = batch.observed @ say
        shares = [say[i] / total[b.rows] * ~batch.observed[b.rows] for i, b in enumerate(batch.features)]
        return [np.repeat(share.astype(batch.codes[0].dtype), self.ranks, axis=1) for share in shares]

    def missing_codes(self, batch: Encoded, shares: list[Array] | None = None) -> Array:
        """All views' codes side by side: rebuilt where a row lacks the view, zero where it has it."""
        rebuilt = np.zeros((len(batch.observed), sum(self.ranks)), dtype=batch.codes[0].dtype)
        parts = zip(batch.features, batch.codes, self.maps(), shares or self.shares(batch), strict=True)
        for block, codes, mapping, share in parts:
            proposal = codes @ mapping
            proposal *= share
            rebuilt[block.rows] += proposal
        return rebuilt

    def fill(self, X: Matrix) -> Array:
        """``X`` as a dense array, in its own units, with estimates in place of what is missing."""
        batch = self.encode(X)
        rebuilt = self.missing_codes(batch)
        filled = np.array(dense(X))
        parts = zip(self.encoders, view_slices(self.view_sizes), view_slices(self.ranks), strict=True)
        for has_view, (encoder, columns, code) in zip(batch.observed.T, parts, strict=True):
            view = filled[:, columns]
            view[~has_view] = encoder.decode(rebuilt[~has_view, code])
            if (holed := np.flatnonzero(np.isnan(view).any(axis=1))).size:
                block = encoder.scaled(holed, view[holed])
                guess = encoder.restore(dense(block.values) - block.centre)
                view[holed] = np.where(np.isnan(view[holed]), guess, view[holed])
        return filled


class ViewFiller(OneToOneFeatureMixin, TransformerMixin, ViewEstimator):
    """Fills in missing views and cells with GORR's repository. It needs no target.

    ``transform`` returns a dense array in the original units, with every observed value as it was.
    ``rank`` is the most principal components that stand for a view.
    """

    def __init__(
        self, view_sizes: Sequence[int] | None = None, *, rank: int = 64, random_state: Any = None
    ) -> None:
        self.view_sizes = view_sizes
        self.rank = rank
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = self._training_rows(X)
        self.repository_ = Repository(X, self.view_sizes_, self.rank, None, self.random_state)
        self.repository_.observe(self.repository_.encode(X))
        self.repository_.solve()
        self.view_weights_ = self.repository_.view_weights
        return self

    def transform(self, X: Any) -> Array:
        X = self._new_rows(X)
        return self.repository_.fill(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
