"""What a user would call one feature, and rows without it: a column, an item of a list, or a word."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from distpml.data.schema import Schema
from distpml.features.kind import EMBEDDING, TOKENS, is_count
from distpml.features.ngrams import TermCounter
from distpml.numerics.arrays import Array, Matrix

_ALL = 1e9  # more than any count


class Parts:
    """They are numbered. A word takes its pairs and its character n-grams with it, and not its embedding."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.width = sum(schema.view_sizes)
        self.names: list[str] = []
        self._starts: dict[tuple[int, str], int] = {}  # of each column's features of each unit
        facts = []
        start = 0
        for number, view in enumerate(schema.views):
            for place, width in zip(view.places, view.widths, strict=True):
                column = schema.columns[place]
                self._starts[place, view.unit] = start
                if not is_count(view.unit) and view.unit != TOKENS:
                    self.names.append(column.name + " (embedding)" * (view.unit == EMBEDDING))
                    facts.append((number, place, start, width, False))
                elif view.unit not in ("characters", TOKENS):
                    for offset, term in enumerate(column.kind.features()[view.unit]):
                        if view.unit != "words" or " " not in term:
                            self.names.append(term)
                            facts.append((number, place, start + offset, 1, True))
                start += width
        self.views, self.columns, self.starts, self.widths, terms = np.array(facts, int).reshape(-1, 5).T
        self.is_term = terms.astype(bool)

    def features(self, part: int) -> slice:
        return slice(self.starts[part], self.starts[part] + self.widths[part])

    def removed(self, X: Matrix, terms: Array) -> Matrix:
        """Each row without its own one of these terms."""
        X = sparse.csr_array(X, copy=True)
        (different, which) = np.unique(terms, return_inverse=True)
        amounts = self._amounts(different)[np.repeat(which, np.diff(X.indptr)), X.indices]
        X.data = np.where(amounts > 0, np.maximum(X.data - amounts, 0), X.data).astype(X.dtype)
        return X

    def replaced(self, X: Matrix, part: int, values: Array) -> Matrix:
        """With these values, of shape (rows, width), for a part that is no term."""
        own = self.features(part)
        if isinstance(X, np.ndarray):
            X = X.copy()
            X[:, own] = values
            return X
        blocks = [X[:, : own.start], sparse.csr_array(values.astype(X.dtype)), X[:, own.stop :]]
        return sparse.hstack(blocks, format="csr")

    def _amounts(self, terms: Array) -> sparse.csr_array:
        """For each, what it adds to every count."""
        cells: list[tuple[Sequence[int], Sequence[int], Sequence[float]]] = []
        for row, term in enumerate(terms.tolist()):
            own = [self.starts[term], *self._pairs.get((self.columns[term], self.names[term]), ())]
            cells.append(([row] * len(own), own, [_ALL] * len(own)))
        for place, counter in self._characters.items():
            if len(rows := np.flatnonzero(self.columns[terms] == place)):
                grams = counter.count([self.names[term] for term in terms[rows]]).tocoo()
                cells.append((rows[grams.row], grams.col + self._starts[place, "characters"], grams.data))
        lines, features, amounts = map(np.concatenate, zip(*cells, strict=True))
        return sparse.csr_array((amounts, (lines, features)), shape=(len(terms), self.width))

    @cached_property
    def _pairs(self) -> dict[tuple[int, str], list[int]]:
        pairs = defaultdict(list)
        for (place, unit), start in self._starts.items():
            for offset, term in enumerate(
                self._schema.columns[place].kind.features()[unit] if unit == "words" else ()
            ):
                for word in term.split(" ") if " " in term else ():
                    pairs[place, word].append(start + offset)
        return pairs

    @cached_property
    def _characters(self) -> dict[int, TermCounter]:
        return {
            place: TermCounter(unit, self._schema.columns[place].kind.features()[unit])
            for place, unit in self._starts
            if unit == "characters"
        }
