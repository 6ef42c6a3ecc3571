"""What a campaign is held to, and what that grants each trial."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf

from distpml.evaluation.results import Trial
from distpml.metrics.metric import Metric
from distpml.tuning.capacity import Capacity
from distpml.tuning.finals import Finals
from distpml.tuning.ladder import rungs_for, worth
from distpml.tuning.limits import OUT_OF_TIME, TIMED_OUT, FoldLimits
from distpml.tuning.plan import Plan
from distpml.tuning.standing import Standing

_MORE_TIME = 1.5
_LARGEST_SHARE = 0.25  # of a time budget, for one trial among several methods


@dataclass(frozen=True)
class Rules:
    metric: Metric
    n_folds: int
    seed: int
    trials: int | None  # in all, those of earlier calls included
    seconds: float | None = (
        None  # a time budget; with one, results count as they arrive and costs are measured
    )
    prune: bool = True
    limits: FoldLimits = FoldLimits()  # noqa: RUF009 (frozen)
    in_order: bool = False  # go through each space's grid in turn, as GridSearchCV does
    rungs: tuple[int, ...] = ()  # the rows of the subsamples that a trial may climb through
    fold_rows: int = 0  # that the first fold is trained on

    def ration(
        self,
        plan: Plan,
        standing: Standing,
        among: Collection[Standing],
        finals: Finals | None,
        capacity: Capacity,
    ) -> Plan:
        """The plan, with the rungs that it is to climb and the time that it may take."""
        sizes = self.rungs if self.prune else ()
        if self.seconds is None:
            return replace(plan, rungs=rungs_for(standing, plan.recipe, sizes, self.fold_rows, None))
        patience = wait_over = inf
        if finals and sizes:  # on data too small for rungs, one fold says too little to make a trial wait
            patience = finals.longest_fold(capacity.slots)
            if self.n_folds > 1 and capacity.width == 1:
                wait_over = finals.wait_over(capacity.slots)
        # No trial may take the time of the other methods; the cheapest is trusted.
        if standing is not min(among, key=lambda each: each.space.cost):
            folds = 1 if wait_over < inf else self.n_folds
            patience = min(patience, self.seconds * _LARGEST_SHARE * min(capacity.slots / folds, 1))
        rungs = rungs_for(standing, plan.recipe, sizes, self.fold_rows, patience)
        if self.prune and not rungs:
            patience = min(patience, worth(standing, None))
        return replace(plan, rungs=rungs, patience=patience, wait_over=wait_over)

    def give_more_time(self, trial: Trial) -> bool:
        """Whether the trial timed out, at a limit well under any that these set."""
        cut_at = trial.seconds - sum(fold.seconds for fold in trial.folds)
        share = self.seconds and self.seconds * _LARGEST_SHARE / self.n_folds
        limit = min(filter(None, (self.limits.seconds, share)), default=inf)
        return (TIMED_OUT in trial.error or OUT_OF_TIME in trial.error) and limit > _MORE_TIME * cut_at
