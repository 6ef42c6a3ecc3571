"""What a search fits and stores: one predictor or a blend of several, and the schema of their rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from distpml.data.checks.seen_rows import SeenRows
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.metrics.prediction import Prediction
from distpml.model.blend import Blend
from distpml.model.calibration import Calibration, Routing
from distpml.model.predictor import Predictor
from distpml.numerics.arrays import Array, Matrix
from distpml.tasks.categorical import Categorical


@dataclass(frozen=True, eq=False)
class Ensemble:
    schema: Schema
    members: Sequence[Predictor]
    blend: Blend | None = None  # none for a single member
    calibration: Calibration | None = None  # none for numbers, and in models of the first format
    seen: SeenRows | None = None  # none in models of the first two formats
    promised: Mapping[str, float] = field(default_factory=dict)  # the search's precision or accuracy

    @property
    def routing(self) -> Routing | None:
        return self.calibration.routing if self.calibration else None

    def predict(self, X: Matrix) -> Prediction:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Rows with no view")  # the answers mark them, once for all
            predictions = [member.predict(X) for member in self.members]
        return self.blend.combine(predictions) if self.blend else predictions[0]

    def probabilities(self, scores: Array) -> Array:
        """What these scores of the model's own mean."""
        return (
            scores if self.schema.task.scores_are_probabilities else self.calibrated().probabilities(scores)
        )

    def categorical_task(self) -> Categorical:
        """The task, for whatever needs probabilities of labels or classes."""
        if not isinstance(task := self.schema.task, Categorical):
            raise InputError("This model predicts a number, so it has no probabilities, precision or recall.")
        return task

    def calibrated(self) -> Calibration:
        self.categorical_task()
        if self.calibration is None:
            raise InputError(
                "This model has no calibration, which probabilities, a precision and a recall need: "
                "an earlier release stored it, or its search ran out of time. To get one, delete the run's "
                "model/ folder and repeat its search, which keeps the trials."
            )
        return self.calibration
