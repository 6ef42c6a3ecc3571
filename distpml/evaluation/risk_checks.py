"""What a reviewer asks of predicted risks: whether they come true, and what acting on them would do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtrit

from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import Interval
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.numerics.proportions import lower_bound
from distpml.numerics.survival import inverse, still_followed
from distpml.tables.words import quoted
from distpml.tasks.survival import Survival

Z = 1.959964
SENSITIVITIES = (0.5, 0.8, 0.9, 0.95)
_BINS = 10
_FEWEST_IN_BIN = 10
_ROWS_PER_BIN = 50
_THRESHOLDS = 40
_STEPS = 30
_NOTABLE = 0.2
_FEWEST_OF_EACH = 10  # rows with the outcome, and without


@dataclass(frozen=True)
class CalibrationLine:
    of: str  # the outcome, in words
    slope: Interval
    intercept: Interval

    @property
    def is_clearly_off(self) -> bool:
        """Beyond chance, and by enough to matter."""
        return any(
            found.low is not None
            and found.high is not None
            and abs(found.value - ideal) > _NOTABLE
            and not found.low <= ideal <= found.high
            for found, ideal in ((self.slope, 1), (self.intercept, 0))
        )


@dataclass(frozen=True, eq=False)
class Risks:
    """Each entry's predicted chance, whether it came true, its weight, and its independent unit."""

    chances: Array
    happened: Array
    weights: Array
    units: Array

    @classmethod
    def by_horizon(cls, y: Array, chances: Array, horizon: float, weights: Array, units: Array) -> Self:
        """Rows that were censored before it hand their weight on to those that were followed longer."""
        time, event = y.T
        followed = still_followed(time, event, weights)
        happened = (time <= horizon) & (event > 0)
        # A row that was last seen at the horizon itself is known to have had no event by then.
        known = happened | (time >= horizon)
        return cls(
            chances, happened, weights * known * inverse(followed.at(np.minimum(time, horizon), True)), units
        )

    @property
    def share(self) -> float:
        return float(np.average(self.happened, weights=self.weights))

    @property
    def has_both(self) -> bool:
        return bool(self.weights[self.happened].any() and self.weights[~self.happened].any())

    @property
    def has_enough(self) -> bool:
        """To say what acting on the chances would do."""
        return all(
            np.count_nonzero(self.weights[side]) >= _FEWEST_OF_EACH
            for side in (self.happened, ~self.happened)
        )

    def calibration(self, by_rank: bool = True) -> list[list[float]]:
        """For each bin: the mean chance, the share that came true, its 95% interval, and the entries.

        The bins hold as many entries each, or else are as wide. A small one joins its neighbour.
        """
        order = np.argsort(self.chances, kind="stable")
        ranked = self.chances[order]
        count = int(np.clip(len(order) // _ROWS_PER_BIN, 3, _BINS))
        edges = ranked[np.arange(count) * len(order) // count] if by_rank else np.arange(_BINS) / _BINS
        ends = [len(order)]
        counted = np.append(0, np.cumsum(self.weights[order] > 0))
        for start in np.searchsorted(ranked, edges[:0:-1]).tolist():
            if min(counted[ends[0]] - counted[start], counted[start]) >= _FEWEST_IN_BIN:
                ends.insert(0, start)
        return [self._bin(rows) for rows in np.split(order, ends[:-1])]

    def recalibration(self) -> dict[str, Interval] | None:
        """The slope of the log odds, which should be 1, and the intercept at a slope of 1."""
        odds = logit(self.chances.clip(1e-6, 1 - 1e-6))
        ones = np.ones((len(odds), 1))
        slope = self._logistic(np.column_stack([ones, odds]), np.zeros(len(odds)))
        intercept = self._logistic(ones, odds)
        return {"slope": slope, "intercept": intercept} if slope and intercept else None

    def net_benefit(self) -> list[list[float]]:
        """At each threshold: that of acting on the rows that reach it, and that of acting on all."""
        last = float(np.clip(max(np.quantile(self.chances, 0.98), 1.2 * self.share), 0.05, 0.95))
        lines = []
        for threshold in np.linspace(0, last, _THRESHOLDS + 1)[1:].tolist():
            gains = (
                self.weights * np.where(self.happened, 1, -threshold / (1 - threshold)) / self.weights.sum()
            )
            lines.append([threshold, float(gains[self.chances >= threshold].sum()), float(gains.sum())])
        return lines

    def cuts(self) -> list[dict[str, float]]:
        """For each of the usual sensitivities, the highest threshold that reaches it."""
        order = np.argsort(-self.chances, kind="stable")
        cases, others = self.weights * self.happened, self.weights * ~self.happened
        reached = np.searchsorted(cases[order].cumsum() / cases.sum(), np.array(SENSITIVITIES) - 1e-9)
        lines = []
        for threshold in dict.fromkeys(self.chances[order][reached].tolist()):
            flagged = self.chances >= threshold
            lines.append(
                {
                    "threshold": threshold,
                    "sensitivity": float(cases[flagged].sum() / cases.sum()),
                    "specificity": float(others[~flagged].sum() / others.sum()),
                    "precision": float(cases[flagged].sum() / self.weights[flagged].sum()),
                    "flagged": float(flagged.mean()),
                }
            )
        return lines

    def _bin(self, rows: Array) -> list[float]:
        weights = self.weights[rows]
        share = np.average(self.happened[rows], weights=weights, keepdims=True)
        count = weights.sum() ** 2 / (weights @ weights)
        low, high = lower_bound(share, count, Z)[0], 1 - lower_bound(1 - share, count, Z)[0]
        return [float(self.chances[rows].mean()), float(share[0]), float(low), float(high), len(rows)]

    def _logistic(self, X: Array, offset: Array) -> Interval | None:
        """The last coefficient, by Newton's method. None where the outcomes are separated."""
        coefficients = np.zeros(X.shape[1])
        for _ in range(_STEPS):
            fitted = expit(offset + X @ coefficients)
            scores = X * (self.weights * (self.happened - fitted))[:, None]
            information = X.T @ (X * (self.weights * fitted * (1 - fitted))[:, None])
            if np.linalg.eigvalsh(information)[0] < 1e-8 * self.weights.mean():
                return None
            step = np.linalg.solve(information, scores.sum(axis=0))
            coefficients += step / max(np.abs(step).max() / 2, 1)
            if np.abs(step).max() < 1e-8:
                # Residuals that happen to be small, or to cancel in a unit, would claim too much.
                by_chance = X * (self.weights * np.sqrt(fitted * (1 - fitted)))[:, None]
                return sandwich(coefficients, information, scores, self.units, by_chance)
        return None


def weights_and_units(sample: Sample) -> tuple[Array, Array]:
    weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
    return weights, sample.rows if sample.groups is None else sample.groups


def risks_by_horizon(task: Survival, sample: Sample, prediction: Prediction) -> dict[float, Risks]:
    """For the horizons that these rows can judge."""
    return {
        horizon: risks
        for horizon, chances in zip(task.horizons.tolist(), prediction.scores.T, strict=False)
        if (risks := Risks.by_horizon(sample.y, chances, horizon, *weights_and_units(sample))).has_enough
    }


def calibration_lines(sample: Sample, prediction: Prediction, names: Sequence[str]) -> list[CalibrationLine]:
    """Of each horizon, or of the rarer of two classes."""
    task = sample.task
    found = {}
    if isinstance(task, Survival):
        found = {
            f"the event by {at:g}": risks for at, risks in risks_by_horizon(task, sample, prediction).items()
        }
    elif (happened := task.is_event(sample.y, len(names))) is not None and happened.any():
        rarer = sample.y[happened.argmax()]
        found = {
            quoted(names[rarer]): Risks(prediction.scores[:, rarer], happened, *weights_and_units(sample))
        }
    lines = {of: risks.recalibration() for of, risks in found.items() if risks.has_enough}
    return [CalibrationLine(of, **line) for of, line in lines.items() if line]


def sandwich(
    coefficients: Array, information: Array, scores: Array, units: Array, least: Array | None = None
) -> Interval:
    """The last coefficient, with an interval that allows for weights, and for entries that share a unit.

    It is no narrower than if the entries were independent, and their scores as large as ``least``.
    """
    codes = np.unique(units, return_inverse=True)[1]
    leverage = np.linalg.inv(information)[-1]
    pulls = np.bincount(codes, scores @ leverage)
    variance = max(pulls @ pulls, 0 if least is None else np.sum((least @ leverage) ** 2))
    value = float(coefficients[-1])
    if (freedom := len(pulls) - len(coefficients)) < 3:
        return Interval(value, None, None)
    margin = float(stdtrit(freedom, 0.975) * (variance * len(pulls) / freedom) ** 0.5)
    return Interval(value, value - margin, value + margin)
