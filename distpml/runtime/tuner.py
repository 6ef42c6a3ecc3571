"""Runs the trials of proposers with Ray Tune's ``Tuner``."""

import logging
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

import ray
from ray import tune
from ray.exceptions import ObjectLostError, OutOfMemoryError

from distpml.environment import environment
from distpml.runtime import private
from distpml.runtime.scheduler import PruningScheduler
from distpml.runtime.searcher import StudySearcher
from distpml.runtime.session import Session
from distpml.runtime.trial import FoldTrial
from distpml.tuning.proposer import Proposer

_SETTINGS = {
    "TUNE_MAX_PENDING_TRIALS_PG": str(sys.maxsize),  # the searcher limits the trials in flight
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints a table on errors, however quiet it is to be
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",  # the searcher runs lost trials again
    # The study is the record, so Tune needs to write none.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": str(2**31),
}


def run_trials(
    session: Session,
    proposers: Iterable[Proposer],
    on_finished: Callable[[Proposer], None] = lambda proposer: None,
    meanwhile: Callable[[], None] = lambda: None,
) -> None:
    """Run until every proposer is finished. ``meanwhile`` is called many times a second.

    After an error or Ctrl-C, the trials in flight stay unfinished in their study, and run again on resuming.
    """
    searcher = StudySearcher(session, proposers, on_finished)
    if searcher.is_finished:
        return
    stopper = _Stopper(searcher, meanwhile)
    stopper.watch(searcher, "suggest", answer=searcher.FINISHED)
    stopper.watch(searcher, "on_trial_complete", answer=None)
    plain_actor = cache(ray.remote)
    with (
        tempfile.TemporaryDirectory(prefix="distpml-tune-") as scratch,
        environment(_SETTINGS),
        _quiet(),
        private.replaced(trial_class=lambda _, trainable: plain_actor(trainable)),
        _on_interrupt(lambda: stopper.fail(KeyboardInterrupt())),
    ):
        while not _fit(searcher, stopper, scratch):
            searcher.lose_all()
            if stopper.stop_all():
                break
    if stopper.error:
        raise stopper.error


def _fit(searcher: StudySearcher, stopper: "_Stopper", scratch: str) -> bool:
    """False if Tune gave up over a report that was lost with its node, or an actor ended for memory."""
    scheduler = PruningScheduler(searcher)
    stopper.watch(scheduler, "on_trial_result", answer=scheduler.CONTINUE)
    try:
        tune.Tuner(
            FoldTrial,
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=scheduler,
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: "trial",  # nothing is written there
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                stop=stopper,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        ).fit()
    except RuntimeError as error:
        if isinstance(error.__cause__, ObjectLostError | OutOfMemoryError):
            return False
        raise
    return True


class _Stopper(tune.Stopper):
    """Ends the run when nothing is left, or after an error of the driver's, such as a full disk."""

    def __init__(self, searcher: StudySearcher, meanwhile: Callable[[], None]) -> None:
        self._searcher = searcher
        self._meanwhile = meanwhile
        self.error: BaseException | None = None
        self.watch(self, "_is_finished", answer=True)

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        is_over = self._is_finished() or self.error is not None
        if is_over:
            self._searcher.drop_plans()
        return is_over

    def __getstate__(self) -> dict[str, Any]:
        """Tune saves its configuration, which is never restored."""
        return {}

    def fail(self, error: BaseException) -> None:
        self.error = self.error or error

    def watch(self, owner: object, name: str, answer: object) -> None:
        """Keep an error of this method from Tune, which would blame it on a trial and go on."""
        method = getattr(owner, name)

        @wraps(method)
        def watched(*args: Any, **keywords: Any) -> object:
            try:
                return answer if self.error else method(*args, **keywords)
            except Exception as error:
                self.fail(error)
                return answer

        setattr(owner, name, watched)

    def _is_finished(self) -> bool:
        self._meanwhile()
        return self._searcher.is_finished


@contextmanager
def _on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C lets Tune end its actors, which it would leave behind. Tune also takes SIGUSR1."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGUSR1)}

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, handlers[signal.SIGINT])
        react()

    if callable(handlers[signal.SIGINT]):
        signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def _quiet() -> Iterator[None]:
    """Tune reports on files that it was told not to write, and on errors that the searcher records."""
    logger = logging.getLogger("ray.tune")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"ray\.")
            yield
    finally:
        logger.setLevel(level)
