"""A table's tags or classes, read and written again in the table's own notation."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from distpml.data.answers.labels import read_labels, tag_cells
from distpml.data.answers.renaming import with_renamed_classes
from distpml.data.answers.tag_columns import holds_tags
from distpml.data.review.cells import Names
from distpml.data.review.notation import Notation, as_json
from distpml.errors import InputError
from distpml.numerics.arrays import Array
from distpml.tables.categories import UNSEEN, category_codes
from distpml.tables.request import Request
from distpml.tables.table import Table, Text, as_text
from distpml.tables.words import quoted


class AnswerColumns:
    """The answers of a table: a column of classes, a column of tag lists, or a 0/1 column for each label.

    Attributes:
        given: Marks each row's answers among ``names``.
    """

    def __init__(
        self,
        table: Table,
        columns: Sequence[str],
        names: Sequence[str],
        is_class: bool,
        request: Request,
    ) -> None:
        self._table = table
        self._columns = columns
        self._names = names
        self._request = request
        self._is_class = is_class and len(columns) == 1
        self.given = np.zeros((table.rows, len(names)), bool)
        if self._is_class:
            self._read_classes()
        else:
            self._read_labels()

    def rewritten(self, answers: Array) -> dict[str, Text]:
        """The columns with these answers. A cell that says the same stays as it was written."""
        if len(self._columns) > 1:
            return self._slots(answers) if holds_tags(self._table, self._columns) else self._flags(answers)
        name = self._columns[0]
        changed = (answers != self.given).any(axis=1)
        cells = self._table.text(name).to_pylist()
        sets = [list(compress(self._names, row)) for row in answers]

        def written(write: Callable[[Sequence[str]], str], rows: Array) -> dict[str, Text]:
            lines = zip(cells, sets, rows, strict=True)
            return {name: as_text([write(tags) if anew else cell for cell, tags, anew in lines])}

        if self._is_class:
            return written("".join, changed)
        if places := tag_cells(self._table, name, self._request)[2].places:
            return written(lambda tags: json.dumps([int(str(at) in tags) for at in range(places)]), changed)
        known = np.flatnonzero(self._is_known)
        examples = [list(compress(self._names, self.given[row])) for row in known]
        notation = Notation.of([cells[row] or "" for row in known], examples, self._request.tag_separator)
        # Which mark separates is judged on the whole column, so a few new cells can change how all are read.
        for write in (notation.write, as_json):
            if self._reads_as(columns := written(write, changed), answers):
                return columns
        return written(as_json, changed | self._is_known)

    def _reads_as(self, columns: dict[str, Text], answers: Array) -> bool:
        table = replace(self._table, columns=columns)
        try:
            again = AnswerColumns(table, self._columns, self._names, False, self._request)
        except InputError:
            return False
        return np.array_equal(again.given, answers)

    def _read_classes(self) -> None:
        text = with_renamed_classes(self._table, self._columns, self._request.renames).text(self._columns[0])
        codes = category_codes(text, self._names)
        if (codes == UNSEEN).all():
            raise self._unknown(text[0].as_py())
        self.given[codes >= 0, codes[codes >= 0]] = True

    def _read_labels(self) -> None:
        frame = read_labels(self._table, self._columns, self._request, False, self._names)[0]
        finder = Names(self._names)
        self._is_known = frame.notna().any(axis=1).to_numpy()
        self._places = [finder.find(name) for name in frame.columns]
        for (name, values), place in zip(frame.items(), self._places, strict=True):
            if place is not None:
                self.given[:, place] = values == 1
            elif (values == 1).any():
                raise self._unknown(str(name))

    def _unknown(self, name: str) -> InputError:
        return InputError(
            f"{self._table.source}: the run does not know {quoted(name)}. Give the data that it was run on."
        )

    def _slots(self, answers: Array) -> dict[str, Text]:
        """A tag that stays keeps its column. A new one goes where it usually stands, if that is free."""
        cells = np.column_stack([self._table.text(c).to_numpy(zero_copy_only=False) for c in self._columns])
        places = np.column_stack([category_codes(self._table.text(c), self._names) for c in self._columns])
        uses = np.array([np.bincount(own[own >= 0], minlength=len(self._names)) for own in places.T])
        separator = self._request.tag_separator or (
            "|" if any("|" in (c or "") for c in cells.flat) else "; "
        )
        for row in np.flatnonzero((answers != self.given).any(axis=1)):
            is_taken = (places[row] >= 0) & answers[row, places[row].clip(min=0)]
            cells[row, ~is_taken] = None
            for tag in np.setdiff1d(np.flatnonzero(answers[row]), places[row, is_taken]):
                column = int(np.where(is_taken, -1, uses[:, tag]).argmax())
                cells[row, column] = separator.join(filter(None, [cells[row, column], self._names[tag]]))
                is_taken[column] = True
        return {name: as_text(cells[:, column].tolist()) for column, name in enumerate(self._columns)}

    def _flags(self, answers: Array) -> dict[str, Text]:
        cells = np.column_stack([self._table.text(c).to_numpy(zero_copy_only=False) for c in self._columns])
        values = read_labels(self._table, self._columns, self._request, False)[0].to_numpy()
        if values.shape != cells.shape:
            raise InputError(
                f"{self._table.source}: the run merged columns of labels by --rename, so its answers have "
                "no column to go to. Merge them in the table, and search that."
            )
        flags = values == 1
        no, yes = (Counter(cells[values == value]).most_common(1) or [(str(value), 0)] for value in (0, 1))
        for column, place in enumerate(self._places):
            if place is not None:
                cells[answers[:, place] & ~flags[:, column], column] = yes[0][0]
                cells[~answers[:, place] & flags[:, column], column] = no[0][0]
        return {name: as_text(cells[:, column].tolist()) for column, name in enumerate(self._columns)}
