"""A run's lists of doubtful and forgotten answers, laid over the lines of the user's table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from distpml.data.review.cells import Names, UnknownName, unguarded
from distpml.data.review.matching import NoSuchRow, RowFinder
from distpml.data.sources import Source
from distpml.errors import InputError
from distpml.numerics.arrays import Array
from distpml.tables.request import Request, Roles
from distpml.tables.table import Table, collect
from distpml.tables.words import quoted

CONSENSUS = "consensus.csv"
LABELLED = "labelled.csv"
_OTHER_DATA = "Give the data that the run was made on, with its labels as they were."
_REWRITE = "To write it anew, delete summary.json and repeat the search."


Lists = Mapping[str, Table | None]  # by file name; None for a list without lines


def read_lists(run: Path) -> Lists:
    """Those that the run has."""
    if not (run / "suspects.csv").exists():
        raise InputError(f"{run} has no suspects.csv, so it says nothing of its labels. {_REWRITE}")
    paths = (run / name for name in ("suspects.csv", "missing.csv", LABELLED, CONSENSUS))
    return {path.name: _read(path) for path in paths if path.exists()}


def decisive_lines(lists: Lists, confidence: float) -> Lists:
    """Only the lines that can change an answer, or that mark a row as verified."""

    def kept(name: str, listed: Table) -> Table:
        column = "suggested_confidence" if "suggested" in listed.columns else "confidence"
        values = pd.to_numeric(pd.Series(_cells(listed, column)).str.replace(",", "."), errors="coerce")
        doubts = 1 - values if (name, column) == ("suspects.csv", "confidence") else values
        is_verified = np.array(_cells(listed, "verified")) == "1" if "verified" in listed.columns else False
        return listed.take(np.flatnonzero(~(doubts.round(12) < confidence) | is_verified))

    return {name: listed and kept(name, listed) for name, listed in lists.items()}


def lines_about(lists: Lists, table: Table, id_column: str | None, start: int) -> Lists:
    """The lines about one block of the user's table, which begins at the row ``start``."""

    def about(listed: Table) -> Table:
        if "id" in listed.columns and id_column:
            ids = pd.Index(table.text(id_column).drop_null().to_numpy(False))
            cells = pd.Index(_cells(listed, "id"))
            return listed.take(np.flatnonzero(cells.isin(ids) | cells.map(unguarded).isin(ids)))
        rows = pd.to_numeric(pd.Series(_cells(listed, "row")), errors="coerce")
        return listed.take(np.flatnonzero(rows.between(start, start + table.rows - 1)))

    return {name: listed and about(listed) for name, listed in lists.items()}


def require_all_found(lists: Lists, found: int) -> None:
    """``found`` counts the lines that `lines_about` gave, over all blocks."""
    if found != line_count(lists):
        raise InputError(f"The table lacks some rows that the run lists, or repeats their ids. {_OTHER_DATA}")


def line_count(lists: Lists) -> int:
    return sum(listed.rows for listed in lists.values() if listed)


def _read(path: Path) -> Table | None:
    if len(path.read_bytes().strip().splitlines()) < 2:
        return None
    return collect(Source(str(path)).read(Request(Roles(categories=("*",)), header=True)))


