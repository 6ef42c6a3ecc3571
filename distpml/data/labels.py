"""Label sets, from 0/1 columns or from one column of tags."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from distpml.errors import InputError
from distpml.numerics.arrays import Array, dense
from distpml.tables.categories import gap_warnings
from distpml.tables.limits import check_shape
from distpml.tables.lists import is_bracketed, list_items
from distpml.tables.table import Table
from distpml.tables.words import (
    FALSE,
    MAYBE_NAMES,
    MISSING,
    MISSING_NUMBER,
    TRUE,
    folded,
    listed,
    name_key,
    plain,
    quoted,
    shared_start,
    usual_spellings,
)

_TICKS = dict.fromkeys(TRUE | {"x", "✓", "✔"}, 1.0) | dict.fromkeys(FALSE, 0.0)
_NO_TAGS = MISSING | {"none", "-"}
_SURE_SEPARATORS, _POSSIBLE_SEPARATORS = ";|,\n\t", " /+&"


def read_flags(table: Table, names: Sequence[str], remedy: str) -> Array:
    """Yes-or-no columns as 1, 0 and NaN."""
    check_shape(table.source, table.rows, len(names))
    matrices = {table.matrix_id(name) for name in names}
    if len(matrices) == 1 and None not in matrices:
        values = np.clip(dense(table.numbers(names)).astype(float), -2, 2).astype(np.float32)
    else:
        values = np.column_stack([_flag_column(table, name) for name in names])
    wrong = ~(np.isin(values, (0, 1, -1)) | np.isnan(values))
    if not wrong.any() and (values == 0).any() and (values == -1).any():
        wrong = values == -1
        remedy = "Beside 0 it could mean no or unknown: use 0/1 or -1/1, and leave unknown cells empty."
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        cell = quoted(table.text(names[column])[row].as_py())
        raise InputError(
            f"{table.place(row, names[column])}: {cell} is not 0/1, yes/no or true/false. {remedy}"
        )
    return np.maximum(values, 0)


def _flag_column(table: Table, name: str) -> Array:
    def value(cell: str | None) -> float:
        word = folded(cell or "")
        try:
            return np.nan if word in MISSING_NUMBER else _TICKS[word] if word in _TICKS else float(word)
        except ValueError:
            return np.inf

    coded = table.text(name).dictionary_encode(null_encoding="encode")
    values = np.array([value(cell) for cell in coded.dictionary.to_pylist()])
    return np.clip(values, -2, 2).astype(np.float32)[coded.indices.to_numpy()]


def read_labels(
    table: Table, names: Sequence[str], separator: str | None, declared: bool, known: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """One 0/1 column per label, with NaN for an empty cell, and warnings.

    A cell such as ``None`` means no tags, unless the column is ``declared`` to hold codes, or the word is
    among the ``known`` tags or those of other cells.
    """
    if len(names) > 1:
        values = read_flags(table, names, "Correct the cell, or leave the column out of the labels.")
        own = dict(zip(table.roles.labels, table.label_names, strict=False))
        own |= dict(zip(table.roles.truth, table.label_names, strict=False))
        return pd.DataFrame(values, columns=[own.get(name, name) for name in names]), []
    coded = table.text(names[0]).dictionary_encode(null_encoding="encode")
    cells = [cell or "" for cell in coded.dictionary.to_pylist()]
    if {folded(cell) for cell in cells} <= {*TRUE, *FALSE, *MISSING, "0", "1", "-1"}:
        raise InputError(
            f"{table.source}: column {quoted(names[0])} holds one yes or no per row at most, not sets of "
            "labels. Name all the label columns, or use --target for a single class."
        )
    tag_sets, warnings = _split_tags(["" if folded(cell) in _NO_TAGS else cell for cell in cells], separator)
    in_use = set(map(folded, set(known).union(*tag_sets)))
    for cell, tags in zip(cells, tag_sets, strict=True):
        if cell and folded(cell) in _NO_TAGS and (declared or folded(cell) in in_use & MAYBE_NAMES):
            tags.append(cell)
    codes = coded.indices.to_numpy()
    bare = np.array([not tags for tags in tag_sets])[codes]
    warnings += gap_warnings({names[0]: table.text(names[0]).filter(bare)}, "tag")
    counts: Counter[str] = Counter()
    for tags, rows in zip(tag_sets, np.bincount(codes).tolist(), strict=True):
        counts.update(dict.fromkeys(tags, rows))
    usual = usual_spellings(counts)
    if respelled := [tag for tag in usual if plain(tag) != plain(usual[tag])]:
        warnings.append(f"The tags {listed(respelled)} counted as the usual spelling of the same tag.")
    place = {tag: place for place, tag in enumerate(sorted(set(usual.values()), key=_natural_order))}
    check_shape(f"{table.source}, column {quoted(names[0])}", table.rows, len(place))
    values = np.zeros((len(cells), len(place)), np.float32)
    for row, tags in enumerate(tag_sets):
        values[row, [place[usual[tag]] for tag in tags]] = 1
    return pd.DataFrame(values[codes], columns=list(place)), warnings


def _natural_order(tag: str) -> tuple[int, str, str]:
    return (len(tag), tag, tag) if tag.isdecimal() else (1 << 30, folded(tag), tag)


def _split_tags(cells: list[str], separator: str | None) -> tuple[list[list[str]], list[str]]:
    sets = [[cell] if cell else [] for cell in cells]
    if separator:
        return _split(sets, separator), []
    if all(is_bracketed(cell) for cell in cells if cell):
        return [list_items(cell[1:-1]) for cell in cells], []
    sure = [mark for mark in _SURE_SEPARATORS if any(mark in cell for cell in cells)]
    if sure:
        sets = _split(sets, sure[0])
    # Any other mark separates tags only if its pieces recur, as tags do and the words of one name do not.
    for mark in sure[1:] if sure else _POSSIBLE_SEPARATORS:
        pieces = _split(sets, mark)
        before, after = ({tag for tags in version for tag in tags} for version in (sets, pieces))
        if len(after) < len(before) or (after != before and all(tag.isdecimal() for tag in after)):
            return pieces, [f"Tags were split at {mark!r}. If that is wrong, give --tag-separator."]
    return sets, []


def _split(sets: list[list[str]], mark: str) -> list[list[str]]:
    return [[piece.strip() for tag in tags for piece in tag.split(mark) if piece.strip()] for tags in sets]


def align_truth(truth: pd.DataFrame, labels: Sequence[str], *, tags: bool) -> tuple[Array, list[str]]:
    """The truth in the labels' order: by name, by name without a shared prefix, or else by position."""
    names = list(truth.columns)
    keys = [
        (ours, theirs)
        for ours in (list(labels), list(map(name_key, labels)), _stems(labels))
        for theirs in (names, list(map(name_key, names)), _stems(names))
    ]
    ours, theirs = max(keys, key=lambda pair: len(set(pair[0]) & set(pair[1])))
    values, shared = np.nan_to_num(truth.to_numpy()), set(ours) & set(theirs)
    if not tags and not shared and len(names) == len(labels):
        return values, [
            f"--truth was paired with --labels by position: {quoted(names[0])} with {quoted(labels[0])}."
        ]
    if not shared or (not tags and len(shared) < len(labels)):
        unmatched = [label for label, key in zip(labels, ours, strict=True) if key not in shared]
        raise InputError(f"--truth has nothing for the labels {listed(unmatched)}. Give both the same names.")
    aligned = np.zeros((len(truth), len(labels)), values.dtype)
    place = {key: place for place, key in enumerate(theirs)}
    for column, key in enumerate(ours):
        if key in place:
            aligned[:, column] = values[:, place[key]]
    extra = [name for name, key in zip(names, theirs, strict=True) if key not in shared]
    return aligned, [
        f"The true labels {listed(extra)} are never candidates, and are not scored."
    ] if extra else []


def _stems(names: Sequence[str]) -> list[str]:
    """Names without the words that all of them begin or end with."""
    words = [re.findall(r"[^\W\d_]+|\d+", folded(name)) for name in names]
    start, end = len(shared_start(words)), len(shared_start([parts[::-1] for parts in words]))
    return ["".join(parts[start : len(parts) - end]) for parts in words]
