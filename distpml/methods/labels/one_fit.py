"""A base for methods that get held-out scores from the fit itself, and so need no refits to place the cut."""

import numpy as np

from distpml.methods.labels.base import LabelMethod
from distpml.numerics.arrays import Array, Matrix


class OneFitMethod(LabelMethod):
    def _fit_and_score(self, X: Matrix, Y: Array, random: np.random.RandomState) -> Array:
        """Learns as ``_fit`` would. Returns each row's scores, as they would be without its candidates."""
        raise NotImplementedError

    def unseen_scores(self, X: Matrix, y: Array, chances: Array | None = None) -> Array:
        """Each row's scores, as a fit to all the other rows would give them. It leaves no model to use."""
        return self._fit_and_score(*self._training_data(X, y, chances))

    def _unseen_scores(
        self, X: Matrix, Y: Array, per_row: dict[str, Array], random: np.random.RandomState
    ) -> tuple[Array, Array]:
        return self._fit_and_score(X, Y, random), Y

    def _fit(self, X: Matrix, Y: Array) -> None:
        """``_unseen_scores`` has left nothing to do."""
