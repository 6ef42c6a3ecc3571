"""One study's course: which trial comes next, and what each result changes.

Trial n is proposed from exactly the trials up to n − lag, taken in order, and waits for them if it must.
So the trials depend on the seed and the concurrency, and not on which fold happened to finish first.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from distpml.evaluation.results import State, Trial
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe
from distpml.tuning.allocation import Standing, by_priority
from distpml.tuning.capacity import Capacity
from distpml.tuning.limits import TIMED_OUT, FoldLimits
from distpml.tuning.plan import Outcome, Plan
from distpml.tuning.pruning import thresholds
from distpml.tuning.sampler import Sampler
from distpml.tuning.space import Space
from distpml.tuning.study import Proposal, Study

_ALIKE_FAILURES = 5
_FOLD_OVERHEAD = 0.05  # seconds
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


class Campaign:
    """``on_prediction`` gets a complete trial's out-of-fold prediction before the trial is recorded, and
    ``on_trial`` gets every trial afterwards."""

    def __init__(
        self,
        study: Study,
        spaces: Sequence[Space],
        folds: Any,
        rules: Rules,
        on_trial: Callable[[Trial], None] = lambda trial: None,
        on_prediction: Callable[[int, Prediction], None] = lambda number, prediction: None,
    ) -> None:
        self.study, self.folds, self.rules = study, folds, rules
        self._on_trial, self._on_prediction = on_trial, on_prediction
        self._standings = {space.name: Standing(space, rules.metric) for space in spaces}
        self._samplers = {space.name: Sampler(space) for space in spaces}
        self._seen = 0  # in a repeatable search, every trial below this number has been taken in
        self._running: set[int] = set()
        self._failures: list[str] = []  # of this call, until a trial succeeds
        self._succeeded = any(trial.state is not State.FAILED for trial in study.trials.values())
        self.hopeless = False  # the first trials all failed alike

        for proposal in study.proposals:
            self._expect(proposal)
            if proposal.number in study.trials and self._has_more_time_now(study.trials[proposal.number]):
                self._samplers[proposal.method].release(proposal.point)
        budget = len(study.proposals) if rules.trials is None else rules.trials
        self._orphans = deque(p for p in study.proposals[:budget] if p.number not in study.trials)
        if rules.seconds is not None:
            for trial in study.finished():
                self._see(trial)

    @property
    def finished(self) -> bool:
        return self.hopeless or not (self._running or self._orphans or self._may_propose())

    def recipe(self, number: int) -> Recipe:
        proposal = self.study.proposals[number]
        return self._standings[proposal.method].space.recipe(proposal.point)

    def next_plan(self, capacity: Capacity) -> Plan | None:
        """The next trial to run, unless it has to wait or there is none."""
        if self.hopeless or not (self._orphans or self._may_propose()):
            return None
        number = self._orphans[0].number if self._orphans else len(self.study.proposals)
        if self.rules.seconds is None and not self._catch_up(number - self._lag(number, capacity)):
            return None
        proposal = self._orphans.popleft() if self._orphans else self._propose(number)
        if proposal is None:
            return None
        self._running.add(number)
        rules = self.rules
        return Plan(
            number=number,
            recipe=self.recipe(number),
            folds=self.folds,
            n_folds=rules.n_folds,
            metric=rules.metric.name,
            sign=rules.metric.sign,
            thresholds=thresholds(self._standings[proposal.method].leaders) if rules.prune else (),
            limits=self._limits(proposal.method, capacity),
            width=capacity.width,
        )

    def record(self, number: int, outcome: Outcome) -> None:
        if outcome.prediction is not None:
            self._on_prediction(number, outcome.prediction)
        trial = self.study.finish(number, outcome.state, outcome.folds, outcome.seconds, outcome.error)
        self._running.remove(number)
        if self.rules.seconds is not None:
            self._see(trial)
        self._succeeded |= trial.state is not State.FAILED
        if not self._succeeded:
            self._failures.append(re.sub(r"[\d.e+-]+", "", trial.error))
            enough = len(self._failures) >= max(_ALIKE_FAILURES, 2 * len(self._standings))
            self.hopeless = enough and len(set(self._failures)) <= len(self._standings)
        self._on_trial(trial)

    def _has_more_time_now(self, trial: Trial) -> bool:
        """Whether the trial timed out, at a limit well under any that this call sets."""
        cut_at = trial.seconds - sum(fold.seconds for fold in trial.folds)
        share = self.rules.seconds and self.rules.seconds * _LARGEST_SHARE / self.rules.n_folds
        limit = min(filter(None, (self.rules.limits.seconds, share)), default=float("inf"))
        return TIMED_OUT in trial.error and limit > _MORE_TIME * cut_at

    def _may_propose(self) -> bool:
        within_budget = self.rules.trials is None or len(self.study.proposals) < self.rules.trials
        return within_budget and not all(standing.used_up for standing in self._standings.values())

    def _lag(self, number: int, capacity: Capacity) -> int:
        """Short while every result teaches much; then long enough for quick trials to pass a slow one."""
        if number < len(self._standings):
            return number + 1
        return min(max(number // 3, 2 * capacity.trials), 4 * capacity.trials)

    def _catch_up(self, last: int) -> bool:
        while self._seen <= last and self._seen in self.study.trials:
            self._see(self.study.trials[self._seen])
            self._seen += 1
        return self._seen > last

    def _propose(self, number: int) -> Proposal | None:
        rules, standings = self.rules, list(self._standings.values())
        for standing in standings if rules.in_order else by_priority(standings, rules.seconds is not None):
            sampler = self._samplers[standing.space.name]
            point = sampler.next_in_grid() if rules.in_order else sampler.ask((rules.seed, number))
            if point is not None:
                return self._expect(self.study.propose(standing.space, point))
            standing.used_up = True
        return None

    def _expect(self, proposal: Proposal) -> Proposal:
        self._standings[proposal.method].proposed += 1
        self._samplers[proposal.method].expect(proposal.number, proposal.point)
        return proposal

    def _see(self, trial: Trial) -> None:
        # Measured time would keep a search from repeating, so it counts only against a clock.
        measured = trial.seconds / max(len(trial.folds), 1) if self.rules.seconds is not None else 0.0
        gain = self._standings[trial.method].see(trial)
        self._samplers[trial.method].show(trial.number, gain, _FOLD_OVERHEAD + measured)

    def _limits(self, method: str, capacity: Capacity) -> FoldLimits:
        """Against a clock, no trial may take the time of the other methods; the cheapest is trusted."""
        limits, budget = self.rules.limits, self.rules.seconds
        cheapest = min(self._standings.values(), key=lambda standing: standing.space.cost)
        if budget is None or method == cheapest.space.name:
            return limits
        share = budget * _LARGEST_SHARE * min(capacity.slots / self.rules.n_folds, 1)
        return replace(limits, seconds=min(share, limits.seconds or share))
