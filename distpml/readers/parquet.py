"""Parquet, in batches: a file, or a folder with partitions such as ``site=Bonn/part-0.parquet``."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow.parquet

from distpml.errors import InputError
from distpml.readers.damage import reading
from distpml.readers.hugging_face import with_class_names
from distpml.tables.frames import arrow_table, check_unique
from distpml.tables.limits import MAX_NESTING, check_shape, check_unpacked
from distpml.tables.request import Request
from distpml.tables.table import Span, Table, as_text
from distpml.tables.words import UNTITLED

_BATCH_ROWS = 50_000
_BATCH_CELLS = 4_000_000
_BATCH_BYTES = 32 << 20
_STRETCH_BYTES = 64 << 20
_INDEX = "__index_level_"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def partitions(folder: Path, depth: int = 0) -> Iterator[Path]:
    """The Parquet files that lie in folders called ``name=value``."""
    for path in sorted(folder.iterdir()):
        if "=" in path.name and path.is_dir():
            if depth == MAX_NESTING:
                raise InputError(f"{path}: partitions nest past the limit of {MAX_NESTING}. Use fewer.")
            yield from partitions(path, depth + 1)
        elif depth and path.suffix.lower() in (".parquet", ".pq") and path.name[0] not in "._":
            yield path


@dataclass(frozen=True)
class Stretch:
    """Row groups of one file, which a task can read on its own."""

    file: Path
    shared: Mapping[str, str]  # the values that its partition's folders give to every row
    groups: range
    first: int  # the rows before it in its file
    rows: int
    size: int  # in bytes, once read


def stretches(path: Path) -> Iterator[Stretch]:
    for file, shared in _files(path):
        with reading(file, "Parquet"), file.open("rb") as stream:
            about = pyarrow.parquet.read_metadata(stream)
        start = first = rows = size = 0
        for number in range(about.num_row_groups):
            rows += about.row_group(number).num_rows
            size += _size(about.row_group(number))
            if rows and (size >= _STRETCH_BYTES or number + 1 == about.num_row_groups):
                yield Stretch(file, shared, range(start, number + 1), first, rows, size)
                start = number + 1
                first += rows
                rows = size = 0


def read(path: Path, request: Request) -> Iterator[Table]:
    for file, shared in _files(path):
        yield from _read_file(file, request, shared)


def read_stretch(stretch: Stretch, request: Request) -> Iterator[Table]:
    return _read_file(stretch.file, request, stretch.shared, stretch)


def _files(path: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    for file in partitions(path) if path.is_dir() else [path]:
        keys = (part.partition("=") for part in file.relative_to(path).parts[:-1])
        yield file, {unquote(name): unquote(value) for name, _, value in keys}


def _size(group: pyarrow.parquet.RowGroupMetaData) -> int:
    return int(max(group.total_byte_size, 8 * group.num_rows * group.num_columns))


def _read_file(
    path: Path, request: Request, shared: Mapping[str, str], stretch: Stretch | None = None
) -> Iterator[Table]:
    with reading(path, "Parquet"), path.open("rb") as stream:
        # By default it would read whole columns of a row group, and keep them.
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
        about = file.metadata
        check_unique(str(path), file.schema_arrow.names)
        names = [name for name in file.schema_arrow.names if not name.startswith(_INDEX)]
        index = [name for name in file.schema_arrow.names if name.startswith(_INDEX)]
        index = index if len(index) == 1 and not shared else []
        unpacked = sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups))
        check_unpacked(str(path), unpacked, path.stat().st_size)
        # New rows and blocks are never held at once, so they have no limit on cells.
        check_shape(str(path), 0 if stretch else about.num_rows, len(names), dense=request.model is None)
        untitled = (UNTITLED.format(1),) * len(index)
        first = 1 + (stretch.first if stretch else 0)
        keep_text = request.text_columns(names) | set(untitled)
        rows = min(
            _BATCH_ROWS, _BATCH_CELLS // max(len(names), 1), _BATCH_BYTES * about.num_rows // max(unpacked, 1)
        )
        groups = list(stretch.groups) if stretch else None
        for batch in file.iter_batches(max(rows, 1), groups, columns=index + names):
            batch.validate(full=True)
            span = Span(str(path), range(first, first + batch.num_rows))
            table = arrow_table(
                batch.select(index + names).rename_columns([*untitled, *names]), span, keep_text
            )
            table = with_class_names(table, file.schema_arrow, request)
            columns = {
                name: as_text([None if value == _NO_VALUE else value] * batch.num_rows)
                for name, value in shared.items()
            }
            yield replace(
                table, columns={**table.columns, **columns}, roles=replace(table.roles, ignore=untitled)
            )
            first += batch.num_rows
