"""Tune's scheduler: it answers each report of a trial with continue or stop."""

from dataclasses import replace
from typing import Any

import ray
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler

from distpml.runtime.searcher import StudySearcher

_LONGEST_IDLE = 60.0  # seconds for an actor on a worker, whose node an autoscaler cannot remove meanwhile


class PruningScheduler(FIFOScheduler):
    """Stops a trial that has ended, that is too far behind, or that there is no time for."""

    def __init__(self, searcher: StudySearcher) -> None:
        super().__init__()
        self._searcher = searcher
        self._newest: Trial | None = None

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        report = result["outcome"].take()
        running = self._searcher.running.get(trial.trial_id)
        if running is None:  # it only holds an actor for the next trial
            if result["age"] > _LONGEST_IDLE and result["node_ip"] != ray.util.get_node_ip_address():
                self._searcher.spare_actor()
                return self.STOP
            is_needed = self._searcher.has_more and not self._searcher.has_trial_ready()
            return self.CONTINUE if is_needed else self.STOP

        waited = running.take_report(report)
        outcome = running.outcome
        if outcome.has_ended or running.proposer.is_behind(running.plan.number, outcome):
            return self.STOP
        if lack := running.proposer.lack_of_time(running.plan.number, outcome, waited):
            running.outcome = replace(outcome, seconds=outcome.seconds + waited, error=lack)
            return self.STOP
        return self.CONTINUE

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        trial.update_resources(self._searcher.seats)  # `tune.with_resources` would make copies of them
        self._newest = trial

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        """The newest gets a free actor. An older one would give up the actor that is starting for it."""
        return self._newest if self._newest and self._newest.status == Trial.PENDING else None

    def __getstate__(self) -> dict[str, Any]:
        """Tune saves its configuration, which is never restored."""
        return {}
