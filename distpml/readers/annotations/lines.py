"""Makes an export a table of votes, as ``--annotator`` takes it."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distpml.errors import InputError, Note
from distpml.readers.annotations import argilla, doccano, label_studio, mturk, prodigy, spacy
from distpml.readers.annotations.export import Export, Tags
from distpml.tables.lists import written_list
from distpml.tables.request import Finder, Request
from distpml.tables.table import Table, Text, as_text
from distpml.tables.words import counted, listed

_TOOLS = (label_studio, argilla, prodigy, mturk, spacy, doccano)
_ANNOTATOR = "(annotator)"
_ITEM = "(item)"
UNKNOWN = "?"


def as_votes(table: Table, request: Request) -> Table:
    """A line for each answer, without the tool's bookkeeping. Any other table passes unchanged."""
    names = list(table.columns)
    finder = Finder(names)
    patterns = (*request.roles.labels, *request.roles.target)
    answers = finder.find_all(patterns) or patterns[:1]  # a question's name may be no column's
    export = _export(table, answers) if answers and table.named and not table.variables else None
    if export is None:
        return table

    lines = table.take(np.array([vote.row for vote in export.votes]))
    own_id = finder.named(export.id) if export.id else None
    bookkeeping = {own_id, *map(finder.named, export.bookkeeping)}
    id_column = (*finder.find_all(request.roles.id), own_id or _ITEM)[0]
    kept = {id_column, *answers, *request.flagged(names)}
    left_out = [name for name in names if name in bookkeeping and name not in kept]
    columns = {name: cells for name, cells in lines.columns.items() if name not in left_out}
    for name in answers:
        if name in names or any(vote.tags is not None for vote in export.votes):
            columns[name] = _answers(lines, name, export, request)
    roles = table.roles
    if any(vote.annotator for vote in export.votes) and not request.roles.annotator:
        columns[_ANNOTATOR] = as_text([str(vote.annotator or "unnamed") for vote in export.votes])
        roles = replace(roles, annotator=(_ANNOTATOR,))
    if id_column in names:
        columns[id_column] = lines.text(id_column)
        roles = replace(roles, id=(id_column,))
    elif lines.rows > table.rows:
        columns[_ITEM] = as_text([str(vote.row + 1) for vote in export.votes])
        roles = replace(roles, id=(_ITEM,))
    without = f", without its {listed(left_out, 4)}" if left_out else ""
    note = Note(f"{table.source}: read as an export of {export.tool}{without}.")
    return replace(lines, columns=columns, roles=roles, warnings=(*table.warnings, note), tool=export.tool)


def _export(table: Table, answers: Sequence[str]) -> Export | None:
    try:
        return next(filter(None, (tool.read(table, answers) for tool in _TOOLS)), None)
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise InputError(
            f"{table.source}: this looks like an annotation tool's export, but the answers in "
            f"{listed(answers)} are not in the tool's form. Export it again, or write them as lists of "
            "labels."
        ) from None


def _answers(lines: Table, name: str, export: Export, request: Request) -> Text:
    written = lines.text(name).to_pylist() if name in lines.columns else [None] * lines.rows
    is_class = bool(request.roles.target)
    # A single category that is accepted or rejected makes two classes.
    is_binary = len({tag for vote in export.votes for tag in vote.tags or ()}) == 1
    cells = []
    for line, (vote, cell) in enumerate(zip(export.votes, written, strict=True)):
        tags = vote.tags
        if tags is None and is_class and cell and cell[0] in "[{":
            tags = dict.fromkeys(written_list(cell) or (), True)
        if vote.is_skipped and not (export.skips_are_blanks and request.blank == "no"):
            cell = None if is_class else UNKNOWN
        elif tags is not None and is_class and is_binary:
            cell = "yes" if any(tags.values()) else "no"
        elif tags is not None:
            cell = _one_class(lines, line, name, tags) if is_class else _tag_cell(tags)
        cells.append(cell)
    return as_text(cells)


def _one_class(lines: Table, line: int, name: str, tags: Tags) -> str | None:
    classes = [tag for tag, applies in tags.items() if applies]
    if len(classes) > 1:
        raise InputError(
            f"{lines.place(line, name)}: {counted(len(classes), 'answer')}, {listed(classes)}, where a "
            "target has one. Give --labels in place of --target."
        )
    return classes[0] if classes else None


def _tag_cell(tags: Tags) -> str:
    if None in tags.values():
        flags = {tag: UNKNOWN if applies is None else int(applies) for tag, applies in tags.items()}
        return json.dumps(flags, ensure_ascii=False)
    return json.dumps([tag for tag, applies in tags.items() if applies], ensure_ascii=False)
