"""Foresees the seconds that a job's remaining work will take."""

from collections.abc import Sequence
from statistics import fmean

from distpml.evaluation.conformal import splits_to_hide
from distpml.evaluation.refit import spare_splits
from distpml.evaluation.results import Trial
from distpml.methods import text_costs
from distpml.runtime.fork_server import seconds_to_first_fold
from distpml.search.job import Job
from distpml.search.spaces import size_of
from distpml.tasks.classes import Classes

GROWTH = 1.4  # a fit's time rises with this power of its rows
_IMBALANCE = 1.15  # unequal fits leave CPUs idle
_RAY_SECONDS = 5.0  # until its workers and Tune have started
_RIVALS = 2.0  # other trials take as much time again, before they are stopped
_PACKAGING = 2.7  # seconds, for the model, the report and leaving Ray
_PER_STORED_ROW = 1e-5  # seconds to hash it, and to write its part of the split
_PER_ROW = 1e-5  # seconds to blend, assess and list
_PER_SCORE = 1.1e-6  # likewise, for each score in a row
_SPARSE_SCORES = 200  # that a row of very many labels counts for
_AUDIT = 3.0  # seconds to learn from checked rows at the end
_AUDIT_PER_OUTPUT = 0.02
_QUEUE = 2.0  # seconds, with the learning curve
_PER_POOL_ROW = 3e-4
_PER_SUBGROUP_COLUMN = 0.5


class Costs:
    """Fits are foreseen from the trial's own folds, and other work from the size of the data.

    Attributes:
        blends: Whether the model may be a blend, so that several trials are refitted.
        load: How many times longer work takes than its CPU time, since the machine is busy.
    """

    def __init__(self, job: Job) -> None:
        folds = job.folds
        self.blends = job.settings.ensemble and folds.task.can_blend
        self.load = 1.0
        self._rows = len(folds.everything)
        self._views = 1 if folds.untouched else len(folds.view_sizes)  # a user's estimator sees no views
        self._test_rows = len(job.judge.test.y) if job.judge.test else 0
        self._fold_sizes = [len(split.train) for split in folds.splits]
        self._fold_test_rows = len(folds.splits[0].test)
        self._in_steps = {space.name for space in job.spaces if space.resumes}  # one for each batch of rows

        scores = _SPARSE_SCORES if folds.task.is_sparse else len(folds.outputs)
        self._per_row = _PER_ROW + _PER_SCORE * scores * folds.repeats
        learns = folds.facts.checked is not None and not folds.task.is_sparse
        self._auditing = _AUDIT + _AUDIT_PER_OUTPUT * len(folds.outputs) if learns else 0.0
        self._auditing += _PER_SUBGROUP_COLUMN * len(job.dataset.facts.subgroups)
        if pool := job.dataset.pool:
            self._auditing += _QUEUE + _PER_POOL_ROW * len(pool)
        if isinstance(folds.task, Classes) and job.dataset.schema.has_counts:  # for a second opinion
            self._auditing += text_costs.weighting(size_of(job.dataset))

        reuses_folds = job.judge.source == "folds" and self._views == 1
        judging = () if reuses_folds else job.judge.splits
        listing = (*spare_splits(folds), *(splits_to_hide(folds) if job.judge.test else ()))
        self._final_sizes = [self._rows, *(len(split.train) for split in (*judging, *listing))]

    @property
    def fit_sizes(self) -> list[int]:
        """The rows of each fit of a trial that is delivered: its folds, and those that follow."""
        return [*self._fold_sizes, *self._final_sizes]

    def starting_ray(self) -> float:
        return self.load * seconds_to_first_fold()

    def closing(self, listed_rows: int | None = None) -> float:
        """From a fitted model to the end, if the results cover so many rows, or all."""
        rows = (self._rows if listed_rows is None else listed_rows) + self._test_rows * self._views
        return self.load * (_PACKAGING + _PER_STORED_ROW * self._rows + self._auditing + self._per_row * rows)

    def searching(self, fold_seconds: float, slots: int) -> float:
        """From reading to a cross-validated model, where the plain one takes so long on a fold."""
        plain = fold_seconds * (1 + (self._rows / self._fold_sizes[0]) ** GROWTH)
        fits = sum((rows / self._fold_sizes[0]) ** GROWTH for rows in self.fit_sizes)
        return (
            plain
            + _RAY_SECONDS
            + _RIVALS * _IMBALANCE * fold_seconds * fits / min(slots, len(self._fold_sizes))
        )

    def completing(self, trial: Trial) -> float:
        """The CPU seconds of its other folds."""
        return sum(self._fit(trial, rows) for rows in self._fold_sizes[len(trial.folds) :])

    def refitting(self, trials: Sequence[Trial], slots: int) -> float:
        """The seconds that it takes to fit these to all rows, and to assess them."""
        fits = [self._fit(trial, rows) for trial in trials for rows in self._final_sizes]
        per_row = sum(trial.folds[0].scoring_seconds for trial in trials) / self._fold_test_rows
        predictions = 1 + self._views if self._views > 1 else 1  # also without each view
        return max([_IMBALANCE * sum(fits) / slots, *fits]) + per_row * self._test_rows * predictions

    def _fit(self, trial: Trial, rows: int) -> float:
        """Folds that follow time grow, so the latest two are most like it."""
        known = list(zip(trial.folds, self._fold_sizes, strict=False))[-2:]
        growth = 1 if trial.method in self._in_steps else GROWTH
        return fmean(fold.seconds_alone * (rows / size) ** growth for fold, size in known)
