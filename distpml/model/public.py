"""The public face of a delivered model: it takes raw rows, and answers in the user's own names."""

from typing import Any

import pandas as pd

from distpml.data.new_frames import encode
from distpml.errors import InputError
from distpml.model.ensemble import Ensemble
from distpml.numerics.arrays import Array


class Model:
    """``rows`` is a DataFrame, matched by column name, or an array or sparse matrix, matched by position."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._schema = ensemble, ensemble.schema

    @property
    def classes_(self) -> Array:
        """The labels or classes, in the order of the score columns."""
        return self._schema.output_values

    def predict(self, rows: Any) -> Array:
        """0/1 label sets, classes or numbers."""
        decided = self._ensemble.predict(encode(self._schema, rows)).decided
        return self._schema.task.answers(decided, self.classes_)

    def decision_function(self, rows: Any) -> Array:
        """A score per label, or a probability per class."""
        if not self._schema.task.has_scores:
            raise AttributeError("A regression model has no scores; call predict.")
        return self._ensemble.predict(encode(self._schema, rows)).scores

    def predict_proba(self, rows: Any) -> Array:
        """A probability per label or class."""
        try:
            if not self._schema.task.has_classes:
                self._ensemble.calibrated()
        except InputError as error:
            raise AttributeError(str(error)) from None
        return self._ensemble.probabilities(self.decision_function(rows))

    def predict_table(self, rows: Any) -> pd.DataFrame:
        """The columns that ``distpml predict`` writes, without the id."""
        table = self._ensemble.table(encode(self._schema, rows))
        return table.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else table
