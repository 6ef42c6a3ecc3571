"""A Tune trial. It holds no CPU: it sends its rungs and folds to workers, and reports after each."""

import time
from collections import Counter, deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Self

import ray
from ray import tune
from ray.util.placement_group import PlacementGroup

from distpml.evaluation.results import State
from distpml.metrics.prediction import Prediction
from distpml.runtime import fold_task
from distpml.tuning.plan import Outcome, Plan

_FOLD = "distpml.evaluation.scoring:score_fold"
_RUNG = "distpml.evaluation.rungs:score_rung"
_STAGE = "distpml.evaluation.stages:score_stage"
_LOOK = 0.1  # seconds between looks for an idle CPU
_HEARTBEAT = 0.02  # seconds between a trial's reports on a long fit, for each trial in flight
_IDLE = 0.05  # seconds between the reports of a trial without a plan
_OVERDUE = 2.0  # seconds, beyond twice the time of the trial's other fits
_MOST_COPIES = 3
_DRIVER_SEATS = 12  # actors on the driver's machine, where they outlive the workers
_SEAT = 0.001  # of the resource that names a machine
_COUNT_MAX_AGE = 1.0  # seconds


@dataclass
class Parcel:
    """Carries a plan or an outcome through Tune, which would copy it often and keep it to the end."""

    content: Any

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return "Parcel"

    def take(self) -> Any:
        content = self.content
        self.content = None
        return content


class _Seat(PlacementGroup):
    """One actor's placement group, which can be exchanged while Tune holds it."""

    __eq__ = object.__eq__  # not by its id, which changes
    __hash__ = object.__hash__

    def __init__(self, host: str) -> None:
        self.place(host)

    def place(self, host: str) -> None:
        super().__init__(ray.util.placement_group([{host: _SEAT}]).id)
        self.host = host


class Seats(tune.PlacementGroupFactory):
    """Places each new actor: the first few with the driver, and the rest in proportion to the slots.

    Tune sees one request for all trials, since it reuses an actor only for an equal one.
    A seat holds no CPU or memory, or trials could starve their folds and an autoscaler would add nodes.
    """

    def __init__(self) -> None:
        super().__init__([{}, {"seat": _SEAT}])  # the empty bundle lets an actor start in any group
        self._hosts: Mapping[str, int] = {}
        self._taken: list[_Seat] = []
        self._counted = time.monotonic()

    def follow(self, hosts: Mapping[str, int]) -> bool:
        """Takes the slots of the live machines, the driver's first. Returns whether one has left."""
        left = self._hosts.keys() - hosts.keys()
        self._hosts = hosts
        if left:
            self._drop_freed()
            # An actor that has yet to start would wait for ever, in a removed group too.
            for seat in self._taken:
                if seat.host in left:
                    ray.util.remove_placement_group(seat)
                    seat.place(self._next_host())
        return bool(left)

    def free_all(self) -> None:
        """Ends their actors too."""
        while self._taken:
            ray.util.remove_placement_group(self._taken.pop())

    def to_placement_group(self) -> PlacementGroup:
        if time.monotonic() - self._counted >= _COUNT_MAX_AGE:
            self._drop_freed()
        self._taken.append(_Seat(self._next_host()))
        return self._taken[-1]

    def __getstate__(self) -> dict[str, Any]:
        """Tune sends a copy along with every trial."""
        return {**super().__getstate__(), "_hosts": {}, "_taken": []}

    def _next_host(self) -> str:
        seated = Counter(seat.host for seat in self._taken)
        driver = next(iter(self._hosts))
        if seated[driver] < _DRIVER_SEATS:
            return driver
        loads = {host: (seated[host] + 1) / slots for host, slots in self._hosts.items() if slots}
        return min(loads, key=loads.__getitem__, default=driver)

    def _drop_freed(self) -> None:
        """Tune frees seats without a word."""
        held = {key for key, row in ray.util.placement_group_table().items() if row["state"] != "REMOVED"}
        self._taken = [seat for seat in self._taken if seat.id.hex() in held]
        self._counted = time.monotonic()


class FoldTrial(tune.Trainable):
    """Each step reports the outcome so far, or nothing if the next fit has not ended yet.

    The scheduler can so stop a trial at any time. A trial without a plan only keeps its actor alive.
    """

    def setup(self, config: dict[str, Any]) -> None:
        plan = config["plan"].content
        self._reports = run_trial(plan) if plan else _idle()
        self._began = time.monotonic()

    def step(self) -> dict[str, Any]:
        return {"outcome": Parcel(next(self._reports)), "age": time.monotonic() - self._began}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True

    def cleanup(self) -> None:
        self._reports.close()


