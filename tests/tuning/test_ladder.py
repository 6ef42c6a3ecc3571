"""Rungs and finals against real Optuna, on a clock that only the trials' own seconds move."""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pytest

from distpml.evaluation.results import FoldScore, RungScore, State
from distpml.tasks.catalog import METRICS
from distpml.tuning.campaign import Campaign
from distpml.tuning.capacity import Capacity
from distpml.tuning.limits import OUT_OF_TIME
from distpml.tuning.plan import Outcome
from distpml.tuning.rules import Rules
from distpml.tuning.space import Choice, Parameter, Range, Space
from distpml.tuning.study import Study

ROWS = 16_000
RULES = Rules(METRICS["rmse"], 5, seed=0, trials=40, rungs=(1000, 4000), fold_rows=ROWS)
CAPACITY = Capacity.of(1, 5, may_grow=False)
FOLD_EFFECTS = (0.5, -0.3, 0.1, 0.4, -0.7)


@dataclass
class Budget:
    seconds: float
    blends: bool = False
    spent: float = 0.0

    def spare(self):
        return self.seconds - self.spent

    def refitting(self, trials, slots):
        return sum(1.5 * trial.folds[0].seconds for trial in trials)


def method(name, floor=1.0, hunger=0.0, cost=1.0, **choices):
    """Its error lies ``hunger`` higher on the first rung than on all rows."""
    parameters = (
        Parameter("x", Range(-5, 5)),
        *(Parameter(key, Choice(own)) for key, own in choices.items()),
    )
    defaults = {"x": 4, "rounds": 100, **{key: own[0] for key, own in choices.items()}}
    fixed = {"floor": floor, "hunger": hunger, "cost": cost}
    return Space(name, "unused:Unused", parameters, fixed, defaults, False, cost, rounds="rounds")


def error(params, rows):
    floor, hunger = (0.5, 3) if params.get("deep") else (params["floor"], params["hunger"])
    return floor + (params["x"] - 1) ** 2 / 10 + hunger * np.log(ROWS / rows) / np.log(16)


def play(plan):
    params, so_far = plan.recipe.params, plan.so_far or Outcome(State.PRUNED, [], 0.0)
    rungs, folds = list(so_far.rungs), list(so_far.folds)

    def ended(state=State.PRUNED, **more):
        return Outcome(state, folds, sum(fit.seconds for fit in (*rungs, *folds)), rungs=rungs, **more)

    for rung in plan.rungs:
        rungs.append(RungScore(rung.rows, error(params, rung.rows), 0, params["cost"] * rung.rows / ROWS))
        if -rungs[-1].score < rung.threshold:
            return ended()
        if rungs[-1].seconds > rung.slowest:
            return ended(error=OUT_OF_TIME)
    for fold in range(len(folds), plan.n_folds):
        folds.append(FoldScore({"rmse": error(params, ROWS) + FOLD_EFFECTS[fold]}, 0, params["cost"]))
        if fold < len(plan.thresholds) and -fmean(f.metrics["rmse"] for f in folds) < plan.thresholds[fold]:
            return ended()
        if fold == 0 and params["cost"] > plan.wait_over:
            return ended(waits=True)
    return ended(State.COMPLETE)


def run(spaces, rules=RULES, budget=None, path=None, stop_after=None):
    study = Study(path, "rmse", -1)
    rules = replace(rules, trials=None, seconds=budget.seconds) if budget else rules
    campaign = Campaign(study, spaces, None, rules, budget=budget)
    while not campaign.finished and len(study.trials) != stop_after:
        if plan := campaign.next_plan(CAPACITY):
            outcome = play(plan)
            if budget:
                budget.spent += outcome.seconds - (plan.so_far.seconds if plan.so_far else 0)
            campaign.record(plan.number, outcome)
    campaign.close()
    return study.finished()


def best(trials):
    return RULES.metric.ranked(trials)[0]


def test_rungs_find_the_optimum_for_less_and_no_rung_gives_a_score():
    climbed, flat = run([method("a")]), run([method("a")], replace(RULES, rungs=()))
    assert abs(best(climbed).params["x"] - 1) < 0.3
    assert sum(trial.seconds for trial in climbed) < 0.9 * sum(trial.seconds for trial in flat)
    stopped = [trial for trial in climbed if not trial.folds]
    assert len(stopped) > 10
    assert all(trial.rungs and trial.score("rmse") is None for trial in stopped)


@pytest.mark.parametrize("seconds", [None, 150])
def test_a_method_that_wins_only_on_many_rows_wins(seconds):
    spaces = [method("quick learner"), method("late bloomer", floor=0.7, hunger=5)]
    assert best(run(spaces, budget=seconds and Budget(seconds))).method == "late bloomer"


@pytest.mark.parametrize("seed", range(4))
def test_so_does_such_a_setting(seed):
    assert best(run([method("a", deep=(False, True))], replace(RULES, trials=80, seed=seed))).params["deep"]


def test_a_resumed_climb_ends_as_an_unbroken_one(tmp_path):
    run([method("a")], path=tmp_path / "journal", stop_after=17)
    assert run([method("a")], path=tmp_path / "journal") == run([method("a")])


def test_a_rung_takes_fewer_rounds_and_a_cheap_method_has_none():
    def first_plan(space):
        return Campaign(Study(None, "rmse", -1), [space], None, RULES).next_plan(CAPACITY)

    assert [rung.recipe.params["rounds"] for rung in first_plan(method("a")).rungs] == [25, 50]
    assert not first_plan(method("a", cost=0.01)).rungs


@pytest.mark.parametrize("seconds", [20, 45, 100])
def test_against_a_clock_few_trials_run_all_folds_and_the_best_is_among_them(seconds):
    trials = run([method("a")], budget=(budget := Budget(seconds)))
    assert 0.8 * seconds < budget.spent + budget.refitting([best(trials)], 1) <= 1.02 * seconds
    assert sum(trial.state is State.COMPLETE for trial in trials) <= seconds / 15
    early = [trial for trial in trials[: len(trials) // 2] if trial.folds]
    assert best(trials).scores("rmse")[0] <= min(trial.scores("rmse")[0] for trial in early)
    assert [trial.number for trial in trials] == list(range(len(trials)))


def test_for_a_blend_each_methods_best_is_completed():
    trials = run([method("a"), method("b", floor=1.05)], budget=Budget(60, blends=True))
    assert {trial.method for trial in trials if trial.state is State.COMPLETE} == {"a", "b"}


def test_what_a_short_limit_stopped_is_taken_up_with_a_longer_one(tmp_path):
    spaces, path = [method("quick", cost=0.3), method("slow", floor=0.1, cost=30)], tmp_path / "journal"
    slow = [trial for trial in run(spaces, budget=Budget(40), path=path) if trial.method == "slow"]
    assert [(trial.error, trial.folds) for trial in slow] == [(OUT_OF_TIME, [])] * len(slow) != []
    earlier = len(Study(path, "rmse", -1).trials)
    again = run(spaces, budget=Budget(1500), path=path, stop_after=earlier + 5)[earlier:]
    assert any(trial.folds and trial.params == slow[0].params for trial in again)


def test_the_portfolio_follows_the_defaults():
    trials = run([replace(method("a"), portfolio=({"x": -2}, {"x": 0.5}))], replace(RULES, trials=3))
    assert [trial.params["x"] for trial in trials] == [4, -2, 0.5]
