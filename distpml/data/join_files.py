"""Which rows of several files belong together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from distpml.errors import InputError
from distpml.numerics.arrays import Array
from distpml.tables.request import flag_of
from distpml.tables.table import Table
from distpml.tables.words import counted, folded, quoted


@dataclass(frozen=True, eq=False)
class Join:
    tables: Sequence[Table]
    rows: Sequence[Array]  # for each table, its row for each joined row, or -1
    ids: Array | None
    warnings: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        """Where a joined row first appears."""
        return next(
            t.place(rows[row]) for t, rows in zip(self.tables, self.rows, strict=True) if rows[row] >= 0
        )


def read_ids(table: Table, name: str) -> Array:
    text = table.text(name)
    if text.null_count:
        row = int(text.is_null().to_numpy(zero_copy_only=False).argmax())
        raise InputError(f"{table.place(row, name)}: the id is empty. Give the row an id, or remove the row.")
    ids = text.to_numpy(zero_copy_only=False)
    if len(text.unique()) < len(text):
        row = int(pd.Index(ids).duplicated().argmax())
        first = table.place(int((ids == ids[row]).argmax()))
        raise InputError(
            f"{table.place(row, name)}: the id {quoted(ids[row])} is repeated; it is also in {first}. Give "
            "each row its own id, or use --group for rows that belong together, --annotator for several "
            "people's votes, or NAME=FILE for files that are views."
        )
    return ids


def join_by_position(tables: Sequence[Table], ids: Array | None = None) -> Join:
    if len({table.rows for table in tables}) > 1:
        sizes = "; ".join(f"{table.source} has {counted(table.rows, 'row')}" for table in tables)
        raise InputError(
            f"The files cannot stand side by side: {sizes}. Name the column that joins them with --id."
        )
    return Join(tables, [np.arange(tables[0].rows)] * len(tables), ids)


def join_by_id(tables: Sequence[Table], id_columns: Sequence[str]) -> Join:
    """Every id of any table, in order of first appearance."""
    written = [read_ids(table, name) for table, name in zip(tables, id_columns, strict=True)]
    if len(tables) == 1:
        return join_by_position(tables, written[0])
    coded = id_codes(written)
    codes, everyone = np.concatenate(coded), np.concatenate(written)
    ids = everyone[np.unique(codes, return_index=True)[1]]
    rows = []
    for table, own in zip(tables, coded, strict=True):
        rows.append(np.full(len(ids), -1))
        rows[-1][own] = np.arange(table.rows)
    warnings = []
    if (differ := np.flatnonzero(ids[codes] != everyone)).size:
        pair = f"{quoted(everyone[differ[0]])} and {quoted(ids[codes[differ[0]]])}"
        warnings.append(f"Ids that differ in leading zeros or letter case alone were joined, such as {pair}.")
    shared = np.sum([own >= 0 for own in rows], axis=0) > 1
    for table, own in zip(tables, rows, strict=True):
        if not shared[own >= 0].any():
            warnings.append(f"{table.source} shares no id with the other files.")
    return Join(tables, rows, ids, tuple(warnings))


def id_codes(written: Sequence[Array]) -> list[Array]:
    """Each file's ids as numbers, in order of first appearance in any."""
    # A spreadsheet turns 007 into 7. They are one id, unless some file holds both.
    keys = [np.array([_loose(word) for word in ids], dtype=object) for ids in written]
    if any(len(set(loose)) < len(set(ids)) for loose, ids in zip(keys, written, strict=True)):
        keys = list(written)
    return np.split(pd.factorize(np.concatenate(keys))[0], np.cumsum([len(ids) for ids in keys])[:-1])


def find_ids(wanted: Array, joined: Array) -> Array:
    """The place of each of a file's ids among the joined ones, or -1."""
    exact = {word: place for place, word in enumerate(joined)}
    loose = {_loose(word): place for word, place in exact.items()}
    return np.array([exact.get(word, loose.get(_loose(word), -1)) for word in wanted])


def _loose(word: str) -> str:
    key = folded(word)
    return key.lstrip("0") or "0" if key.isdecimal() else key


def merge_answers(join: Join, frames: Sequence[pd.DataFrame | None], role: str) -> pd.DataFrame | None:
    """What the files say of each joined row. Where several speak, they must agree."""
    given = [(frame, rows, table) for frame, rows, table in zip(frames, join.rows, join.tables, strict=True)]
    merged = None
    for frame, rows, table in given:
        if frame is None:
            continue
        ours = frame.reindex(rows).reset_index(drop=True) if len(given) > 1 else frame
        if merged is None:
            merged = ours
            continue
        for name in ours.columns.intersection(merged.columns):
            old, new = merged[name], ours[name]
            for row in np.flatnonzero(old.notna() & new.notna() & (old != new).fillna(False)):
                if folded(str(old[row])) != folded(str(new[row])):
                    raise InputError(
                        f"{table.place(rows[row])}: {flag_of(role)} has {quoted(str(new[row]))} where an "
                        f"earlier file has {quoted(str(old[row]))}. Correct one; if the rows are in another "
                        "order, join them with --id."
                    )
        merged = merged.combine_first(ours)[list(dict.fromkeys([*merged.columns, *ours.columns]))]
    return merged
