"""A text or an image as the numbers that fine-tuning takes, and the files that make its encoder."""

import io
import json
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from distpml.encoders.hub_cache import read_settings, takes_images
from distpml.encoders.pictures import decode, read_picture
from distpml.machine import usable_cpus
from distpml.numerics.arrays import Array

BATCH = 32  # rows, in a step of fine-tuning
PIXEL_SCALE = "pixel_scale"  # in the settings of an encoder of images: the mean and spread of each colour
SIDE = 224  # pixels. At half as many, fine-tuning loses to the frozen vectors
_MOST_TOKENS = 128  # of a text. Fine-tuning costs more than in proportion to them
_SPARE_POSITIONS = 2  # that some families of models keep for padding
_VISION_TRANSFORMERS = ("dinov2", "dinov2_with_registers", "vit")
# An image is kept as a JPEG file, since its pixels are 150,000 numbers. A float32 holds three bytes exactly.
_IMAGE_NUMBERS = 4096
_PLACES = np.array([16, 8, 0])
_QUALITIES = (90, 80, 65, 50, 30, 10, 1)


@dataclass(frozen=True, eq=False)
class Pretrained:
    """An encoder's settings and weights, as arrays that Ray's workers share."""

    config: str
    files: Sequence[Array]  # the bytes of each safetensors file


def read_pretrained(folder: Path) -> Pretrained:
    config = read_settings(folder, "config")
    if takes_images(folder):
        preparation = read_settings(folder, "preprocessor_config")
        config[PIXEL_SCALE] = preparation["image_mean"], preparation["image_std"]
    files = [np.fromfile(file, np.uint8) for file in sorted(folder.glob("*.safetensors"))]
    return Pretrained(json.dumps(config), files)


def window_of(folder: Path) -> int:
    """How many numbers of a cell are kept for fine-tuning. 0 for a model that is not fit for it."""
    config = read_settings(folder, "config")
    if takes_images(folder):
        return _IMAGE_NUMBERS * (config.get("model_type") in _VISION_TRANSFORMERS)
    if not (folder / "tokenizer.json").is_file() or config.get("is_encoder_decoder"):
        return 0
    return min(config.get("max_position_embeddings", 512) - _SPARE_POSITIONS, _MOST_TOKENS)


def token_numbers(folder: Path, texts: Sequence[str], window: int) -> Array:
    """A line for each text: its first tokens, counted from 1, and then zeros."""
    numbers = np.zeros((len(texts), window), np.float32)
    for line, found in zip(numbers, _tokenizer(folder, window).encode_batch_fast(list(texts)), strict=True):
        line[: len(found.ids)] = np.add(found.ids, 1)
    return numbers


def image_numbers(paths: Sequence[Path | None], levels: tuple[float, ...], window: int) -> Array:
    """A line for each image, from which `image_of` restores its middle square. Zeros where there is none."""
    numbers = np.zeros((len(paths), window), np.float32)

    def fill(line: Array, path: Path | None) -> None:
        if (content := path and read_picture(path)) and (picture := decode(content, levels=levels)):
            file = _jpeg(ImageOps.fit(picture, (SIDE, SIDE)), len(_PLACES) * window)
            line[:] = (np.frombuffer(file, np.uint8).reshape(window, -1) << _PLACES).sum(axis=1)

    # Decoding swaps the process's filters of warnings, and threads may swap them back in the wrong order.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(usable_cpus()) as threads:
        list(threads.map(fill, numbers, paths))
    return numbers


def image_of(line: Array) -> Image.Image:
    content = (line.astype(np.int64)[:, None] >> _PLACES).astype(np.uint8).tobytes()
    return Image.open(io.BytesIO(content), formats=["JPEG"])


def _jpeg(picture: Image.Image, size: int) -> bytes:
    """The best that fits, padded to that size."""
    picture.info.clear()  # a comment would take room
    for quality in _QUALITIES:
        picture.save(file := io.BytesIO(), "JPEG", quality=quality)
        if file.tell() <= size:
            break
    return file.getvalue().ljust(size, b"\0")


@lru_cache(maxsize=2)
def _tokenizer(folder: Path, window: int) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(window)
    return tokenizer
