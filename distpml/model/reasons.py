"""The words and columns behind each answer: those without which its score would move most."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from distpml.errors import InputError
from distpml.features.token_lines import TokenLines
from distpml.model.ensemble import Ensemble
from distpml.model.parts import Parts
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.sparse_rows import values_at
from distpml.numerics.views import observed_views
from distpml.tables.matrices import stack_rows
from distpml.tasks.categorical import Categorical

_SHOWN = 3
_MOST_ANSWERS = 5
_MOST_TERMS = 200  # of one row
_SLIGHT = 0.1  # of the strongest reason
_BATCH_CELLS = 100_000
_BATCH_SCORES = 4_000_000


@dataclass(frozen=True)
class Reason:
    part: int
    effect: float  # on the score


class Explainer:
    """A word or an item is removed, and a column is set to its training mean."""

    def __init__(self, model: Ensemble) -> None:
        schema = model.schema
        if schema.typical is None or schema.form:
            raise InputError(
                "This model cannot explain its answers: an earlier release stored it, or it takes its rows "
                "untouched. `distpml refit` delivers an earlier run's trial anew."
            )
        if all(isinstance(member.preprocessor, TokenLines) for member in model.members):
            raise InputError(
                "A fine-tuned encoder cannot name the words behind its answers. Leave out --explain, or "
                "search without --method, so that the model is a blend with others that can."
            )
        self._model = model
        self.parts = Parts(schema)
        # A part speaks for a label or class or is no reason, while it may move a number either way.
        self._is_signed = not isinstance(schema.task, Categorical)
        self._typical = {
            part: np.array(schema.typical[name])
            for part, name in enumerate(self.parts.names)
            if name in schema.typical and not self.parts.is_term[part]
        }

    def why(self, X: Matrix, answers: list[Array]) -> list[str]:
        """``answers`` has each row's outputs to explain."""
        names = self._model.schema.outputs
        named = not (self._is_signed or self._model.schema.task.class_count(len(names)))
        texts = []
        for row, found in enumerate(self.reasons(X, answers)):
            said = {
                output: ", ".join(self._said(each, X[row : row + 1]) for each in own)
                for output, own in found.items()
            }
            texts.append(
                "; ".join(f"{names[k]}: {text}" if named else text for k, text in said.items() if text)
            )
        return texts

    def reasons(self, X: Matrix, answers: list[Array]) -> Iterator[dict[int, list[Reason]]]:
        """For each row and each of its answers, the strongest first. A number may be moved either way."""
        schema = self._model.schema
        cells = X.shape[1] if isinstance(X, np.ndarray) else X.nnz // max(X.shape[0], 1) + 1
        step = max(min(_BATCH_CELLS // cells, _BATCH_SCORES // len(schema.outputs) // 100), 1)
        for start in range(0, X.shape[0], step):
            rows, parts, before, after = self._edited_scores(X[start : start + step])
            for row, outputs in enumerate(answers[start : start + step]):
                own = np.flatnonzero(rows == row)
                found = {}
                for output in outputs[:_MOST_ANSWERS].tolist():
                    effects = (
                        values_at(before, np.array([row]), np.array([output]))
                        - values_at(after, own, np.full(len(own), output))
                        if len(own)
                        else np.zeros(0)
                    )
                    sizes = np.abs(effects) if self._is_signed else effects
                    best = [
                        k for k in np.argsort(-sizes)[:_SHOWN] if sizes[k] > max(_SLIGHT * sizes.max(), 1e-9)
                    ]
                    found[output] = [Reason(int(parts[own[k]]), float(effects[k])) for k in best]
                yield found

    def _edited_scores(self, X: Matrix) -> tuple[Array, Array, Array, Array]:
        """Each edit's row and part; the rows' scores; and the scores after each edit."""
        parts = self.parts
        observed = observed_views(X, self._model.schema.view_sizes)
        edits: list[tuple[Array, Array, Matrix]] = []
        if len(terms := np.flatnonzero(parts.is_term)):
            rows, places = (sparse.csr_array(X)[:, parts.starts[terms]] > 0).nonzero()
            if len(kept := np.flatnonzero(np.arange(len(rows)) - np.searchsorted(rows, rows) < _MOST_TERMS)):
                rows = rows[kept]
                own = terms[places[kept]]
                edits.append((rows, own, parts.removed(X[rows], own)))
        for part, typical in self._typical.items():
            if len(rows := np.flatnonzero(observed[:, parts.views[part]])):
                edited = parts.replaced(X[rows], part, np.tile(typical, (len(rows), 1)))
                edits.append((rows, np.full(len(rows), part), edited))
        with warnings.catch_warnings(action="ignore"):  # the answers have given them already
            scores = self._model.predict(stack_rows([X, *(edit[2] for edit in edits)])).scores
        if self._model.schema.task.scores_are_probabilities:  # a sure answer hardly moves as a probability
            scores = np.log(scores + 1e-12) - np.log(1 - scores + 1e-12)
        rows, own = (np.concatenate([np.zeros(0, int), *(edit[k] for edit in edits)]) for k in range(2))
        return rows, own, scores[: X.shape[0]], scores[X.shape[0] :]

    def _said(self, reason: Reason, row: Matrix) -> str:
        parts = self.parts
        schema = self._model.schema
        name = parts.names[reason.part]
        column = schema.columns[parts.columns[reason.part]]
        values = dense(row[:, parts.features(reason.part)])[0]
        if column.is_number:
            name += " is missing" if np.isnan(values[0]) else f" = {values[0]:.6g}"
        elif column.categories and (values == 1).any():
            name += f" = {column.categories[int((values == 1).argmax())]}"
        return f"{name} ({reason.effect:+.3g})" if self._is_signed else name