class RunLists:
    """Lays a run's lists over a table, for `distpml correct`.

    The matrices that it takes and gives have a row for each line of the table, and a column for each name.

    Args:
        lists: The run's.
        table: The user's table, on which the run was made.
        id_column: The column of the table that holds the ids, if there is one.
        names: The model's labels or classes.
        start: The number of the table's first row, if it is one block of a larger one.
    """

    def __init__(
        self, lists: Lists, table: Table, id_column: str | None, names: Sequence[str], start: int = 0
    ) -> None:
        self._lists = lists
        self._table = table
        self._names = names
        self._finder = Names(names)
        self._row_of_line = np.arange(table.rows)
        ids = None
        if id_column:  # a table of votes has several lines per id
            self._row_of_line, ids = pd.factorize(table.text(id_column).fill_null("").to_numpy(False))
        self._by_id = RowFinder(list(ids), ()) if ids is not None else None
        self._by_number = RowFinder(None, range(start, start + table.rows))

    def answers(self, given: Array) -> Array:
        """The answers that the lists doubt: the annotators' consensus, or else the given ones."""
        listed = self._lists.get(CONSENSUS)
        if listed is None:
            return given
        agreed = np.zeros((self._row_of_line.max() + 1, len(self._names)), bool)
        rows = self._rows(listed)
        for line, cell in enumerate(_cells(listed, "consensus")):
            agreed[rows[line], self._places(listed, line, cell)] = True
        has_votes = np.isin(self._row_of_line, rows)
        return np.where(has_votes[:, None], agreed[self._row_of_line], given)

    def first_answers(self) -> Array:
        """Those that a review gave to unlabelled rows."""
        return self._beliefs(self._lists.get(LABELLED), "label", "confidence") == 1

    def verified(self) -> Array:
        """Marks the lines whose listed answers a person has settled."""
        rows = []
        for name in ("suspects.csv", "missing.csv"):
            listed = self._lists.get(name)
            if listed is not None and "verified" in listed.columns:
                marks = zip(self._rows(listed), _cells(listed, "verified"), strict=True)
                rows += [row for row, mark in marks if mark == "1"]
        return np.isin(self._row_of_line, rows)

    def tag_doubts(self, given: Array) -> Array:
        """The confidence that a given tag is false, or that another is true; -1 where nothing is said."""
        doubts = np.full(given.shape, -1.0)
        for name, is_given in (("suspects.csv", True), ("missing.csv", False)):
            if name in self._lists:
                beliefs = self._beliefs(self._lists[name], "label", "confidence")
                said = ~np.isnan(beliefs)
                self._require(given[said] == is_given, said, name)
                doubts[said] = 1 - beliefs[said] if is_given else beliefs[said]
        return doubts.round(12)

    def class_doubts(self, given: Array) -> Array:
        """The confidence in the suggested class, under both it and the class that it would replace."""
        listed = self._lists["suspects.csv"]
        said = ~np.isnan(self._beliefs(listed, "label", "confidence"))
        self._require(given[said], said, "suspects.csv")
        suggested = self._suggestions(listed)
        return np.where(given, suggested.max(axis=1, keepdims=True), suggested)

    def candidate_doubts(self, given: Array) -> Array:
        """As for tags, but a row loses its best candidate only to a class that takes its place."""
        doubts = np.where(given, self.tag_doubts(given), self._suggestions(self._lists["suspects.csv"]))
        best = np.where(given, doubts, np.inf).argmin(axis=1)
        rows = np.flatnonzero(given.any(axis=1))
        doubts[rows, best[rows]] = np.where(given, -1, doubts).max(axis=1)[rows]
        return doubts

    def _suggestions(self, listed: Table | None) -> Array:
        return np.nan_to_num(self._beliefs(listed, "suggested", "suggested_confidence"), nan=-1)

    def _beliefs(self, listed: Table | None, labels: str, confidences: str) -> Array:
        beliefs = np.full((self._row_of_line.max() + 1, len(self._names)), np.nan)
        if listed is not None:
            lines = zip(self._rows(listed), _cells(listed, labels), _cells(listed, confidences), strict=True)
            for line, (row, label, confidence) in enumerate(lines):
                try:
                    beliefs[row, self._places(listed, line, label)] = float(confidence.replace(",", "."))
                except ValueError:
                    raise InputError(f"{listed.place(line, confidences)}: no number. {_REWRITE}") from None
        return beliefs[self._row_of_line]

    def _rows(self, listed: Table) -> list[int]:
        by_id = self._by_id if "id" in listed.columns else None
        if "id" in listed.columns and not by_id:
            raise InputError(f"{self._table.source}: the run's rows have ids. Name their column with --id.")
        rows = []
        for line, cell in enumerate(_cells(listed, "id" if by_id else "row")):
            try:
                rows.append(
                    by_id.by_id(cell, intact=True)
                    if by_id
                    else self._row_of_line[self._by_number.by_number(cell)]
                )
            except NoSuchRow as error:
                raise InputError(f"{listed.place(line)}: {error}. {_OTHER_DATA}") from None
        return rows

    def _places(self, listed: Table, line: int, cell: str) -> list[int]:
        try:
            return list(self._finder.answer(cell))
        except UnknownName as error:
            raise InputError(
                f"{listed.place(line)}: the model has no {quoted(error.args[0])}. {_REWRITE}"
            ) from None

    def _require(self, agrees: Array, said: Array, name: str) -> None:
        if not agrees.all():
            line, place = np.argwhere(said)[agrees.argmin()]
            raise InputError(
                f"{self._table.place(line)}: the table and the run's {name} disagree on whether this row "
                f"was given {quoted(self._names[place])}. {_OTHER_DATA}"
            )


def _cells(listed: Table, name: str) -> list[str]:
    if name not in listed.columns:
        raise InputError(f"{listed.source}: there is no column {name!r}. {_REWRITE}")
    return listed.text(name).fill_null("").to_pylist()
