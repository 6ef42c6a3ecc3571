"""A table's tags or classes, read and written again in the table's own notation."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from distpml.data.labels import read_labels, tag_cells
from distpml.data.review.cells import Names
from distpml.errors import InputError
from distpml.numerics.arrays import Array
from distpml.tables.categories import UNSEEN, category_codes
from distpml.tables.request import Request
from distpml.tables.table import Table, Text, as_text
from distpml.tables.words import quoted


class AnswerColumns:
    """``given`` marks each row's answers among ``names``, whichever of the three forms the table has."""

    def __init__(
        self,
        table: Table,
        columns: Sequence[str],
        names: Sequence[str],
        is_class: bool,
        request: Request,
    ) -> None:
        self._table, self._columns, self._names, self._request = table, columns, names, request
        self._is_class = is_class and len(columns) == 1
        self.given = np.zeros((table.rows, len(names)), bool)
        if self._is_class:
            self._read_classes()
        else:
            self._read_labels()

    def rewritten(self, answers: Array) -> dict[str, Text]:
        """The columns with these answers. A cell that says the same stays as it was written."""
        if len(self._columns) > 1:
            return self._flags(answers)
        cells = self._table.text(self._columns[0]).to_pylist()
        places = 0 if self._is_class else tag_cells(self._table, self._columns[0], self._request)[2].places
        in_brackets = not self._is_class and all(c[0] + c[-1] in ("[]", "()", "{}") for c in cells if c)
        is_angled = not self._is_class and all(c[0] + c[-1] == "<>" for c in cells if c)
        separator = self._request.tag_separator or self._usual_separator(cells)
        for row in np.flatnonzero((answers != self.given).any(axis=1)):
            tags = list(compress(self._names, answers[row]))
            if places:
                cells[row] = json.dumps([int(str(place) in tags) for place in range(places)])
            elif in_brackets:
                cells[row] = json.dumps(tags, ensure_ascii=False)
            else:
                cells[row] = "".join(f"<{tag}>" for tag in tags) if is_angled else separator.join(tags)
        return {self._columns[0]: as_text(cells)}

    def _read_classes(self) -> None:
        text = self._table.text(self._columns[0])
        codes = category_codes(text, self._names)
        if (codes == UNSEEN).all():
            raise self._unknown(text[0].as_py())
        self.given[codes >= 0, codes[codes >= 0]] = True

    def _read_labels(self) -> None:
        frame = read_labels(self._table, self._columns, self._request, False, self._names)[0]
        finder = Names(self._names)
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

    def _flags(self, answers: Array) -> dict[str, Text]:
        cells = np.column_stack([self._table.text(c).to_numpy(zero_copy_only=False) for c in self._columns])
        values = read_labels(self._table, self._columns, self._request, False)[0].to_numpy()
        flags = values == 1
        no, yes = (Counter(cells[values == value]).most_common(1) or [(str(value), 0)] for value in (0, 1))
        for column, place in enumerate(self._places):
            if place is not None:
                cells[answers[:, place] & ~flags[:, column], column] = yes[0][0]
                cells[~answers[:, place] & flags[:, column], column] = no[0][0]
        return {name: as_text(cells[:, column].tolist()) for column, name in enumerate(self._columns)}

    def _usual_separator(self, cells: Sequence[str | None]) -> str:
        """What is left of a cell with two tags, once they are taken out."""
        between: Counter[str] = Counter()
        for row in np.flatnonzero(self.given.sum(axis=1) == 2)[:100]:
            either = "|".join(map(re.escape, compress(self._names, self.given[row])))
            if match := re.fullmatch(rf"(?:{either})(\W+)(?:{either})", cells[row] or ""):
                between[match[1]] += 1
        return between.most_common(1)[0][0] if between else ";"
