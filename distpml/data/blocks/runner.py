"""Runs a function on every block of a table: in this process, unless a command has put Ray in its place."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from distpml.data.blocks.pieces import Block, Piece, counted
from distpml.tables.request import Request

Result = TypeVar("Result")


class Runner:
    def map(
        self, pieces: Sequence[Piece], request: Request, work: Callable[[Block], Result], doing: str
    ) -> Iterator[Result]:
        """Each block's result once, in the order of the rows. ``doing`` is for the progress bar."""
        return (work(block) for piece in pieces for block in piece.blocks(request))

    def count(self, pieces: Sequence[Piece], request: Request) -> list[Piece]:
        """The pieces with their true starts. Only CSV files have to be read for that, and not the last."""
        unknown = [piece for piece in pieces[:-1] if not piece.stretch]
        rows = {piece.number: piece.rows for piece in pieces}
        rows |= dict(self.map(unknown, request, _end, "Counting") if unknown else ())
        return counted(pieces, list(rows.values()))


def _end(block: Block) -> tuple[int, int]:
    return block.piece, block.offset + block.table.rows


_MAKE = ContextVar[Callable[[], Runner]]("runner", default=Runner)


def current_runner() -> Runner:
    return _MAKE.get()()


@contextmanager
def running_on(make: Callable[[], Runner]) -> Iterator[None]:
    token = _MAKE.set(make)
    try:
        yield
    finally:
        _MAKE.reset(token)
