"""Rewrites the user's data with estimates in place of missing features."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distpml.data.assemble.join_files import Join
from distpml.data.assemble.roles import Part, check_patterns, read_part
from distpml.data.assemble.stack_files import join_parts, read_tables
from distpml.data.sources import Source
from distpml.errors import InputError
from distpml.features.cells import Cells
from distpml.features.column import Column
from distpml.features.encoding import side_by_side
from distpml.features.kind import Kind, UnusableError
from distpml.features.kinds.category import Category
from distpml.features.kinds.number import Number
from distpml.features.kinds.text import FreeText
from distpml.features.recognition import choose_kind
from distpml.methods.views.repository import ViewFiller
from distpml.numerics.arrays import Array, dense
from distpml.numerics.views import hide_views, observed_views, view_slices
from distpml.tables.matrices import canonical
from distpml.tables.numbers import plain_numbers
from distpml.tables.request import Request
from distpml.tables.table import Text, as_text
from distpml.tables.words import quoted
from distpml.tables.writing import harmless

MARK = "filled:"
_DIGITS = 4  # of an estimate, counted from the size of its column's range
_FEWEST_CHECKED = 10  # rows, on which the filling of a view is scored
_MOST_CHECKED = 2000
_CHUNK_CELLS = 500_000


@dataclass(frozen=True)
class FilledView:
    name: str
    rows: int  # in which the whole view was filled
    cells: int  # filled in the other rows
    explained: float | None  # see ``_explained``


@dataclass(frozen=True)
class Filled:
    table: pa.Table  # all text
    views: Sequence[FilledView]
    bare_rows: int  # with no view to go by
    warnings: Sequence[str]

    def write(self, file: IO[str]) -> None:
        """Writes what ``write_csv`` would, but sooner: columns of plain numbers need no escaping."""
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(harmless, self.table.column_names))
        wordy = [plain_numbers(column.combine_chunks()) is None for column in self.table.columns]
        for batch in self.table.to_batches(max(_CHUNK_CELLS // self.table.num_columns, 1)):
            columns = [column.to_numpy(zero_copy_only=False).tolist() for column in batch.columns]
            for place in np.flatnonzero(wordy):
                columns[place] = [cell and harmless(cell) for cell in columns[place]]
            writer.writerows(zip(*columns, strict=True))


def fill_data(sources: Sequence[Source], request: Request) -> Filled:
    """Joins the files, and fills the gaps in their features. Only features are learned from.

    Args:
        sources: The data. Each of its rows and columns is in the result.
        request: The user's flags, which say what is no feature.
    """
    parts = _read_parts(sources, request)
    join = join_parts(parts)
    joined = list(zip(parts, join.rows, strict=True))
    features = side_by_side([part.features.at(rows) for part, rows in joined if part.features])
    views = _views(parts)
    sizes = [sum(column.width for column in columns) for columns in views.values()]
    X = dense(canonical(features.X, sizes, features.hidden, as_sparse=False))
    places = view_slices([column.width for column in features.columns])
    for column, place in zip(features.columns, places, strict=True):
        if column.categories:  # the readers give a missing category as zeros
            X[~X[:, place].any(axis=1), place] = np.nan
    gaps = np.isnan(X)[:, [place.start for place in places]]
    gaps &= ~gaps.all(axis=0)  # of a column without any value, nothing can be said
    estimates = ViewFiller(sizes, random_state=0).fit_transform(X) if gaps.any() else X

    blocks = ((X[:, place.start], estimates[:, place]) for place in places)
    cells = [_filled_cells(part, rows, blocks) for part, rows in joined]
    columns = _merged(parts, cells, join)

    observed = observed_views(X, sizes)
    explained = _explained(X, sizes, observed) if gaps.any() else {}
    columns_of_view = view_slices([len(own) for own in views.values()])
    filled = []
    for index, view in enumerate(views):
        own_gaps = gaps[:, columns_of_view[index]]
        whole = ~observed[:, index] & own_gaps.any(axis=1)
        shares = np.where(whole, 1, own_gaps.mean(axis=1))
        columns[MARK + view] = as_text([f"{share:.6g}" for share in shares])
        filled.append(FilledView(view, int(whole.sum()), int(own_gaps[~whole].sum()), explained.get(index)))
    bare_rows = int((~observed.any(axis=1)).sum())
    warnings = dict.fromkeys([*(warning for part in parts for warning in part.warnings), *join.warnings])
    return Filled(pa.table(columns), filled, bare_rows, list(warnings))


def _read_parts(sources: Sequence[Source], request: Request) -> list[Part]:
    roles = request.roles
    # Readers keep categories as written, and an ignored code such as 007 needs the same care.
    verbatim = replace(roles, categories=(*roles.categories, *roles.ignore))
    tables = read_tables(sources, replace(request, roles=verbatim))
    check_patterns([table for table, _ in tables], roles)
    for table, _ in tables:
        marked = [name for name in table.columns if name.startswith(MARK)]
        if marked:
            raise InputError(
                f"{table.source}: the column {quoted(marked[0])} shows that this data was filled before. "
                "Fill the original, or rename the column."
            )
    parts = [read_part(table, view, request, _fillable_kind) for table, view in tables]
    if not any(part.features for part in parts):
        files = ", ".join(part.table.source for part in parts)
        raise InputError(f"{files}: no column is left to fill. Check --ignore and the other roles.")
    return parts


def _fillable_kind(cells: Cells, wanted: bool) -> tuple[type[Kind], str]:
    """Only a number or a category can be estimated. Text with a few recurring values counts as one."""
    kind, reason = choose_kind(cells, wanted)
    if issubclass(kind, FreeText) and Category.recognise(cells):
        return Category, reason
    if kind not in (Number, Category):
        raise UnusableError(f"a {kind.name} is copied as it is, and not filled")
    return kind, reason


def _views(parts: Sequence[Part]) -> dict[str, list[Column]]:
    views: dict[str, list[Column]] = {}
    for part in parts:
        for view, columns in groupby(part.features.columns if part.features else (), lambda c: c.view):
            if view in views:
                raise InputError(
                    f"{part.table.source}: another file holds the view {quoted(view)} too. "
                    "Give each view to one file."
                )
            views[view] = list(columns)
    return views


def _filled_cells(part: Part, rows: Array, blocks: Iterator[tuple[Array, Array]]) -> dict[str, Text]:
    """A file's columns for the joined rows, as text.

    ``blocks`` yields the known values and the estimates of each feature of all the files. This takes the
    file's own from it.
    """
    table = part.table
    taken = pa.array(rows, mask=rows < 0)
    cells = {name: table.text(name).take(taken) for name in table.columns}
    for column in part.features.columns if part.features else ():
        known, values = next(blocks)
        gaps = np.isnan(known)
        if gaps.all():
            continue
        written = cells[column.name]
        is_text = table.is_text(column.name)
        if column.categories:
            estimated = as_text(column.categories).take(values.argmax(axis=1))
        elif is_text and _in_words(written, known):
            estimated = written.take(np.where(values[:, 0] > 0.5, np.nanargmax(known), np.nanargmin(known)))
        else:
            # 1,5 and 20% are written as plain numbers, or a column would mix two notations.
            written = as_text(pa.array(known)) if is_text else written
            estimated = as_text(pa.array(_plausible(values[:, 0], known))) if gaps.any() else written
        cells[column.name] = pc.if_else(gaps, estimated, written)
    return cells


def _in_words(written: Text, known: Array) -> bool:
    """Whether a column that was read as numbers holds words, which can only be the likes of yes and no."""
    return bool(pc.all(pc.utf8_is_alpha(written.filter(~np.isnan(known)))).as_py())


def _plausible(estimates: Array, known: Array) -> Array:
    """Clips the estimates to the range of the known values, and rounds off digits that mean nothing."""
    low = float(np.nanmin(known))
    high = float(np.nanmax(known))
    decimals = _DIGITS - int(np.floor(np.log10(high - low or 1)))
    return estimates.astype(float).round(decimals).clip(low, high) + 0.0  # which makes 0 of -0


def _merged(parts: Sequence[Part], cells: Sequence[dict[str, Text]], join: Join) -> dict[str, Text]:
    """The files' columns as one table. Ids and answers come once; other repeated names become view:name."""
    uses = Counter(name for own in cells for name in own)
    id_column = next((part.id_column for part in parts if part.id_column), None)
    merged: dict[str, Text] = {}
    for part, own in zip(parts, cells, strict=True):
        roles = part.roles
        shared = {*roles.labels, *roles.target, *roles.event, *roles.truth, *roles.verified, *roles.group}
        view_of = {column.name: column.view for column in part.features.columns} if part.features else {}
        for name, text in own.items():
            if id_column and name == part.id_column and join.ids is not None:
                merged[id_column] = as_text(join.ids.tolist())
            elif name in shared:
                merged[name] = pc.coalesce(merged.get(name, text), text)
            else:
                view = view_of.get(name) or next(iter(view_of.values()), part.table.source)
                merged[f"{view}:{name}" if uses[name] > 1 else name] = text
    return merged


