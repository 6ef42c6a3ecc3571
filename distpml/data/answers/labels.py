"""Label sets, from 0/1 columns or from one column of tags."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distpml.data.answers.renaming import renamer, with_renamed_flags
from distpml.data.answers.tag_columns import TICKS, checkbox_names, holds_tags, joined_tags
from distpml.data.answers.tag_sets import frame_of_matrix, sets_frame, spread
from distpml.data.answers.tags import TagCells, known_tags, split_tags
from distpml.errors import InputError, Note, Question
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.tables.categories import gap_warnings
from distpml.tables.limits import check_labels, check_shape
from distpml.tables.lists import unknown_items
from distpml.tables.matrices import stored
from distpml.tables.request import Request
from distpml.tables.table import Table
from distpml.tables.words import (
    FALSE,
    MAYBE_NAMES,
    MISSING,
    MISSING_NUMBER,
    TRUE,
    UNKNOWN,
    counted,
    folded,
    listed,
    name_key,
    plain,
    quoted,
    shared_start,
    usual_spellings,
)

_NO_TAGS = MISSING | {"none", "-"}
_MANY_BLANKS = 0.3  # of the rows
_BLANK_END = 0.05  # of the rows, one after the other at the end of the file
_FEW_BLANKS = 20
_MARKED = 3  # stands for "unknown" among flags, whose own values are cut to ±2


def read_flags(table: Table, names: Sequence[str], remedy: str) -> Array:
    """Yes-or-no columns as 1, 0 and NaN."""
    return _flags(table, names, remedy, Request())[0]


def _flags(table: Table, names: Sequence[str], remedy: str, request: Request) -> tuple[Array, Array]:
    """And which cells are marked as unknown, as against being empty."""
    check_shape(table.source, table.rows, len(names))
    matrices = {table.matrix_id(name) for name in names}
    marks = UNKNOWN | set(map(folded, request.missing))
    if len(matrices) == 1 and None not in matrices and not request.missing:
        values = np.clip(dense(table.numbers(names)).astype(float), -2, 2).astype(np.float32)
    else:
        values = np.column_stack([_flag_column(table, name, marks) for name in names])
    if request.uncertain:
        values[values == -1] = {"yes": 1, "no": 0, "unknown": _MARKED}[request.uncertain]
    marked = values == _MARKED
    values[marked] = np.nan
    wrong = ~(np.isin(values, (0, 1, -1)) | np.isnan(values))
    if not wrong.any() and (values == 0).any() and (values == -1).any():
        wrong = values == -1
        remedy = "Beside 0 it could mean several things: say which with --uncertain unknown, yes or no."
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        cell = quoted(table.text(names[column])[row].as_py())
        raise InputError(
            f"{table.place(row, names[column])}: {cell} is not 0/1, yes/no or true/false. {remedy}"
        )
    return np.maximum(values, 0), marked


def _flag_column(table: Table, name: str, marks: Collection[str]) -> Array:
    def value(cell: str | None) -> float:
        if (word := folded(cell or "")) in marks:
            return _MARKED
        try:
            return (
                np.nan
                if word in MISSING_NUMBER
                else TICKS[word]
                if word in TICKS
                else np.clip(float(word), -2, 2)
            )
        except ValueError:
            return 2

    coded = table.text(name).dictionary_encode(null_encoding="encode")
    values = np.array([value(cell) for cell in coded.dictionary.to_pylist()], np.float32)
    return values[coded.indices.to_numpy()]


def read_labels(
    table: Table,
    names: Sequence[str],
    request: Request,
    declared: bool,
    known: Collection[str] = (),
    as_sets: Callable[[int, int], bool] = lambda rows, labels: False,
) -> tuple[pd.DataFrame, list[str]]:
    """One 0/1 column per label, with NaN where it is unknown, and warnings.

    ``as_sets`` says, of so many rows and labels, whether one column of sets will do instead.
    """
    if len(names) == 1:
        return _read_tags(table, names[0], request, declared, known, as_sets)
    if holds_tags(table, names):
        joined, remarks = joined_tags(table, names, request)
        table = replace(table, columns={names[0]: joined})
        frame, on_tags = _read_tags(table, names[0], request, declared, known, as_sets)
        return frame, [*remarks, *on_tags]
    own = dict(zip(table.roles.labels, table.label_names, strict=False))
    own |= dict(zip(table.roles.truth, table.label_names, strict=False))
    labels = checkbox_names([own.get(name, name) for name in names])
    if (
        not request.renames
        and as_sets(table.rows, len(names))
        and (marks := plain_marks(table, names, request)) is not None
    ):
        return frame_of_matrix(labels, marks), []
    remedy = "Correct the cell, or leave the column out of the labels."
    values, marked = _flags(table, names, remedy, request)
    blanks = np.isnan(values) & ~marked
    warnings: list[str] = []
    if (request.blank or _blank_among_flags(values)) == "no" and blanks.any():
        values[blanks] = 0
        note = Note(
            f"{counted(blanks.sum(), 'empty cell')} in the labels counted as 0. If not, give --blank unknown."
        )
        warnings += [note] * (request.blank is None)
    return with_renamed_flags(pd.DataFrame(values, columns=labels), request.renames), warnings


def blank_meaning(table: Table, names: Sequence[str], request: Request) -> str | None:
    """What the labels' empty cells are taken to say, if there are any. A model keeps it."""
    if len(names) == 1 and table.text(names[0]).null_count:
        cells, _, found = tag_cells(table, names[0], request)
        return _blank_among_tags(cells, bool(found.places))
    if len(names) > 1 and plain_marks(table, names, request) is None and not holds_tags(table, names):
        values, marked = _flags(table, names, "", request)
        return _blank_among_flags(values) if (np.isnan(values) & ~marked).any() else None
    return None


