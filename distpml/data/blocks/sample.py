"""Draws a random sample from all over a large table, in one pass. The columns are planned from it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from distpml.data.assemble.stack_files import Tables, with_row_names
from distpml.data.assemble.tag_lines import one_line_per_id
from distpml.data.blocks.pieces import Block, NeedsAllRows, Population, counted, pieces_of
from distpml.data.blocks.runner import current_runner
from distpml.data.dataset import Dataset
from distpml.data.review.cells import unguarded
from distpml.data.review.sheet import Sheet
from distpml.data.sources import Source
from distpml.errors import Note
from distpml.numerics.arrays import Array
from distpml.readers.annotations.lines import as_votes
from distpml.tables.request import Finder, Request
from distpml.tables.table import Table, stack
from distpml.tables.words import listed
from distpml.tasks.catalog import CLASSES, LABELS, NUMBERS

_SPARE = 1.5  # a CSV file's rows are guessed, so more are drawn than are kept
_MOST_DISTINCT = 0.98  # of a block's cells, in a column whose values are tallied
_LONGEST_CODE = 40  # characters, on average
_FEWEST_GROUPS = 50
_MOST_VALUES = 200_000  # of one column


@dataclass(frozen=True, eq=False)
class Sample:
    tables: Tables
    places: Array  # of its rows in the whole table, rising
    population: Population

    def placed(self, dataset: Dataset) -> Dataset:
        """The data set that was made of the sample, with its rows numbered as in the files."""
        if dataset.task.key not in (CLASSES.key, LABELS.key, NUMBERS.key):
            raise NeedsAllRows(
                "times to an event, candidate classes and very many labels are learned in memory"
            )
        if (dataset.facts.group_count or _FEWEST_GROUPS) < _FEWEST_GROUPS:
            raise NeedsAllRows(f"fewer than {_FEWEST_GROUPS} groups leave none for a holdout")
        if len(dataset.pool or ()) > len(dataset.y):
            raise NeedsAllRows("most rows are unlabelled")
        places = self.places[dataset.places]
        note = Note(
            f"The columns were planned and checked on a random sample of {len(self.places):,} rows, and the "
            "remarks count the rows of that sample."
        )
        return replace(
            dataset,
            facts=replace(dataset.facts, source_rows=places),
            population=self.population,
            pool=None,
            notes=(note, *dataset.notes),
        )


@dataclass(frozen=True, eq=False)
class _Drawn:
    table: Table
    piece: int
    offsets: Array  # of its rows in the piece
    lots: Array  # the rows with the lowest are kept, so a larger sample holds every smaller one
    is_checked: Array
    end: int  # the offset after the block
    tallies: Mapping[str, pa.Table]


@dataclass(frozen=True)
class _Checked:
    """The rows that the lists of --checked may mean. They are matched in earnest later."""

    places: Sequence[int]
    ids: Sequence[str]
    id_column: str

    @classmethod
    def of(cls, sheets: Sequence[Sheet], request: Request) -> Self:
        lines = [(sheet, at) for sheet in sheets for at, cell in enumerate(sheet.cells["correct"]) if cell]
        numbers = (re.sub(r"\D", "", sheet.cell("row", at))[:18] for sheet, at in lines)
        ids = (unguarded(sheet.cell("id", at)) for sheet, at in lines)
        return cls(
            [int(each) for each in numbers if each], [*filter(None, ids)], (*request.roles.id, "id")[0]
        )

    def among(self, block: Block) -> Array:
        table = block.table
        marks = np.isin(block.start + np.arange(table.rows), self.places)
        if self.ids and (column := Finder(list(table.columns)).named(self.id_column)):
            marks |= pc.is_in(table.text(column), pa.array(self.ids)).to_numpy(zero_copy_only=False)
        return marks


def draw_sample(
    sources: Sequence[Source], request: Request, rows: int, sheets: Sequence[Sheet] = ()
) -> Sample | None:
    """None if the table has no more rows than that. The same files always give the same sample.

    The rows that are checked in the ``sheets`` are added to it.
    """
    pieces = pieces_of(sources)
    guess = sum(piece.rows for piece in pieces)
    if guess <= rows:
        return None
    runner = current_runner()
    checked = _Checked.of(sheets, request)
    pieces = runner.count(pieces, request) if checked.places else pieces
    drawn: list[_Drawn] = []
    tallies = defaultdict[str, list[pa.Table]](list)
    for part in runner.map(pieces, request, partial(_draw, _SPARE * rows / guess, checked), "Reading"):
        if drawn and part.table.columns.keys() != drawn[0].table.columns.keys():
            odd = listed(sorted(part.table.columns.keys() ^ drawn[0].table.columns.keys()))
            raise NeedsAllRows(f"only one of {drawn[0].table.source} and {part.table.source} has {odd}")
        drawn.append(replace(part, tallies={}))
        for name, tally in part.tallies.items():
            tallies[name].append(tally)
            if sum(map(len, tallies[name])) > 5 * _MOST_VALUES:
                tallies[name] = [_added(tallies[name], 2 * _MOST_VALUES)]

    ends = {part.piece: part.end for part in drawn}
    population = Population(counted(pieces, [ends.get(piece.number, 0) for piece in pieces]), request)
    if population.rows <= rows:
        return None
    places = np.concatenate([population.pieces[part.piece].start + part.offsets for part in drawn])
    kept = np.concatenate([part.is_checked for part in drawn])
    kept[np.argsort(np.concatenate([part.lots for part in drawn]))[:rows]] = True
    table = stack([part.table for part in drawn if part.table.rows]).take(np.flatnonzero(kept))
    require_plain_rows(table, request)
    table = replace(
        table, tallies={name: _as_dict(_added(own, _MOST_VALUES)) for name, own in tallies.items()}
    )
    tables: Tables = [(table, sources[0].view)]
    return Sample(tables if request.roles.id else with_row_names(tables), places[kept], population)


def _draw(share: float, checked: _Checked, block: Block) -> _Drawn:
    table = block.table
    lots = np.random.default_rng([block.piece, block.offset]).random(table.rows)
    is_checked = checked.among(block)
    rows = np.flatnonzero((lots < share) | is_checked)
    tallies = {}
    for name in filter(table.is_text, table.columns):
        cells = table.text(name).drop_null()
        if len(cells) and pc.mean(pc.binary_length(cells)).as_py() <= _LONGEST_CODE:
            counts = pa.Table.from_struct_array(cells.value_counts())
            if len(counts) <= _MOST_DISTINCT * len(cells):
                tallies[name] = counts
    end = block.offset + table.rows
    return _Drawn(
        table.take(rows), block.piece, block.offset + rows, lots[rows], is_checked[rows], end, tallies
    )


def _added(tallies: Sequence[pa.Table], most: int) -> pa.Table:
    """The commonest values."""
    sums = pa.concat_tables(tallies).group_by("values", use_threads=False).aggregate([("counts", "sum")])
    return sums.rename_columns(["values", "counts"]).sort_by([("counts", "descending")]).slice(0, most)


def _as_dict(tally: pa.Table) -> dict[str, int]:
    return dict(zip(tally["values"].to_pylist(), tally["counts"].to_pylist(), strict=True))


def require_plain_rows(table: Table, request: Request) -> None:
    votes = as_votes(table, request)
    if votes.tool or table.open_ended or one_line_per_id(votes, request).rows != table.rows:
        raise NeedsAllRows("the table has no plain line for each row")
