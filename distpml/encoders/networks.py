"""Runs an encoder, in a worker or in the user's own process."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from distpml.encoders.finding import TEXT
from distpml.encoders.pictures import decode, levels_of
from distpml.encoders.recipe import FIRST, Recipe
from distpml.errors import InputError
from distpml.machine import usable_cpus
from distpml.numerics.arrays import Array

# In a batch.
_TOKENS = {"cpu": 1024, "cuda": 32_768}
_IMAGES = {"cpu": 4, "cuda": 64}
_FIRST_WINDOW = 512  # tokens: the first recipe's most, and for a model that names none
_SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_TODAYS = Recipe()


def embed_here(
    folder: Path, takes: str, items: Sequence[Any], recipe: Recipe = _TODAYS
) -> list[Array | None]:
    """Vectors of unit length, for texts or for the bytes of images. None for an image that is broken."""
    network = _load(folder, takes, recipe)
    with torch.inference_mode():
        return list(network.embed(items))


@lru_cache(maxsize=2)
def _load(folder: Path, takes: str, recipe: Recipe) -> "_Texts | _Images":
    torch.set_num_threads(min(torch.get_num_threads(), usable_cpus()))  # PyTorch ignores a container's quota
    texts = _FirstTexts if recipe.version == FIRST else _Texts
    try:
        with quiet():
            return texts(folder, recipe) if takes == TEXT else _Images(folder, recipe)
    except (OSError, ValueError, ImportError, KeyError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"The encoder cannot be loaded for {takes}s: {reason} Choose another.") from None


@contextmanager
def quiet() -> Iterator[None]:
    log = transformers.logging
    level = log.get_verbosity()
    bars = log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()


def _placed(network: Any, version: int) -> Any:
    """In float32. In bfloat16, which is quicker, a vector changes with the other rows of its batch."""
    if torch.cuda.is_available():
        return network.to("cuda", torch.float32).eval()
    is_short = version == FIRST and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return network.to("cpu", torch.bfloat16 if is_short else torch.float32).eval()


def _unit(vectors: Array) -> Array:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)).astype(np.float16)


class _Texts:
    """A text that the library would cut short is the mean of its windows, each by its length."""

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        from sentence_transformers import SentenceTransformer

        network = SentenceTransformer(
            str(folder), device="cpu", model_kwargs={"use_safetensors": True}, **_SAFELY
        )
        self._network = _placed(network, recipe.version)
        self._tokenizer = network.tokenizer
        if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):  # transformers makes one up
            raise ValueError("it has no vocabulary.")

    def embed(self, texts: Sequence[str]) -> Array:
        windows, owners, lengths = self._cut(texts)
        order = np.argsort(-lengths, kind="stable")  # alike lengths need little padding
        sums = None
        while len(order):
            size = max(_TOKENS[self._network.device.type] // lengths[order[0]], 1)
            batch, order = np.split(order, [size])
            vectors = _unit(self._run([windows[place] for place in batch]))
            sums = np.zeros((len(texts), vectors.shape[1])) if sums is None else sums
            np.add.at(sums, owners[batch], vectors * lengths[batch, None])
        assert sums is not None
        return _unit(sums)

    def _cut(self, texts: Sequence[str]) -> tuple[list[Any], Array, Array]:
        """The windows, the place of each one's text, and each one's number of tokens."""
        prompt = self._network.prompts.get(self._network.default_prompt_name, "")
        most = self._network.max_seq_length or _FIRST_WINDOW
        prompted = [prompt, *(prompt + text for text in texts)]
        overhead, *sizes = map(len, self._tokenizer(prompted, verbose=False)["input_ids"])
        found = []
        for owner, (text, size) in enumerate(zip(texts, sizes, strict=True)):
            windows = [(text, max(size, 1))] if size <= most else self._windows(text, most - overhead)
            found += [(window, owner, length) for window, length in windows]
        cut, owners, lengths = zip(*found, strict=True)
        return list(cut), np.array(owners), np.array(lengths)

    def _windows(self, text: str, room: int) -> Iterator[tuple[str, int]]:
        tokens = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        for spans in np.array_split(tokens["offset_mapping"], ceil(len(tokens["input_ids"]) / room)):
            yield text[spans[0, 0] : spans[-1, 1]], len(spans)

    def _run(self, windows: list[Any]) -> Array:
        return np.asarray(self._network.encode(windows, batch_size=len(windows), show_progress_bar=False))


class _FirstTexts(_Texts):
    """For stored models of the first recipe, whose windows were tokens that went straight to the network."""

    def _cut(self, texts: Sequence[str]) -> tuple[list[Any], Array, Array]:
        most = min(self._network.max_seq_length or _FIRST_WINDOW, _FIRST_WINDOW)
        cut = self._tokenizer(list(texts), truncation=True, max_length=most, return_overflowing_tokens=True)
        windows = cut["input_ids"]
        return windows, np.array(cut["overflow_to_sample_mapping"]), np.array(list(map(len, windows)))

    def _run(self, windows: list[Any]) -> Array:
        lengths = np.array(list(map(len, windows)))
        mask = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.full(mask.shape, self._tokenizer.pad_token_id or 0)
        tokens[mask] = np.concatenate(windows)
        inputs = {"input_ids": tokens, "attention_mask": mask.astype(np.int64)}
        device = self._network.device
        found = self._network({name: torch.from_numpy(part).to(device) for name, part in inputs.items()})
        return np.asarray(found["sentence_embedding"].float().cpu())


class _Images:
    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self._recipe = recipe
        self._prepare = transformers.AutoImageProcessor.from_pretrained(folder, **_SAFELY)
        network, loading = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **_SAFELY
        )
        # A classifier's checkpoint may lack the pooling layer, which would then have random weights.
        self._pools = not any("pooler" in name for name in loading["missing_keys"])
        self._network = _placed(getattr(network, "vision_model", network), recipe.version)

    def embed(self, contents: Sequence[bytes]) -> Iterator[Array | None]:
        weight = next(self._network.parameters())
        for start in range(0, len(contents), step := _IMAGES[weight.device.type]):
            pixels = list(map(self._pixels, contents[start : start + step]))
            vectors: Iterator[Array] = iter(())
            if whole := [each for each in pixels if each is not None]:
                found = self._network(pixel_values=torch.cat(whole).to(weight.device, weight.dtype))
                pooled = getattr(found, "pooler_output", None) if self._pools else None
                pooled = found.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
                vectors = iter(_unit(pooled.float().cpu().numpy()))
            yield from (None if each is None else next(vectors) for each in pixels)

    def _pixels(self, content: bytes) -> Any:
        levels = levels_of([content]) if self._recipe.version == FIRST else self._recipe.levels
        picture = decode(content, levels=levels)
        return picture and self._prepare(picture, return_tensors="pt")["pixel_values"]
