"""Decides whether a stored model's work on a table is spread over Ray."""

from collections.abc import Callable, Sequence

from distpml.data.blocks.pieces import NeedsAllRows, Piece, pieces_of
from distpml.data.schema import Schema
from distpml.data.sources import Source
from distpml.errors import InputError

_WORTH_RAY = 300_000  # rows. Fewer are done before Ray has started
_WORTH_RAY_BYTES = 200 << 20


def _is_large(sources: Sequence[Source]) -> bool:
    try:
        pieces = pieces_of(sources)
    except NeedsAllRows:
        return False
    return sum(p.rows for p in pieces) > _WORTH_RAY or sum(p.size for p in pieces) > _WORTH_RAY_BYTES


def pieces_for_ray(
    sources: Sequence[Source], is_asked: bool, objection: Callable[[], str | None]
) -> list[Piece] | None:
    """None if this process is to do the work.

    Args:
        is_asked: Whether the user gave --address or --cpus.
        objection: Tells why the command cannot take these files in blocks, if it knows a reason.
    """
    if not (is_asked or _is_large(sources)):
        return None
    try:
        if why := objection():
            raise NeedsAllRows(why)
        return pieces_of(sources)
    except NeedsAllRows as cause:
        if is_asked:
            raise InputError(
                f"This cannot be spread over Ray, since {cause}. Leave out --address and --cpus."
            ) from None
        return None


def model_objection(schema: Schema, are_stacked: bool) -> str | None:
    """Why a model cannot be applied block by block. Stacked files are one table's rows."""
    if not are_stacked:
        return "files with different columns are joined in memory"
    return "the model's encoder runs in one process" if schema.encoders else None
