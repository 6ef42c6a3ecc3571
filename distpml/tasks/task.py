"""The questions that every task answers, from the split to the report."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.errors import InputError, suggest
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.metrics.true_count import TRUE_COUNT
from distpml.numerics.arrays import Array, Matrix


class Task(str, ABC):
    """All that depends on what is learned. A task equals its name, by which users and stored files know it.

    Other code picks rows of ``y`` and otherwise leaves its form to the task, so a new task writes the
    abstract methods and overrides only the defaults that do not suit it. What only labels and classes have,
    such as a review or a calibration, is asked of `Categorical`.

    The methods share these arguments:

    y
        The answers, with a row for each row of the data.
    names
        The names of the outputs, each of which has a column of scores: the labels, the classes or the target.
    outputs
        Their number; or, as an array, what an estimator is to call them.
    """

    metrics: ClassVar[tuple[Metric, ...]]  # the first is the default
    baseline: ClassVar[str]  # the plain method that every search is set beside
    estimator_type: ClassVar[str | None] = None  # scikit-learn's tag
    findings: ClassVar[tuple[str, ...]] = ()  # the report's sections on the answers, as in details.json

    rarest_held_out: ClassVar[int] = 0  # the rows that a stratum needs for a share of the holdout
    bounded_errors: ClassVar[bool] = False  # if not, an interval must allow for a tail that no row shows
    scores_are_probabilities: ClassVar[bool] = False  # without any calibration
    can_blend: ClassVar[bool] = True  # a weighted mean of several models' scores is a score too
    has_candidates: ClassVar[bool] = False  # ``y`` is a 0/1 matrix in which some ones may be false
    is_sparse: ClassVar[bool] = False  # ``y`` and the scores are SparseRows

    # Words for messages.
    output_noun: ClassVar[str] = "target"
    given: ClassVar[str] = "target"  # what trials are scored against
    why_undefined: ClassVar[str] = (
        "only one value of the target"  # what a fold has where no metric is defined
    )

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

    def with_outputs(self, names: Sequence[str]) -> Self:
        """The task of a model with these outputs, where its scores or metrics depend on them."""
        return self

    # Describing and checking the data

    @abstractmethod
    def describe(self, y: Array, names: Sequence[str]) -> str:
        """One line on what is to be learned."""

    def statistics(self, y: Array, names: Sequence[str]) -> dict[str, Any]:
        """The same for programs."""
        return {}

    def warnings(self, y: Array, names: Sequence[str]) -> list[str]:
        """What looks wrong with the answers."""
        return []

    def output_rows(self, y: Array, outputs: int) -> Array:
        """How many rows have each label or class."""
        return np.zeros(0, dtype=int)

    def screened(self, y: Array) -> Array:
        """What the checks for leaks compare features with: floats, class numbers, or a 0/1 matrix."""
        return self.targets(y, 1)[:, 0]

    def class_count(self, outputs: int) -> int:
        """The number of outputs, if exactly one of them is true of each row. Otherwise 0."""
        return 0

    # Splitting

    @abstractmethod
    def strata(self, y: Array) -> sparse.csr_array:
        """The properties, one per column, that every part of a split should have its share of."""

    def outcomes(self, y: Array) -> Array:
        """A number from 0 for each row's kind of outcome, such as its class.

        A subsample keeps some rows of each kind, and the rarest kind bounds how sure a score can be.
        """
        return np.zeros(len(y), dtype=int)

    def is_event(self, y: Array, outputs: int) -> Array | None:
        """Marks the rows with the outcome that is sought, if there is one. A score rests on them."""
        return None

    def why_unlearnable(self, y: Array, names: Sequence[str]) -> tuple[str, str] | None:
        """The cause and the remedy, if no model could be fitted to these rows."""
        return None

    # Fitting

    @abstractmethod
    def targets(self, y: Array, outputs: int) -> Array:
        """What perfect scores would be, as floats of shape (rows, outputs).

        Features are weighed and ranked by them, and a blend's weights are fitted to them.
        """

    def adapted(self, estimator: Any) -> Any:
        """The estimator, wrapped if it cannot learn this task as it is."""
        return estimator

    def fit_outputs(self, outputs: int) -> Array:
        """What an estimator is to call them."""
        return np.arange(outputs)

    def fit_target(self, y: Array, outputs: Array) -> Array:
        """What an estimator is given to learn. It may write to it."""
        return y.copy()

    def is_imbalanced(self, y: Array) -> bool:
        """Whether some class is so rare that weighing the classes is worth a try."""
        return False

    # Predicting

    @abstractmethod
    def read(self, estimator: Any, X: Matrix, outputs: Array) -> Prediction:
        """A fitted estimator's answers for these rows, in one form."""

    @abstractmethod
    def decide(self, scores: Array, cut: float | Array) -> Array:
        """The answers that a blend's scores stand for."""

    @abstractmethod
    def table(self, prediction: Prediction, names: Sequence[str]) -> pd.DataFrame:
        """The prediction, in the user's own names."""

    def given_table(self, y: Array, names: Sequence[str]) -> pd.DataFrame:
        """The given answers, to stand beside that table."""
        return pd.DataFrame({"given": y}) if y.ndim == 1 else pd.DataFrame(y).add_prefix("given:")

    def output_titles(self, names: Sequence[str]) -> Sequence[str]:
        """What a feature is said to raise or lower."""
        return names

    def spelled(self, table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """That table, with its answers written as in the training files."""
        return table

    def answered(self, table: pd.DataFrame, names: Sequence[str]) -> list[Array]:
        """For each line of that table, the outputs that make its answer, best first. They are explained."""
        return [np.arange(1)] * len(table)

    def output_values(self, names: Sequence[str]) -> Array:
        """The outputs as ``predict`` returns them."""
        return np.array(names, dtype=object)

    def answers(self, decided: Array, outputs: Array) -> Array:
        """What ``predict`` returns to the user."""
        return decided

    # Scoring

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

    def read_target(self, given: Any, outputs: Array) -> tuple[Array, int]:
        """``y`` from the answers that a user scores a model on, and the number of outputs that they have."""
        return np.asarray(given), len(outputs)

    def widened(self, prediction: Prediction, outputs: int) -> Prediction:
        """With further labels or classes, up to so many, which the model never gives and ranks last."""
        return prediction

    def perfect(self, y: Array, outputs: int) -> Prediction:
        """The prediction of a model that knows the answers."""
        scores = self.targets(y, outputs)
        return Prediction(scores, self.decide(scores, 0.5))

    @abstractmethod
    def trivial(self, y: Array, names: Sequence[str], weights: Array | None) -> tuple[Prediction, str]:
        """What to answer without a look at the features, as one row and in words."""

    @abstractmethod
    def surprises(self, y: Array, prediction: Prediction, random: np.random.Generator) -> tuple[Array, Array]:
        """Answers that rows beyond this sample might have, and for each, a row whose prediction it meets.

        An interval imagines one such row more, so some should raise the score and some should lower it.
        """

    # Quoting rows in the report

    def right_and_wrong(self, y: Array, decided: Array) -> tuple[Array, Array]:
        """The rows that are worth quoting as well answered, and as badly answered, in that order of merit."""
        return np.arange(0), np.arange(0)

    def in_words(self, answer: Array, names: Sequence[str]) -> str:
        """One row's answer, whether given or predicted."""
        return str(answer)


def one_hot(codes: Array) -> sparse.csr_array:
    """Strata, from the number of each row's only one."""
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
