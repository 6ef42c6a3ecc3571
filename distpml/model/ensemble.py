"""What a search fits and stores: one predictor or a blend of several, and the schema of their rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from distpml.data.answers.durations import require_followed, time_names
from distpml.data.checks.seen_rows import SeenRows
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.metrics.prediction import Prediction
from distpml.model.blend import Blend, RiskBlend
from distpml.model.calibration import Calibration, Routing
from distpml.model.conformal import Conformal
from distpml.model.predictor import Predictor
from distpml.numerics.arrays import Array, Matrix
from distpml.tasks.categorical import Categorical
from distpml.tasks.classes import Classes
from distpml.tasks.numbers import Numbers
from distpml.tasks.survival import Survival


@dataclass(frozen=True, eq=False)
class Ensemble:
    schema: Schema
    members: Sequence[Predictor]
    blend: Blend | None = None  # none for a single member
    calibration: Calibration | None = None  # none for numbers, and in models of the first format
    seen: SeenRows | None = None  # none in models of the first two formats
    promised: Mapping[str, float] = field(default_factory=dict)  # the search's precision or accuracy
    conformal: Conformal | None = None  # for numbers and classes, from the third format on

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

    def at_horizons(self, horizons: Sequence[float]) -> "Ensemble":
        """The same model, giving its risks at these times in place of the search's."""
        schema = self.schema
        if not len(horizons):
            return self
        if not isinstance(schema.task, Survival):
            raise InputError("--horizon is for a model of the time to an event. Leave it out.")
        require_followed(horizons, *schema.follow_up)
        outputs = time_names([*dict.fromkeys(horizons), *schema.task.grid])
        task = schema.task.with_outputs(outputs)
        members = [replace(member, outputs=task.times) for member in self.members]
        blend = replace(self.blend, times=task.times) if isinstance(self.blend, RiskBlend) else self.blend
        return replace(self, schema=replace(schema, task=task, outputs=outputs), members=members, blend=blend)

    def intervals(self, share: float) -> Conformal:
        if not isinstance(self.schema.task, Numbers | Classes):
            raise InputError("--interval is for a model of numbers or classes. Leave it out.")
        if self.conformal is None:
            raise InputError(
                "This model has no intervals: an earlier release stored it, or it takes its rows untouched. "
                "To renew it, delete the run's model/ folder and repeat its search, which keeps the trials."
            )
        self.conformal.require_rows_for(share)
        return self.conformal

    def categorical_task(self) -> Categorical:
        """The task, for whatever needs probabilities of labels or classes."""
        if not isinstance(task := self.schema.task, Categorical):
            raise InputError(
                "This model predicts a number or a time, so it has no probabilities, precision or recall."
            )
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
