"""Cuts a table's files into pieces that tasks can read side by side, each as a run of blocks."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from distpml.data.sources import Source
from distpml.errors import InputError
from distpml.readers import FORMATS, read_file, split_suffix
from distpml.readers.image_folder import holds_images
from distpml.readers.parquet import Stretch, read_stretch, stretches
from distpml.readers.remote import as_path
from distpml.tables.request import Request
from distpml.tables.table import Table
from distpml.tables.tidying import tidied

_HEAD_BYTES = 1 << 18


class NeedsAllRows(InputError):
    """The data cannot be taken in blocks. The message says why, without a full stop."""


@dataclass(frozen=True, eq=False)
class Block:
    table: Table
    piece: int  # its number
    offset: int  # the rows before it in its piece
    start: int  # the rows before it in the whole table, if the pieces were counted


@dataclass(frozen=True)
class Piece:
    """A CSV file, or a stretch of a Parquet file."""

    path: Path
    rows: int  # of a CSV file, a guess until it is counted
    size: int  # roughly, in bytes once read
    stretch: Stretch | None = None
    number: int = 0
    start: int = 0  # the rows before it

    @property
    def is_local(self) -> bool:
        return isinstance(self.path, Path)

    def blocks(self, request: Request) -> Iterator[Block]:
        stretch = self.stretch
        offset = 0
        for table in (
            tidied(read_stretch(stretch, request), request) if stretch else read_file(self.path, request)
        ):
            yield Block(table, self.number, offset, self.start + offset)
            offset += table.rows


@dataclass(frozen=True, eq=False)
class Population:
    """All the rows of a table, of which a data set holds a sample."""

    pieces: Sequence[Piece]  # counted
    request: Request  # by which the sample was read

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)


def pieces_of(sources: Sequence[Source]) -> list[Piece]:
    """Only the files' first or last bytes are read."""
    if len({source.view for source in sources}) > 1:
        raise NeedsAllRows("files of different views are joined in memory")
    pieces = [piece for source in sources for piece in _pieces(source)]
    return counted(pieces, [piece.rows for piece in pieces])


def counted(pieces: Sequence[Piece], rows: Sequence[int]) -> list[Piece]:
    """The pieces, numbered, and told how many rows each has."""
    placed = []
    start = 0
    for number, (piece, count) in enumerate(zip(pieces, rows, strict=True)):
        placed.append(replace(piece, rows=count, number=number, start=start))
        start += count
    return placed


def _pieces(source: Source) -> list[Piece]:
    path = as_path(source.location).absolute()
    is_folder = not source.is_demo and path.is_dir()
    reader = "parquet" if is_folder else FORMATS.get(split_suffix(path)[1])
    if reader not in ("parquet", "delimited") or (
        is_folder and isinstance(path, Path) and holds_images(path)
    ):
        raise NeedsAllRows("only CSV and Parquet files are read in blocks")
    if reader == "parquet":
        return [Piece(each.file, each.rows, each.size, each) for each in stretches(path)]
    return [_text_piece(path)]


def _text_piece(path: Path) -> Piece:
    from distpml.readers.text_files import blocks

    head = next(blocks(path, Request(encoding="latin-1")), b"\n")[:_HEAD_BYTES]
    size = path.stat().st_size
    if split_suffix(path)[1] != path.suffix.lower():  # the rest is taken to be packed as well as its start
        size = size * len(head) // len(zlib.compress(head))
    return Piece(path, size * head.count(b"\n") // max(len(head), 1), size)
