"""The table of answers that `distpml predict`, `load_model` and MLflow give for new rows."""

import numpy as np
import pandas as pd

from distpml.data.new_rows.matrix import NewRows
from distpml.data.new_rows.novelty import lacks_features
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.model.calibration import Cut
from distpml.model.ensemble import Ensemble
from distpml.model.reasons import Explainer
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.sparse_rows import best_columns
from distpml.tasks.categorical import Categorical

NO_FEATURES = "no_features"  # the last column of every table of answers


def answer_table(
    model: Ensemble,
    rows: NewRows,
    *,
    top: int | None = None,
    cut: Cut | None = None,
    probabilities: bool = False,
    explainer: Explainer | None = None,
    for_csv: bool = False,
    numbered: bool = False,
) -> pd.DataFrame:
    """The model's answers, a line for each row, under the user's own names.

    Args:
        model: The fitted model.
        rows: Its matrix. If the rows have ids, these follow the scores.
        top: Give a line for each of a row's ``top`` best labels or classes instead. Its ``id`` is the row's
            id, or else its place.
        cut: Give a label or a class only from this probability on. By default, the model's own cut stands.
        probabilities: Add the probability of each label or class.
        explainer: Add ``why``, with the words or columns that counted most for each answer.
        for_csv: Put the ids first, and spell the classes as the training data does.
        numbered: Where the rows have no ids, put their places first, as ``row``.
    """
    schema = model.schema
    if top is not None:
        table, row_of_line = _best_labels(model, rows, top, probabilities)
    else:
        table = _decisions(model, rows.X, cut, probabilities)
        row_of_line = np.arange(len(table))
    if explainer:
        table["why"] = explainer.why(rows.X[row_of_line], _answered_outputs(table, schema))
    table[NO_FEATURES] = lacks_features(schema, rows.X)[row_of_line]
    if top is not None:
        return table
    if for_csv:
        table = schema.task.spelled(table, schema.outputs)
    id_column = schema.id_column or "id"
    if rows.ids is not None and (for_csv or id_column not in table):
        table.insert(0 if for_csv else table.shape[1] - 1, id_column, rows.ids, allow_duplicates=True)
    elif numbered:
        table.insert(0, "row", rows.start + row_of_line)
    return table


def find_cut(model: Ensemble, precision: float | None, recall: float | None) -> Cut | None:
    """The probability from which to answer, for this precision or this recall. None if neither is given."""
    if precision is not None:
        calibration = model.calibrated()
        if cut := calibration.at_precision(precision):
            return cut
        raise InputError(
            f"A precision of {precision:g} cannot be promised: against {calibration.measured_on}, the most "
            f"that the rows at hand prove is {np.floor(100 * calibration.sure_precision.max()) / 100:g}, "
            "although the model may well do better. "
            "Ask for less, or search again with more rows, or more checked ones."
        )
    if recall is None:
        return None
    if model.categorical_task().picks_one:
        raise InputError(
            "--recall is for sets of labels, and this model gives one class. Use --top or --precision."
        )
    calibration = model.calibrated()
    return calibration.at_recall(recall) or Cut(*calibration.cuts[-1].tolist())  # every label: all are found


def _decisions(model: Ensemble, X: Matrix, cut: Cut | None, probabilities: bool) -> pd.DataFrame:
    """Each row's answer and scores. Below the cut a label is not given, and a class is left empty."""
    task = model.schema.task
    names = model.schema.outputs
    prediction = model.predict(X)
    if cut is None and not probabilities:
        return task.table(prediction, names)
    chances = dense(model.probabilities(prediction.scores))
    if cut:
        table = model.categorical_task().table_at(prediction, names, chances, cut.threshold)
    else:
        table = task.table(prediction, names)
    if probabilities:
        table = table.join(pd.DataFrame(chances, columns=[f"probability:{name}" for name in names]))
    return table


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