def run_trial(plan: Plan) -> Generator[Outcome | None]:
    """Yields after each rung and fold, and None while one runs. Closing it cancels what is in flight."""
    outcome = Outcome()
    checkpoint = None  # it lives only here, so a trial that is stopped leaves no weights behind
    for rung in plan.rungs:
        recipe = replace(rung.recipe, checkpoint=checkpoint)
        with closing(
            _Fits(plan, [(_STAGE if rung.resumes else _RUNG, recipe, rung.rows, plan.metric)])
        ) as fits:
            answer = yield from fits.next_answer()
        outcome = replace(outcome, seconds=outcome.seconds + answer.seconds)
        if not answer.error:  # few rows may be the cause of an error, and the first fold will tell
            score, checkpoint = answer.value if rung.resumes else (answer.value, None)
            outcome = replace(outcome, rungs=[*outcome.rungs, score])
        yield outcome

    predictions = []
    recipes = [replace(plan.recipe, checkpoint=checkpoint), *[plan.recipe] * (plan.n_folds - 1)]
    with closing(_Fits(plan, [(_FOLD, recipe, fold) for fold, recipe in enumerate(recipes)])) as fits:
        for fold in range(1, plan.n_folds + 1):
            answer = yield from fits.next_answer()
            outcome = replace(outcome, seconds=outcome.seconds + answer.seconds)
            if answer.error or plan.metric not in answer.value[0].metrics:
                error = answer.error or f"{plan.metric} is not finite"
                yield replace(outcome, state=State.FAILED, error=f"fold {fold}: {error}")
                return
            score, prediction = answer.value
            predictions.append(prediction)
            outcome = replace(outcome, folds=[*outcome.folds, replace(score, node=answer.node)])
            if fold == plan.n_folds:
                outcome = replace(outcome, state=State.COMPLETE, prediction=Prediction.join(predictions))
            yield outcome


def _idle() -> Generator[None]:
    while True:
        time.sleep(_IDLE)
        yield


@dataclass
class _Fit:
    call: tuple[Any, ...]
    references: list[Any]  # of its copies. The first to end answers for all
    sent: float
    has_ended: bool = False


class _Fits:
    """Fits that may run side by side, and answer in order, so that timing never changes an outcome."""

    def __init__(self, plan: Plan, calls: Sequence[tuple[Any, ...]]) -> None:
        self._plan = plan
        self._unsent = deque(calls)
        self._sent: deque[_Fit] = deque()
        self._longest = 0.0  # seconds, of the fits that have ended

    def next_answer(self) -> Generator[None, None, fold_task.Answer]:
        """Yields now and then while it waits."""
        reported = time.monotonic()
        was_idle = False
        while not (self._sent and fold_task.finished(self._sent[0].references, 0)):
            running = self._running()
            if self._unsent and len(running) < self._plan.capacity.width:
                self._send_next()
            elif running and not fold_task.finished(
                [each for fit in running for each in fit.references], _LOOK
            ):
                # A CPU is free for a moment between any two trials, so it has to be seen free twice.
                is_idle = ray.available_resources().get("CPU", 0) >= self._plan.limits.cpus
                if is_idle and was_idle:
                    self._use_idle_cpu(running)
                was_idle = is_idle and not was_idle
            if time.monotonic() - reported > max(_HEARTBEAT * self._plan.capacity.trials, _LOOK):
                yield None
                reported = time.monotonic()
        return self._collect(self._sent.popleft())

    def close(self) -> None:
        unwanted = [reference for fit in self._sent for reference in fit.references]
        fold_task.cancel(unwanted, insist=self._plan.is_timed)

    def _running(self) -> list[_Fit]:
        for fit in self._sent:
            if not fit.has_ended and fold_task.finished(fit.references, 0):
                fit.has_ended = True
                self._longest = max(self._longest, time.monotonic() - fit.sent)
        return [fit for fit in self._sent if not fit.has_ended]

    def _use_idle_cpu(self, running: Sequence[_Fit]) -> None:
        """Ray takes many seconds to notice a lost node, so a cluster also runs overdue fits again."""
        if self._unsent:
            self._send_next()
        elif self._plan.capacity.is_cluster and self._longest:
            fit = min(running, key=lambda fit: fit.sent)
            is_overdue = time.monotonic() - fit.sent > 2 * self._longest + _OVERDUE
            if is_overdue and len(fit.references) < _MOST_COPIES:
                fit.references.append(self._submit(fit.call))
                fit.sent = time.monotonic()

    def _send_next(self) -> None:
        call = self._unsent.popleft()
        self._sent.append(_Fit(call, [self._submit(call)], time.monotonic()))

    def _submit(self, call: tuple[Any, ...]) -> Any:
        job, recipe, *arguments = call
        return fold_task.submit(job, recipe, self._plan.folds, *arguments, limits=self._plan.limits)

    def _collect(self, fit: _Fit) -> fold_task.Answer:
        first = fold_task.finished(fit.references, 0)[0]
        fold_task.cancel([reference for reference in fit.references if reference != first])
        answer = fold_task.collect(first, self._plan.limits)
        self._longest = max(self._longest, answer.seconds)
        return answer
