"""The time to an event, which many rows had not yet had when they were last seen."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from distpml.errors import InputError
from distpml.metrics.prediction import Prediction
from distpml.metrics.survival import Timed
from distpml.numerics.arrays import Array, Matrix, row_count
from distpml.numerics.survival import kaplan_meier, log_rank_scores, pseudo_values, still_followed
from distpml.tables.digits import digits
from distpml.tables.words import counted
from distpml.tasks.task import Task, one_hot

GRID = 20  # times
_STRATA = 4  # of times, among the events and among the others
_FEW_EVENTS = 30
_SURPRISING_ROWS = 12


class Survival(Task):
    """``y`` holds each row's time, and 1 if it ended in the event or 0 if it was censored.

    The outputs are times: the horizons, and then a grid over the follow-up. A score is the chance of the
    event by such a time, so a blend's curve is a curve too. What is decided is the mean risk over the grid.
    """

    baseline = "cox"
    bounded_errors = True
    why_undefined = "no event before another row's time"

    times: Array = np.ones(1 + GRID)

    def with_outputs(self, names: Sequence[str]) -> Self:
        task = type(self)(self.value)
        task.times = np.array(names, dtype=float)
        return task

    @property
    def horizons(self) -> Array:
        return self.times[:-GRID]

    @property
    def grid(self) -> Array:
        return self.times[-GRID:]

    @property
    def metrics(self) -> Any:  # type: ignore[override]
        return Timed(self.horizons, self.grid).metrics

    def fit_outputs(self, outputs: int) -> Array:
        return self.times

    def output_titles(self, names: Sequence[str]) -> Sequence[str]:
        return ["risk"] * len(names)

    def describe(self, y: Array, names: Sequence[str]) -> str:
        return (
            f"Time to an event: {counted(int(y[:, 1].sum()), 'event')}, {int((1 - y[:, 1]).sum()):,} "
            f"censored, followed for up to {digits(y[:, 0].max(), 4)}; risks at {', '.join(names[:-GRID])}"
        )

    def statistics(self, y: Array, names: Sequence[str]) -> dict[str, Any]:
        followed = still_followed(*y.T)
        halved = followed.times[followed.values <= 0.5]
        return {
            "events": int(y[:, 1].sum()),
            "median_follow_up": float(halved[0]) if len(halved) else None,
            "horizons": self.horizons.tolist(),
        }

    def warnings(self, y: Array, names: Sequence[str]) -> list[str]:
        events = int(y[:, 1].sum())
        few = f"There are only {counted(events, 'event')}. Any model and its estimate will be very unsure."
        return [few] * (events < _FEW_EVENTS)

    def screened(self, y: Array) -> Array:
        return log_rank_scores(*y.T)

    def strata(self, y: Array) -> sparse.csr_array:
        codes = np.zeros(len(y), int)
        for outcome in np.unique(self.outcomes(y)):
            rows = y[:, 1] == outcome
            edges = np.quantile(y[rows, 0], np.arange(1, _STRATA) / _STRATA)
            codes[rows] = outcome * _STRATA + np.searchsorted(edges, y[rows, 0])
        return sparse.hstack([one_hot(codes), one_hot(self.outcomes(y))], format="csr")

    def outcomes(self, y: Array) -> Array:
        return y[:, 1].astype(int)

    def is_event(self, y: Array, outputs: int) -> Array:
        return y[:, 1] > 0

    def why_unlearnable(self, y: Array, names: Sequence[str]) -> tuple[str, str] | None:
        return None if y[:, 1].any() else ("no row has an event", "It takes events in several groups.")

    def targets(self, y: Array, outputs: int) -> Array:
        return pseudo_values(y[:, 0], y[:, 1], self.times)

    def read(self, estimator: Any, X: Matrix, outputs: Array) -> Prediction:
        if not hasattr(estimator, "predict_risk"):
            raise ValueError("an estimator of a time to an event needs predict_risk(X, times)")
        risks = np.asarray(estimator.predict_risk(X, outputs), dtype=float).reshape(row_count(X), -1)
        return Prediction(risks, self.decide(risks, 0.5))

    def decide(self, scores: Array, cut: float | Array) -> Array:
        return scores[:, -GRID:].mean(axis=1)

    def read_target(self, given: Any, outputs: Array) -> tuple[Array, int]:
        return as_times_and_events(given), len(outputs)

    def table(self, prediction: Prediction, names: Sequence[str]) -> pd.DataFrame:
        at_horizons = {f"risk:{name}": prediction.scores[:, k] for k, name in enumerate(names[:-GRID])}
        median = _medians(prediction.scores[:, -GRID:], np.array(names[-GRID:], dtype=float))
        return pd.DataFrame({"risk": prediction.decided, **at_horizons, "median": median})

    def given_table(self, y: Array, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame({"duration": y[:, 0], "event": self.outcomes(y)})

    def trivial(self, y: Array, names: Sequence[str], weights: Array | None) -> tuple[Prediction, str]:
        risks = 1 - kaplan_meier(y[:, 0], y[:, 1], weights).at(self.times)[None]
        return Prediction(risks, self.decide(risks, 0.5)), "giving everyone the Kaplan–Meier risk"

    def surprises(self, y: Array, prediction: Prediction, random: np.random.Generator) -> tuple[Array, Array]:
        """An early event, one in mid-time and a long time without, each for rows of any risk."""
        ranked = np.argsort(prediction.decided, kind="stable")
        rows = ranked[np.linspace(0, len(y) - 1, _SURPRISING_ROWS).astype(int)]
        imagined = np.array([[self.grid[0], 1], [self.grid[GRID // 2], 1], [y[:, 0].max(), 0]])
        return np.repeat(imagined, len(rows), axis=0), np.tile(rows, len(imagined))


def as_times_and_events(y: Any) -> Array:
    """From two columns, or from scikit-survival's records of a flag and a time."""
    y = np.asarray(y)
    if y.dtype.names:
        y = np.column_stack([y[name] for name in sorted(y.dtype.names, key=lambda n: y.dtype[n].kind == "b")])
    y = y.astype(float)
    if (
        y.ndim != 2
        or y.shape[1] != 2
        or not (np.isin(y[:, 1], (0, 1)) & (y[:, 0] > 0) & (y[:, 0] < np.inf)).all()
    ):
        raise InputError("For a time to an event, each row of y has a time above 0, and then 1 or 0.")
    return y


def _medians(risks: Array, grid: Array) -> Array:
    """Where each curve passes one half, or NaN."""
    times = np.append(0, grid)
    risks = np.pad(risks, ((0, 0), (1, 0)))
    after = (risks >= 0.5).argmax(axis=1)
    low, high = (risks[np.arange(len(risks)), place] for place in (after - 1, after))
    share = (0.5 - low) / np.where(high > low, high - low, 1)
    return np.where(after > 0, times[after - 1] + share * (times[after] - times[after - 1]), np.nan)
