"""The table of answers that `distpml predict`, `load_model` and MLflow give for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from distpml.data.new_rows.matrix import NewRows
from distpml.data.new_rows.novelty import lacks_features
from distpml.data.review.cells import as_cells
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.metrics.prediction import Prediction
from distpml.model.ensemble import Ensemble
from distpml.model.promises import Promise, keep_promise
from distpml.model.reasons import Explainer
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.sparse_rows import best_columns
from distpml.tasks.categorical import Categorical

NO_FEATURES = "no_features"  # the last column of every table of answers
NEEDS_REVIEW = "needs_review"


@dataclass(frozen=True)
class Form:
    """How the rows are to be answered. The fields are the flags of `predict`."""

    precision: float | None = None
    recall: float | None = None
    accuracy: float | None = None
    top: int | None = None
    probabilities: bool = False
    explain: bool = False
    interval: float | None = None
    horizon: Sequence[float] = ()

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.precision, self.recall, self.accuracy, self.top)) > 1:
            raise InputError("Give only one of precision, recall, accuracy and top.")
        if self.top is not None and self.interval is not None:
            raise InputError("Give top or interval, not both.")
        if self.top is not None and self.top < 1:
            raise InputError(f"top is a whole number from 1, not {self.top!r}.")


class Answerer:
    """A model, set to answer in one form. Without a cut of its own, the form gets the one that is stored."""

    def __init__(self, model: Ensemble, form: Form | None = None) -> None:
        self._form = form = form or Form()
        self._model = model = model.at_horizons(form.horizon)
        self._conformal = None if form.interval is None else model.intervals(form.interval)
        asked = {
            name: share
            for name in ("precision", "recall", "accuracy")
            if (share := getattr(form, name)) is not None
        }
        self.promise: Promise = keep_promise(model, asked or ({} if form.top else model.promised))
        self.lists_top = form.top is not None
        self._explainer = Explainer(model) if form.explain else None

    def table(self, rows: NewRows, *, for_csv: bool = False, numbered: bool = False) -> pd.DataFrame:
        """The model's answers under the user's own names: a line for each row, or each of its top labels.

        Args:
            rows: The model's matrix. If the rows have ids, these follow the scores.
            for_csv: Put the ids first, and spell the classes as the training data does.
            numbered: Where the rows have no ids, put their places first, as ``row``.
        """
        schema = self._model.schema
        if self._form.top is not None:
            table, row_of_line = _best_labels(self._model, rows, self._form.top, self._form.probabilities)
            routed = pd.DataFrame()
        else:
            prediction = self._model.predict(rows.X)
            table, routed = self._decisions(rows.X, prediction)
            if self._conformal and (share := self._form.interval):
                routed = pd.concat(
                    [routed, self._conformal.table(rows.X, prediction, schema.outputs, share)], axis=1
                )
            row_of_line = np.arange(len(table))
        if self._explainer:
            table["why"] = self._explainer.why(rows.X[row_of_line], _answered_outputs(table, schema))
        if self._form.top is None:
            table = schema.task.spelled(table, schema.outputs) if for_csv else table
            id_column = schema.id_column or "id"
            if rows.ids is not None and (for_csv or id_column not in (*table, *routed)):
                table.insert(0 if for_csv else table.shape[1], id_column, rows.ids, allow_duplicates=True)
            elif numbered:
                table.insert(0, "row", rows.start + row_of_line)
        routed[NO_FEATURES] = lacks_features(schema, rows.X)[row_of_line]
        return pd.concat([table, routed], axis=1)

    def passing_rows(self, table: pd.DataFrame) -> int:
        """Those of a table that the cut lets through."""
        if self.promise.route:
            return int((~table[NEEDS_REVIEW]).sum())
        if not self.promise.cut:
            return 0
        return int(table.filter(regex="^(label:|prediction$)").pipe(_has_answer).sum())

    def _decisions(self, X: Matrix, prediction: Prediction) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each row's answer and scores, and its routing. Below a cut, no label or class is given."""
        model = self._model
        task = model.schema.task
        names = model.schema.outputs
        cut, route = self.promise.cut, self.promise.route
        table = task.table(prediction, names)
        routed = pd.DataFrame()
        is_routed = route or (model.routing and not model.categorical_task().picks_one)
        if not (cut or is_routed or self._form.probabilities):
            return table, routed
        task = model.categorical_task()
        chances = dense(model.probabilities(prediction.scores))
        if cut:
            table = task.table_at(prediction, names, chances, cut.threshold)
        if self._form.probabilities:
            table = table.join(pd.DataFrame(chances, columns=[f"probability:{name}" for name in names]))
        if is_routed:
            answers = (
                chances >= cut.threshold if cut else dense(task.indicators(prediction.decided, len(names)))
            )
            routed["tags"] = as_cells(answers, names, ";")
            routed["confidence"] = model.calibrated().confidence(chances, answers)
        if route:
            routed[NEEDS_REVIEW] = (routed["confidence"] < route.threshold) | lacks_features(model.schema, X)
        return table, routed


def _has_answer(answers: pd.DataFrame) -> pd.Series:
    return answers["prediction"].notna() if "prediction" in answers else answers.any(axis=1)


def _best_labels(model: Ensemble, rows: NewRows, top: int, probabilities: bool) -> tuple[pd.DataFrame, Array]:
    """A line for each of a row's best labels or classes, and the row that each line is of."""
    if not isinstance(model.schema.task, Categorical):
        raise InputError("--top ranks labels or classes, and this model predicts a number. Leave it out.")
    scores = model.predict(rows.X).scores
    best = best_columns(scores, top)
    row_of_line, ranks = np.nonzero(best >= 0)
    labels = best[row_of_line, ranks]
    table = pd.DataFrame(
        {
            "id": rows.start + row_of_line if rows.ids is None else rows.ids[row_of_line],
            "rank": ranks + 1,
            "label": np.array(model.schema.outputs, dtype=object)[labels],
            "score": scores[row_of_line, labels],
        }
    )
    if probabilities:
        table["probability"] = model.probabilities(scores)[row_of_line, labels]
    return table, row_of_line


def _answered_outputs(table: pd.DataFrame, schema: Schema) -> list[Array]:
    """For each line of the table, the places of the outputs that it gives as its answer, best first."""
    if "rank" in table:
        return list(pd.Index(schema.outputs).get_indexer(table["label"])[:, None])
    return schema.task.answered(table, schema.outputs)
