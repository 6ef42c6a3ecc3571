"""A text as the numbers that its encoder takes, and the files from which a worker builds that encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from distpml.encoders.hub_cache import read_settings
from distpml.numerics.arrays import Array

BATCH = 32  # texts, in a step of fine-tuning
_MOST_TOKENS = 128  # of a text. Fine-tuning costs more than in proportion to them
_SPARE_POSITIONS = 2  # that some families of models keep for padding


@dataclass(frozen=True, eq=False)
class Pretrained:
    """An encoder's settings and weights, as arrays that Ray's workers share."""

    config: str
    files: Sequence[Array]  # the bytes of each safetensors file


def read_pretrained(folder: Path) -> Pretrained:
    files = [np.fromfile(file, np.uint8) for file in sorted(folder.glob("*.safetensors"))]
    return Pretrained((folder / "config.json").read_text(), files)


def window_of(folder: Path) -> int:
    """How many tokens of a text are kept for fine-tuning. 0 for a model that is not fit for it."""
    config = read_settings(folder, "config")
    if not (folder / "tokenizer.json").is_file() or config.get("is_encoder_decoder"):
        return 0
    return min(config.get("max_position_embeddings", 512) - _SPARE_POSITIONS, _MOST_TOKENS)


def token_numbers(folder: Path, texts: Sequence[str], window: int) -> Array:
    """A line for each text: its first tokens, counted from 1, and then zeros."""
    numbers = np.zeros((len(texts), window), np.float32)
    for line, found in zip(numbers, _tokenizer(folder, window).encode_batch_fast(list(texts)), strict=True):
        line[: len(found.ids)] = np.add(found.ids, 1)
    return numbers


@lru_cache(maxsize=2)
def _tokenizer(folder: Path, window: int) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(window)
    return tokenizer
