"""Decides whether a search holds its whole table, or only a sample of it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.errors import InputError
from distpml.machine import usable_memory
from distpml.run.source import SOURCE, Source
from distpml.search.settings import Settings

if TYPE_CHECKING:
    from distpml.data.dataset import Dataset

ALL = "all"
_ALWAYS_HELD = 150_000  # rows
_HELD_PER_SECOND = 1000  # of the time limit: a search of all rows then has time for its usual methods
_SWELLING = 10  # a search in memory takes so many times the table's size
_SAMPLED_PER_SECOND = 500
_SAMPLE_ROWS = (20_000, 100_000)
_SAMPLE_BYTES = 32 << 20
_FEWEST_ROWS = 2000


def load_for(settings: Settings, asked: int | str | None) -> tuple["Dataset", Settings]:
    """The data set, and settings whose source reads the same rows again. ``asked`` is --sample."""
    from distpml.data.blocks.pieces import NeedsAllRows

    source = settings.source
    assert source
    rows, size = _extent(source.data)
    must = size * _SWELLING > usable_memory()
    sample = asked or _as_before(settings.out) or _sample_rows(settings, rows, size, must)
    if sample != ALL:
        sampled = replace(source, keywords={**source.keywords, "sample": sample})
        try:
            return sampled.load(settings.seed), replace(settings, source=sampled)
        except NeedsAllRows as why:
            if asked:
                raise InputError(f"This data cannot be sampled, since {why}. Leave out --sample.") from None
            if must:
                raise InputError(
                    f"The table takes about {size / 1e9:.1f} GB, which is too much to search in this "
                    f"machine's memory, and it cannot be taken in blocks, since {why}. To try anyway, give "
                    "--sample all."
                ) from None
    return source.load(settings.seed), settings


def _extent(data: Sequence[str]) -> tuple[int, int]:
    """Roughly the rows and their bytes; 0 for data that is always read whole."""
    from distpml.data.blocks.pieces import NeedsAllRows, pieces_of
    from distpml.data.sources import find_sources

    try:
        pieces = pieces_of(find_sources(data))
    except NeedsAllRows:
        return 0, 0
    return sum(piece.rows for piece in pieces), sum(piece.size for piece in pieces)


def _as_before(out: Path | None) -> int | str | None:
    """A run that is resumed keeps its rows, whatever the time limit now is."""
    from distpml.run.folder import MANIFEST, RunFolder

    manifest = RunFolder(out).read(MANIFEST) if out and out.is_dir() else None
    return manifest.get(SOURCE, {}).get("keywords", {}).get("sample", ALL) if manifest else None


def _sample_rows(settings: Settings, rows: int, size: int, must: bool) -> int | str:
    assert settings.source
    seconds = settings.seconds or 0
    is_particular = (
        settings.methods or settings.spaces or (settings.holdout == 0 and not _has_test(settings.source))
    )
    if not must and (is_particular or rows <= max(_ALWAYS_HELD, _HELD_PER_SECOND * seconds)):
        return ALL
    least, most = _SAMPLE_ROWS
    by_time = _SAMPLED_PER_SECOND * seconds or most
    return int(max(min(max(by_time, least), most, _SAMPLE_BYTES * rows / size), _FEWEST_ROWS))


def _has_test(source: Source) -> bool:
    return "test" in source.keywords
