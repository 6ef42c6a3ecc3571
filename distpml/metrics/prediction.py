"""What every metric takes. Trial actors load this module, so it imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import stacked


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's answer for some rows, in one form for every estimator.

    ``scores`` has a column per label or class (probabilities, for classes), or one for a number.
    ``decided`` has the form of the target: label sets, class indices or numbers.
    ``fits`` numbers the fit that gave each row, where there were several: their scores need not agree.
    With very many labels, ``scores`` and ``decided`` are sparse.
    """

    scores: Array
    decided: Array
    fits: Array | None = None

    def __getitem__(self, rows: Array | slice) -> "Prediction":
        return Prediction(
            self.scores[rows], self.decided[rows], None if self.fits is None else self.fits[rows]
        )

    def without(self, unknown: Array | None) -> "Prediction":
        """With no say on these labels. A metric leaves out one whose score is −∞ and whose answer is 0."""
        if unknown is None:
            return self
        return Prediction(np.where(unknown, -np.inf, self.scores), self.decided * ~unknown, self.fits)

    @staticmethod
    def join(parts: Sequence["Prediction"]) -> "Prediction":
        return Prediction(stacked([part.scores for part in parts]), stacked([part.decided for part in parts]))
