"""Trees for the time to an event. They route missing values themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from distpml.methods.survival.base import Cohort, HazardModel, SurvivalModel
from distpml.methods.tables.boosting import shared_settings
from distpml.methods.tables.library import booster, lightgbm, raw_scores
from distpml.numerics.arrays import Array
from distpml.numerics.cox import ridge_cox
from distpml.numerics.survival import kaplan_meier, pseudo_values

_MOST_LEARNING = 40  # rounds times the rate
_PATIENCE = 1.5  # likewise, without a gain
_MOMENTS = 8
_FEWEST_AT_RISK = 0.1  # share of the rows; later pseudo-values are too noisy to split by
_LARGEST = 1e30  # the trees work in float32


class BoostedCox(HazardModel):
    """LightGBM on Cox's partial likelihood. The parameters are LightGBM's.

    Several boosters each leave out a part of the rows, stop when those parts gain no more, and answer
    together.
    """

    def __init__(
        self,
        view_sizes: Sequence[int] | None = None,
        *,
        learning_rate: float = 0.08,
        num_leaves: int = 6,
        min_data_in_leaf: int = 15,
        feature_fraction: float = 0.4,
        lambda_l2: float = 10.0,
        extra_trees: bool = True,
        random_state: Any = None,
    ) -> None:
        self.view_sizes = view_sizes
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_data_in_leaf = min_data_in_leaf
        self.feature_fraction = feature_fraction
        self.lambda_l2 = lambda_l2
        self.extra_trees = extra_trees
        self.random_state = random_state

    def _fit(self, cohort: Cohort, random: np.random.RandomState) -> None:
        settings = {k: v for k, v in self.get_params().items() if k not in ("view_sizes", "random_state")}
        settings |= shared_settings(random.randint(2**31 - 1)) | {"objective": "none", "max_bin": 31}
        everyone = np.arange(len(cohort.X))
        splits = cohort.splits(random, 4) or [(everyone, everyone)]
        data = lightgbm().Dataset(cohort.X, params=settings)
        members = [_Member(data, settings, cohort, *split) for split in splits]
        losses: list[float] = []
        best = 0
        while len(losses) < min(best + _PATIENCE / self.learning_rate, _MOST_LEARNING / self.learning_rate):
            losses.append(sum(member.grow() for member in members))
            best = int(np.argmin(losses)) + 1
        self.models_ = [member.booster.model_to_string(num_iteration=best) for member in members]
        unseen = np.zeros(len(cohort.X))
        for text, (_, held) in zip(self.models_, splits, strict=True):
            unseen[held] = raw_scores(booster(text), cohort.X[held])
        # Stopping early leaves the scores too mild. The rows that were left out say by how much.
        self.slope_ = max(float(ridge_cox(cohort.likelihood, unseen[:, None], np.ones(1))[0]), 0.5)
        self._fit_hazard(cohort, self.slope_ * unseen)

    def _scores(self, X: Array) -> Array:
        return self.slope_ * np.mean([raw_scores(booster(text), X) for text in self.models_], axis=0)


class _Member:
    def __init__(
        self, data: Any, settings: dict[str, Any], cohort: Cohort, taught: Array, held: Array
    ) -> None:
        self.booster = lightgbm().Booster(settings, data.subset(taught))
        self.booster.add_valid(data.subset(held), "held")
        self._taught = cohort[taught].likelihood
        self._held = cohort[held].likelihood

    def grow(self) -> float:
        """Adds a tree, and returns the loss on the rows that are left out."""
        self.booster.update(fobj=lambda scores, _: self._taught.slopes(scores))
        return float(
            self.booster.eval_valid(lambda scores, _: ("loss", self._held.loss(scores), False))[0][2]
        )


class SurvivalForest(SurvivalModel):
    """Extremely randomised trees on the pseudo-values of several times. The parameters are scikit-learn's.

    It assumes no proportional hazards, so a column may raise the early risk alone.
    """

    def __init__(
        self,
        view_sizes: Sequence[int] | None = None,
        *,
        n_estimators: int = 100,
        min_samples_leaf: int = 6,
        max_features: float = 0.3,
        random_state: Any = None,
    ) -> None:
        self.view_sizes = view_sizes
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.random_state = random_state

    def predict_risk(self, X: Any, times: Array) -> Array:
        """Between the forest's own times, and beyond them, a row's hazard has the shape of everyone's."""
        risks = self._risks(self._new_rows(X))
        everyone = _hazards(1 - self.survival_.at(self.moments_))
        wanted = _hazards(1 - self.survival_.at(times))
        shares = np.array([np.interp(wanted, [0, *everyone], row) for row in np.eye(len(everyone) + 1)[1:]])
        return -np.expm1(-_hazards(risks) @ shares * np.maximum(wanted / everyone[-1], 1))

    def _fit(self, cohort: Cohort, random: np.random.RandomState) -> None:
        events = np.sort(cohort.time[cohort.event > 0])
        early = events[: max(np.searchsorted(events, np.quantile(cohort.time, 1 - _FEWEST_AT_RISK)), 1)]
        self.moments_ = np.unique(np.quantile(early, np.arange(1, _MOMENTS + 1) / _MOMENTS, method="lower"))
        self.survival_ = kaplan_meier(cohort.time, cohort.event, cohort.weights)
        targets = pseudo_values(cohort.time, cohort.event, self.moments_)
        # Noisier times would otherwise decide every split.
        self.spreads_ = np.maximum(targets.std(axis=0), 1e-6)
        self.forest_ = ExtraTreesRegressor(
            self.n_estimators,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            random_state=random,
        )
        targets = targets / self.spreads_
        self.forest_.fit(cohort.X.clip(-_LARGEST, _LARGEST), targets.squeeze(), cohort.weights)
        self.forest_.random_state = None  # a generator cannot be stored

    def _scores(self, X: Array) -> Array:
        return self._risks(X).mean(axis=1)

    def _risks(self, X: Array) -> Array:
        risks = self.forest_.predict(X.clip(-_LARGEST, _LARGEST)).reshape(len(X), -1) * self.spreads_
        return np.maximum.accumulate(risks, axis=1).clip(0, 1)


def _hazards(risks: Array) -> Array:
    return -np.log1p(-risks.clip(0, 1 - 1e-6))
