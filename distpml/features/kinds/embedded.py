"""Columns that a pretrained encoder turns into vectors: text beside its counts, and the paths of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np
from scipy import sparse

from distpml.encoders.embedding import embed, key_of
from distpml.encoders.finding import IMAGE, TEXT, Encoder, find_again
from distpml.encoders.recipe import FIRST, Recipe
from distpml.encoders.tokens import image_numbers, token_numbers, window_of
from distpml.errors import InputError
from distpml.features.cells import Cells
from distpml.features.kind import EMBEDDING, PIXELS, TOKENS, Block, Kind, UnusableError
from distpml.features.kinds.text import FreeText
from distpml.tables.words import IMAGE_SUFFIXES, counted, listed

_ASTRAY = 3  # so many new images, and none found, mean that the table has moved
_IMAGE_ITSELF = ("<PIL.", "\ufffd", '{"bytes"')  # how Pillow's object, bytes and a data set's record read
_MOST_TUNED_IMAGES = 50_000  # each takes 16 kB of the matrix


@dataclass(frozen=True)
class Embedded:
    encoder: str
    revision: str
    width: int
    contents: str  # a digest of the training cells. It tells a run's data in place of the vectors' last bits
    recipe: int = FIRST  # its version
    levels: tuple[float, ...] = ()
    window: int = 0  # the numbers of each cell that are kept for fine-tuning

    @cached_property
    def found(self) -> Encoder:
        return find_again(self.encoder, self.revision, self.recipe)

    @property
    def own_recipe(self) -> Recipe:
        return Recipe(self.recipe, self.levels)

    def _numbered(self, unit: str) -> dict[str, Sequence[str]]:
        """The features of its vectors, and of any tokens."""
        widths = {unit: self.width, TOKENS: self.window}
        return {name: tuple(map(str, range(width))) for name, width in widths.items() if width}


@dataclass(frozen=True)
class EncodedText(Embedded, FreeText):
    name = "encoded text"
    needs = TEXT

    @classmethod
    def learn(cls, cells: Cells) -> tuple[Self, dict[str, Block]]:
        counts, blocks = FreeText.learn(cells)
        block, learned = _texts(cells, cells.encoders[TEXT], Recipe())
        window = window_of(cells.encoders[TEXT].folder)
        blocks |= {EMBEDDING: block, **_tokens(cells, cells.encoders[TEXT], window)}
        return cls(counts.words, counts.characters, **learned, window=window), blocks

    def encode(self, cells: Cells) -> dict[str, Block]:
        block, _ = _texts(cells, self.found, self.own_recipe, self.width)
        return super().encode(cells) | {EMBEDDING: block, **_tokens(cells, self.found, self.window)}

    def features(self) -> dict[str, Sequence[str]]:
        return super().features() | self._numbered(EMBEDDING)


@dataclass(frozen=True)
class Picture(Embedded, Kind):
    name = "image"
    flag = "images"
    needs = IMAGE

    @classmethod
    def recognise(cls, cells: Cells) -> str | None:
        are_named_so = [cell.lower().endswith(IMAGE_SUFFIXES) for cell in cells.sample]
        return "its cells name image files" if are_named_so and fmean(are_named_so) > 0.5 else None

    @classmethod
    def learn(cls, cells: Cells) -> tuple[Self, dict[str, Block]]:
        from distpml.encoders.pictures import levels_of, read_picture

        contents = map(read_picture, dict.fromkeys(filter(None, image_paths(cells))))
        recipe = Recipe(levels=levels_of(filter(None, contents)))
        block, learned = _pictures(cells, cells.encoders[IMAGE], recipe)
        # Only one encoder is fine-tuned, and that of texts costs far less.
        may_be_tuned = TEXT not in cells.encoders and len(block.empty) <= _MOST_TUNED_IMAGES
        kind = cls(**learned, window=may_be_tuned * window_of(cells.encoders[IMAGE].folder))
        return kind, kind._with_tokens(cells, block)

    def encode(self, cells: Cells) -> dict[str, Block]:
        return self._with_tokens(cells, _pictures(cells, self.found, self.own_recipe, self.width)[0])

    def features(self) -> dict[str, Sequence[str]]:
        return self._numbered(PIXELS)

    def _with_tokens(self, cells: Cells, vectors: Block) -> dict[str, Block]:
        if not self.window:
            return {PIXELS: vectors}
        numbers = image_numbers(image_paths(cells), self.levels, self.window)
        return {PIXELS: vectors, TOKENS: Block(numbers, vectors.empty)}

    def shown(self, cells: Cells) -> Sequence[str]:
        return [str(path or "") for path in image_paths(cells)]


def image_paths(cells: Cells) -> list[Path | None]:
    """Each row's file. A path leads from the folder of the table that holds it."""
    from distpml.encoders.pictures import locate

    if held := next((cell for cell in cells.spellings if cell.startswith(_IMAGE_ITSELF)), None):
        raise InputError(
            f"{cells.place(held)}: the cell holds an image itself. Save each as a file, and give its path."
        )
    folders = [
        folder
        for span in cells.table.spans
        for folder in repeat(Path(span.source).parent if cells.table.is_file else None, len(span.numbers))
    ]
    return [
        locate(cell, folder) if cell else None for cell, folder in zip(cells.by_row(), folders, strict=True)
    ]


