"""Intervals for numbers and sets of classes that hold for a stated share of new rows.

They are conformal: a new row may be as surprising as that share of the rows was to fits that had not seen
them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from distpml.data.review.cells import as_cells
from distpml.errors import InputError
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.views import observed_views

_FARTHEST = 3.0  # standard deviations
# Under one penalty, these are let count for more than a column.
_PREDICTION_WEIGHT = 3.0
_VIEW_WEIGHT = 4.0


@dataclass(frozen=True, eq=False)
class Difficulty:
    """A row's usual error, as a log-linear function of its prediction, its columns and the views it lacks."""

    columns: Array
    centres: Array  # of the prediction, and then of those columns
    spreads: Array
    coefficients: Array  # the intercept, and then those of ``terms``

    def terms(self, X: Matrix, predicted: Array, lacks: Array) -> Array:
        values = np.column_stack([predicted, dense(X[:, self.columns])])
        scaled = np.nan_to_num((values - self.centres) / self.spreads).clip(-_FARTHEST, _FARTHEST)
        scaled[:, 0] *= _PREDICTION_WEIGHT
        return np.hstack([scaled, np.abs(scaled), _VIEW_WEIGHT * lacks])

    def of(self, X: Matrix, predicted: Array, lacks: Array) -> Array:
        return np.exp(self.coefficients[0] + self.terms(X, predicted, lacks) @ self.coefficients[1:])


@dataclass(frozen=True, eq=False)
class Conformal:
    """Each array holds the sorted surprises of some unseen rows.

    Attributes:
        complete: Of the rows that have every view.
        lacking: Of the others.
        hidden: For each view that few training rows lack, of rows from which it was hidden. Else empty.
        difficulty: For numbers, what errors are divided by.
        floor: The least that a number can be.
    """

    view_sizes: Sequence[int]
    complete: Array
    lacking: Array
    hidden: Sequence[Array]
    difficulty: Difficulty | None = None
    floor: float = -np.inf

    def require_rows_for(self, share: float) -> None:
        rows = min(len(self.complete), len(self.lacking))
        if not 0 < share <= (most := int(1000 * rows / (rows + 1)) / 1000):
            raise InputError(f"The model's rows support an interval of up to {most:g}, not {share:g}.")

    def table(self, X: Matrix, prediction: Prediction, names: Sequence[str], share: float) -> pd.DataFrame:
        lacks = ~observed_views(X, self.view_sizes)
        most = np.where(lacks.any(axis=1), _quantile(self.lacking, share), _quantile(self.complete, share))
        for is_lacking, surprises in zip(lacks.T, self.hidden, strict=True):
            if len(surprises):
                most = np.where(is_lacking, np.maximum(most, _quantile(surprises, share)), most)
        if self.difficulty is None:
            return pd.DataFrame(
                {"possible": as_cells(class_surprises(prediction) <= most[:, None], names, ";")}
            )
        reach = most * self.difficulty.of(X, prediction.decided, lacks)
        low = np.maximum(prediction.decided - reach, np.minimum(self.floor, prediction.decided))
        return pd.DataFrame({"low": low, "high": prediction.decided + reach})


def class_surprises(prediction: Prediction) -> Array:
    """For each row and class. The model's own answer is none, so no set is empty."""
    surprises = 1 - prediction.scores
    surprises[np.arange(len(surprises)), prediction.decided] = -1
    return surprises


def _quantile(surprises: Array, share: float) -> float:
    return float(surprises[min(ceil((len(surprises) + 1) * share), len(surprises)) - 1])
