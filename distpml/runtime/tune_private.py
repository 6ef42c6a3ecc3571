"""Tune's event loop, stepped by hand. Its private names are all here; tests/tuning/test_private.py pins them.

``Tuner.fit`` would take over the signals, write every trial out a second time, keep them all in memory, and
wait 15 seconds for running trials when told to stop.
"""

import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import ray
from ray import tune
from ray.tune.execution.tune_controller import TuneController
from ray.tune.experiment import Experiment, Trial
from ray.tune.search import Searcher, SearchGenerator


class _Controller(TuneController):
    def __init__(self, resources: tune.PlacementGroupFactory, **settings: Any) -> None:
        super().__init__(reuse_actors=True, **settings)
        # The searcher limits the trials in flight.
        self.update_max_pending_trials(sys.maxsize)
        # An actor costs seconds to start, and Tune ends one whenever no trial is ready for it.
        self._actor_cache.increase_max(resources, by=sys.maxsize)
        # Tune gives actors a runtime environment, which keeps them from taking a worker that is already up.
        self._class_cache = SimpleNamespace(get=cache(ray.remote))  # type: ignore[assignment]
        self._print_trial_errors = False

    def _maybe_reuse_cached_actor(self, trial: Trial) -> bool:
        """Tune would drop a starting actor for a free one, so short trials would never get all theirs."""
        starting = trial in self._trial_to_actor and trial not in self._resetting_trials
        return not starting and super()._maybe_reuse_cached_actor(trial)

    def _update_trial_queue(self, blocking: bool = False, timeout: int = 600) -> bool:
        """Blocking sleeps for a second at a time."""
        return super()._update_trial_queue(blocking=False)

    def checkpoint(self, force: bool = False, wait: bool = False) -> None:
        """The study is the record, so in place of saving finished trials, forget them."""
        for trial in [trial for trial in self._trials if trial.is_finished()]:
            self._trials.remove(trial)
            for holder in (
                self._live_trials,
                self._stopped_trials,
                self._failed_trials,
                self._trials_to_cache,
            ):
                holder.discard(trial)

    def kill_actors(self) -> None:
        """Their folds end with them."""
        self._actor_manager.cleanup()


@contextmanager
def tune_loop(
    trainable: type[tune.Trainable], searcher: Searcher, resources: Mapping[str, float]
) -> Iterator[Callable[[], None]]:
    """Yields a function that handles one event, or waits a tenth of a second for one."""
    group = tune.PlacementGroupFactory([dict(resources)])
    with tempfile.TemporaryDirectory(prefix="distpml-tune-") as scratch:
        experiment = Experiment(
            f"distpml-{uuid.uuid4().hex[:8]}",
            trainable,
            num_samples=sys.maxsize,
            resources_per_trial=group,
            storage_path=scratch,
            trial_dirname_creator=lambda trial: "trial",  # nothing is written there
        )
        generator = SearchGenerator(searcher)
        generator.add_configurations([experiment])
        controller = _Controller(group, search_alg=generator, storage=experiment.storage)
        try:
            yield controller.step
        finally:
            controller.kill_actors()
