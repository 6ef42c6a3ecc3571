"""What a search fits and stores: one predictor or a blend of several, and the schema of their rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from distpml.data.schema import Schema
from distpml.metrics.prediction import Prediction
from distpml.model.blend import Blend
from distpml.model.predictor import Predictor
from distpml.numerics.arrays import Matrix


@dataclass(frozen=True, eq=False)
class Ensemble:
    schema: Schema
    members: Sequence[Predictor]
    blend: Blend | None = None  # none for a single member

    def predict(self, X: Matrix) -> Prediction:
        predictions = [member.predict(X) for member in self.members]
        return self.blend.combine(predictions) if self.blend else predictions[0]

    def table(self, X: Matrix) -> pd.DataFrame:
        """The prediction, in the user's own names."""
        return self.schema.task.table(self.predict(X), self.schema.outputs)
