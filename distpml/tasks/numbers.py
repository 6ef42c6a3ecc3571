"""One number per row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.metrics.numbers import NUMBER_METRICS
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix
from distpml.tables.words import listed
from distpml.tasks.outputs import one_hot
from distpml.tasks.task import Task

_STRATA = 10


class Numbers(Task):
    metrics = NUMBER_METRICS
    baseline = "mean-fill"
    findings = ("scatter",)
    output_noun = "target"
    has_scores = False

    def targets(self, y: Array, outputs: int) -> Array:
        return y[:, None].astype(float)

    def strata(self, y: Array) -> sparse.csr_array:
        edges = np.quantile(y, np.linspace(0, 1, _STRATA + 1)[1:-1])
        return one_hot(np.searchsorted(edges, y))

    def read(self, estimator: Any, X: Matrix, outputs: Array) -> Prediction:
        numbers = np.asarray(estimator.predict(X), dtype=float).reshape(X.shape[0])
        return Prediction(numbers[:, None], numbers)

    def decide(self, scores: Array, cut: float | Array) -> Array:
        return scores[:, 0]

    def table(self, prediction: Prediction, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame({"prediction": prediction.decided})

    def describe(self, y: Array, names: Sequence[str]) -> str:
        return f"Regression on {listed(names)}, from {y.min():.4g} to {y.max():.4g}, mean {y.mean():.4g}"

    def statistics(self, y: Array, names: Sequence[str]) -> dict[str, Any]:
        return {"target": names[0], "target_range": (float(y.min()), float(y.mean()), float(y.max()))}

    def warnings(self, y: Array, names: Sequence[str]) -> list[str]:
        return ["The target is the same in every row."] if y.min() == y.max() else []
