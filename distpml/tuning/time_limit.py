"""What a time limit asks of the trials: which may go on, and when no more may start.

The finalists are the trials that would be delivered: the best, and for a blend the best of other methods.
They are given the time to complete their folds and to be refitted. Other trials get what that leaves.
"""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from math import inf
from statistics import median, stdev
from typing import Protocol

from distpml.evaluation.results import FoldScore, State, Trial
from distpml.tuning.limits import OUT_OF_TIME
from distpml.tuning.method_results import MethodResults, step_seconds

_MOST_FINALISTS = 5
_FINALISTS_SHARE = 0.4  # of the limit, for completing and refitting a blend
_CHEAP = 0.012  # of all the CPU time. A trial whose other folds take less completes them even so
_CHEAP_OPENING = 0.06  # the same for a portfolio's trial, which differs from the rest and so helps a blend
_LARGEST_SHARE = 0.25  # of the limit, for one fit of any method but the cheapest
_WORTH = 10  # times the seconds that the same step took the leading trials
_LEAST_WORTH = 3.0  # seconds; stopping compiled code costs a worker, and about this long
_LONGEST_LULL = 0.04  # of the limit. With less time left than this and than a trial takes, none starts
_NOTABLE = 0.015  # of the limit, for one fit
_DEARER = 2.5
_MARGIN = 1.1
_FAR = 2  # standard deviations of a trial's folds


class Costs(Protocol):
    blends: bool  # whether several trials may be refitted

    def completing(self, trial: Trial) -> float:
        """The CPU seconds of its other folds."""

    def refitting(self, trials: Sequence[Trial], slots: int) -> float:
        """The seconds that it takes to fit these to all rows, and to assess them."""


class Budget(Protocol):
    """The search's clock."""

    seconds: float

    @property
    def costs(self) -> Costs: ...

    def for_trials(self) -> float:
        """The seconds that are left for trials and for refitting."""


