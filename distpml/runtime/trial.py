"""A Tune trial. It holds no CPU: it sends its rungs and folds to workers, and judges the results in order."""

import time
from collections import deque
from dataclasses import replace
from functools import partial
from math import inf
from statistics import fmean
from typing import Any

import ray
from ray import tune

from distpml.evaluation.results import State
from distpml.metrics.prediction import Prediction
from distpml.model.recipe import Recipe
from distpml.runtime import fold_task
from distpml.tuning.limits import OUT_OF_TIME, TIMED_OUT
from distpml.tuning.plan import Outcome, Plan

_PATIENCE = 0.1  # seconds between looks for an idle CPU
_FOLD, _RUNG = "distpml.evaluation.scoring:score_fold", "distpml.evaluation.rungs:score_rung"


class FoldTrial(tune.Trainable):
    def step(self) -> dict[str, Any]:
        return {"outcome": run_trial(self.config["plan"]), "done": True}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True


def run_trial(plan: Plan) -> Outcome:
    outcome = plan.so_far or Outcome(State.PRUNED, [], 0.0)
    for rung in plan.rungs:
        answer = _Fit(plan, rung.patience, _RUNG, rung.recipe, rung.rows, plan.metric).answer()
        outcome = replace(outcome, seconds=outcome.seconds + answer.seconds)
        if answer.error.startswith(OUT_OF_TIME):
            return replace(outcome, error=answer.error)
        if answer.error:
            continue  # few rows may be the cause, and the first fold will tell
        outcome = replace(outcome, rungs=[*outcome.rungs, answer.value])
        if plan.sign * answer.value.score < rung.threshold:
            return outcome
        if answer.value.seconds > rung.slowest:
            return replace(outcome, error=f"{OUT_OF_TIME}: {rung.rows:,} rows took {answer.seconds:.2g} s")
    return _run_folds(plan, outcome)


def _run_folds(plan: Plan, outcome: Outcome) -> Outcome:
    """Folds may run ahead, but are judged strictly in order, so timing never changes the outcome."""
    predictions = [outcome.prediction] if outcome.prediction else []
    outcome, queue = replace(outcome, prediction=None, waits=False), _FoldQueue(plan, len(outcome.folds))
    try:
        for fold in range(len(outcome.folds), plan.n_folds):
            answer = queue.next(alone=fold == 0 and plan.wait_over < inf)
            outcome = replace(outcome, seconds=outcome.seconds + answer.seconds)
            if answer.error.startswith(OUT_OF_TIME):
                return replace(outcome, error=answer.error)
            if answer.error or plan.metric not in answer.value[0].metrics:
                error = answer.error or f"{plan.metric} is not finite"
                return replace(outcome, state=State.FAILED, error=f"fold {fold + 1}: {error}")
            score, prediction = answer.value
            outcome = replace(outcome, folds=[*outcome.folds, replace(score, node=answer.node)])
            predictions.append(prediction)
            gain = plan.sign * fmean(each.metrics[plan.metric] for each in outcome.folds)
            if fold < len(plan.thresholds) and gain < plan.thresholds[fold]:
                return outcome
            if fold == 0 and score.seconds_alone > plan.wait_over:
                return replace(outcome, prediction=prediction, waits=True)
        return replace(outcome, state=State.COMPLETE, prediction=Prediction.join(predictions))
    finally:
        queue.cancel()


class _Fit:
    """A job in a worker. ``patience`` is the search's own limit, which stops a trial without failing it."""

    def __init__(self, plan: Plan, patience: float, job: str, recipe: Recipe, *args: Any) -> None:
        self._patience = max(patience, 0.01) if patience < (plan.limits.seconds or inf) else None
        self._limits = replace(plan.limits, seconds=self._patience) if self._patience else plan.limits
        self._submit = partial(fold_task.submit, job, recipe, plan.folds, *args, limits=self._limits)
        # The limit may have to end the worker, and Ray would then start the same fit again.
        self.reference, self._sent = self._submit(retry=not self._patience), time.monotonic()

    def answer(self) -> fold_task.Answer:
        answer = fold_task.collect(self.reference, self._limits)
        if not self._patience:
            return answer
        if answer.died and time.monotonic() - self._sent < self._patience:
            answer = fold_task.collect(self._submit(), self._limits)
        elif answer.died:
            answer = fold_task.Answer(error=TIMED_OUT)
        if answer.error.startswith(TIMED_OUT):
            error = f"{OUT_OF_TIME}: a fit was stopped after {self._patience:.2g} s"
            return fold_task.Answer(error=error, seconds=self._patience)
        return answer


class _FoldQueue:
    """Keeps ``width`` folds in flight, and more while CPUs would otherwise stand idle."""

    def __init__(self, plan: Plan, first: int) -> None:
        self._plan = plan
        self._unsent = deque(range(first, plan.n_folds))
        self._sent: deque[_Fit] = deque()

    def next(self, alone: bool) -> fold_task.Answer:
        idle_before = False
        while self._unsent and not (alone and self._sent):
            references = [fit.reference for fit in self._sent]
            running = ray.wait(references, num_returns=len(references), timeout=0)[1] if references else []
            if references and references[0] not in running:
                break
            if len(running) < self._plan.width:
                self._send()
            elif not ray.wait(running, timeout=_PATIENCE)[0]:
                # A CPU is free for a moment between any two trials, so it has to be seen free twice.
                idle = ray.available_resources().get("CPU", 0) >= self._plan.limits.cpus
                if idle and idle_before:
                    self._send()
                idle_before = idle and not idle_before
        return self._sent.popleft().answer()

    def cancel(self) -> None:
        for fit in self._sent:
            fold_task.cancel(fit.reference)

    def _send(self) -> None:
        plan = self._plan
        self._sent.append(_Fit(plan, plan.patience, _FOLD, plan.recipe, self._unsent.popleft()))
