"""An encoder with a linear head, as it is fine-tuned, stored and run."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load, save
from transformers.core_model_loading import revert_weight_conversion

from distpml.encoders.networks import quiet
from distpml.encoders.tokens import PIXEL_SCALE, SIDE, Pretrained, image_of
from distpml.errors import InputError
from distpml.machine import usable_cpus
from distpml.numerics.arrays import Array

_TOKENS = {"cpu": 2048, "cuda": 32_768}  # in a batch that is only scored
_KEPT_BYTES = 500_000_000  # of the states that leave an image's frozen layers
_HEAD = "distpml_head."
Weights = dict[str, torch.Tensor]


def pretrained_network(pretrained: Pretrained, biases: Array) -> "Network":
    """With a new head, which gives these scores for any row."""
    weights = {name: each for file in pretrained.files for name, each in load(file.tobytes()).items()}
    network = _network(pretrained.config, weights, len(biases))
    torch.nn.init.zeros_(network.head.weight)
    network.head.bias.data = torch.tensor(biases, dtype=torch.float32, device=network.device)
    return network


def stored_network(config: str, content: bytes) -> "Network":
    weights = load(content)
    head = {name: weights.pop(_HEAD + name) for name in ("weight", "bias")}
    network = _network(config, weights, len(head["bias"]))
    network.head.load_state_dict(head)
    return network


def _network(config: str, weights: Weights, outputs: int) -> "Network":
    settings = json.loads(config)
    return (_Images if PIXEL_SCALE in settings else _Texts)(settings, weights, outputs)


class Network(torch.nn.Module):
    """It takes the lines of numbers that `tokens` makes."""

    _attention: str | None = None  # on a CPU

    def __init__(self, settings: dict[str, Any], weights: Weights, outputs: int) -> None:
        super().__init__()
        torch.set_num_threads(min(torch.get_num_threads(), usable_cpus()))
        config = transformers.AutoConfig.for_model(**settings)
        attention = None if torch.cuda.is_available() else self._attention
        family: Any = transformers.MODEL_MAPPING[type(config)]
        with quiet():  # the library knows what a published weight is called in its own release
            self.encoder, loading = family.from_pretrained(
                None,
                config=config,
                state_dict=weights,
                dtype=torch.float32,
                attn_implementation=attention,
                output_loading_info=True,
            )
        if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
            raise InputError(f"the encoder's weights lack {missing[0]}")
        self.kept: dict[bytes, torch.Tensor] = {}  # by line, what training need not compute again
        self.head = torch.nn.Linear(config.hidden_size, outputs)
        self.to("cuda" if torch.cuda.is_available() else "cpu")
        self.eval()  # in training too: dropout takes a third of a CPU's time, and so short a fit does without

    def to_bytes(self) -> bytes:
        """As safetensors, in half precision, under the published names, which any later library will know."""
        own = {name: each for name, each in self.encoder.state_dict().items() if "pooler" not in name}
        weights = revert_weight_conversion(self.encoder, own) | self.head.state_dict(prefix=_HEAD)
        return save({name: each.to("cpu", torch.float16).contiguous() for name, each in weights.items()})

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    @property
    def layers(self) -> torch.nn.ModuleList:
        """From the lowest up."""
        return next(each for each in self.encoder.modules() if isinstance(each, torch.nn.ModuleList))

    def lengths(self, lines: Array) -> Array:
        """How many tokens each line becomes."""
        raise NotImplementedError

    def _vectors(self, lines: Array) -> torch.Tensor:
        raise NotImplementedError

    def forward(self, lines: Array) -> torch.Tensor:
        vectors = self._vectors(lines).float()
        with torch.autocast(self.device.type, enabled=False):
            return self.head(vectors)

    def roughly(self, allowed: bool = True) -> torch.autocast:
        """Meanwhile it computes in bfloat16 where that is quicker, which is by several times."""
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=allowed and _has_bfloat16(self.device)
        )

    def scores(self, lines: Array, is_exact: bool) -> Array:
        """If exact, a row's scores do not depend on its batch or on the machine."""
        found = np.empty((len(lines), self.head.out_features))
        with torch.no_grad(), self.roughly(not is_exact):
            for rows in _like_lengths(self.lengths(lines), _TOKENS[self.device.type]):
                found[rows] = self(lines[rows]).cpu().numpy()
        return found


class _Texts(Network):
    """A text's vector is the mean of its tokens' states."""

    _attention = "eager"  # the fused kind is slow on short texts

    def lengths(self, lines: Array) -> Array:
        return np.count_nonzero(lines, axis=1)

    def _vectors(self, lines: Array) -> torch.Tensor:
        tokens = torch.from_numpy(lines[:, : max(self.lengths(lines).max(), 1)]).to(self.device).long()
        is_there = tokens > 0
        ids = torch.where(is_there, tokens - 1, self.encoder.config.pad_token_id or 0)
        states = self.encoder(input_ids=ids, attention_mask=is_there.long()).last_hidden_state.float()
        return (states * is_there[..., None]).sum(dim=1) / is_there.sum(dim=1, keepdim=True).clamp(min=1)


class _Images(Network):
    """An image's vector is the state of its class token. Training runs the frozen layers once for each."""

    def __init__(self, settings: dict[str, Any], weights: Weights, outputs: int) -> None:
        self._mean, self._spread = np.array(settings.pop(PIXEL_SCALE), np.float32)
        super().__init__(settings, weights, outputs)

    def lengths(self, lines: Array) -> Array:
        return np.full(len(lines), (SIDE // self.encoder.config.patch_size) ** 2)

    def _vectors(self, lines: Array) -> torch.Tensor:
        frozen = sum(not next(layer.parameters()).requires_grad for layer in self.layers)
        states = (self._remembered if torch.is_grad_enabled() else self._states)(lines, frozen)
        for layer in self.layers[frozen:]:
            states = layer(states)
        return self.encoder.layernorm(states[:, 0])

    def _remembered(self, lines: Array, frozen: int) -> torch.Tensor:
        keys = [line.tobytes() for line in lines]
        found = {key: self.kept[key] for key in keys if key in self.kept}
        if new := [row for row, key in enumerate(keys) if key not in found]:
            for row, states in zip(new, self._states(lines[new], frozen), strict=True):
                found[keys[row]] = states
                if len(self.kept) * states.nbytes < _KEPT_BYTES:
                    self.kept[keys[row]] = states
        return torch.stack([found[key] for key in keys])

    @torch.no_grad()
    def _states(self, lines: Array, layers: int) -> torch.Tensor:
        """After so many layers."""
        config = self.encoder.config
        side = config.image_size if config.model_type == "vit" else SIDE  # the others take any
        pixels = np.array([image_of(line).resize((side, side)) for line in lines], np.float32)
        pixels = (pixels / 255 - self._mean) / self._spread
        states = self.encoder.embeddings(torch.from_numpy(pixels).permute(0, 3, 1, 2).to(self.device))
        for layer in self.layers[:layers]:
            states = layer(states)
        return states


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Elsewhere it is slower than single precision."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def _like_lengths(lengths: Array, most_tokens: int) -> Iterator[Array]:
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        batch, order = np.split(order, [max(most_tokens // max(lengths[order[0]], 1), 1)])
        yield batch
