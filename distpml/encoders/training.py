"""Fine-tunes a network, in stages that can go on in another process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from distpml.encoders.tokens import BATCH
from distpml.encoders.tuned import Network
from distpml.numerics.arrays import Array

_SORTED_BATCHES = 24  # are drawn at once, and then cut by length, so that little is padded
_WARM_UP = 0.1  # of the steps
_HEAD_RATE = 50  # times the encoder's
_LONGEST_STEP = 1.0  # the norm of a gradient
_LOSSES: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "labels": lambda scores, targets: functional.binary_cross_entropy_with_logits(
        scores, targets, reduction="none"
    ).sum(dim=1),
    "classes": lambda scores, targets: functional.cross_entropy(scores, targets, reduction="none"),
    "number": lambda scores, targets: ((scores - targets) ** 2).sum(dim=1) / 2,
}


@dataclass(frozen=True, eq=False)
class Lessons:
    tokens: Array
    targets: Array  # of shape (rows, outputs). Those of labels and classes may be chances
    weights: Array
    loss: str  # "labels", "classes" or "number"


class Trainer:
    """AdamW, with a warm-up and a linear decay over ``steps``.

    Only the top ``depth`` share of the layers learns, and the head. The table of tokens stays as it is.
    """

    def __init__(
        self, network: Network, lessons: Lessons, steps: int, rate: float, depth: float, seed: int
    ) -> None:
        self.step = 0
        self.seconds = 0.0  # that its steps took
        self._network = network
        self._lessons = lessons
        self._rate = rate
        random = np.random.default_rng([seed, steps])  # fits in other orders add more to a blend
        self._batches = _batches(network.lengths(lessons.tokens), steps, random)
        self._parts = 1  # that a batch is cut into, where memory is short
        network.encoder.requires_grad_(False)
        network.layers[-max(ceil(depth * len(network.layers)), 1) :].requires_grad_(True)
        learning = [each for each in network.encoder.parameters() if each.requires_grad]
        groups: list[dict[str, Any]] = [{"params": learning}, {"params": network.head.parameters()}]
        self._optimiser = torch.optim.AdamW(groups, fused=True)

    def train(self, until: int) -> None:
        """Up to that step."""
        steps, started = len(self._batches), time.perf_counter()
        while self.step < until:
            warm = max(_WARM_UP * steps, 1)
            share = min((self.step + 1) / warm, (steps - self.step) / max(steps - warm, 1), 1)
            for group, factor in zip(self._optimiser.param_groups, (1, _HEAD_RATE), strict=True):
                group["lr"] = self._rate * factor * share
            self._find_gradient(self._batches[self.step])
            torch.nn.utils.clip_grad_norm_(self._parameters, _LONGEST_STEP, foreach=True)
            self._optimiser.step()
            self.step += 1
        self.seconds += time.perf_counter() - started

    @property
    def share_done(self) -> float:
        """Of the work, by tokens: a batch of long texts takes longer than one of short texts."""
        lengths = self._network.lengths(self._lessons.tokens)
        work = [len(rows) * max(lengths[rows].max(), 1) for rows in self._batches]
        return float(sum(work[: self.step]) / sum(work))

    def state(self) -> dict[str, Any]:
        """All that `resume` needs, as plain arrays."""
        moments = self._optimiser.state_dict()["state"]
        return {
            "step": self.step,
            "seconds": self.seconds,
            "weights": [each.detach().cpu().numpy() for each in self._parameters],
            "moments": {key: {k: v.cpu().numpy() for k, v in own.items()} for key, own in moments.items()},
        }

    def resume(self, state: dict[str, Any]) -> None:
        self.step, self.seconds = state["step"], state["seconds"]
        for parameter, values in zip(self._parameters, state["weights"], strict=True):
            parameter.data.copy_(torch.tensor(values))
        moments = {key: {k: torch.tensor(v) for k, v in own.items()} for key, own in state["moments"].items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})

    @property
    def _parameters(self) -> list[torch.Tensor]:
        return [each for group in self._optimiser.param_groups for each in group["params"]]

    def _find_gradient(self, batch: Array) -> None:
        """Where memory runs out, the batch is halved. Its halves still make one step."""
        while True:
            self._optimiser.zero_grad()
            try:
                for rows in np.array_split(batch, min(self._parts, len(batch))):
                    self._loss(rows).backward()
                return
            except torch.OutOfMemoryError:
                if self._parts >= len(batch):
                    raise
                self._parts *= 2

    def _loss(self, rows: Array) -> torch.Tensor:
        lessons, device = self._lessons, self._network.device
        with self._network.roughly():
            scores = self._network(lessons.tokens[rows])
        targets, weights = (
            torch.tensor(each[rows], dtype=torch.float32, device=device)
            for each in (lessons.targets, lessons.weights)
        )
        return _LOSSES[lessons.loss](scores, targets) @ weights / BATCH


def _batches(lengths: Array, steps: int, random: np.random.Generator) -> list[Array]:
    batches: list[Array] = []
    while len(batches) < steps:
        order = random.permutation(len(lengths))
        epoch = []
        for start in range(0, len(order), BATCH * _SORTED_BATCHES):
            rows = order[start : start + BATCH * _SORTED_BATCHES]
            epoch += np.array_split(rows[np.argsort(lengths[rows], kind="stable")], -(-len(rows) // BATCH))
        batches += [epoch[place] for place in random.permutation(len(epoch))]
    return batches[:steps]
