"""The rungs of a method whose fit can stop and go on, and what its steps cost. These run in a worker."""

import time
from typing import Any

import numpy as np

from distpml.encoders.tokens import BATCH
from distpml.evaluation.fitting import fit_predictor, prepare
from distpml.evaluation.folds import Folds
from distpml.evaluation.results import RungScore
from distpml.evaluation.rungs import thinned
from distpml.model.recipe import Recipe

_TIMED_ROWS = 512
_TIMED_STEPS = 16
_TIMED_SECONDS = 3.0


def score_stage(recipe: Recipe, folds: Folds, rows: int, metric: str) -> tuple[RungScore, Any]:
    """Trains on the first fold as far as the recipe says. Also returns the checkpoint to go on from."""
    started = time.time()
    clock = time.perf_counter()
    predictor = fit_predictor(recipe, folds, folds.splits[0].train)
    tested = thinned(folds, 1).splits[0].test
    prediction = predictor.predict(folds.features(tested)).without(folds.unknown(tested))
    score = folds.task.metric(metric).compute(folds.answers[tested], prediction, folds.weights(tested))
    seconds = time.perf_counter() - clock
    return RungScore(rows, float(score), started, seconds), predictor.estimator.checkpoint_


def step_seconds(recipe: Recipe, folds: Folds, steps: int) -> float:
    """The mean over so many steps on the first fold. It is timed on a sample, so on texts of every length."""
    train = folds.splits[0].train
    rows = np.random.default_rng(0).permutation(train)[:_TIMED_ROWS]
    targets = folds.task.targets(folds.y[rows], len(folds.outputs))
    predictor, X = prepare(recipe, folds, rows, targets)

    def timed(kept: dict[bytes, Any]) -> float:
        network, trainer = predictor.estimator.trainer(
            folds.pretrained, X, targets, np.ones(len(X)), _TIMED_STEPS
        )
        network.kept = kept
        while trainer.step < _TIMED_STEPS and trainer.seconds < _TIMED_SECONDS:
            trainer.train(trainer.step + 1)
        return float(trainer.seconds / (trainer.share_done * _TIMED_STEPS))

    timed({})  # PyTorch is slow on each shape of batch that it has not met yet
    kept: dict[bytes, Any] = {}
    first = timed(kept)
    later = timed(kept) if kept else first  # what a network keeps of a row makes its later epochs quicker
    share = min(len(train) / BATCH / steps, 1)
    return share * first + (1 - share) * later
