"""Any number of labels per row, of which the given ones are only candidates."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.errors import Note
from distpml.metrics.labels import LABEL_METRICS
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array, Matrix, dense, row_count
from distpml.numerics.calibration_curves import fit_label_curves
from distpml.tables.words import counted, listed
from distpml.tasks.categorical import SURPRISES, Calibrated, Categorical, scarcity_warnings, score_columns

_MOST_QUOTED = 8  # labels of one row


class Labels(Categorical):
    """``y`` is a 0/1 matrix with a column for each label."""

    metrics: ClassVar[tuple[Metric, ...]] = LABEL_METRICS
    baseline = "ridge"
    findings = ("outputs", "correlation")
    output_noun = "label"
    given = "candidates"
    why_undefined = "too few rows with labels"
    has_candidates = True
    rarest_held_out = 10  # a rarer label would always go to the larger side, and leave the holdout too easy

    def targets(self, y: Array, outputs: int) -> Array:
        return y.astype(float)

    def strata(self, y: Array) -> sparse.csr_array:
        return sparse.csr_array(np.column_stack([y, ~y.any(axis=1)])).astype(float)

    def output_rows(self, y: Array, outputs: int) -> Array:
        return y.sum(axis=0)

    def surprises(self, y: Array, prediction: Prediction, random: np.random.Generator) -> tuple[Array, Array]:
        """Another row's labels, and those that the model is surest of."""
        labelled = np.flatnonzero(y.any(axis=1)) if y.any() else len(y)
        imagined = y[random.choice(labelled, SURPRISES)]
        rows = random.integers(len(y), size=SURPRISES)
        imagined[-1] = np.argsort(np.argsort(-prediction.scores[rows[-1]])) < y.sum(axis=1).max()
        return imagined, rows

    def trivial(self, y: Array, names: Sequence[str], weights: Array | None) -> tuple[Prediction, str]:
        """It gives as many of the commonest labels as a row has on average."""
        shares = np.average(y, axis=0, weights=weights)[None]
        given = np.argsort(np.argsort(-shares, kind="stable")) < max(round(shares.sum()), 1)
        return Prediction(shares, given.astype(np.uint8)), "ranking the labels by their frequency"

    def adapted(self, estimator: Any) -> Any:
        if not _fits_one_label(estimator):
            return estimator
        from sklearn.base import is_regressor
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.multioutput import MultiOutputRegressor

        return MultiOutputRegressor(estimator) if is_regressor(estimator) else OneVsRestClassifier(estimator)

    def read(self, estimator: Any, X: Matrix, outputs: Array) -> Prediction:
        answers = np.asarray(dense(estimator.predict(X)), dtype=float).reshape(row_count(X), -1)
        if hasattr(estimator, "decision_function"):
            scores = estimator.decision_function(X)
        elif hasattr(estimator, "predict_proba"):
            scores = estimator.predict_proba(X)
            if isinstance(scores, list):  # one table per label, with one column if the label never varied
                pairs = zip(scores, estimator.classes_, strict=True)
                scores = np.column_stack([table[:, classes == 1].sum(axis=1) for table, classes in pairs])
        else:
            scores = answers
        scores = np.asarray(scores, dtype=float).reshape(row_count(X), -1)
        if type(estimator).__name__ == "OneVsRestClassifier" and hasattr(estimator, "decision_function"):
            scores = _with_constant_labels_outermost(scores, estimator.estimators_)
        # With a single label, a classifier may score its absence too.
        return Prediction(
            scores[:, -1:] if answers.shape[1] == 1 else scores, (answers > 0.5).astype(np.uint8)
        )

    def decide(self, scores: Array, cut: float | Array) -> Array:
        return (scores > cut).astype(np.uint8)

    def calibrate(self, scores: Array, targets: Array, weights: Array, decided: Array | None) -> Calibrated:
        chances = np.empty(scores.shape)
        for half in (0, 1):  # each label's own curve flatters the rows that it was fitted to
            others = slice(1 - half, None, 2)
            curves = fit_label_curves(scores[others], targets[others], weights[others])
            chances[half::2] = curves.probabilities(scores[half::2])
        curves = fit_label_curves(scores, targets, weights)
        return Calibrated(curves, chances, targets, targets.sum(axis=1, keepdims=True))

    def read_target(self, given: Any, outputs: Array) -> tuple[Array, int]:
        y = dense(given) if sparse.issparse(given) else np.asarray(given)
        return y.reshape(len(y), len(outputs)), len(outputs)

    def widened(self, prediction: Prediction, outputs: int) -> Prediction:
        if not (more := outputs - prediction.scores.shape[1]):
            return prediction
        padding = ((0, 0), (0, more))
        scores = np.pad(prediction.scores, padding, constant_values=prediction.scores.min() - 1)
        return Prediction(scores, np.pad(prediction.decided, padding))

    def right_and_wrong(self, y: Array, decided: Array) -> tuple[Array, Array]:
        is_right = ((y > 0) == (decided > 0)).all(axis=1)
        return np.flatnonzero(is_right & y.any(axis=1)), np.flatnonzero(~is_right)

    def in_words(self, answer: Array, names: Sequence[str]) -> str:
        own = [names[label] for label in np.flatnonzero(answer).tolist()]
        words = "; ".join(own[:_MOST_QUOTED]) or "no label"
        return f"{words} and {len(own) - _MOST_QUOTED} more" if len(own) > _MOST_QUOTED else words

    def table(self, prediction: Prediction, names: Sequence[str]) -> pd.DataFrame:
        decided = pd.DataFrame(prediction.decided.astype(int), columns=[f"label:{name}" for name in names])
        return decided.join(score_columns(prediction, names))

    def table_at(
        self, prediction: Prediction, names: Sequence[str], chances: Array, threshold: float
    ) -> pd.DataFrame:
        return self.table(Prediction(prediction.scores, chances >= threshold), names)

    def answered(self, table: pd.DataFrame, names: Sequence[str]) -> list[Array]:
        given = table[[f"label:{name}" for name in names]].to_numpy(bool)
        scores = table[[f"score:{name}" for name in names]].to_numpy(float)
        ranking = np.argsort(-np.where(given, scores, -np.inf), axis=1)
        return [own[:count] for own, count in zip(ranking, given.sum(axis=1), strict=True)]

    def describe(self, y: Array, names: Sequence[str]) -> str:
        return f"{counted(len(names), 'label')}; {y.sum() / len(y):.2f} given per row"

    def statistics(self, y: Array, names: Sequence[str]) -> dict[str, Any]:
        return {"labels": tuple(names), "label_rows": tuple(y.sum(axis=0).tolist())}

    def warnings(self, y: Array, names: Sequence[str]) -> list[str]:
        counts = y.sum(axis=0)
        warnings = scarcity_warnings("labels", names, counts)
        if everywhere := [name for name, count in zip(names, counts, strict=True) if count == len(y)]:
            warnings.append(f"Labels that every row has: {listed(everywhere)}.")
        if bare := int((~y.any(axis=1)).sum()):
            warnings.append(Note(f"No label is given in {counted(bare, 'row')}."))
        if (y.sum(axis=1) == 1).all():
            warnings.append(
                Note("Every row has exactly one label. If these are classes, give --task classification.")
            )
        return warnings


def _fits_one_label(estimator: Any) -> bool:
    """Only scikit-learn's tags are believed: people's own estimators seldom set theirs."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils import get_tags

    last = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
    if not type(last).__module__.startswith("sklearn.") or type(last).__name__ == "OneVsRestClassifier":
        return False
    tags = get_tags(last)
    return not (tags.target_tags.multi_output or (tags.classifier_tags and tags.classifier_tags.multi_label))


def _with_constant_labels_outermost(scores: Array, per_label: list[Any]) -> Array:
    """scikit-learn gives a label that never occurred a margin of 0, which is above most true labels'."""
    constants = np.array(
        [each.y_[0] if type(each).__name__ == "_ConstantPredictor" else -1 for each in per_label]
    )
    lowest = scores.min(axis=1, keepdims=True) - 1
    highest = scores.max(axis=1, keepdims=True) + 1
    return np.where(constants == 0, lowest, np.where(constants == 1, highest, scores))
