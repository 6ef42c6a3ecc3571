"""Tune's searcher, over the Optuna studies of one or more proposers."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ray.tune.search import Searcher

from distpml.evaluation.results import State
from distpml.runtime.session import Session
from distpml.runtime.trial import Parcel, Seats
from distpml.tuning.capacity import Capacity
from distpml.tuning.plan import Outcome, Plan
from distpml.tuning.proposer import Proposer

_RETRIES = 2  # of a trial whose own process died, counted since a node last left


@dataclass(eq=False)
class RunningTrial:
    proposer: Proposer
    plan: Plan
    losses: int = 0
    outcome: Outcome = field(default_factory=Outcome)  # its latest report
    reported: float | None = None  # when that came, or when it was first heard of

    def take_report(self, outcome: Outcome | None) -> float:
        """Returns the seconds that its present fit has taken."""
        now = time.monotonic()
        if outcome or self.reported is None:
            self.reported = now
        self.outcome = outcome or self.outcome
        return now - self.reported


class StudySearcher(Searcher):
    """Hands Tune the proposers' plans, and tells each proposer how its trials truly ended.

    Tune's own ``OptunaSearch`` records a stopped trial as complete, and repeats finished ones when restored.

    Args:
        session: Tells how many folds can run at once.
        proposers: The next is drawn only when the earlier ones leave room.
        on_finished: Gets each proposer that has nothing left to run.
    """

    def __init__(
        self, session: Session, proposers: Iterable[Proposer], on_finished: Callable[[Proposer], None]
    ) -> None:
        super().__init__()
        self._session = session
        self._waiting = iter(proposers)
        self._on_finished = on_finished
        self._active: list[Proposer] = []
        self._ready: deque[RunningTrial] = deque()
        self._parcels: dict[str, Parcel] = {}  # of every trial in flight
        self.running: dict[str, RunningTrial] = {}  # those of them that have a plan
        self._most_in_flight = 0
        self.seats = Seats()

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:  # type: ignore[override]
        self._drop_finished()
        if not self._active:
            return Searcher.FINISHED
        if self.seats.follow(self._session.trial_hosts(self._active[0].rules.limits)):
            # Ray may report an actor's death long before its node's, so the two cannot be matched.
            for trial in (*self.running.values(), *self._ready):
                trial.losses = 0
        if len(self._parcels) >= self._capacity(self._active[0]).trials:
            return None
        if self.has_trial_ready():
            self.running[trial_id] = self._ready.popleft()
            self._parcels[trial_id] = Parcel(self.running[trial_id].plan)
        elif not self.running:  # asking has shown that nothing is left
            return self.suggest(trial_id) if any(each.is_finished for each in self._active) else None
        elif self.has_more and len(self._parcels) < self._most_in_flight:
            # Tune ends an actor that has no trial, and a new one takes seconds to start.
            self._parcels[trial_id] = Parcel(None)
        else:
            return None
        self._most_in_flight = max(self._most_in_flight, len(self._parcels))
        return {"plan": self._parcels[trial_id]}

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        self._parcels.pop(trial_id).take()
        trial = self.running.pop(trial_id, None)
        if trial is None:
            return
        if error and trial.losses < _RETRIES:
            self._ready.append(RunningTrial(trial.proposer, trial.plan, trial.losses + 1))
            return
        if error:
            trial.outcome = replace(
                Outcome(), state=State.FAILED, error="the trial's process died on every try"
            )
        trial.proposer.tell(trial.plan.number, trial.outcome)

    @property
    def has_more(self) -> bool:
        return any(proposer.has_more for proposer in self._active)

    @property
    def is_finished(self) -> bool:
        self._drop_finished()
        return not self._active

    def has_trial_ready(self) -> bool:
        """Asks the proposers in turn, and draws another where they all must wait."""
        for proposer in self._active:  # grows as it is walked
            if self._ready:
                break
            capacity = self._capacity(proposer)
            if plan := proposer.ask(capacity):
                self._ready.append(RunningTrial(proposer, plan))
            elif proposer is self._active[-1] and len(self._active) <= capacity.trials:
                self._draw_proposer()
        return bool(self._ready)

    def spare_actor(self) -> None:
        """The idle trial that ends next gets no successor."""
        self._most_in_flight = len(self._parcels) - 1

    def lose_all(self) -> None:
        """Ends the actors, and has the trials in flight run again."""
        self.seats.free_all()
        for trial_id in list(self._parcels):
            self.on_trial_complete(trial_id, error=True)

    def drop_plans(self) -> None:
        """Before Tune saves its trials, which would keep the shared folds in memory for good."""
        for parcel in self._parcels.values():
            parcel.take()

    def save(self, checkpoint_path: str) -> None:
        """The study is the record."""

    def __getstate__(self) -> dict[str, Any]:
        """Tune saves its configuration, which is never restored."""
        return {}

    def _drop_finished(self) -> None:
        while self._active or self._draw_proposer():
            finished = [proposer for proposer in self._active if proposer.is_finished]
            if not finished:
                return
            for proposer in finished:
                self._active.remove(proposer)
                self._on_finished(proposer)

    def _draw_proposer(self) -> bool:
        proposer = next(self._waiting, None)
        if proposer:
            self._active.append(proposer)
        return proposer is not None

    def _capacity(self, proposer: Proposer) -> Capacity:
        return self._session.capacity(proposer.rules.limits, proposer.rules.n_folds)
