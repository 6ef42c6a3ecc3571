"""A Cox model for each view, and a second one that weighs their scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from distpml.methods.survival.base import Cohort, HazardModel
from distpml.methods.survival.cox import SmoothCox
from distpml.numerics.arrays import Array
from distpml.numerics.views import observed_views, view_slices

_FEWEST_EVENTS = 3


class StackedCox(HazardModel):
    """A view's model learns from the rows that have the view, and says nothing of the others.

    Parameters
    ----------
    spread, bend : of each view's ``SmoothCox``.
    evenness : the penalty that draws the views' weights together.
    """

    def __init__(
        self,
        view_sizes: Sequence[int] | None = None,
        *,
        spread: float = 0.2,
        bend: float = 0.2,
        evenness: float = 10.0,
        random_state: Any = None,
    ) -> None:
        self.view_sizes = view_sizes
        self.spread = spread
        self.bend = bend
        self.evenness = evenness
        self.random_state = random_state

    def _fit(self, cohort: Cohort, random: np.random.RandomState) -> None:
        unseen = np.zeros((len(cohort.X), len(self.view_sizes_)))
        for taught, held in cohort.splits(random, 4):
            unseen[held] = self._by_view(self._fit_views(cohort[taught]), cohort.X[held])
        self.models_ = self._fit_views(cohort)
        likelihood = cohort.likelihood
        usual = len(self.view_sizes_) ** -0.25  # views tell partly the same

        def objective(weights: Array) -> tuple[float, Array]:
            scores, away = unseen @ weights, weights - usual
            loss = likelihood.loss(scores) + self.evenness * away @ away / 2
            return loss, likelihood.slopes(scores)[0] @ unseen + self.evenness * away

        start = np.full(len(self.view_sizes_), usual)
        self.weights_ = minimize(objective, start, jac=True, bounds=[(0, None)] * len(start)).x
        self._fit_hazard(cohort, unseen @ self.weights_)

    def _scores(self, X: Array) -> Array:
        return self._by_view(self.models_, X) @ self.weights_

    def _fit_views(self, cohort: Cohort) -> list[SmoothCox | None]:
        models = []
        observed = observed_views(cohort.X, self.view_sizes_)
        for has_view, view in zip(observed.T, view_slices(self.view_sizes_), strict=True):
            own = replace(cohort, X=cohort.X[:, view])[has_view]
            y = np.column_stack([own.time, own.event])
            model = SmoothCox(spread=self.spread, bend=self.bend)
            models.append(model.fit(own.X, y, own.weights) if own.event.sum() >= _FEWEST_EVENTS else None)
        return models

    def _by_view(self, models: Sequence[SmoothCox | None], X: Array) -> Array:
        scores = np.zeros((len(X), len(models)))
        observed = observed_views(X, self.view_sizes_)
        for place, (model, view) in enumerate(zip(models, view_slices(self.view_sizes_), strict=True)):
            if model and observed[:, place].any():
                scores[observed[:, place], place] = model.predict(X[observed[:, place], view])
        return scores
