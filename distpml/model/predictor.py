"""A fitted estimator, with all that prepares its rows and corrects its answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from distpml.features.preprocessing import Preprocessor
from distpml.features.token_lines import TokenLines, WithoutTokens
from distpml.features.weighting import Weighting
from distpml.metrics.prediction import Prediction
from distpml.model.correction import VerifiedCorrection
from distpml.numerics.arrays import Array, Matrix, row_count
from distpml.tables.matrices import stored
from distpml.tasks.catalog import TASKS


@dataclass(frozen=True, eq=False)
class Predictor:
    task: str
    outputs: Array
    preprocessor: Preprocessor | TokenLines | None  # none if the estimator takes the user's rows untouched
    estimator: Any
    correction: VerifiedCorrection | None = None  # only in stored models of format 1
    weighting: Weighting | WithoutTokens | None = None  # comes first, given views of counts or tokens
    class_weights: Array | None = None  # they move the answer, and leave the probabilities as they are

    @property
    def untouched(self) -> bool:
        return self.preprocessor is None

    def predict(self, X: Matrix) -> Prediction:
        X = self.weighted(X)
        prediction = self._uncorrected(self._preprocessed(X))
        if self.class_weights is not None:
            return Prediction(
                prediction.scores, TASKS[self.task].decide(prediction.scores, self.class_weights)
            )
        return prediction if self.correction is None else self.correction.predict(X, prediction.scores)

    def weighted(self, X: Matrix) -> Matrix:
        return X if self.weighting is None else self.weighting.transform(X)

    def prepared(self, X: Matrix) -> Matrix:
        """As the estimator takes it."""
        return self._preprocessed(self.weighted(X))

    def _preprocessed(self, X: Matrix) -> Matrix:
        return X if self.preprocessor is None else self.preprocessor.transform(X)

    def _uncorrected(self, X: Matrix) -> Prediction:
        prediction = TASKS[self.task].read(self.estimator, X, self.outputs)
        if prediction.scores.shape != (expected := (row_count(X), len(self.outputs))):
            raise ValueError(f"the estimator gave scores of shape {prediction.scores.shape}, not {expected}")
        if not np.isfinite(stored(prediction.scores)).all():
            raise ValueError("the estimator predicted NaN or infinity")
        return prediction
