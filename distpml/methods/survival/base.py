"""What the estimators of a time to an event share."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state

from distpml.errors import InputError
from distpml.methods.views.base import ViewEstimator
from distpml.numerics.arrays import Array
from distpml.numerics.cox import FARTHEST, PartialLikelihood
from distpml.numerics.parts import inner_parts
from distpml.numerics.survival import breslow, log_rank_scores

_PARTS = 5
_EVENTS_PER_PERIOD = 50
_FACTOR_SPREAD = 0.3  # a prior standard deviation


@dataclass(frozen=True, eq=False)
class Cohort:
    """The training rows."""

    X: Array
    time: Array
    event: Array
    weights: Array
    subjects: Array

    def __getitem__(self, rows: Array) -> "Cohort":
        return Cohort(*(part[rows] for part in vars(self).values()))

    @property
    def likelihood(self) -> PartialLikelihood:
        return PartialLikelihood(self.time, self.event, self.weights)

    def splits(self, random: np.random.RandomState, parts: int = _PARTS) -> list[tuple[Array, Array]]:
        """The rows to learn from and to hold out, for a fit's own cross-validation. Few rows have none."""
        part_of = inner_parts(log_rank_scores(self.time, self.event)[:, None], self.subjects, parts, random)
        splits = [(np.flatnonzero(part_of != part), np.flatnonzero(part_of == part)) for part in range(parts)]
        return [(taught, held) for taught, held in splits if len(held) and self.event[taught].any()]


class SurvivalModel(ViewEstimator):
    """``y`` has two columns: how long each row was followed, and 1 if that ended in the event.

    ``predict`` gives a score that rises with risk, and ``predict_risk`` the chance of the event by given
    times.
    """

    def fit(self, X: Any, y: Any, row_weights: Array | None = None, subjects: Array | None = None) -> Self:
        """Rows with the same code in ``subjects`` are held out together, where a method holds any out."""
        X = self._training_rows(X).astype(np.float64)
        y = np.asarray(y, dtype=float)
        if y.shape != (len(X), 2) or not y[:, 1].any():
            raise InputError("y needs a time and a 0 or 1 for each row, and at least one event.")
        weights = np.ones(len(y)) if row_weights is None else np.asarray(row_weights, dtype=float)
        units = np.arange(len(y)) if subjects is None else np.asarray(subjects)
        cohort = Cohort(X, y[:, 0], y[:, 1], weights, units)
        self._fit(cohort, check_random_state(getattr(self, "random_state", 0)))
        return self

    def predict(self, X: Any) -> Array:
        return self._scores(self._new_rows(X).astype(np.float64))

    def predict_risk(self, X: Any, times: Array) -> Array:
        """Of shape (rows, times)."""
        raise NotImplementedError

    def _fit(self, cohort: Cohort, random: np.random.RandomState) -> None:
        raise NotImplementedError

    def _scores(self, X: Array) -> Array:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


class HazardModel(SurvivalModel):
    """Its scores are log hazard ratios, averaged over time.

    Most effects fade, so the follow-up is cut into periods, each with its own factor on the scores.

    Attributes:
        hazards_: For each period, the cumulative hazard that it adds at a score of 0.
        factors_: Those factors. Their mean is 1.
    """

    _most_periods = 6

    def predict_risk(self, X: Any, times: Array) -> Array:
        ratios = np.exp(np.outer(self.predict(X), self.factors_).clip(-FARTHEST, FARTHEST))
        return -np.expm1(-ratios @ np.array([hazard.at(times) for hazard in self.hazards_]))

    def _fit_hazard(self, cohort: Cohort, scores: Array) -> None:
        """A method that fits its rows closely must give scores by fits that left them out."""
        events = cohort.time[cohort.event > 0]
        count = int(np.clip(len(events) // _EVENTS_PER_PERIOD, 1, self._most_periods))
        edges = np.unique([-np.inf, *np.quantile(events, np.arange(1, count + 1) / count, method="lower")])
        periods = [
            replace(cohort, X=scores[:, None], event=cohort.event * (cohort.time <= end))[cohort.time > start]
            for start, end in pairwise(edges)
        ]
        penalty = np.array([_FACTOR_SPREAD**-2])
        factors = np.ones(len(periods))
        for place, own in enumerate(periods):
            gradient, hessian = own.likelihood.derivatives(own.X, np.ones(1))
            factors[place] = max(1 - (gradient / (hessian[0] + penalty))[0], 0.1)  # one step of Newton's
        self.factors_ = factors / np.average(factors, weights=[own.event.sum() for own in periods])
        self.hazards_ = [
            breslow(own.time, own.event, (factor * own.X[:, 0]).clip(-FARTHEST, FARTHEST), own.weights)
            for own, factor in zip(periods, self.factors_, strict=True)
        ]
