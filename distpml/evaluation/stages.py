"""The rungs of a method whose fit can stop and go on, and what its steps cost. These run in a worker."""

import time
from typing import Any

import numpy as np

from distpml.evaluation.fitting import fit_predictor, prepare
from distpml.evaluation.folds import Folds
from distpml.evaluation.results import RungScore
from distpml.evaluation.rungs import thinned
from distpml.model.recipe import Recipe

_TIMED_ROWS = 512
_TIMED_STEPS = 16


def score_stage(recipe: Recipe, folds: Folds, rows: int, metric: str) -> tuple[RungScore, Any]:
    """Trains on the first fold as far as the recipe says. Also returns the checkpoint to go on from."""
    started = time.time()
    clock = time.perf_counter()
    predictor = fit_predictor(recipe, folds, folds.splits[0].train)
    tested = thinned(folds, 1).splits[0].test
    prediction = predictor.predict(folds.features(tested)).without(folds.unknown(tested))
    score = folds.task.metric(metric).compute(folds.answers[tested], prediction, folds.weights(tested))
    seconds = time.perf_counter() - clock
    spent = seconds + (recipe.checkpoint["seconds"] if recipe.checkpoint else 0)
    return RungScore(rows, float(score), started, seconds), predictor.estimator.checkpoint_ | {
        "seconds": spent
    }


def step_seconds(recipe: Recipe, folds: Folds) -> float:
    """Measured on one pass over a sample of the first fold's rows, so on texts of every length."""
    rows = np.random.default_rng(0).permutation(folds.splits[0].train)[:_TIMED_ROWS]
    targets = folds.task.targets(folds.y[rows], len(folds.outputs))
    predictor, X = prepare(recipe, folds, rows, targets)
    for _ in range(2):  # PyTorch is slow on each shape of batch that it has not met yet
        _, trainer = predictor.estimator.trainer(folds.pretrained, X, targets, np.ones(len(X)), _TIMED_STEPS)
        clock = time.perf_counter()
        trainer.train(_TIMED_STEPS)
    return (time.perf_counter() - clock) / _TIMED_STEPS
