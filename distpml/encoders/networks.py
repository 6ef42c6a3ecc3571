"""Runs an encoder, in a worker or in the user's own process."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from distpml.encoders.finding import TEXT
from distpml.encoders.pictures import decode
from distpml.errors import InputError
from distpml.numerics.arrays import Array

_TOKENS, _IMAGES = {"cpu": 1024, "cuda": 32_768}, {"cpu": 4, "cuda": 64}  # in a batch
_LONGEST_WINDOW = 512  # tokens; attention's time grows with their square
_SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def embed_here(folder: Path, takes: str, items: Sequence[Any]) -> list[Array | None]:
    """Vectors of unit length, for texts or for the bytes of images. None for an image that is broken."""
    network = _load(folder, takes)
    with torch.inference_mode():
        return list(network.embed(items))


@lru_cache(maxsize=2)
def _load(folder: Path, takes: str) -> "_Texts | _Images":
    try:
        with _quiet():
            return _Texts(folder) if takes == TEXT else _Images(folder)
    except (OSError, ValueError, ImportError, KeyError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"The encoder cannot be loaded for {takes}s: {reason} Choose another.") from None


@contextmanager
def _quiet() -> Iterator[None]:
    log = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()


def _placed(network: Any) -> Any:
    """A CPU that has bfloat16 is over twice as quick in it. Unlike int8, it needs no scale from the batch."""
    if torch.cuda.is_available():
        return network.to("cuda", torch.float32).eval()
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return network.to("cpu", torch.bfloat16 if has_bfloat16 else torch.float32).eval()


def _unit(vectors: Array) -> Array:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)).astype(np.float16)


class _Texts:
    """A text longer than the window is the mean of its windows, each by its length."""

    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer

        network = SentenceTransformer(
            str(folder), device="cpu", model_kwargs={"use_safetensors": True}, **_SAFELY
        )
        self._network, self._window = _placed(network), min(network.max_seq_length or 512, _LONGEST_WINDOW)

    def embed(self, texts: Sequence[str]) -> Array:
        tokenizer, device = self._network.tokenizer, self._network.device
        cut = tokenizer(list(texts), truncation=True, max_length=self._window, return_overflowing_tokens=True)
        windows, owners = cut["input_ids"], np.array(cut["overflow_to_sample_mapping"])
        lengths = np.array(list(map(len, windows)))
        order, sums = np.argsort(-lengths, kind="stable"), None
        while len(order):  # alike lengths need little padding
            batch, order = np.split(order, [max(_TOKENS[device.type] // lengths[order[0]], 1)])
            mask = np.arange(lengths[batch[0]]) < lengths[batch, None]
            tokens = np.full(mask.shape, tokenizer.pad_token_id or 0)
            tokens[mask] = np.concatenate([windows[place] for place in batch])
            inputs = {"input_ids": tokens, "attention_mask": mask.astype(np.int64)}
            found = self._network({name: torch.from_numpy(part).to(device) for name, part in inputs.items()})
            vectors = _unit(found["sentence_embedding"].float().cpu().numpy())
            sums = np.zeros((len(texts), vectors.shape[1])) if sums is None else sums
            np.add.at(sums, owners[batch], vectors * lengths[batch, None])
        assert sums is not None
        return _unit(sums)


class _Images:
    def __init__(self, folder: Path) -> None:
        self._prepare = transformers.AutoImageProcessor.from_pretrained(folder, **_SAFELY)
        network, loading = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True, **_SAFELY
        )
        # A classifier's checkpoint may lack the pooling layer, which would then have random weights.
        self._pools = not any("pooler" in name for name in loading["missing_keys"])
        self._network = _placed(getattr(network, "vision_model", network))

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
        picture = decode(content)
        return picture and self._prepare(picture, return_tensors="pt")["pixel_values"]
