"""Against a clock, a dear trial waits after its first fold. Only the best are called back for the others.

Most new bests are soon beaten, and their other folds would have taken most of the time.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import Protocol

from distpml.evaluation.results import State, Trial
from distpml.tuning.plan import Outcome
from distpml.tuning.standing import Standing

_WAITING = 3  # trials of each method
_MOST_METHODS = 5
_CHEAP = 0.012  # of all the CPU time: a trial whose other folds take less does not wait
_SHARE_MEANWHILE = 0.2  # of the time spent so far, for completing a front-runner before the end
_FURTHER_SHARE = {True: 0.4, False: 0.15}  # of the limit, for all finalists; by whether they may be blended
_MARGIN = 1.1


class Budget(Protocol):
    seconds: float
    blends: bool

    def spare(self) -> float:
        """The seconds left for fitting."""

    def refitting(self, trials: Sequence[Trial], slots: int) -> float:
        """The seconds that it takes to deliver these."""


class Finals:
    def __init__(self, standings: Sequence[Standing], budget: Budget, n_folds: int) -> None:
        self._standings, self._budget, self._n_folds = standings, budget, n_folds
        self.waiting: dict[int, Outcome] = {}
        self.called: set[int] = set()  # back, and running
        self.finalists: list[Trial] = []  # what would be delivered, once complete; best first
        self.closing = False  # the finalists have the CPUs to themselves
        self._spent = 0.0  # by trials after they were called back

    def wait_over(self, slots: int) -> float:
        """The seconds of a first fold, beyond which its trial waits."""
        return _CHEAP * self._budget.seconds * slots / (self._n_folds - 1)

    def longest_fold(self, slots: int) -> float:
        """Of a trial that starts now, and can still be completed and refitted."""
        return max(self._budget.spare(), 0) / (2.5 + max((self._n_folds - 1) / slots, 1))

    def front_runners_fold(self) -> float:
        """Its seconds; endless while no trial has a fold."""
        firsts = [
            (each.best, each.contenders[0].folds[0].seconds_alone)
            for each in self._standings
            if each.contenders
        ]
        return max(firsts)[1] if firsts else float("inf")

    def outrun(self) -> list[int]:
        """The waiting trials that others have left behind."""
        kept = {trial.number for each in self._standings for trial in each.contenders[:_WAITING]}
        return sorted(self.waiting.keys() - kept)

    def review(self, slots: int) -> None:
        """Settle the finalists: the best that time allows, and then as many as a share of it does."""
        if self.closing and self.called:
            return
        self.closing, self.finalists = False, []
        spare, share = self._budget.spare(), _FURTHER_SHARE[self._budget.blends] * self._budget.seconds
        for trial in self._candidates():
            limit = min(spare, share) if self.finalists else spare
            is_only_hope = not self.finalists and trial.state is State.COMPLETE
            if is_only_hope or self._needs([*self.finalists, trial], slots) <= limit:
                self.finalists.append(trial)

    def slack(self, slots: int) -> float:
        """The seconds until the finalists must be called."""
        return self._budget.spare() - _MARGIN * self._needs(self.finalists, slots)

    def refitting(self, slots: int) -> float:
        return self._refitting(self.finalists, slots)

    def call(self, slots: int, is_last_call: bool) -> tuple[int, Outcome] | None:
        """A waiting trial that is to go on now, if any is."""
        due = [trial for trial in self.finalists if trial.number in self.waiting]
        self.closing |= bool(due) and is_last_call
        if not due:
            return None
        if not self.closing:
            allowed = _SHARE_MEANWHILE * sum(each.seconds for each in self._standings) - self._spent
            if self.called or self._rest(due[0]) > allowed:
                return None
        self._spent += self._rest(due[0])
        self.called.add(due[0].number)
        return due[0].number, self.waiting.pop(due[0].number)

    def _candidates(self) -> list[Trial]:
        """Each method's front-runner if they may be blended, and then the trials next to the best."""
        scored = [
            (standing.estimate(trial) or 0.0, trial)
            for standing in self._standings
            for trial in standing.contenders
            if trial.state is State.COMPLETE or trial.number in self.waiting or trial.number in self.called
        ]
        ranked = [trial for _, trial in sorted(scored, key=lambda pair: -pair[0])]
        firsts = self._members(ranked)
        ahead = next((n for n, trial in enumerate(ranked) if trial.state is State.COMPLETE), len(ranked))
        return [*firsts, *(trial for trial in ranked[: ahead + 1] if trial not in firsts)]

    def _members(self, trials: Sequence[Trial]) -> list[Trial]:
        firsts: dict[str, Trial] = {}
        for trial in trials:
            firsts.setdefault(trial.method, trial)
        return list(firsts.values())[: _MOST_METHODS if self._budget.blends else 1]

    def _needs(self, trials: Sequence[Trial], slots: int) -> float:
        rests = [self._rest(trial) for trial in trials]
        completing = max(sum(rests) / slots, max(rests, default=0) / (self._n_folds - 1 or 1))
        return completing + self._refitting(trials, slots)

    def _refitting(self, trials: Sequence[Trial], slots: int) -> float:
        """A blend often has a second trial of the best method."""
        members = self._members(trials)
        return self._budget.refitting([*members, *members[: len(members) > 1]], slots)

    def _rest(self, trial: Trial) -> float:
        """The CPU seconds of its other folds."""
        return (self._n_folds - len(trial.folds)) * fmean(fold.seconds_alone for fold in trial.folds)
