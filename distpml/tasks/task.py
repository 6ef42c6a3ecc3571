"""All that depends on what is learned."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.errors import InputError, suggest
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.metrics.true_count import TRUE_COUNT
from distpml.numerics.arrays import Array, Matrix


class Task(str, ABC):
    """A task equals its name, which is how users and stored files know it."""

    metrics: ClassVar[tuple[Metric, ...]]  # the first is the default
    baseline: ClassVar[str]  # the plain method that every search is set beside
    findings: ClassVar[tuple[str, ...]]  # what a run describes, as the sections of details.json
    output_noun: ClassVar[str]  # "label", "class" or "target"
    has_candidates: ClassVar[bool] = False  # ``y`` is a 0/1 matrix in which some ones may be false
    has_classes: ClassVar[bool] = False  # the answer is one of the outputs, and scores are probabilities
    picks_one: ClassVar[bool] = False  # the answer is one of the outputs, whatever form ``y`` has
    has_scores: ClassVar[bool] = True  # besides the answer itself
    is_sparse: ClassVar[bool] = False  # ``y`` and the scores are SparseRows

    @abstractmethod
    def targets(self, y: Array, outputs: int) -> Array:
        """``y`` as floats of shape (rows, outputs): what perfect scores would be."""

    @abstractmethod
    def strata(self, y: Array) -> sparse.csr_array:
        """The properties, one per column, that every part of a split should have its share of."""

    @abstractmethod
    def read(self, estimator: Any, X: Matrix, outputs: Array) -> Prediction:
        """A fitted estimator's answers for these rows, in one form."""

    @abstractmethod
    def decide(self, scores: Array, cut: float | Array) -> Array:
        """The answers that a blend's scores stand for."""

    @abstractmethod
    def table(self, prediction: Prediction, names: Sequence[str]) -> pd.DataFrame:
        """The prediction, in the user's own names."""

    @abstractmethod
    def describe(self, y: Array, names: Sequence[str]) -> str:
        """One line on what is to be learned."""

    @abstractmethod
    def statistics(self, y: Array, names: Sequence[str]) -> dict[str, Any]:
        """The same for programs."""

    @abstractmethod
    def warnings(self, y: Array, names: Sequence[str]) -> list[str]:
        """What looks wrong with the answers."""

    @abstractmethod
    def surprises(self, y: Array, prediction: Prediction, random: np.random.Generator) -> tuple[Array, Array]:
        """Answers that rows beyond this sample might have, and for each, a row whose prediction it meets."""

    @abstractmethod
    def trivial(self, y: Array, names: Sequence[str], weights: Array | None) -> tuple[Prediction, str]:
        """What to answer without a look at the features, as one row and in words."""

    def output_rows(self, y: Array, outputs: int) -> Array:
        """How many rows have each label or class."""
        return np.zeros(0, dtype=int)

    def is_imbalanced(self, y: Array) -> bool:
        """Whether some class is so rare that weighing the classes is worth a try."""
        return False

    def adapted(self, estimator: Any) -> Any:
        """The estimator, wrapped if it cannot learn this task as it is."""
        return estimator

    def fit_target(self, y: Array, outputs: Array) -> Array:
        """What an estimator is given to learn. It may write to it."""
        return y.copy()

    def output_values(self, names: Sequence[str]) -> Array:
        return np.array(names, dtype=object)

    def answers(self, decided: Array, outputs: Array) -> Array:
        """What ``predict`` returns to the user."""
        return decided

    @property
    def value(self) -> str:
        """The name, as a plain string."""
        return str(self)

    @property
    def key(self) -> str:
        """What a stored model knows it by."""
        return self.value

    @property
    def learned_as(self) -> str:
        """The task whose methods learn this one."""
        return self.value

    @property
    def given(self) -> str:
        """What trials are scored against."""
        return "candidates" if self.has_candidates else "target"

    def metric(self, name: str | None = None) -> Metric:
        """The metric of that name, or the default."""
        known = {metric.name: metric for metric in self.metrics}
        if name == TRUE_COUNT.name:
            raise InputError(
                f"{name} uses each row's true number of labels, so it cannot choose a model: use micro_f1. "
                "Only `compare --metrics` reports it, for sets of labels."
            )
        if name is not None and name not in known:
            raise InputError(f"{name!r} is not a metric for {self}. {suggest(name, known)}")
        return known[name] if name else self.metrics[0]

    def measure(
        self, target: Array, prediction: Prediction, weights: Array | None = None
    ) -> dict[str, float]:
        """Every metric that is defined on these rows."""
        values = {metric.name: metric.compute(target, prediction, weights) for metric in self.metrics}
        return {name: value for name, value in values.items() if np.isfinite(value)}
