"""The public face of a delivered model: it takes raw rows, and answers in the user's own names."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from distpml.data.new_rows.frames import as_frame, encode, frame_ids
from distpml.data.new_rows.matrix import NewRows
from distpml.data.new_rows.novelty import Novelty
from distpml.errors import InputError
from distpml.model.answers import Answerer, Form
from distpml.model.ensemble import Ensemble
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.tasks.categorical import Categorical


class Model:
    """A fitted model, as ``load_model`` returns it. It prepares new rows as its training rows were prepared.

    Every method takes ``rows`` in one of these forms:

    - a DataFrame, a dict of columns or a list of dicts, matched by column name. Other columns are ignored,
      and a view may be left out as a whole;
    - an array, a list of lists or a sparse matrix, matched by position;
    - a list of texts, if the model has one column.

    Rows that cannot be read raise ``InputError``. Rows that are unlike the training data, such as those
    with an unseen category, give one warning that counts them.

    >>> from distpml import SearchCV, load_dataset, load_model
    >>> search = SearchCV("ridge", n_trials=1, out="run").fit(load_dataset("demo:text"))
    >>> model, rows = load_model("run"), ["My parcel is a week late"]
    >>> model.classes_[model.predict(rows)[0] == 1].tolist()
    ['delivery']
    >>> model.decision_function(rows).shape, model.predict_proba(rows).shape
    ((1, 8), (1, 8))
    >>> model.predict_table(rows)["label:delivery"].tolist()
    [1]
    >>> model.predict_top(rows, k=1)["label"].tolist()
    ['delivery']
    >>> model.explain(rows)  # doctest: +ELLIPSIS
    ['delivery: ...parcel...']
    """

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._schema = ensemble.schema

    @property
    def classes_(self) -> Array:
        """The labels or classes, in the order of the score columns."""
        return self._schema.output_values

    def predict(self, rows: Any) -> Array:
        """Predict each row's labels, class or number.

        Args:
            rows: The new rows.

        Returns:
            A class, a number or a risk score per row. For labels, a matrix of 0 and 1 with a column for each
            of ``classes_``.
        """
        prediction = self._ensemble.predict(self._encode(rows))
        decided = prediction.decided
        if (cut := Answerer(self._ensemble).promise.cut) and not self._ensemble.categorical_task().picks_one:
            decided = (dense(self._ensemble.probabilities(prediction.scores)) >= cut.threshold).astype(
                "uint8"
            )
        return self._schema.task.answers(decided, self.classes_)

    def decision_function(self, rows: Any) -> Array:
        """Score each label or class. Scores of labels only rank, and those of classes are probabilities.

        Args:
            rows: The new rows.

        Returns:
            A matrix with a column for each of ``classes_``.
        """
        if not isinstance(self._schema.task, Categorical):
            raise AttributeError("A regression model has no scores; call predict.")
        prediction = self._ensemble.predict(self._encode(rows))
        return dense(prediction.scores)

    def predict_proba(self, rows: Any) -> Array:
        """Give the probability of each label or class.

        Args:
            rows: The new rows.

        Returns:
            A matrix with a column for each of ``classes_``.
        """
        try:
            if not self._schema.task.scores_are_probabilities:
                self._ensemble.calibrated()
        except InputError as error:
            raise AttributeError(str(error)) from None
        prediction = self._ensemble.predict(self._encode(rows))
        return dense(self._ensemble.probabilities(prediction.scores))

    def predict_table(
        self,
        rows: Any,
        *,
        with_id: bool = False,
        precision: float | None = None,
        recall: float | None = None,
        accuracy: float | None = None,
        top: int | None = None,
        probabilities: bool = False,
        explain: bool = False,
        interval: float | None = None,
        horizon: float | Sequence[float] = (),
    ) -> pd.DataFrame:
        """Give the table that ``distpml predict`` writes. The keywords are that command's flags.

        Args:
            rows: The new rows. A frame's index is kept.
            with_id: Whether to copy the frame's id column, which then follows the scores.
            precision: Answer only so that this share of the answers is right.
            recall: Give enough labels to find this share of the true ones.
            accuracy: Mark rows for review, so that this share of the others is wholly right.
            top: Give a line for each of so many best labels of a row instead.
            probabilities: Whether to add each label's probability.
            explain: Whether to add ``why``, with the words or columns that counted most.
            interval: Add ``low`` and ``high`` for a number, or ``possible`` for a class, which are right for
                this share of new rows.
            horizon: For the time to an event, give the risks at these times in place of the search's.

        Returns:
            ``label:<name>`` for each label, or ``prediction``; ``score:<name>`` for each label or class;
            ``tags`` and ``confidence`` for labels; with an accuracy, those two and ``needs_review``; and
            ``no_features``, which is true where every cell that the model reads is empty. For the time to an
            event, ``risk``, ``risk:<T>`` for each horizon and ``median`` take the place of ``prediction``.
        """
        rows = as_frame(rows)
        ids = frame_ids(self._schema, rows) if with_id else None
        form = Form(
            precision, recall, accuracy, top, probabilities, explain, interval, np.ravel(horizon).tolist()
        )
        answerer = Answerer(self._ensemble, form)
        table = answerer.table(NewRows(self._encode(rows), ids))
        return table.set_axis(rows.index) if isinstance(rows, pd.DataFrame) and top is None else table

    def predict_top(self, rows: Any, k: int = 5) -> pd.DataFrame:
        """List each row's best labels or classes, as ``distpml predict --top`` does.

        Args:
            rows: The new rows.
            k: How many to list for each row.

        Returns:
            A line for each, with ``id`` (the row's place, from 0), ``rank``, ``label``, ``score`` and
            ``no_features``.
        """
        return Answerer(self._ensemble, Form(top=k)).table(NewRows(self._encode(rows)))

    def explain(self, rows: Any) -> list[str]:
        """Name the words or columns that counted most for each answer, as ``predict --explain`` does.

        Args:
            rows: The new rows.

        Returns:
            A text per row.
        """
        new_rows = NewRows(self._encode(rows))
        return Answerer(self._ensemble, Form(explain=True)).table(new_rows)["why"].tolist()

    def _encode(self, rows: Any) -> Matrix:
        novelty = Novelty(self._schema)
        X = encode(self._schema, rows, novelty)
        for remark in novelty.remarks():
            warnings.warn(remark, stacklevel=3)
        return X