def doubtful_blanks(table: Table, names: Sequence[str], request: Request) -> list[str]:
    """Asks, where so many cells of tags are empty that they look like rows that nobody has reached."""
    if request.blank or len(names) > 1 or blank_meaning(table, names, request) != "no":
        return []
    is_blank = table.text(names[0]).is_null().to_numpy(zero_copy_only=False)
    at_end = int(np.argmin(is_blank[::-1]))
    is_many = is_blank.sum() >= max(_MANY_BLANKS * table.rows, _FEW_BLANKS)
    if not (is_many or at_end >= max(_BLANK_END * table.rows, _FEW_BLANKS)):
        return []
    question = Question(
        f"{table.source}: {quoted(names[0])} is empty in {is_blank.sum():,} of {table.rows:,} rows. If "
        "nobody has labelled them yet, give --blank unknown. If they have no labels, give --blank no."
    )
    return [question]


def _blank_among_flags(values: Array) -> str:
    """Where only the yeses are ticked, an empty cell is a no."""
    return "unknown" if (values == 0).any() else "no"


def _blank_among_tags(cells: Sequence[str], by_position: bool) -> str:
    """Where "no tags" is written out as an empty list, an empty cell says something else."""
    return "unknown" if by_position or {"[]", "{}"} & set(cells) else "no"


def plain_marks(table: Table, names: Sequence[str], request: Request) -> Matrix | None:
    """The columns as they are stored, if that is one matrix of nothing but 0 and 1."""
    check_labels(table.source, len(names))
    if len(matrices := {table.matrix_id(name) for name in names}) > 1 or None in matrices or request.missing:
        return None
    cells = stored(marks := table.numbers(names))
    return marks if np.count_nonzero(cells) == np.count_nonzero(cells == 1) else None


def tag_cells(table: Table, name: str, request: Request) -> tuple[list[str], Array, TagCells]:
    """The column's different cells, each row's place among them, and their tags."""
    coded = table.text(name).dictionary_encode(null_encoding="encode")
    cells = [cell or "" for cell in coded.dictionary.to_pylist()]
    bare = _NO_TAGS | set(map(folded, request.missing))
    where = f"{table.source}, column {quoted(name)}"
    found = split_tags(["" if folded(cell) in bare else cell for cell in cells], request.tag_separator, where)
    return cells, coded.indices.to_numpy(), found


