"""Boosted trees that start from a linear model's scores, and read them beside the numbers and categories.

LightGBM needs its rows in one process. It gets as many as memory and time allow, a byte or so for each cell.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distpml.methods.blocks.inputs import Inputs
from distpml.methods.blocks.losses import MULTINOMIAL, Lesson
from distpml.methods.tables.boosting import shared_settings
from distpml.methods.tables.library import booster, lightgbm, raw_scores
from distpml.numerics.arrays import Array

USUAL_RATE = 0.2
_MOST_ROUNDS = 2000
_PATIENCE = 2.0  # rounds, times the rate
_LEAST_GAIN = 2e-4  # in so many rounds, as a share of the loss. More trees only slow every prediction
_SETTINGS = {
    "learning_rate": USUAL_RATE,
    "num_leaves": 48,
    "min_data_in_leaf": 50,
    "lambda_l2": 10.0,
    "max_bin": 127,
}


@dataclass(frozen=True, eq=False)
class TreeRows:
    table: Array  # the categories, the numbers, and the linear scores
    targets: Array
    weights: Array
    categories: int

    @classmethod
    def of(cls, lesson: Lesson, scores: Array) -> "TreeRows":
        return cls(
            _table(lesson.inputs, scores), lesson.targets, lesson.weights, lesson.inputs.codes.shape[1]
        )


@dataclass(frozen=True)
class Forest:
    """LightGBM's own text: of one model for all classes, or of one for each output."""

    texts: tuple[str, ...]
    rounds: tuple[int, ...]
    rows: int  # that it learned from
    seconds: float

    def scores(self, inputs: Inputs, linear: Array) -> Array:
        table = _table(inputs, linear)
        return linear + np.column_stack([raw_scores(booster(text), table) for text in self.texts])


def fit_forest(
    blocks: Iterable[TreeRows | None],
    loss: str,
    tuned: Mapping[str, Any],
    stopping: TreeRows | Sequence[int],
    seconds: float,
) -> Forest | None:
    """Boost until the ``stopping`` rows gain no more, or for so many rounds, or until the time is up."""
    started = time.monotonic()
    library = lightgbm()
    parts = [block for block in blocks if block and len(block.table)]
    if not parts:
        return None
    outputs = parts[0].targets.shape[1]
    settings: dict[str, Any] = (
        shared_settings(0) | _SETTINGS | dict(tuned) | {"objective": loss, "min_data_per_group": 100}
    )
    settings["num_class"] = outputs if loss == MULTINOMIAL else 1
    models = [slice(None)] if loss == MULTINOMIAL else [slice(at, at + 1) for at in range(outputs)]
    categories = list(range(parts[0].categories))
    data = library.Dataset([part.table for part in parts], categorical_feature=categories, params=settings)
    data.construct()
    watched = (
        data.create_valid(stopping.table, params=settings).construct()
        if isinstance(stopping, TreeRows)
        else None
    )
    texts = []
    rounds = []
    for number, own in enumerate(models):
        deadline = time.monotonic() + (started + seconds - time.monotonic()) / (len(models) - number)
        model = library.Booster(settings, _taught(data, parts, own, loss))
        if isinstance(stopping, TreeRows):
            model.add_valid(_taught(watched, [stopping], own, loss), "stopping")
            best = _boost_while_it_gains(model, round(_PATIENCE / settings["learning_rate"]), deadline)
        else:
            best = _boost(model, stopping[number], deadline)
        texts.append(model.model_to_string(num_iteration=best))
        rounds.append(best)
    return Forest(tuple(texts), tuple(rounds), data.num_data(), time.monotonic() - started)


def _boost_while_it_gains(model: Any, patience: int, deadline: float) -> int:
    """Returns the best round."""
    losses: list[float] = []
    while not losses or (len(losses) < _MOST_ROUNDS and time.monotonic() < deadline):
        model.update()
        losses.append(model.eval_valid()[0][2])
        if len(losses) > patience and min(losses[-patience:]) > (1 - _LEAST_GAIN) * min(losses[:-patience]):
            return 1 + int(np.argmin(losses[:-patience]))
    return 1 + int(np.argmin(losses))


def _boost(model: Any, rounds: int, deadline: float) -> int:
    done = 0
    while not done or (done < rounds and time.monotonic() < deadline):
        model.update()
        done += 1
    return done


def _taught(data: Any, parts: Sequence[TreeRows], own: slice, loss: str) -> Any:
    outputs = parts[0].targets.shape[1]
    targets = np.concatenate([part.targets[:, own] for part in parts])
    weights = np.concatenate(
        [np.broadcast_to(part.weights, part.targets.shape)[:, own][:, 0] for part in parts]
    )
    data.set_label(targets.argmax(axis=1) if loss == MULTINOMIAL else targets[:, 0])
    data.set_field("weight", weights)  # `set_weight` skips weights of 1, and would keep another label's
    scores = np.concatenate([part.table[:, -outputs:][:, own] for part in parts])
    return data.set_field("init_score", scores if loss == MULTINOMIAL else scores[:, 0])


def _table(inputs: Inputs, scores: Array) -> Array:
    return np.hstack([inputs.codes, inputs.numbers, scores], dtype=np.float32)
