"""Divides a time limit between the trials and all that must follow them."""

import time
from statistics import fmean

from distpml.evaluation.blending import MOST_MEMBERS
from distpml.evaluation.folds import Folds
from distpml.evaluation.refit import spare_splits
from distpml.evaluation.results import Trial
from distpml.metrics.metric import Metric

_FULL_FIT = 1.75  # in folds' time: a fit on more rows than a fold has
_GRACE = 10  # seconds
_PER_CELL = 3e-6  # seconds to blend and assess, for each row and output
_AUDIT = (3.0, 0.02)  # seconds to learn from checked rows at the end: in all, and for each output
_ENSEMBLE_SHARE = 0.12  # the most of the limit that refitting further members may take


class Clock:
    def __init__(self, seconds: float | None, started: float, folds: Folds, test_rows: int = 0) -> None:
        self._seconds, self._started, self._folds, self._test_rows = seconds, started, folds, test_rows
        self._spare_fits = len(spare_splits(folds)) * folds.task.has_scores
        self.deadline = None if seconds is None else started + seconds
        self._closing = 0.0
        self._bests: dict[str, Trial] = {}
        self._refitting = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def last_call(self) -> float | None:
        """When to stop waiting for MLflow. A late result is still worth a few seconds more."""
        return self.deadline and max(self.deadline, time.monotonic() + _GRACE)

    def ready(self) -> None:
        """Start-up is over. It has measured this machine, and so tells what packaging and logging take."""
        folds, checked = self._folds, self._folds.facts.checked
        rows = len(folds.y) * folds.repeats + self._test_rows * len(folds.view_sizes)
        self._closing = 1.5 + 1.2 * self.elapsed + _PER_CELL * rows * len(folds.outputs)
        if checked is not None:
            self._closing += _AUDIT[0] + _AUDIT[1] * len(folds.outputs)

    def see(self, trial: Trial, metric: Metric, slots: int, ensemble: bool) -> None:
        if self._seconds is None or trial.score(metric.name) is None:
            return
        self._bests[trial.method] = metric.ranked([trial, self._bests.get(trial.method, trial)])[0]
        best, *others = [
            self.refit_seconds(each) for each in metric.ranked(self._bests.values())[:MOST_MEMBERS]
        ]
        further = min((best + sum(others)) / slots, _ENSEMBLE_SHARE * self._seconds) if ensemble else 0
        self._refitting = best / min(slots, 1.7) + further

    def refit_seconds(self, trial: Trial) -> float:
        """One fit to deliver, and one to assess on the holdout, or one per fold to hide views without it."""
        folds = self._folds
        hides_views = len(folds.view_sizes) > 1 and not self._test_rows
        assessing = _FULL_FIT if folds.has_holdout else len(folds.splits) * hides_views
        # Folds that follow time grow, and the last is most like a full fit.
        seconds = [fold.seconds for fold in trial.folds][-1 if folds.drawn_by == "time" else 0 :]
        return (_FULL_FIT + assessing + self._spare_fits) * fmean(seconds)

    def search_is_over(self, logging: float) -> bool:
        """``logging`` is how many seconds MLflow is behind."""
        return self.spare() < self._refitting + logging

    def spare(self) -> float:
        """The seconds left for fitting."""
        return float("inf") if self.deadline is None else self.deadline - self._closing - time.monotonic()
