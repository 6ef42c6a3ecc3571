"""Turns views of counts into features, by what the training rows say of each term and each view."""

from collections.abc import Sequence
from math import inf
from numbers import Integral, Real
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.extmath import randomized_svd

from distpml.errors import InputError
from distpml.features.kind import TOKENS, VECTORS
from distpml.features.ridge_scores import RidgeScores
from distpml.features.scales import PlainScale, TermScale, VectorScale
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.evidence import prior_variances
from distpml.numerics.memo import remembered
from distpml.numerics.views import hide_views, observed_views, view_slices

_WEIGHED_ROWS = 1500
_DECOMPOSED_ROWS = 10_000
_MOST_GROUPS = 300  # a plain view with more is weighed as a whole
_WHOLE_NUMBERS = {"most_terms": 1, "components": 0}  # and their least values
_NUMBERS = ("rarity", "characters", "plain", "embeddings")


class Weighting(TransformerMixin, BaseEstimator):
    """Sparse features for a linear model, from views of counts, of "plain" columns and of embeddings.

    Counts become TF-IDF and plain columns are standardised (see ``scales``). Then each view of counts, and
    each plain column, is multiplied by the standard deviation of its weights in the Bayesian ridge regression
    that best explains a sample of the rows. So a ridge penalty near 1 suits the result.

    - ``most_terms``: the widest that a view of counts may be. Its commonest terms are kept.
    - ``rarity``: the power of the IDF.
    - ``characters``, ``plain``, ``embeddings``: further factors for the views of those kinds.
    - ``components``: if positive, the result is dense instead. Each view of counts becomes at most this many
      components of its TF-IDF, by truncated SVD, and plain views stay as they are.
    - ``scores``: each such view then also gets its part of a ridge regression's held-out scores.

    A missing view stays missing, and one of tokens is left out. ``view_sizes_`` are the widths of the
    result's views.
    """

    scores = False
    ridge_: RidgeScores | None = None

    def __init__(
        self,
        view_sizes: Sequence[int],
        view_kinds: Sequence[str],
        *,
        most_terms: int = 30_000,
        rarity: float = 0.5,
        characters: float = 1.0,
        plain: float = 1.0,
        embeddings: float = 1.0,
        components: int = 0,
        scores: bool = False,
    ) -> None:
        self.view_sizes = view_sizes
        self.view_kinds = view_kinds
        self.most_terms = most_terms
        self.rarity = rarity
        self.characters = characters
        self.plain = plain
        self.embeddings = embeddings
        self.components = components
        self.scores = scores

    def fit(self, X: Matrix, targets: Array) -> Self:
        """``targets`` has the shape (rows, outputs): 0/1 labels, one-hot classes, or a column of numbers."""
        self.fit_transform(X, targets)
        return self

    def fit_transform(self, X: Matrix, targets: Array, subjects: Array | None = None) -> Matrix:
        """Rows with the same code in ``subjects`` are held out together."""
        self._check_parameters()
        views, observed = self._split(X)
        self.scales_ = [
            self._fit_scale(view if has.all() else view[has], kind)
            for view, has, kind in zip(views, observed.T, self._kinds, strict=True)
        ]
        scaled = self._scaled(views)
        order = np.random.default_rng(0).permutation(X.shape[0])
        if self.components:
            self.axes_ = [
                None if scale is None else _axes(view[order[:_DECOMPOSED_ROWS]], self.components)
                for view, scale in zip(scaled, self.scales_, strict=True)
            ]
            scores = self._fit_scores(X, targets, subjects) if self.scores else None
            parts = self._dense_views(scaled, scores)
            self.view_sizes_ = tuple(part.shape[1] for part in parts)
            return self._with_gaps(np.hstack(parts), observed)
        self.view_sizes_ = tuple(view.shape[1] for view in scaled)
        sample = order[:_WEIGHED_ROWS]
        self.weights_ = self._weigh([view[sample] for view in scaled], targets[sample])
        return self._with_gaps(self._weighted(scaled), observed)

    def transform(self, X: Matrix) -> Matrix:
        views, observed = self._split(X)
        scaled = self._scaled(views)
        if not self.components:
            return self._with_gaps(self._weighted(scaled), observed)
        scores = self.ridge_.transform(_without_gaps(self.sparse_.transform(X))) if self.ridge_ else None
        return self._with_gaps(np.hstack(self._dense_views(scaled, scores)), observed)

    def _fit_scores(self, X: Matrix, targets: Array, subjects: Array | None) -> list[Array]:
        self.sparse_, weighted = weigh(
            clone(self).set_params(components=0, scores=False), X, targets, subjects
        )
        self.ridge_ = RidgeScores()
        return self.ridge_.fit_transform(_without_gaps(weighted), self.sparse_.view_sizes_, targets, subjects)

    def _split(self, X: Matrix) -> tuple[list[sparse.csr_array], Array]:
        with np.errstate(over="ignore"):
            cells = sparse.csr_array(X, dtype=np.float32)
        if np.isinf(cells.data).any():  # numbers past float32, which the scale can cap only if finite
            cells.data = np.nan_to_num(cells.data, nan=np.nan)
        used = [place for place, kind in enumerate(self.view_kinds) if kind != TOKENS]
        views = view_slices(self.view_sizes)
        return [cells[:, views[place]] for place in used], observed_views(X, self.view_sizes)[:, used]

    @property
    def _kinds(self) -> list[str]:
        return [kind for kind in self.view_kinds if kind != TOKENS]

    def _fit_scale(self, view: sparse.csr_array, kind: str) -> TermScale | PlainScale | VectorScale | None:
        if kind in VECTORS:
            return VectorScale().fit(view)
        if kind != "plain":
            return TermScale().fit(view, self.most_terms, self.rarity)
        return None if self.components else PlainScale().fit(view)

    def _scaled(self, views: Sequence[sparse.csr_array]) -> list[sparse.csr_array]:
        pairs = zip(views, self.scales_, strict=True)
        return [view if scale is None else scale.transform(view) for view, scale in pairs]

    def _weigh(self, scaled: Sequence[sparse.csr_array], targets: Array) -> Array:
        groups = [
            scale.groups if isinstance(scale, PlainScale) and scale.groups[-1] < _MOST_GROUPS else None
            for scale in self.scales_
        ]
        further = {"characters": self.characters, "plain": self.plain} | dict.fromkeys(
            VECTORS, self.embeddings
        )
        factors = [further.get(kind, 1) for kind in self._kinds]
        weights = np.sqrt(prior_variances(scaled, groups, targets)) * np.repeat(factors, self.view_sizes_)
        return weights.astype(np.float32)

    def _dense_views(self, scaled: Sequence[sparse.csr_array], scores: Sequence[Array] | None) -> list[Array]:
        return [
            view.toarray() if axes is None else np.hstack([view @ axes, *([scores[at]] if scores else [])])
            for at, (view, axes) in enumerate(zip(scaled, self.axes_, strict=True))
        ]

    def _weighted(self, scaled: Sequence[sparse.csr_array]) -> sparse.csr_array:
        joined = sparse.hstack(scaled, format="csr")
        joined.data *= self.weights_[joined.indices]
        joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined)  # as liblinear needs
        return joined

    def _with_gaps(self, joined: Matrix, observed: Array) -> Matrix:
        return joined if observed.all() else hide_views(joined, self.view_sizes_, ~observed)

    def _check_parameters(self) -> None:
        for name, least in _WHOLE_NUMBERS.items():
            if not (isinstance(value := getattr(self, name), Integral) and int(value) >= least):
                raise InputError(f"features.{name} must be a whole number from {least}, not {value!r}.")
        for name in _NUMBERS:
            if not (isinstance(value := getattr(self, name), Real) and 0 <= float(value) < inf):
                raise InputError(f"features.{name} must be 0 or more, not {value!r}.")


def weigh(
    weighting: Weighting, X: Matrix, targets: Array, subjects: Array | None
) -> tuple[Weighting, Matrix]:
    """The fitted weighting and its rows, which the fits of one worker share."""
    return remembered(_fitted, weighting, X, targets.astype(float), subjects)


def _fitted(
    weighting: Weighting, X: Matrix, targets: Array, subjects: Array | None
) -> tuple[Weighting, Matrix]:
    return weighting, weighting.fit_transform(X, targets, subjects)


def _axes(view: sparse.csr_array, components: int) -> Array:
    axes = randomized_svd(view, min(components, *view.shape), n_iter=2, random_state=0)[2]
    return np.ascontiguousarray(axes.T)


def _without_gaps(X: Matrix) -> sparse.csr_array:
    cells = sparse.csr_array(X)
    cells.data = np.nan_to_num(cells.data)
    return cells
