"""One class per row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from distpml.metrics.classes import CLASS_METRICS
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix
from distpml.tables.words import counted, listed
from distpml.tasks.outputs import one_hot, scarcity_warnings, score_columns
from distpml.tasks.task import Task


class Classes(Task):
    metrics = CLASS_METRICS
    baseline = "mean-fill"
    findings = ("outputs",)
    output_noun = "class"
    has_classes = True
    picks_one = True

    def targets(self, y: Array, outputs: int) -> Array:
        return (y[:, None] == np.arange(outputs)).astype(float)

    def strata(self, y: Array) -> sparse.csr_array:
        return one_hot(y)

    def output_rows(self, y: Array, outputs: int) -> Array:
        return np.bincount(y, minlength=outputs)

    def fit_target(self, y: Array, outputs: Array) -> Array:
        return outputs[y]

    def read(self, estimator: Any, X: Matrix, outputs: Array) -> Prediction:
        answers = np.asarray(estimator.predict(X)).reshape(X.shape[0])
        if not np.isin(answers, outputs).all():
            stray = answers[~np.isin(answers, outputs)][0]
            raise ValueError(f"the estimator predicted {stray}, which is not one of the classes")
        order = np.argsort(outputs)
        decided = order[np.searchsorted(outputs, answers, sorter=order)]
        chances = np.zeros((X.shape[0], len(outputs)))
        # A rare class may be absent from the training rows.
        seen = order[np.searchsorted(outputs, getattr(estimator, "classes_", outputs[order]), sorter=order)]
        if hasattr(estimator, "predict_proba"):
            chances[:, seen] = estimator.predict_proba(X)
        elif hasattr(estimator, "decision_function"):
            margins = np.asarray(estimator.decision_function(X)).reshape(X.shape[0], -1)
            margins = np.column_stack([np.zeros(len(margins)), margins]) if margins.shape[1] == 1 else margins
            chances[:, seen] = softmax(margins, axis=1)
        else:
            chances[np.arange(len(decided)), decided] = 1
        return Prediction(chances, decided)

    def decide(self, scores: Array, cut: float | Array) -> Array:
        return scores.argmax(axis=1)

    def output_values(self, names: Sequence[str]) -> Array:
        """Classes that are all written as whole numbers are numbers again; all else is text."""
        values = np.array(names, dtype=object)
        return values.astype(int) if all(map(_is_whole_number, names)) else values

    def answers(self, decided: Array, outputs: Array) -> Array:
        return outputs[decided]

    def table(self, prediction: Prediction, names: Sequence[str]) -> pd.DataFrame:
        decided = pd.DataFrame({"prediction": self.output_values(names)[prediction.decided]})
        return decided.join(score_columns(prediction, names))

    def describe(self, y: Array, names: Sequence[str]) -> str:
        return f"Classification into {counted(len(names), 'class')}: {listed(names)}"

    def statistics(self, y: Array, names: Sequence[str]) -> dict[str, Any]:
        return {"classes": tuple(names), "class_rows": tuple(self.output_rows(y, len(names)).tolist())}

    def warnings(self, y: Array, names: Sequence[str]) -> list[str]:
        return scarcity_warnings("classes", names, self.output_rows(y, len(names)))


def _is_whole_number(name: str) -> bool:
    return name.removeprefix("-").isdecimal() and len(name) < 18 and str(int(name)) == name
