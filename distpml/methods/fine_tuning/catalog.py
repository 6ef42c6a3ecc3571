"""The method that fine-tunes, and the training that usually suits an encoder."""

import json
from dataclasses import dataclass
from math import ceil

from distpml.encoders.tokens import BATCH, PIXEL_SCALE
from distpml.methods.method import Method, Size

_HERE = "distpml.methods.fine_tuning.estimators"
_STEP_SECONDS = 0.25  # of a small encoder on short texts. A search measures its own


@dataclass(frozen=True)
class Schedule:
    extra_steps: int  # in which a new head finds its feet, however few the rows
    rate: float  # of the encoder, at its peak
    depth: float  # the share of the layers, from the top down, that learn
    fewest_rows: int  # with fewer, it seldom beats the frozen vectors

    def steps(self, rows: int) -> int:
        """Little more than one epoch. A row that it sees often is learned by heart, with its wrong labels."""
        return ceil(rows / BATCH) + self.extra_steps

    def least_length(self, rows: int) -> float:
        """Of the usual steps. So short a fit is only level with frozen vectors, but it adds to a blend."""
        return (rows / BATCH / 5 + self.extra_steps / 2) / self.steps(rows)


_TEXTS = Schedule(extra_steps=80, rate=2e-4, depth=1.0, fewest_rows=1000)
_IMAGES = Schedule(extra_steps=30, rate=3e-5, depth=0.25, fewest_rows=200)


def usual_schedule(config: str) -> Schedule:
    return _IMAGES if PIXEL_SCALE in json.loads(config) else _TEXTS


def _cost(size: Size) -> float:
    return 5 + _STEP_SECONDS * _TEXTS.steps(size.rows)


FINE_TUNE = Method(
    "fine-tune",
    "Trains the encoder of the texts or images itself, under a linear head; needs --encoder",
    {
        "labels": f"{_HERE}:FineTunedLabels",
        "classification": f"{_HERE}:FineTunedClassifier",
        "regression": f"{_HERE}:FineTunedRegressor",
    },
    _cost,
    tunes_encoder=True,
)
