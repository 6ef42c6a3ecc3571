"""Runs campaigns on Ray Tune."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ray.tune.search import Searcher

from distpml.evaluation.results import State
from distpml.runtime.session import Session
from distpml.runtime.tune_loop import trial_loop
from distpml.tuning.campaign import Campaign
from distpml.tuning.capacity import Capacity
from distpml.tuning.plan import Outcome, Plan

_TRIAL_RETRIES = 2


def run_campaigns(
    session: Session,
    campaigns: Iterable[Campaign],
    should_stop: Callable[[], bool] = lambda: False,
    on_finished: Callable[[Campaign], None] = lambda campaign: None,
) -> None:
    """Run until every campaign is finished, or ``should_stop``, which is asked many times a second.

    A campaign is drawn from the iterable only when the earlier ones leave room. Trials that are cut short
    stay unfinished in their study, and run again when it is resumed.
    """
    searcher = _Searcher(session, campaigns)
    with trial_loop(searcher, session.trial_resources()) as step:
        while True:
            # Here rather than in Tune's callbacks, which would blame a full disk on the trial.
            searcher.record_outcomes()
            for campaign in searcher.take_finished():
                on_finished(campaign)
            if searcher.idle or should_stop():
                return
            step()


class _Searcher(Searcher):
    """Hands Tune the campaigns' plans, and the campaigns what truly became of them."""

    def __init__(self, session: Session, campaigns: Iterable[Campaign]) -> None:
        super().__init__()
        self._session, self._waiting = session, iter(campaigns)
        self._active: list[Campaign] = []
        self._drained = False
        self._running: dict[str, tuple[Campaign, Plan]] = {}
        self._ended: list[tuple[Campaign, Plan, Outcome | None]] = []
        self._again: list[tuple[Campaign, Plan]] = []
        self._losses: Counter[tuple[int, int]] = Counter()
        self._draw_campaign()

    @property
    def idle(self) -> bool:
        return self._drained and not self._active

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        work = self._again.pop() if self._again else self._next_work()
        if work is None:
            return None
        self._running[trial_id] = work
        return {"plan": work[1]}

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        self._ended.append(
            (*self._running.pop(trial_id), result["outcome"] if result and not error else None)
        )

    def record_outcomes(self) -> None:
        while self._ended:
            campaign, plan, outcome = self._ended.pop(0)
            if outcome is None:
                self._losses[id(campaign), plan.number] += 1
                if self._losses[id(campaign), plan.number] <= _TRIAL_RETRIES:
                    self._again.append((campaign, plan))
                    continue
                outcome = Outcome(State.FAILED, [], 0.0, "the process that ran the trial died on every try")
            campaign.record(plan.number, outcome)

    def take_finished(self) -> list[Campaign]:
        finished = [campaign for campaign in self._active if campaign.finished]
        self._active = [campaign for campaign in self._active if campaign not in finished]
        if not self._active:
            self._draw_campaign()
        return finished

    def _next_work(self) -> tuple[Campaign, Plan] | None:
        for campaign in self._active:  # grows as it is walked
            capacity = self._capacity(campaign)
            if len(self._running) >= capacity.trials:
                return None
            if plan := campaign.next_plan(capacity):
                return campaign, plan
            if campaign is self._active[-1] and len(self._active) <= capacity.trials:
                self._draw_campaign()
        return None

    def _capacity(self, campaign: Campaign) -> Capacity:
        rules = campaign.rules
        return Capacity.of(self._session.slots(rules.limits), rules.n_folds, self._session.may_grow)

    def _draw_campaign(self) -> None:
        campaign = next(self._waiting, None)
        self._drained = campaign is None
        if campaign is not None:
            self._active.append(campaign)
