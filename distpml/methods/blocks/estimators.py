"""The fitted model, as an estimator for each task. `search/all_rows` fits it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from distpml.methods.blocks.inputs import InputScale
from distpml.methods.blocks.trees import Forest
from distpml.methods.labels.label_sets import LabelSetRule
from distpml.numerics.arrays import Array, Matrix


@dataclass(frozen=True, eq=False)
class BlockModel:
    scale: InputScale
    weights: Array  # of the linear model
    forests: Sequence[Forest] = ()  # whose scores are averaged

    def scores(self, X: Matrix) -> Array:
        inputs = self.scale.transform(X)
        linear = inputs.times(self.weights)
        return np.mean(
            [each.scores(inputs, linear) for each in self.forests] or [linear], axis=0, dtype=float
        )


@dataclass(frozen=True, eq=False)
class BlockClassifier:
    model: BlockModel
    classes_: Array

    def predict_proba(self, X: Matrix) -> Array:
        return class_chances(self.model.scores(X))

    def predict(self, X: Matrix) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@dataclass(frozen=True, eq=False)
class BlockRegressor:
    model: BlockModel
    mean: float
    spread: float

    def predict(self, X: Matrix) -> Array:
        return self.model.scores(X)[:, 0] * self.spread + self.mean


@dataclass(frozen=True, eq=False)
class BlockTagger:
    model: BlockModel
    rule: LabelSetRule

    def decision_function(self, X: Matrix) -> Array:
        return self.rule.margins(self.model.scores(X))

    def predict(self, X: Matrix) -> Array:
        return (self.decision_function(X) > 0).astype(np.uint8)


def class_chances(scores: Array) -> Array:
    """Two classes have one score."""
    return softmax(scores, axis=1) if scores.shape[1] > 1 else expit(np.hstack([-scores, scores]))
