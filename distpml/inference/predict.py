"""Answers the rows of files, in this process or block by block on Ray. Either way they keep their order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from warnings import catch_warnings

import pandas as pd

from distpml.data.blocks.pieces import Block
from distpml.data.blocks.runner import current_runner
from distpml.data.new_rows.files import new_rows_request, read_new_rows, rows_of_chunk, stacked_sources
from distpml.data.new_rows.matrix import NewRows
from distpml.data.new_rows.novelty import Novelty, Tally
from distpml.data.schema import Schema
from distpml.data.sources import PathLike, Source, find_sources
from distpml.inference.in_blocks import model_objection, pieces_for_ray
from distpml.tables.parts import Packer, Part
from distpml.tables.request import Request

Answer = Callable[[NewRows], pd.DataFrame]


def predict_parts(
    data: Sequence[PathLike],
    schema: Schema,
    answer: Answer,
    pack: Packer,
    novelty: Novelty,
    layout: dict[str, object],
    is_ray_asked: bool = False,
    numbers_rows: bool = False,
) -> Iterator[Part]:
    """The table of answers, part by part, so that memory stays flat.

    Args:
        novelty: Gathers the remarks on the rows.
        layout: Fields of a ``Request``, such as ``decimal``.
        numbers_rows: Whether the answers show each row's place in the table.
    """
    request = new_rows_request(schema, **layout)
    sources = find_sources(data)
    pieces = pieces_for_ray(
        sources,
        is_ray_asked,
        lambda: model_objection(schema, stacked_sources(sources, schema, request) == sources),
    )
    if pieces is None:
        for number, rows in enumerate(read_new_rows(data, schema, novelty, **layout)):
            yield pack(_answered(answer, rows, novelty), (0, number))
        return
    runner = current_runner()
    pieces = runner.count(pieces, request) if numbers_rows else pieces
    work = partial(_answer_block, schema, sources[0].view, request, answer, pack)
    for parts, tally in runner.map(pieces, request, work, "Predicting"):
        novelty.add(tally)
        yield from parts


def _answer_block(
    schema: Schema, view: str | None, request: Request, answer: Answer, pack: Packer, block: Block
) -> tuple[list[Part], Tally]:
    novelty = Novelty(schema)
    source = Source(block.table.spans[0].source, view)
    parts = [
        pack(
            _answered(answer, replace(rows, start=block.start + rows.start), novelty),
            (block.piece, block.offset + rows.start),
        )
        for rows in rows_of_chunk(block.table, source, schema, request, novelty)
    ]
    return parts, novelty.tally


def _answered(answer: Answer, rows: NewRows, novelty: Novelty) -> pd.DataFrame:
    with catch_warnings(record=True, action="always") as raised:
        table = answer(rows)
    novelty.note(str(each.message) for each in raised if not issubclass(each.category, DeprecationWarning))
    return table
