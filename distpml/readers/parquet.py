"""Parquet, in batches."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet

from distpml.readers.damage import reading
from distpml.tables.frames import arrow_table, check_unique
from distpml.tables.limits import check_shape, check_unpacked
from distpml.tables.request import Request
from distpml.tables.table import Span, Table

_BATCH_ROWS, _BATCH_CELLS = 50_000, 4_000_000


def read(path: Path, request: Request) -> Iterator[Table]:
    with reading(path, "Parquet"), path.open("rb") as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        about = file.metadata
        check_unique(str(path), file.schema_arrow.names)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        unpacked = sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups))
        check_unpacked(str(path), unpacked, path.stat().st_size)
        # New rows are never held at once, so they have no limit on cells.
        check_shape(str(path), about.num_rows, len(names), dense=request.model is None)
        keep_text, first = request.text_columns(names), 1
        rows = min(_BATCH_ROWS, max(1, _BATCH_CELLS // max(1, len(names))))
        for batch in file.iter_batches(rows, columns=names):
            batch.validate(full=True)
            yield arrow_table(batch, Span(str(path), range(first, first + batch.num_rows)), keep_text)
            first += batch.num_rows