class TimeLimit:
    def __init__(self, budget: Budget, methods: Sequence[MethodResults]) -> None:
        self._budget = budget
        self._methods = methods
        self._slots = 1
        self._trial_seconds: deque[float] = deque([0.0], maxlen=9)
        self.finalists: list[Trial] = []  # best first
        self._needed = 0.0  # seconds, for them

    def review(self, running: Collection[int], slots: int) -> None:
        """Settle the finalists: the best that time allows, and then as many as a share of it does."""
        self._slots = slots
        left = self._budget.for_trials()
        # `_needs` counts a running fold whole, and would give up a dear trial that is on time.
        under_way = [each.number for each in self.finalists if each.folds and self._is_planned(each)]
        self.finalists = []
        ranked = self._ranked(lambda trial: trial.state is State.COMPLETE or trial.number in running)
        # A planned trial is unlike the others, so it adds more to the leader than a runner-up does.
        for trial in [*ranked[:1], *sorted(ranked[1:], key=self._is_planned, reverse=True)]:
            has_its_like = any(trial.method == other.method for other in self.finalists)
            if (has_its_like and not self._is_planned(trial)) or self._is_too_dear(trial):
                continue
            planned = self._needs([each for each in (*self.finalists, trial) if self._is_planned(each)])
            most = min(left, _FINALISTS_SHARE * self._budget.seconds + planned) if self.finalists else left
            is_last_hope = not self.finalists and trial.state is State.COMPLETE
            goes_on = trial.number in under_way and trial.number in running
            goes_on &= self._needs(self.finalists) < left
            if is_last_hope or goes_on or self._needs([*self.finalists, trial]) <= most:
                self.finalists.append(trial)
            if len(self.finalists) == (_MOST_FINALISTS if self._budget.costs.blends else 1):
                break
        self._needed = self._needs(self.finalists)
        if leader := self.unfinished_leader():
            self._needed = max(self._needed, self._budget.costs.refitting([leader], slots))

    def note_ended(self, trial: Trial) -> None:
        self._trial_seconds.append(trial.seconds)

    @property
    def slack(self) -> float:
        """The seconds until the finalists need every CPU."""
        return self._budget.for_trials() - _MARGIN * self._needed

    @property
    def allows_another_trial(self) -> bool:
        return self.slack > min(median(self._trial_seconds), _LONGEST_LULL * self._budget.seconds)

    def is_finalist(self, number: int) -> bool:
        return any(trial.number == number for trial in self.finalists)

    def objection(self, method: MethodResults, trial: Trial, rows: int | None, waited: float) -> str:
        """Why a running trial must stop, or nothing.

        ``rows`` is of the rung that it is on, and None on a fold. That fit has taken ``waited`` seconds.
        """
        if self.is_finalist(trial.number):
            return (
                f"{OUT_OF_TIME}: a fit was stopped after {waited:.2g} s"
                if self._is_stuck(trial, waited)
                else ""
            )
        if self.slack <= 0:
            return f"{OUT_OF_TIME} when the search ended"
        if trial.folds:
            share = _CHEAP_OPENING if self._budget.costs.blends and self._may_help(method, trial) else _CHEAP
            is_cheap = self._budget.costs.completing(trial) <= share * self._budget.seconds * self._slots
            if not is_cheap or self._is_stuck(trial, waited):
                return f"{OUT_OF_TIME} after {len(trial.folds)} of its folds"
            return ""
        if waited > self._worth(method, trial, rows) or not self._can_deliver(method, trial, waited):
            return f"{OUT_OF_TIME}: a fit was stopped after {waited:.2g} s"
        is_outrun = rows is None and self._is_outrun(method, trial)
        if is_outrun or (trial.rungs and not self._can_deliver(method, trial, method.fold_seconds(trial))):
            return f"{OUT_OF_TIME}: {trial.rungs[-1].rows:,} rows took {trial.rungs[-1].seconds:.2g} s"
        return ""

    def unfinished_leader(self) -> Trial | None:
        """A trial that time cut short, that is far ahead of every complete one, and that can be refitted."""
        best = next(iter(self._ranked(lambda trial: trial.state is State.COMPLETE)), None)
        for trial in self._ranked(lambda trial: trial.error.startswith(OUT_OF_TIME)):
            is_affordable = self._budget.costs.refitting([trial], self._slots) <= self._budget.for_trials()
            if is_affordable and (best is None or self._is_far_ahead(trial, best)):
                return trial
        return None

    def _is_far_ahead(self, trial: Trial, best: Trial) -> bool:
        ours = self._methods[0].gains(trial)
        theirs = self._methods[0].gains(best)
        lead = (sum(ours) - sum(theirs[: len(ours)])) / len(ours)
        far = self._far()
        return far is not None and lead > far and not self._has_rival_of_own(trial)

    def _has_rival_of_own(self, trial: Trial) -> bool:
        """Whether its method has a complete trial of a like cost, which can stand for it."""
        own = next(method for method in self._methods if method.space.name == trial.method)
        complete = (other for other in own.contenders if other.state is State.COMPLETE)
        return any(
            _DEARER * other.folds[0].seconds_alone > trial.folds[0].seconds_alone for other in complete
        )

    def _ranked(self, counts: Callable[[Trial], bool]) -> list[Trial]:
        """Each method's leading trials, best first."""
        scored = [
            (method.estimate(trial) or 0.0, trial)
            for method in self._methods
            for trial in method.contenders
            if counts(trial)
        ]
        return [trial for _, trial in sorted(scored, key=lambda pair: -pair[0])]

    def _needs(self, trials: Sequence[Trial]) -> float:
        if not trials:
            return 0.0
        completing = sum(map(self._budget.costs.completing, trials)) / self._slots
        running_folds = [trial.folds[-1].seconds for trial in trials if trial.state is not State.COMPLETE]
        # A blend often has a second trial of the best methods.
        members = [*trials, *(trial for trial in trials[: len(trials) // 2] if not self._is_planned(trial))]
        return max([completing, *running_folds]) + self._budget.costs.refitting(members, self._slots)

    def _may_help(self, method: MethodResults, trial: Trial) -> bool:
        """Whether it has a portfolio's settings, and is near the leader."""
        return method.is_opening(trial.number) and self._is_near(method, trial)

    def _is_planned(self, trial: Trial) -> bool:
        """A dear method's first trials are sized to the limit, and keep their time while near the leader."""
        method = next(method for method in self._methods if method.space.name == trial.method)
        is_first = trial.number in method.numbers[: max(method.openings, 1)]
        return (
            method.space.resumes
            and is_first
            and (self._is_near(method, trial) or self._is_level(method, trial))
        )

    def _is_level(self, method: MethodResults, trial: Trial) -> bool:
        """With the leader, as far as folds can tell. Where all methods are, the weakest one is no measure."""
        own, far = method.estimate(trial), self._far()
        bests = [other.best for other in self._methods if other.best is not None]
        return own is not None and far is not None and own > max(bests) - far

    def _far(self) -> float | None:
        """A lead that is no chance. All methods are asked, since one trial's folds may lie close by luck."""
        spreads = [stdev(gains) for method in self._methods for gains in method.leaders[:1] if len(gains) > 2]
        return _FAR * median(spreads) if spreads else None

    def _is_near(self, method: MethodResults, trial: Trial) -> bool:
        """Nearer to the leader than to the weakest method."""
        bests = [other.best for other in self._methods if other.best is not None]
        own = method.estimate(trial)
        return own is not None and 2 * own > max(bests) + min(bests)

    def _is_too_dear(self, trial: Trial) -> bool:
        """A third member adds little to a blend, so it may not cost much more than the leader."""
        if len(self.finalists) < 2 or self._is_planned(trial):
            return False
        most = max(_DEARER * self.finalists[0].folds[0].seconds_alone, _NOTABLE * self._budget.seconds)
        return trial.folds[0].seconds_alone > most

    def _is_outrun(self, method: MethodResults, trial: Trial) -> bool:
        """Whether the leader, of another method, did better on the last rung in a fraction of the time."""
        if not (trial.rungs and self.finalists) or self.finalists[0].method == trial.method:
            return False
        last = trial.rungs[-1]
        return last.seconds > _NOTABLE * self._budget.seconds and any(
            method.sign * (rung.score - last.score) > 0 and _DEARER * rung.seconds < last.seconds
            for rung in self.finalists[0].rungs
            if rung.rows == last.rows
        )

    def _is_stuck(self, trial: Trial, waited: float) -> bool:
        return waited > max(_WORTH * trial.folds[-1].seconds_alone, _LEAST_WORTH)

    def _worth(self, method: MethodResults, trial: Trial, rows: int | None) -> float:
        """The seconds that a first step is worth. A trial that has passed a rung may take longer."""
        times = [seconds for other in method.contenders if (seconds := step_seconds(other, rows))]
        return max(_WORTH * max(times[:3]), _LEAST_WORTH) if times and not trial.rungs else inf

    def _can_deliver(self, method: MethodResults, trial: Trial, seconds: float) -> bool:
        """If a fold takes so long. No method may take the time of the others; the cheapest is trusted."""
        is_cheapest = method is min(self._methods, key=lambda each: each.space.cost)
        if not is_cheapest and seconds > _LARGEST_SHARE * self._budget.seconds:
            return False
        assumed = replace(trial, folds=[FoldScore({}, 0.0, seconds)])
        return self._budget.costs.refitting([assumed], self._slots) <= self._budget.for_trials()
