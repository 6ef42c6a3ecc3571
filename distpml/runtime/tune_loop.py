"""Tune's event loop, stepped by hand.

``Tuner.fit`` would take over the signals, write every trial out a second time, keep them all in memory, and
wait 15 seconds for running trials when told to stop.
"""

import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Experiment, Trial
from ray.tune.search import Searcher, SearchGenerator

from distpml.environment import environment
from distpml.runtime import private
from distpml.runtime.private import CONTROLLER_PARTS as PARTS
from distpml.runtime.trial import FoldTrial, run_trial

# The searcher limits the trials in flight, and records their errors.
_SETTINGS = {"TUNE_MAX_PENDING_TRIALS_PG": str(sys.maxsize), "TUNE_PRINT_ALL_TRIAL_ERRORS": "0"}
Step = Callable[[], None]


def trial_loop(searcher: Searcher, resources: Mapping[str, float]) -> AbstractContextManager[Step]:
    """Yields a function that handles one event, or waits a tenth of a second for one."""
    kind = private.find("controller")
    parts = {*dir(kind), *kind.__init__.__code__.co_names} if kind else set()
    return (_on_tune if parts >= set(PARTS.values()) else _as_tasks)(searcher, resources)


@contextmanager
def _on_tune(searcher: Searcher, resources: Mapping[str, float]) -> Iterator[Step]:
    group = tune.PlacementGroupFactory([dict(resources)])
    with tempfile.TemporaryDirectory(prefix="distpml-tune-") as scratch:
        experiment = Experiment(
            f"distpml-{uuid.uuid4().hex[:8]}",
            FoldTrial,
            num_samples=sys.maxsize,
            resources_per_trial=group,
            storage_path=scratch,
            trial_dirname_creator=lambda trial: "trial",  # nothing is written there
        )
        generator = SearchGenerator(searcher)
        generator.add_configurations([experiment])
        with environment(_SETTINGS):
            controller = private.find("controller")(
                search_alg=generator, storage=experiment.storage, reuse_actors=True
            )
        _keep_actors(controller, group)
        next_trial = getattr(controller, PARTS["next_trial"])
        setattr(controller, PARTS["next_trial"], lambda blocking: next_trial())  # blocking sleeps a second
        controller.checkpoint = partial(_forget_finished, controller)
        try:
            yield controller.step
        finally:
            getattr(controller, PARTS["actors"]).cleanup()  # their folds end with them


def _keep_actors(controller: Any, group: tune.PlacementGroupFactory) -> None:
    """On a cluster, an actor costs seconds to start."""
    # Tune ends one whenever no trial is ready for it.
    getattr(controller, PARTS["actor_cache"]).increase_max(group, by=sys.maxsize)
    # It gives them a runtime environment, which keeps them from taking a worker that is already up.
    setattr(controller, PARTS["classes"], SimpleNamespace(get=cache(ray.remote)))
    reuse, controller.given_new_actors = getattr(controller, PARTS["reuse_actor"]), set()

    def reuse_unless_starting(trial: Trial) -> bool:
        """It would drop a starting actor for a free one, so short trials would never get all theirs."""
        if trial not in controller.given_new_actors and reuse(trial):
            return True
        controller.given_new_actors.add(trial)
        return False

    setattr(controller, PARTS["reuse_actor"], reuse_unless_starting)


def _forget_finished(controller: Any) -> None:
    """In place of saving them, since the study is the record."""
    trials = controller.get_trials()
    for trial in [trial for trial in trials if trial.is_finished()]:
        trials.remove(trial)
        for holder in vars(controller).values():
            if isinstance(holder, set):
                holder.discard(trial)


@contextmanager
def _as_tasks(searcher: Searcher, resources: Mapping[str, float]) -> Iterator[Step]:
    """For a Tune whose loop is not as we know it."""
    task = ray.remote(num_cpus=0, resources=dict(resources), max_retries=0)(run_trial)
    running: dict[Any, str] = {}

    def step() -> None:
        while isinstance(config := searcher.suggest(name := uuid.uuid4().hex), dict):
            running[task.remote(config["plan"])] = name
        for reference in ray.wait(list(running), timeout=0.1)[0]:
            name = running.pop(reference)
            try:
                searcher.on_trial_complete(name, {"outcome": ray.get(reference)})
            except ray.exceptions.RayError:
                searcher.on_trial_complete(name, error=True)

    try:
        yield step
    finally:
        for reference in running:
            ray.cancel(reference)
