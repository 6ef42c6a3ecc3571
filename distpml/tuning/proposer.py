"""Asks the samplers for the trials of one study, and tells the study and the samplers how they ended."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from distpml.evaluation.results import State, Trial
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe
from distpml.tuning.allocation import by_priority
from distpml.tuning.capacity import Capacity
from distpml.tuning.halving import rung_thresholds, rungs_for
from distpml.tuning.limits import OUT_OF_TIME, TIMED_OUT
from distpml.tuning.method_results import MethodResults
from distpml.tuning.plan import Outcome, Plan
from distpml.tuning.pruning import Pruner, fold_thresholds
from distpml.tuning.rules import Rules
from distpml.tuning.sampler import Sampler
from distpml.tuning.space import Point, Space
from distpml.tuning.study import Proposal, Study
from distpml.tuning.time_limit import Budget, TimeLimit

_ALIKE_FAILURES = 5
_FOLD_OVERHEAD = 0.05  # seconds
_MORE_TIME = 1.5  # times what a trial had when it timed out


class Proposer:
    """The ask-and-tell side of a search, without Ray.

    Without a time limit, trial n is proposed from exactly the trials up to n − lag, and waits for them if it
    must. So a seed gives the same trials, whichever fold happens to finish first. With a limit, results count
    as they arrive.

    Args:
        study: The record. What it holds already is taken in, and its unfinished trials run again.
        spaces: One for each method.
        folds: A reference to the shared folds, for the plans.
        rules: The metric, the number of trials, and what may be pruned.
        on_trial: Gets each trial once it is recorded.
        on_prediction: Gets a complete trial's out-of-fold prediction before the trial is recorded.
        budget: The clock, if there is a time limit.
    """

    def __init__(
        self,
        study: Study,
        spaces: Sequence[Space],
        folds: Any,
        rules: Rules,
        on_trial: Callable[[Trial], None] = lambda trial: None,
        on_prediction: Callable[[int, Prediction], None] = lambda number, prediction: None,
        budget: Budget | None = None,
    ) -> None:
        self.study = study
        self.folds = folds
        self.rules = rules
        self._on_trial = on_trial
        self._on_prediction = on_prediction
        self._methods = {space.name: MethodResults(space, rules.metric) for space in spaces}
        self._samplers = {space.name: Sampler(space) for space in spaces}
        self.time_limit = TimeLimit(budget, list(self._methods.values())) if budget else None
        self._slots = 1
        self._running: dict[int, tuple[Plan, Pruner]] = {}
        self._seen = study.first  # without a time limit, every trial below this number has been taken in
        self._failures: list[str] = []  # of this call, until a trial succeeds

        proposals = study.proposals[study.first :]
        for proposal in proposals:
            self._expect(proposal)
        for trial in study.finished():
            if self._has_more_time_now(trial):
                self._samplers[trial.method].release(study.proposals[trial.number].point)
            if self.time_limit:
                self._see(trial)
        due = study.proposals[study.first : rules.trials]
        self._unfinished = deque(proposal for proposal in due if proposal.number not in study.trials)
        self._first_points = deque([*self._best_outdated(), *self._short_of_time()])

    @property
    def has_more(self) -> bool:
        """Whether a trial is still to be proposed, if only once others have ended."""
        if self._fails_throughout or (self.time_limit and not self.time_limit.allows_another_trial):
            return False
        is_within_budget = self.rules.trials is None or len(self.study.proposals) < self.rules.trials
        return bool(self._unfinished) or (is_within_budget and not self.has_tried_everything)

    @property
    def has_tried_everything(self) -> bool:
        return all(method.used_up for method in self._methods.values())

    @property
    def is_finished(self) -> bool:
        return self._fails_throughout or not (self._running or self.has_more)

    def recipe(self, number: int) -> Recipe:
        proposal = self.study.proposals[number]
        return self._methods[proposal.method].space.recipe(proposal.point)

    def ask(self, capacity: Capacity) -> Plan | None:
        """The next trial to run. None if there is none, or if it must wait for the results of others."""
        self._slots = capacity.slots
        if self.rules.grows and capacity.default_trials > (self.rules.trials or 0):
            self.rules = replace(self.rules, trials=capacity.default_trials)
        self._review()
        if not self.has_more:
            return None
        number = self._unfinished[0].number if self._unfinished else len(self.study.proposals)
        if not self.time_limit and not self._take_in_up_to(number - self._lag(number, capacity)):
            return None
        proposal = self._unfinished.popleft() if self._unfinished else self._propose(number)
        if proposal is None:
            return None

        method = self._methods[proposal.method]
        plan = self.plan(number, capacity)
        plan = replace(plan, rungs=rungs_for(method, plan.recipe, self.rules, plan.is_timed))
        pruner = Pruner(self.rules.metric)
        if self.rules.prune:
            rungs = rung_thresholds(method, plan.recipe, plan.rungs)
            is_for_a_blend = self.rules.blends and method.is_opening(number)
            pruner = Pruner(
                self.rules.metric, rungs, () if is_for_a_blend else fold_thresholds(method.leaders)
            )
        self._running[number] = plan, pruner
        return plan

    def plan(self, number: int, capacity: Capacity) -> Plan:
        """Of all the folds of a trial that has been proposed."""
        rules = self.rules
        return Plan(
            number=number,
            recipe=self.recipe(number),
            folds=self.folds,
            n_folds=rules.n_folds,
            metric=rules.metric.name,
            limits=rules.limits,
            capacity=capacity,
            is_timed=self.time_limit is not None,
        )

    def is_behind(self, number: int, outcome: Outcome) -> bool:
        """Whether a running trial is to be pruned for its scores."""
        return self._running[number][1].prunes(outcome)

    def lack_of_time(self, number: int, outcome: Outcome, waited: float) -> str:
        """Why there is no time for a running trial, if so. Its present fit has taken ``waited`` seconds."""
        if not self.time_limit:
            return ""
        trial = self.study.so_far(number, outcome)
        method = self._methods[trial.method]
        if trial.folds:
            method.see(trial)
        self._review()
        if not self.rules.prune and self.time_limit.slack > 0:
            return ""
        climbed = trial.rungs[-1].rows if trial.rungs else 0
        ahead = [rung.rows for rung in self._running[number][0].rungs if rung.rows > climbed]
        return self.time_limit.objection(
            method, trial, ahead[0] if ahead and not trial.folds else None, waited
        )

    def tell(self, number: int, outcome: Outcome) -> None:
        """Record how a trial ended."""
        del self._running[number]
        if outcome.prediction is not None:
            self._on_prediction(number, outcome.prediction)
        trial = self.study.finish(number, outcome)
        if self.time_limit:
            self._see(trial)
            self._review()
        if trial.state is State.FAILED:
            self._failures.append(re.sub(r"[\d.e+-]+", "", trial.error))
        self._on_trial(trial)

    @property
    def _fails_throughout(self) -> bool:
        """Whether the first trials have all failed, and each method's in the same way."""
        if len(self._failures) < max(_ALIKE_FAILURES, 2 * len(self._methods)):
            return False
        have_all_failed = all(trial.state is State.FAILED for trial in self.study.trials.values())
        return have_all_failed and len(set(self._failures)) <= len(self._methods)

    def _review(self) -> None:
        if self.time_limit:
            self.time_limit.review(self._running, self._slots)

    def _has_more_time_now(self, trial: Trial) -> bool:
        """Than when an earlier call stopped it."""
        if OUT_OF_TIME in trial.error:
            return True
        had = trial.seconds - sum(fold.seconds for fold in trial.folds)
        limit = self.rules.limits.seconds
        return TIMED_OUT in trial.error and (limit is None or limit > _MORE_TIME * had)

    def _best_outdated(self) -> list[tuple[Space, Point]]:
        """The best settings of each method that has had no trial since."""
        starts = []
        for trial in () if self.rules.in_order else self.study.best_outdated():
            method = self._methods.get(trial.method)
            if method and not method.proposed:
                starts.append((method.space, self._samplers[trial.method].nearest(trial.params)))
        return starts

    def _short_of_time(self) -> list[tuple[Space, Point]]:
        """The leading settings of each method that an earlier call left without a complete trial."""
        starts = []
        for name, method in self._methods.items():
            own = [trial for trial in self.study.finished() if trial.method == name]
            if own and own[-1].error.startswith(OUT_OF_TIME) and not self.rules.metric.ranked(own):
                leader = [*method.contenders, *own][0]
                starts.append((method.space, self.study.proposals[leader.number].point))
        return starts

    def _lag(self, number: int, capacity: Capacity) -> int:
        """Short while every result teaches much; then long enough for quick trials to pass a slow one."""
        count = number - self.study.first
        if count < len(self._methods):
            return count + 1
        return min(max(count // 3, 2 * capacity.trials), 4 * capacity.trials)

    def _take_in_up_to(self, last: int) -> bool:
        """In order. False if one of them is still running."""
        while self._seen <= last and self._seen in self.study.trials:
            self._see(self.study.trials[self._seen])
            self._seen += 1
        return self._seen > last

    def _propose(self, number: int) -> Proposal | None:
        if self._first_points:
            return self._expect(self.study.propose(*self._first_points.popleft()))
        methods = list(self._methods.values())
        for method in methods:
            method.used_up |= method.proposed >= method.space.most_trials
        methods = [method for method in methods if not method.used_up]
        if not self.rules.in_order:
            methods = by_priority(methods, by_clock=self.time_limit is not None)
        for method in methods:
            sampler = self._samplers[method.space.name]
            point = sampler.next_in_grid() if self.rules.in_order else sampler.ask((self.rules.seed, number))
            if point is not None:
                return self._expect(self.study.propose(method.space, point))
            method.used_up = True
        return None

    def _expect(self, proposal: Proposal) -> Proposal:
        self._methods[proposal.method].numbers.append(proposal.number)
        self._samplers[proposal.method].expect(proposal.number, proposal.point)
        return proposal

    def _see(self, trial: Trial) -> None:
        """Let a trial that has ended steer the next proposals."""
        method = self._methods[trial.method]
        method.see(trial)
        cost = _FOLD_OVERHEAD
        if self.time_limit:  # measured time would keep any other search from repeating
            self.time_limit.note_ended(trial)
            cost += method.fold_seconds(trial)
        self._samplers[trial.method].show(trial.number, method.estimate(trial), cost)
        if not (self.rules.rungs and trial.folds):
            return
        # The gains of trials that stopped short are estimates, which this result may change.
        leaders = [each.leaders[0] for each in self._methods.values() if each.leaders]
        for each in self._methods.values():
            each.borrowed = max(leaders, key=fmean, default=[])
            if each is method or trial.state is State.COMPLETE:
                self._samplers[each.space.name].revise(each.estimate_of)
