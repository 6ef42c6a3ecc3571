"""How the model of all rows sees each task's answers, and gives its own."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit

from distpml.data.dataset import Dataset
from distpml.features.preprocessing import Preprocessor
from distpml.methods.blocks.estimators import (
    BlockClassifier,
    BlockModel,
    BlockRegressor,
    BlockTagger,
    class_chances,
)
from distpml.methods.blocks.losses import LOGISTIC, MULTINOMIAL, SQUARED
from distpml.methods.labels.label_sets import LabelSetRule
from distpml.metrics.prediction import Prediction
from distpml.model.predictor import Predictor
from distpml.numerics.arrays import Array, Matrix
from distpml.tasks.classes import Classes
from distpml.tasks.numbers import Numbers
from distpml.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Targets:
    task: Task
    outputs: Array  # as the folds have them
    mean: float = 0.0
    spread: float = 1.0
    rule: LabelSetRule | None = None  # for labels, once there are scores to fit it to
    class_weights: Array | None = None

    @classmethod
    def of(cls, dataset: Dataset, outputs: Array, taught: Array) -> Self:
        if not isinstance(dataset.task, Numbers):
            return cls(dataset.task, outputs)
        y = dataset.y[taught]
        return cls(dataset.task, outputs, float(y.mean()), float(y.std()) or 1.0)

    @property
    def loss(self) -> str:
        if isinstance(self.task, Numbers):
            return SQUARED
        return MULTINOMIAL if isinstance(self.task, Classes) and len(self.outputs) > 2 else LOGISTIC

    def learned(self, y: Array) -> Array:
        """Two classes have one column."""
        targets = (self.task.targets(y, len(self.outputs)) - self.mean) / self.spread
        return targets[:, 1:].astype(np.float32) if self._is_binary else targets.astype(np.float32)

    def intercepts(self, y: Array) -> Array:
        targets = self.learned(y)
        shares = (targets.sum(axis=0) + 0.5) / (len(y) + 1)
        return shares if self.loss == SQUARED else logit(shares) if self.loss == LOGISTIC else np.log(shares)

    def with_rule(self, scores: Array, y: Array) -> Self:
        return replace(self, rule=LabelSetRule().fit(scores, y)) if self.task.has_candidates else self

    def prediction(self, scores: Array) -> Prediction:
        """What the predictor answers where its model has these scores."""
        if self.rule:
            margins = self.rule.margins(scores)
            return Prediction(margins, self.task.decide(margins, 0))
        scores = scores * self.spread + self.mean if self.loss == SQUARED else class_chances(scores)
        return Prediction(
            scores, self.task.decide(scores, 0.5 if self.class_weights is None else self.class_weights)
        )

    def predictor(self, model: BlockModel, X: Matrix) -> Predictor:
        """``X`` is some rows of the matrix, which the model takes as it is."""
        estimator: Any = BlockClassifier(model, self.outputs)
        if self.rule:
            estimator = BlockTagger(model, self.rule)
        elif self.loss == SQUARED:
            estimator = BlockRegressor(model, self.mean, self.spread)
        as_it_is = Preprocessor(fill=False).fit(X)
        return Predictor(self.task.key, self.outputs, as_it_is, estimator, class_weights=self.class_weights)

    @property
    def _is_binary(self) -> bool:
        return isinstance(self.task, Classes) and len(self.outputs) == 2
