"""A Tune trial. It holds no CPU: it sends its folds to workers, and judges their results in order."""

from collections import deque
from dataclasses import replace
from statistics import fmean
from typing import Any

import ray
from ray import tune

from distpml.evaluation.results import FoldScore, State
from distpml.metrics.prediction import Prediction
from distpml.runtime import fold_task
from distpml.tuning.plan import Outcome, Plan

_PATIENCE = 0.1  # seconds between looks for an idle CPU


class FoldTrial(tune.Trainable):
    def step(self) -> dict[str, Any]:
        return {"outcome": run_trial(self.config["plan"]), "done": True}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True


def run_trial(plan: Plan) -> Outcome:
    """Folds may run ahead, but are judged strictly in order, so timing never changes the outcome."""
    queue = _FoldQueue(plan)
    scores: list[FoldScore] = []
    predictions: list[Prediction] = []
    seconds = 0.0
    try:
        for fold in range(plan.n_folds):
            answer = queue.next()
            seconds += answer.seconds
            if answer.error or plan.metric not in answer.value[0].metrics:
                error = answer.error or f"{plan.metric} is not finite"
                return Outcome(State.FAILED, scores, seconds, f"fold {fold + 1}: {error}")
            scores.append(replace(answer.value[0], node=answer.node))
            predictions.append(answer.value[1])
            gain = plan.sign * fmean(score.metrics[plan.metric] for score in scores)
            if fold < len(plan.thresholds) and gain < plan.thresholds[fold]:
                return Outcome(State.PRUNED, scores, seconds)
        return Outcome(State.COMPLETE, scores, seconds, prediction=Prediction.join(predictions))
    finally:
        queue.cancel()


class _FoldQueue:
    """Keeps ``width`` folds in flight, and more while CPUs would otherwise stand idle."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._unsent = deque(range(plan.n_folds))
        self._sent: deque[Any] = deque()

    def next(self) -> fold_task.Answer:
        idle_before = False
        while self._unsent:
            running = (
                ray.wait(list(self._sent), num_returns=len(self._sent), timeout=0)[1] if self._sent else []
            )
            if self._sent and self._sent[0] not in running:
                break
            if len(running) < self._plan.width:
                self._send()
            elif not ray.wait(running, timeout=_PATIENCE)[0]:
                # A CPU is free for a moment between any two trials, so it has to be seen free twice.
                idle = ray.available_resources().get("CPU", 0) >= self._plan.limits.cpus
                if idle and idle_before:
                    self._send()
                idle_before = idle and not idle_before
        return fold_task.collect(self._sent.popleft(), self._plan.limits)

    def cancel(self) -> None:
        for reference in self._sent:
            fold_task.cancel(reference)

    def _send(self) -> None:
        plan, job = self._plan, "distpml.evaluation.scoring:score_fold"
        self._sent.append(
            fold_task.submit(job, plan.recipe, plan.folds, self._unsent.popleft(), limits=plan.limits)
        )