def _read_tags(
    table: Table,
    name: str,
    request: Request,
    declared: bool,
    known: Collection[str],
    as_sets: Callable[[int, int], bool],
) -> tuple[pd.DataFrame, list[str]]:
    """A cell such as ``None`` means no tags, unless the column is ``declared`` to hold codes, or the word is
    among the ``known`` tags or those of other cells.
    """
    cells, codes, found = tag_cells(table, name, request)
    if {folded(cell) for cell in cells} <= {*TRUE, *FALSE, *MISSING, "0", "1", "-1"} and not request.model:
        raise InputError(
            f"{table.source}: column {quoted(name)} holds one yes or no per row at most, not sets of "
            "labels. Name all the label columns, or use --target for a single class."
        )
    tag_sets = found.sets
    warnings = found.warnings
    if known and not found.places and not request.tag_separator:
        keys = {*map(folded, known), *(old for old, _ in request.renames)}
        tag_sets = [known_tags(cell, keys) or tags for cell, tags in zip(cells, tag_sets, strict=True)]
    rename = renamer(request.renames)
    tag_sets = [list(map(rename, tags)) for tags in tag_sets]
    in_use = set(map(folded, set(known).union(*tag_sets)))
    for cell, tags in zip(cells, tag_sets, strict=True):
        if cell and folded(cell) in _NO_TAGS and (declared or folded(cell) in in_use & MAYBE_NAMES):
            tags.append(cell)
    bare = np.array([not tags for tags in tag_sets])
    warnings += map(Note, gap_warnings({name: table.text(name).filter(bare[codes])}, "label"))
    counts: Counter[str] = Counter(dict.fromkeys(map(rename, map(str, range(found.places))), 0))
    for tags, rows in zip(tag_sets, np.bincount(codes).tolist(), strict=True):
        counts.update(dict.fromkeys(tags, rows))
    unknown = [list(map(rename, unknown_items(cell))) for cell in cells]
    counts.update(dict.fromkeys((tag for tags in unknown for tag in tags), 0))
    usual = usual_spellings(counts, digits_count=True)
    if respelled := [tag for tag in usual if plain(tag) != plain(usual[tag])]:
        warnings.append(
            Note(f"The labels {listed(respelled)} counted as the usual spelling of the same label.")
        )
    place = {tag: place for place, tag in enumerate(sorted(set(usual.values()), key=_natural_order))}
    check_labels(where := f"{table.source}, column {quoted(name)}", len(place))
    sets = [
        None if is_unknown else tuple(sorted({place[usual[tag]] for tag in tags}))
        for tags, is_unknown in zip(
            tag_sets, bare & _are_unknown(cells, request, bool(found.places)), strict=True
        )
    ]
    frame = sets_frame(place, [sets[code] for code in codes.tolist()])
    if as_sets(table.rows, len(place)) and not any(unknown):
        return frame, warnings
    frame = spread(frame, where)
    if any(unknown):
        gaps = sets_frame(place, [tuple(place[usual[tag]] for tag in tags) for tags in unknown])
        frame = frame.mask(spread(gaps, where).to_numpy()[codes] == 1)
    return frame, warnings


def _are_unknown(cells: Sequence[str], request: Request, by_position: bool) -> Array:
    marks = UNKNOWN | set(map(folded, request.missing))
    if (request.blank or _blank_among_tags(cells, by_position)) == "unknown":
        marks |= MISSING
    return np.array([folded(cell) in marks for cell in cells])


def _natural_order(tag: str) -> tuple[int, str, str]:
    return (len(tag), tag, tag) if tag.isdecimal() else (1 << 30, folded(tag), tag)


def align_truth(truth: pd.DataFrame, labels: Sequence[str], *, tags: bool) -> tuple[Array, list[str]]:
    """The truth in the labels' order: by name, by name without a shared prefix, or else by position.

    It is NaN where it is unknown.
    """
    names = list(truth.columns)
    keys = [
        (ours, theirs)
        for ours in (list(labels), list(map(name_key, labels)), _stems(labels))
        for theirs in (names, list(map(name_key, names)), _stems(names))
    ]
    ours, theirs = max(keys, key=lambda pair: len(set(pair[0]) & set(pair[1])))
    values = truth.to_numpy()
    shared = set(ours) & set(theirs)
    if not tags and not shared and len(names) == len(labels):
        pair = f"{quoted(names[0])} with {quoted(labels[0])}"
        return values, [Note(f"--truth was paired with --labels by position: {pair}.")]
    if not shared or (not tags and len(shared) < len(labels)):
        unmatched = [label for label, key in zip(labels, ours, strict=True) if key not in shared]
        raise InputError(f"--truth has nothing for the labels {listed(unmatched)}. Give both the same names.")
    aligned = np.zeros((len(truth), len(labels)), values.dtype)
    aligned[np.isnan(values).all(axis=1)] = np.nan
    place = {key: place for place, key in enumerate(theirs)}
    for column, key in enumerate(ours):
        if key in place:
            aligned[:, column] = values[:, place[key]]
    extra = [name for name, key in zip(names, theirs, strict=True) if key not in shared]
    return aligned, [
        f"The true labels {listed(extra)} are given to no row, and are not scored."
    ] if extra else []


def _stems(names: Sequence[str]) -> list[str]:
    """Names without the words that all of them begin or end with."""
    words = [re.findall(r"[^\W\d_]+|\d+", folded(name)) for name in names]
    start = len(shared_start(words))
    end = len(shared_start([parts[::-1] for parts in words]))
    return ["".join(parts[start : len(parts) - end]) for parts in words]
