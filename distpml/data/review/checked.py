"""Reads the lists of --checked, and puts their answers in place of the given ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from distpml.data.answers.renaming import renamer
from distpml.data.dataset import Dataset
from distpml.data.pool import parted, with_pool_rows
from distpml.data.review.cells import NEW, Answer, Names, UnknownName, new_names, spelled, unguarded
from distpml.data.review.matching import NoSuchRow, RowFinder
from distpml.data.review.sheet import Sheet
from distpml.errors import InputError, Note, suggest
from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import SparseRows, stacked
from distpml.tables.words import counted, folded, listed, quoted
from distpml.tasks.categorical import Categorical

_OK = "ok"
_NONE = "none"
_NO_TAG = ("-", "–", "—")  # these say "none" where that is the name of a tag
_MOST_CHANGED = 0.25  # the share of a list that may disagree with the data, if the rows have ids
_FEWEST_SKIPPED = 10  # lines; fewer empty ones above the last filled one do not matter
_MOST_SKIPPED = 0.2  # nor does a smaller share of them
_FEWEST_CONFIRMED = 0.05  # the share of answers left unchanged, below which only errors seem to be filled in
_OTHER_DATA = "Give the data that the list was made from, with its labels as they were."


def with_checked_rows(dataset: Dataset, sheets: Sequence[Sheet]) -> Dataset:
    """The data set with the lists' answers, and with facts that say which rows were checked and how.

    Args:
        sheets: Filled-in lists, one for each round. Where two answer a row, the later wins.
    """
    if not isinstance(dataset.task, Categorical):
        raise InputError("--checked corrects labels or classes, and this target is a number. Leave it out.")
    whole = _with_new_names(with_pool_rows(dataset), sheets)
    reader = _Reader(whole, dataset.task.picks_one)
    y = SparseRows(whole.y).tolil() if dataset.task.is_sparse else whole.y.copy()
    answered, checked, drawn = np.zeros((3, len(whole.y)), bool)
    for sheet in sheets:
        answers = reader.answers(sheet, y)
        is_fair = reader.is_fair(sheet, answers, y)
        for row, (line, answer) in answers.items():
            y[row] = min(answer) if y.ndim == 1 else np.isin(np.arange(y.shape[1]), list(answer))
            drawn[row] |= is_fair and not answered[row] and sheet.is_random(line)
            checked[row] |= is_fair
            answered[row] = True
    y = SparseRows(y) if dataset.task.is_sparse else y
    pooled = reader.is_unlabelled
    given = stacked([whole.y[~pooled], y[pooled]]) if pooled.any() else whole.y
    verified = answered if whole.verified is None else answered | whole.verified
    facts = replace(whole.facts, verified=verified, checked=checked & ~pooled, drawn=drawn)
    facts = replace(facts, given=given, given_verified=whole.verified)
    changed = len(np.unique((y - given).nonzero()[0]))
    labelled = f", and {(answered & pooled).sum():,} labelled for the first time" * bool(dataset.pool)
    note = Note(
        f"{counted(answered.sum(), 'row')} checked, {drawn.sum():,} of them at random; "
        f"{changed:,} changed{labelled}."
    )
    warnings = (*dataset.warnings, *dict.fromkeys(reader.warnings), note)
    whole = replace(whole, y=y, facts=facts, warnings=warnings)
    return parted(whole, answered | ~pooled) if dataset.pool else whole


def _with_new_names(dataset: Dataset, sheets: Sequence[Sheet]) -> Dataset:
    """With the tags or classes that reviewers have added. No row has been given them so far."""
    rename = renamer(dataset.schema.spellings.get("renames", ()))
    known = Names(dataset.outputs)
    cells = (cell for sheet in sheets for cell in sheet.cells["correct"] if known.find(cell) is None)
    names = (rename(name) for cell in cells for name in new_names(cell))
    new = {folded(name): name for name in names if known.find(name) is None}
    if not new:
        return dataset

    def widened(cells: Array | None) -> Any:
        if cells is None or cells.ndim == 1:
            return cells
        if isinstance(cells, np.ndarray):
            return np.pad(cells, ((0, 0), (0, len(new))))
        return SparseRows((cells.data, cells.indices, cells.indptr), (len(cells), cells.shape[1] + len(new)))

    facts = dataset.facts
    return replace(
        dataset,
        schema=replace(dataset.schema, outputs=(*dataset.outputs, *new.values())),
        y=widened(dataset.y),
        truth=widened(dataset.truth),
        facts=replace(facts, unknown=widened(facts.unknown), unknown_truth=widened(facts.unknown_truth)),
        warnings=(*dataset.warnings, Note(f"The review has added {listed(new.values())}.")),
    )


class _Reader:
    """Matches the lines of a list to the rows of the data, and reads their answers. It gathers warnings."""

    def __init__(self, data: Dataset, one_class: bool) -> None:
        self._data = data
        self._one_class = one_class
        self._names = Names(data.outputs, renamer(data.schema.spellings.get("renames", ())))
        self._rows = RowFinder(None if data.ids is None else data.ids.tolist(), data.places.tolist())
        self.is_unlabelled = np.zeros(len(data.y), bool) if data.facts.pooled is None else data.facts.pooled
        self.warnings: list[str] = []

    def answers(self, sheet: Sheet, y: Array) -> dict[int, tuple[int, Answer]]:
        """By row of the data: the line that checks it, and the right answer. ``y`` has earlier rounds."""
        filled = [line for line, cell in enumerate(sheet.cells["correct"]) if cell]
        if not filled:
            raise InputError(
                f"{sheet.table.source}: the column 'correct' is empty in every row. For the rows that you "
                "checked, write the right answer there, or ok if 'candidates' is exactly that, and save "
                "the file."
            )
        rows = self._find_rows(sheet)
        self._require_same_data(sheet, rows, y)
        if "why" not in sheet.cells:
            self.warnings.append(
                f"{sheet.table.source}: without the column 'why', no row counts as drawn at random."
            )
        answers: dict[int, tuple[int, Answer]] = {}
        for line in filled:
            shown = self._shown(sheet, line)
            shown = _answer_of(y, rows[line]) if shown is None else shown
            is_unlabelled = self.is_unlabelled[rows[line]] and not sheet.cell("candidates", line)
            answer = self._answer(sheet, line, None if is_unlabelled else shown)
            first, earlier = answers.setdefault(rows[line], (line, answer))
            if earlier != answer:
                raise InputError(
                    f"{sheet.table.place(line)}: this row is also in {sheet.table.place(first)}, with "
                    "another answer. Keep one, or give the later round as a --checked file of its own."
                )
        return answers

    def is_fair(self, sheet: Sheet, answers: dict[int, tuple[int, Answer]], y: Array) -> bool:
        """Whether the list can teach. If only errors are filled in, it would make all rows look wrong."""
        reached = 1 + max(line for line, _ in answers.values())
        skipped = sum(not cell for cell in sheet.cells["correct"][:reached])
        if skipped < max(_FEWEST_SKIPPED, _MOST_SKIPPED * reached):
            return True
        confirmed = sum(
            self.is_unlabelled[row] or answer == _answer_of(y, row) for row, (_, answer) in answers.items()
        )
        gaps = f"{sheet.table.source}: {skipped:,} lines above the last filled one are empty"
        is_fair = confirmed >= _FEWEST_CONFIRMED * len(answers)
        if is_fair:
            self.warnings.append(f"{gaps}. If they were skipped for being hard, the estimates are too good.")
        else:
            self.warnings.append(
                f"{gaps}, and nearly all others change the answer. So they only correct their own rows. "
                "Write ok in the rows that you found right, and the run can learn from the list."
            )
        return is_fair

    def _by_id(self, sheet: Sheet) -> bool:
        return self._data.ids is not None and "id" in sheet.cells

    def _find_rows(self, sheet: Sheet) -> dict[int, int]:
        """Each line's row. A line that was left unchecked need not have one."""
        if not self._by_id(sheet) and "row" not in sheet.cells:
            remedy = "Name the data's ids with --id." if "id" in sheet.cells else "Put one of them back."
            lack = "the data has no ids" if "id" in sheet.cells else "no column 'id'"
            raise InputError(f"{sheet.table.source}: there is no column 'row', and {lack}. {remedy}")
        rows = {}
        for line, correct in enumerate(sheet.cells["correct"]):
            word = sheet.cell("id", line)
            number = sheet.cell("row", line)
            try:
                rows[line] = (
                    self._rows.by_id(word, number) if self._by_id(sheet) else self._rows.by_number(number)
                )
            except NoSuchRow as error:
                if correct:
                    mangled = " If a spreadsheet changed the ids, delete their column." * self._by_id(sheet)
                    raise InputError(
                        f"{sheet.table.place(line)}: {error}. The list may be from other data. "
                        f"Give the data that it was made from, or delete the line.{mangled}"
                    ) from None
        return rows

    def _require_same_data(self, sheet: Sheet, rows: dict[int, int], y: Array) -> None:
        """Refuse a list from other data with the same ids. It shows in the given answers that it repeats."""
        if "candidates" not in sheet.cells and not self._by_id(sheet):
            self.warnings.append(
                f"{sheet.table.source}: matched by 'row' alone. Without the column 'candidates', nothing "
                "shows that the list is from this data."
            )
        differing = [line for line, row in rows.items() if self._differs(sheet, line, row, y)]
        checked = [line for line in differing if sheet.cell("correct", line)]
        if not differing:
            return
        line = (checked or differing)[0]
        ours = spelled(_answer_of(self._data.y, rows[line]), self._data.outputs)
        example = (
            f"{sheet.table.place(line)}: the list has {quoted(sheet.cell('candidates', line))} where the "
            f"data has {quoted(ours)}; they differ in {len(differing):,} of {counted(len(rows), 'row')}."
        )
        if len(differing) > _MOST_CHANGED * len(rows) or (checked and not self._by_id(sheet)):
            raise InputError(f"{example} The list may be from other data. {_OTHER_DATA}")
        self.warnings.append(f"{example} There, ok stands for what the list shows.")

    def _differs(self, sheet: Sheet, line: int, row: int, y: Array) -> bool:
        if "candidates" not in sheet.cells or self.is_unlabelled[row]:
            return False
        known = (_answer_of(self._data.y, row), _answer_of(y, row))
        shown = self._shown(sheet, line)
        # Windows-1252 has only a question mark for most of the world's letters.
        return shown not in known if shown is not None else "?" not in sheet.cell("candidates", line)

    def _shown(self, sheet: Sheet, line: int) -> Answer | None:
        """The answer that the person saw, if that can be told."""
        if "candidates" not in sheet.cells:
            return None
        cell = sheet.cell("candidates", line)
        try:
            return self._names.answer(cell)
        except UnknownName:
            return frozenset() if folded(cell) == _NONE else None

    def _answer(self, sheet: Sheet, line: int, shown: Answer | None) -> Answer:
        cell = sheet.cell("correct", line)
        place = sheet.table.place(line, "correct")
        kind = "class" if self._one_class else "label"
        keyword = self._keyword(cell, place, sheet.table.source, kind)
        if keyword == _OK and shown is None:
            raise InputError(
                f"{place}: this row has no {kind} yet that ok could confirm. Write the answer out."
            )
        try:
            answer = (
                shown if keyword == _OK else None if keyword else self._names.answer(cell)
            ) or frozenset()
            if not answer and not keyword:
                raise UnknownName(cell)
        except UnknownName as error:
            word = error.args[0]
            words = [_OK] if self._one_class else [_OK, _NONE]
            if folded(word) in words:
                raise InputError(
                    f"{place}: {quoted(word)} must stand alone. Write out the whole right answer."
                ) from None
            hint = suggest(word, [*words, *self._data.outputs])
            if "?" in word.strip() and word != "?":
                hint += " If letters became question marks, save the file as .xlsx or CSV UTF-8."
            raise InputError(
                f"{place}: the data has no {kind} {quoted(word)}. {hint} To add it, write {NEW}{word}"
            ) from None
        if self._one_class and len(answer) != 1:
            raise InputError(
                f"{place}: {quoted(cell)} leaves {counted(len(answer), 'class')}, and a row has exactly one. "
                "Write the right class, or leave the cell empty."
            )
        return answer

    def _keyword(self, cell: str, place: str, source: str, kind: str) -> str | None:
        """The keyword ok or none that the cell holds. If a label is called so too, spelling decides."""
        word = folded(cell)
        label = self._names.find(cell)
        cell = unguarded(cell)
        if word not in (_OK, _NONE) or (word == _NONE and self._one_class and label is not None):
            return _NONE if cell in _NO_TAG and label is None else None
        if label is None:
            return word
        name = self._data.outputs[label]
        other = "write - for no label" if word == _NONE else "confirm a row by writing its answer out"
        if cell not in (name, word):
            raise InputError(
                f"{place}: {quoted(cell)} may be the {kind} {quoted(name)} or the word {word}. "
                f"Write {quoted(name)} for the {kind}, and {other}."
            )
        meant = (
            f"the {kind} of that name; {other}"
            if cell == name
            else f"the word; if you meant the {kind}, spell it {quoted(name)}"
        )
        self.warnings.append(f"{source}: {quoted(cell)} is read as {meant}.")
        return None if cell == name else word


def _answer_of(y: Array, row: int) -> Answer:
    return frozenset([int(y[row])] if y.ndim == 1 else y[[row]].nonzero()[1].tolist())
