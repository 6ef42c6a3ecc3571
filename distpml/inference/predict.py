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
from distpml.model.answers import Answerer
from distpml.tables.parts import Packer, Part
from distpml.tables.request import Request


def predict_parts(
    data: Sequence[PathLike],
    schema: Schema,
    answerer: Answerer,
    pack: Packer,
    novelty: Novelty,
    layout: dict[str, object],
    is_ray_asked: bool = False,
    numbered: bool = False,
) -> Iterator[Part]:
    """The table of answers, part by part, so that memory stays flat.

    Args:
        novelty: Gathers the remarks on the rows.
        layout: Fields of a ``Request``, such as ``decimal``.
        numbered: Whether rows without an id show their place in the table.
    """
    request = new_rows_request(schema, **layout)
    answer = partial(_answered, answerer, numbered)
    sources = find_sources(data)
    pieces = pieces_for_ray(
        sources,
        is_ray_asked,
        lambda: model_objection(schema, stacked_sources(sources, schema, request) == sources),
    )
    if pieces is None:
        for number, rows in enumerate(read_new_rows(data, schema, novelty, **layout)):
            yield pack(answer(rows, novelty), (0, number))
        return
    runner = current_runner()
    pieces = runner.count(pieces, request) if numbered or answerer.lists_top else pieces
    work = partial(_answer_block, schema, sources[0].view, request, answer, pack)
    for parts, tally in runner.map(pieces, request, work, "Predicting"):
        novelty.add(tally)
        yield from parts


def _answer_block(
    schema: Schema,
    view: str | None,
    request: Request,
    answer: Callable[[NewRows, Novelty], pd.DataFrame],
    pack: Packer,
    block: Block,
) -> tuple[list[Part], Tally]:
    novelty = Novelty(schema)
    source = Source(block.table.spans[0].source, view)
    parts = [
        pack(
            answer(replace(rows, start=block.start + rows.start), novelty),
            (block.piece, block.offset + rows.start),
        )
        for rows in rows_of_chunk(block.table, source, schema, request, novelty)
    ]
    return parts, novelty.tally


def _answered(answerer: Answerer, numbered: bool, rows: NewRows, novelty: Novelty) -> pd.DataFrame:
    with catch_warnings(record=True, action="always") as raised:
        table = answerer.table(rows, for_csv=True, numbered=numbered)
    novelty.tally.passing_rows += answerer.passing_rows(table)
    novelty.note(str(each.message) for each in raised if not issubclass(each.category, DeprecationWarning))
    return table