def _explained(X: Array, sizes: Sequence[int], observed: Array) -> dict[int, float]:
    """For each view, the share of its variance that filling explains: 1 is perfect, 0 as good as means.

    A fifth of the rows is held out. The view is hidden there, filled, and compared with its real values.
    """
    order = np.random.default_rng(0).permutation(len(X))
    tested, trained = np.split(order, [min(len(X) // 5, _MOST_CHECKED)])
    usable = observed[tested] & (observed[tested].sum(axis=1) > 1)[:, None]
    checked = np.flatnonzero((usable.sum(axis=0) >= _FEWEST_CHECKED) & ~observed.all(axis=0))
    if not len(checked):
        return {}
    filler = ViewFiller(sizes, random_state=0).fit(X[trained])
    explained = {}
    for view in checked.tolist():
        rows = X[tested[usable[:, view]]]
        place = view_slices(sizes)[view]
        hidden = np.tile(np.arange(len(sizes)) == view, (len(rows), 1))
        guessed = filler.transform(hide_views(rows, sizes, hidden))[:, place]
        actual = np.ma.masked_invalid(rows[:, place])
        means = np.ma.masked_invalid(X[trained, place]).mean(axis=0)
        spread = np.ma.masked_invalid(X[:, place]).std(axis=0)
        error = (((actual - guessed) / spread) ** 2).sum()
        error_of_means = (((actual - means) / spread) ** 2).sum()
        if error_of_means:
            explained[view] = float(1 - error / error_of_means)
    return explained
