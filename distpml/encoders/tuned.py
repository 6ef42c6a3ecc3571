"""An encoder with mean pooling and a linear head, as it is fine-tuned, stored and run."""

import json
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
import transformers
from safetensors.torch import load, save

from distpml.encoders.tokens import Pretrained
from distpml.machine import usable_cpus
from distpml.numerics.arrays import Array

_TOKENS = {"cpu": 2048, "cuda": 32_768}  # in a batch that is only scored


class Network(torch.nn.Module):
    """It takes lines of tokens that count from 1, with zeros after them."""

    def __init__(self, config: str, outputs: int) -> None:
        super().__init__()
        torch.set_num_threads(min(torch.get_num_threads(), usable_cpus()))
        settings = json.loads(config)
        settings = transformers.AutoConfig.for_model(settings.pop("model_type"), **settings)
        attention = None if torch.cuda.is_available() else "eager"  # the fused kind is slow on short texts
        self.encoder = transformers.AutoModel.from_config(
            settings, dtype=torch.float32, attn_implementation=attention
        )
        self.head = torch.nn.Linear(settings.hidden_size, outputs)
        self.to("cuda" if torch.cuda.is_available() else "cpu")
        self.eval()  # in training too: dropout takes a third of a CPU's time, and so short a fit does without

    @classmethod
    def of(cls, pretrained: Pretrained, biases: Array) -> Self:
        network = cls(pretrained.config, len(biases))
        prefix = f"{network.encoder.base_model_prefix}."
        weights = {
            name.removeprefix(prefix): each
            for file in pretrained.files
            for name, each in load(file.tobytes()).items()
        }
        missing = network.encoder.load_state_dict(weights, strict=False).missing_keys
        if missing := [name for name in missing if "pooler" not in name]:
            raise ValueError(f"this encoder cannot be fine-tuned: its files lack {missing[0]}")
        torch.nn.init.zeros_(network.head.weight)
        network.head.bias.data = torch.tensor(biases, dtype=torch.float32, device=network.device)
        return network

    @classmethod
    def from_bytes(cls, config: str, content: bytes) -> Self:
        weights = load(content)
        network = cls(config, len(weights["head.bias"]))
        network.load_state_dict(weights, strict=False)
        return network

    def to_bytes(self) -> bytes:
        """As safetensors, in half precision."""
        weights = {name: each.detach() for name, each in self.named_parameters() if "pooler" not in name}
        return save({name: each.to("cpu", torch.float16).contiguous() for name, each in weights.items()})

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, tokens: Array) -> torch.Tensor:
        lines = (
            torch.from_numpy(tokens[:, : max(np.count_nonzero(tokens, axis=1).max(), 1)])
            .to(self.device)
            .long()
        )
        is_there = lines > 0
        ids = torch.where(is_there, lines - 1, self.encoder.config.pad_token_id or 0)
        states = self.encoder(input_ids=ids, attention_mask=is_there.long()).last_hidden_state.float()
        pooled = (states * is_there[..., None]).sum(dim=1) / is_there.sum(dim=1, keepdim=True).clamp(min=1)
        with torch.autocast(self.device.type, enabled=False):
            return self.head(pooled)

    def roughly(self, allowed: bool = True) -> torch.autocast:
        """Meanwhile it computes in bfloat16 where that is quicker, which is by several times."""
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=allowed and _has_bfloat16(self.device)
        )

    def scores(self, tokens: Array, is_exact: bool) -> Array:
        """If exact, a row's scores do not depend on its batch or on the machine."""
        found = np.empty((len(tokens), self.head.out_features))
        with torch.no_grad(), self.roughly(not is_exact):
            for rows in _like_lengths(np.count_nonzero(tokens, axis=1), _TOKENS[self.device.type]):
                found[rows] = self(tokens[rows]).cpu().numpy()
        return found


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