def _texts(cells: Cells, encoder: Encoder, recipe: Recipe, width: int = 0) -> tuple[Block, dict[str, Any]]:
    keys = [key_of(text.encode()) if text else None for text in cells.spellings]
    items = {key: text for key, text in zip(keys, cells.spellings, strict=True) if key}
    return _embedded(cells, encoder, recipe, [keys[code] for code in cells.codes.tolist()], items, width, {})


def _tokens(cells: Cells, encoder: Encoder, window: int) -> dict[str, Block]:
    if not window:
        return {}
    numbers = sparse.csr_array(
        token_numbers(encoder.folder, [text or "" for text in cells.spellings], window)
    )
    return {
        TOKENS: Block(sparse.diags_array(~cells.empty, dtype=np.float32) @ numbers[cells.codes], cells.empty)
    }


def _pictures(cells: Cells, encoder: Encoder, recipe: Recipe, width: int = 0) -> tuple[Block, dict[str, Any]]:
    from distpml.encoders.pictures import read_picture

    paths = image_paths(cells)
    contents = ((path, read_picture(path)) for path in dict.fromkeys(filter(None, paths)))
    keys = {path: key_of(content) for path, content in contents if content is not None}
    faults: dict[str, list[str]] = {}
    for cell, path in zip(cells.by_row(), paths, strict=True):
        if cell and path not in keys:
            faults.setdefault("not found" if path else "at a URL, which is never fetched", []).append(cell)
    items = {key: path for path, key in keys.items()}
    return _embedded(
        cells, encoder, recipe, [keys.get(path) if path else None for path in paths], items, width, faults
    )


def _embedded(
    cells: Cells,
    encoder: Encoder,
    recipe: Recipe,
    keys: Sequence[bytes | None],
    items: Mapping[bytes, Any],
    width: int,
    faults: dict[str, list[str]],
) -> tuple[Block, dict[str, Any]]:
    """The block, and the fields of ``Embedded``. ``keys`` are the rows'; ``width`` is 0 for training rows."""
    vectors = embed(encoder, recipe, items, cells.name)
    for key, cell in zip(keys, cells.by_row(), strict=True):
        if key in vectors and vectors[key] is None:
            faults.setdefault("broken", []).append(cell)
    remarks = [f"{counted(len(own), 'image')} {fault}: {listed(own)}" for fault, own in faults.items()]
    known = {key: vector for key, vector in vectors.items() if vector is not None}
    is_astray = cells.table.is_file and sum(map(len, faults.values())) >= _ASTRAY and not items
    if not known and (is_astray or not width):
        raise UnusableError(
            f"no image can be read ({'; '.join(remarks)}). Paths lead from the table's folder"
        )
    width = width or len(next(iter(known.values())))
    X = np.zeros((len(keys), width), np.float32)
    empty = np.array([key not in known for key in keys], bool)
    for row, key in enumerate(keys):
        if key in known:
            X[row] = known[key]
    contents = key_of(b"".join(key or b"-" for key in keys)).hex()
    learned = {"encoder": encoder.name, "revision": encoder.revision, "width": width, "contents": contents}
    learned |= {"recipe": recipe.version, "levels": recipe.levels}
    return Block(X, empty, tuple(remarks)), learned
