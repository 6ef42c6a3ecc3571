"""Reads files of new rows, in chunks that a fitted model can score."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from distpml.data.assemble.join_files import Join
from distpml.data.assemble.shared_ids import shared_ids
from distpml.data.new_rows.columns import (
    MatchedTable,
    find_columns,
    find_id_column,
    has_only_answers,
    match_file,
    model_request,
    require_features,
    require_view,
)
from distpml.data.new_rows.matrix import NewRows, encode_tables, join_tables
from distpml.data.new_rows.novelty import Novelty
from distpml.data.schema import Schema
from distpml.data.sources import PathLike, Source, find_sources
from distpml.errors import InputError, require_answers
from distpml.tables.request import Request, Roles
from distpml.tables.row_names import only_count, row_names
from distpml.tables.table import Table, collect

CHUNK_ROWS = 50_000
_MOST_VIEW_FILES = 12  # more files are parts of one table, and are not all opened beforehand
_CHUNK_SCORES = 4_000_000  # rows times outputs


def read_new_rows(
    sources: Sequence[PathLike], schema: Schema, novelty: Novelty | None = None, **layout: Any
) -> Iterator[NewRows]:
    """Yields the rows of some files as the model's matrix, chunk by chunk.

    Files with the same views follow each other, and are streamed. Files with different views are read
    whole, and joined.

    Args:
        sources: Files, folders or ``NAME=FILE`` views.
        schema: The model's.
        novelty: Collects the remarks on the files and the rows.
        layout: Fields of a ``Request``, such as ``decimal``.
    """
    novelty = novelty or Novelty(schema)
    request = new_rows_request(schema, **layout)
    found = find_sources(sources)
    stacked = stacked_sources(found, schema, request)
    if stacked is None:
        found = [s for s in found if not has_only_answers(_head(s, schema, request), s, schema)] or found
        tables = [_with_features(collect(source.read(request)), source, schema) for source in found]
        yield from _encoded(tables, schema, request, novelty)
        return
    done = 0
    for source in stacked:
        for chunk in source.read(request):
            for rows in rows_of_chunk(chunk, source, schema, request, novelty):
                yield replace(rows, start=done + rows.start)
            done += chunk.rows


def new_rows_request(schema: Schema, **layout: Any) -> Request:
    return model_request(Request(_id_role(schema.id_column), **layout), schema)


def stacked_sources(sources: Sequence[Source], schema: Schema, request: Request) -> list[Source] | None:
    """The files that hold features, if they are more rows of one table. None if they hold different views."""
    for source in sources:
        require_view(source, schema)
    if not 1 < len(sources) <= max(_MOST_VIEW_FILES, 2 * len(schema.declared_views)):
        return list(sources)
    heads = {source: _head(source, schema, request) for source in sources}
    useful = [head for head in heads.values() if head.columns]
    if len({head.columns for head in useful}) > 1:
        return None
    if len({find_id_column(head.table, schema) is None for head in useful}) > 1:
        raise InputError(
            f"Only some of the files have the id column {schema.id_column!r}. Give it in all or none."
        )
    return [s for s in sources if not has_only_answers(heads[s], s, schema)] or list(sources)


def rows_of_chunk(
    table: Table, source: Source, schema: Schema, request: Request, novelty: Novelty
) -> Iterator[NewRows]:
    return _encoded([_with_features(table, source, schema)], schema, request, novelty)


def _head(source: Source, schema: Schema, request: Request) -> MatchedTable:
    return match_file(next(source.read(request)), source, schema)


def _with_features(table: Table, source: Source, schema: Schema) -> MatchedTable:
    matched = match_file(table, source, schema)
    require_features(matched, source, schema)
    return matched


def _encoded(
    tables: Sequence[MatchedTable], schema: Schema, request: Request, novelty: Novelty
) -> Iterator[NewRows]:
    for matched in tables:
        novelty.see_file(matched.table)
    join = _join(tables, schema)
    require_answers(join.warnings)
    chunk_rows = max(min(CHUNK_ROWS, _CHUNK_SCORES // len(schema.outputs)), 1)
    return encode_tables(tables, join, schema, request, novelty, chunk_rows)


def _join(matched: Sequence[MatchedTable], schema: Schema) -> Join:
    tables = [each.table for each in matched]
    ids = [find_id_column(table, schema) for table in tables]
    if len(tables) > 1:
        if not all(ids):
            ids = _guess_ids(matched, ids)
        tables = list(map(_without_features, matched, ids))
    return join_tables(tables, list(map(_id_role, ids)))


def _guess_ids(matched: Sequence[MatchedTable], known: list[str | None]) -> list[str | None]:
    """Each file's id column, where not all have the model's: one that they share, or else their row names."""
    tables = list(map(_without_features, matched, known))
    if shared := shared_ids(tables, list(map(_id_role, known))):
        return list(shared)
    return known if any(known) else [_telling_row_names(each.table) for each in matched]


def _telling_row_names(table: Table) -> str | None:
    name = row_names(table)
    return name if name and not only_count(table, name) else None


def _without_features(matched: MatchedTable, id_column: str | None) -> Table:
    """The columns that may name the rows. In a few new rows, any feature might look like an id."""
    table = matched.table
    features = set(find_columns(table, matched.columns).values()) - {id_column}
    return replace(table, columns={name: own for name, own in table.columns.items() if name not in features})


def _id_role(column: str | None) -> Roles:
    return Roles(id=(column,) if column else ())
