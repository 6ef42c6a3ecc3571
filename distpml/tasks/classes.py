"""One class per row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from distpml.errors import Note
from distpml.metrics.classes import CLASS_METRICS
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix, dense, row_count
from distpml.tables.words import counted, listed, quoted
from distpml.tasks.categorical import SURPRISES, Calibrated, scarcity_warnings
from distpml.tasks.one_class import OneClass, calibrated_classes
from distpml.tasks.task import one_hot

# These would only compute the probabilities a second time.
_LIKELIEST = ("ViewClassifier.predict", "BlockClassifier.predict")
_IMBALANCE = 4  # the commonest class's rows, per row of a rare one


def class_weights(y: Array, weights: Array | None, classes: int, power: float) -> Array:
    """At the power 1, every class that occurs weighs the same in all."""
    counts = np.bincount(y, weights, classes)
    return (counts.max() / np.where(counts > 0, counts, counts.max())) ** power


class Classes(OneClass):
    """``y`` holds the number of each row's class."""

    metrics = CLASS_METRICS
    baseline = "mean-fill"
    findings = ("outputs",)
    estimator_type = "classifier"
    scores_are_probabilities = True

    def targets(self, y: Array, outputs: int) -> Array:
        return (y[:, None] == np.arange(outputs)).astype(float)

    def indicators(self, y: Array, outputs: int) -> Array:
        return self.targets(y, outputs).astype(np.uint8)

    def strata(self, y: Array) -> sparse.csr_array:
        return one_hot(y)

    def outcomes(self, y: Array) -> Array:
        return y

    def is_event(self, y: Array, outputs: int) -> Array | None:
        """The rarer of two classes."""
        return y == np.bincount(y, minlength=2).argmin() if outputs == 2 else None

    def why_unlearnable(self, y: Array, names: Sequence[str]) -> tuple[str, str] | None:
        if len(np.unique(y)) != 1:
            return None
        remedy = "A second class needs at least three rows, in different groups."
        return f"every row is of class {names[y[0]]!r}", remedy

    def output_rows(self, y: Array, outputs: int) -> Array:
        return np.bincount(y, minlength=outputs)

    def surprises(self, y: Array, prediction: Prediction, random: np.random.Generator) -> tuple[Array, Array]:
        """Each class, the rarest first, where the model sees a row of any class."""
        classes, counts = np.unique(y, return_counts=True)
        imagined = np.resize(classes[np.argsort(counts, kind="stable")], SURPRISES)
        chances = 1 / counts[np.searchsorted(classes, y)] / len(classes)
        rows = random.choice(len(y), SURPRISES, p=chances)
        if prediction.scores.shape[1] > 1:  # whatever the sample holds, the model can be right and be wrong
            imagined[-2:] = (prediction.decided[rows[-2:]] + np.arange(2)) % prediction.scores.shape[1]
        return imagined, rows

    def trivial(self, y: Array, names: Sequence[str], weights: Array | None) -> tuple[Prediction, str]:
        counts = np.bincount(y, weights, len(names))[None]
        commonest = counts.argmax(axis=1)
        return Prediction(counts / counts.sum(), commonest), f"always answering {quoted(names[commonest[0]])}"

    def fit_target(self, y: Array, outputs: Array) -> Array:
        return outputs[y]

    def read(self, estimator: Any, X: Matrix, outputs: Array) -> Prediction:
        probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
        if probabilities is not None and getattr(estimator.predict, "__qualname__", "") in _LIKELIEST:
            answers = estimator.classes_[probabilities.argmax(axis=1)]
        else:
            answers = np.asarray(estimator.predict(X)).reshape(row_count(X))
        if not np.isin(answers, outputs).all():
            stray = answers[~np.isin(answers, outputs)][0]
            raise ValueError(f"the estimator predicted {stray}, which is not one of the classes")
        order = np.argsort(outputs)
        decided = order[np.searchsorted(outputs, answers, sorter=order)]
        chances = np.zeros((row_count(X), len(outputs)))
        # A rare class may be absent from the training rows.
        seen = order[np.searchsorted(outputs, getattr(estimator, "classes_", outputs[order]), sorter=order)]
        if probabilities is not None:
            chances[:, seen] = probabilities
        elif hasattr(estimator, "decision_function"):
            margins = np.asarray(estimator.decision_function(X)).reshape(row_count(X), -1)
            margins = np.column_stack([np.zeros(len(margins)), margins]) if margins.shape[1] == 1 else margins
            chances[:, seen] = softmax(margins, axis=1)
        else:
            chances[np.arange(len(decided)), decided] = 1
        return Prediction(chances, decided)

    def decide(self, scores: Array, cut: float | Array) -> Array:
        """``cut`` may weigh the classes."""
        return (scores * cut if np.ndim(cut) else scores).argmax(axis=1)

    def calibrate(self, scores: Array, targets: Array, weights: Array, decided: Array | None) -> Calibrated:
        return calibrated_classes(
            None, scores, targets, scores.argmax(axis=1) if decided is None else decided
        )

    def read_target(self, given: Any, outputs: Array) -> tuple[Array, int]:
        given = np.ravel(dense(given) if sparse.issparse(given) else given)
        classes = [*outputs, *np.setdiff1d(given, outputs)]
        places = {name: place for place, name in enumerate(classes)}
        return np.array([places[name] for name in given]), len(classes)

    def widened(self, prediction: Prediction, outputs: int) -> Prediction:
        if not (more := outputs - prediction.scores.shape[1]):
            return prediction
        return Prediction(np.pad(prediction.scores, ((0, 0), (0, more))), prediction.decided)

    def right_and_wrong(self, y: Array, decided: Array) -> tuple[Array, Array]:
        return np.flatnonzero(y == decided), np.flatnonzero(y != decided)

    def in_words(self, answer: Array, names: Sequence[str]) -> str:
        return names[int(answer)]

    def answers(self, decided: Array, outputs: Array) -> Array:
        return outputs[decided]

    def describe(self, y: Array, names: Sequence[str]) -> str:
        return f"Classification into {counted(len(names), 'class')}: {listed(names)}"

    def statistics(self, y: Array, names: Sequence[str]) -> dict[str, Any]:
        return {"classes": tuple(names), "class_rows": tuple(self.output_rows(y, len(names)).tolist())}

    def warnings(self, y: Array, names: Sequence[str]) -> list[str]:
        counts = self.output_rows(y, len(names))
        warnings = scarcity_warnings("classes", names, counts)
        if self.is_imbalanced(y):
            rare = (counts > 0) & (counts * _IMBALANCE <= counts.max())
            share = counts / len(y)
            warnings.append(
                Note(
                    f"The classes are imbalanced: {quoted(names[int(counts.argmax())])} has "
                    f"{share.max():.0%} of the rows, and {listed(np.array(names, dtype=object)[rare])} "
                    f"{share[rare].sum():.1%}. "
                    "Accuracy hardly sees a rare class; --metric balanced_accuracy or pr_auc does."
                )
            )
        return warnings

    def is_imbalanced(self, y: Array) -> bool:
        counts = np.unique(y, return_counts=True)[1]
        return bool(counts.min() * _IMBALANCE <= counts.max())
