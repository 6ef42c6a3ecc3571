"""Embeds a column: each different content once, from the cache where that has it."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from distpml.encoders.finding import TEXT, Encoder
from distpml.encoders.recipe import Recipe
from distpml.encoders.store import Store
from distpml.numerics.arrays import Array

# The most in one batch.
_TEXTS = 1024
_CHARACTERS = 150_000
_IMAGES = 16
Batch = Mapping[bytes, Any]  # by key, a text or an image's bytes
Vectors = dict[bytes, Array | None]
Results = Generator[Vectors, None, None]  # by batch


def _here(encoder: Encoder, recipe: Recipe, batches: Iterable[Batch], count: int) -> Results:
    from distpml.encoders.networks import embed_here

    for batch in batches:
        vectors = embed_here(encoder.folder, encoder.takes, list(batch.values()), recipe)
        yield dict(zip(batch, vectors, strict=True))


@dataclass(frozen=True)
class Manner:
    run: Callable[[Encoder, Recipe, Iterable[Batch], int], Results] = _here
    # Given the words for a bar and its total, it yields a function that advances the bar.
    show: Callable[[str, int], AbstractContextManager[Callable[[int], Any]]] = lambda *_: nullcontext(int)
    caches: bool = False  # a model's new rows leave nothing on disk


_manner = ContextVar("manner", default=Manner())  # noqa: B039 (frozen)


@contextmanager
def encoding(**changes: Any) -> Iterator[None]:
    """Meanwhile columns are embedded in this manner."""
    token = _manner.set(replace(_manner.get(), **changes))
    try:
        yield
    finally:
        _manner.reset(token)


def key_of(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


def embed(encoder: Encoder, recipe: Recipe, items: Mapping[bytes, Any], column: str) -> Vectors:
    """``items`` are texts or the paths of images, by their keys."""
    manner = _manner.get()
    store = Store(encoder.revision, recipe)
    found = store.read(items) if manner.caches else {}
    if not (keys := sorted(items.keys() - found.keys())):
        return found
    parts = _parts(keys, items, encoder.takes)
    batches = ({key: _content(items[key]) for key in part} for part in parts)
    with (
        manner.show(
            f"Encoding the {encoder.takes}s of {column!r}, {len(keys):,} in all", len(keys)
        ) as advance,
        closing(manner.run(encoder, recipe, batches, len(parts))) as results,
    ):
        for vectors in results:
            found |= vectors
            if manner.caches:
                store.write(vectors)
            advance(len(vectors))
    return found


def _content(item: str | Path) -> str | bytes:
    return item.read_bytes() if isinstance(item, Path) else item


def _parts(keys: Sequence[bytes], items: Mapping[bytes, Any], takes: str) -> list[list[bytes]]:
    parts: list[list[bytes]] = []
    room = 0.0
    for key in keys:
        if room <= 0:
            parts = [*parts, []]
            room = 1.0
        parts[-1].append(key)
        room -= max(1 / _TEXTS, len(items[key]) / _CHARACTERS) if takes == TEXT else 1 / _IMAGES
    return parts
