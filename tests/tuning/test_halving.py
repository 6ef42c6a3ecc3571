"""Rungs and the time limit against real Optuna, on a clock that only the trials' own seconds move."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from distpml.evaluation.results import FoldScore, RungScore, State
from distpml.tasks.catalog import METRICS
from distpml.tuning.capacity import Capacity
from distpml.tuning.limits import OUT_OF_TIME
from distpml.tuning.plan import Outcome
from distpml.tuning.proposer import Proposer
from distpml.tuning.rules import Rules
from distpml.tuning.space import Choice, Parameter, Range, Space
from distpml.tuning.study import Study

ROWS = 16_000
RULES = Rules(METRICS["rmse"], 5, seed=0, trials=40, rungs=(1000, 4000), fold_rows=ROWS)
CAPACITY = Capacity.of(1, 5, is_cluster=False)
FOLD_EFFECTS = (0.5, -0.3, 0.1, 0.4, -0.7)


@dataclass
class Budget:
    seconds: float
    blends: bool = False
    spent: float = 0.0

    @property
    def costs(self):
        return self

    def for_trials(self):
        return self.seconds - self.spent

    def completing(self, trial):
        return (5 - len(trial.folds)) * trial.folds[0].seconds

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


def play(proposer, plan, budget):
    """As the scheduler does, with a report after each step and after each second of it."""
    params = plan.recipe.params
    steps = [RungScore(r.rows, error(params, r.rows), 0, params["cost"] * r.rows / ROWS) for r in plan.rungs]
    steps += [FoldScore({"rmse": error(params, ROWS) + effect}, 0, params["cost"]) for effect in FOLD_EFFECTS]
    outcome = Outcome()
    for step in steps:
        for waited in range(1, int(np.ceil(step.seconds))):
            budget.spent += 1
            if lack := proposer.lack_of_time(plan.number, outcome, waited):
                return replace(outcome, seconds=outcome.seconds + waited, error=lack)
        budget.spent += step.seconds % 1 or 1
        kind = "rungs" if isinstance(step, RungScore) else "folds"
        outcome = replace(
            outcome, seconds=outcome.seconds + step.seconds, **{kind: [*getattr(outcome, kind), step]}
        )
        if len(outcome.folds) == plan.n_folds:
            return replace(outcome, state=State.COMPLETE)
        if proposer.is_behind(plan.number, outcome):
            return outcome
        if lack := proposer.lack_of_time(plan.number, outcome, 0):
            return replace(outcome, error=lack)
    return outcome


def run(spaces, rules=RULES, budget=None, path=None, stop_after=None):
    study = Study(path, "rmse", -1)
    proposer = Proposer(study, spaces, None, replace(rules, trials=None) if budget else rules, budget=budget)
    while not proposer.is_finished and len(study.trials) != stop_after:
        if plan := proposer.ask(CAPACITY):
            proposer.tell(plan.number, play(proposer, plan, budget or Budget(np.inf)))
    run.time_limit = proposer.time_limit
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


@pytest.mark.parametrize("seconds", [None, 80])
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
        return Proposer(Study(None, "rmse", -1), [space], None, RULES).ask(CAPACITY)

    assert [rung.recipe.params["rounds"] for rung in first_plan(method("a")).rungs] == [25, 50]
    assert not first_plan(method("a", cost=0.01)).rungs


@pytest.mark.parametrize("seconds", [20, 45])
def test_against_a_clock_few_trials_run_all_folds_and_the_best_is_among_them(seconds):
    trials = run([method("a")], budget=(budget := Budget(seconds)))
    assert 0.8 * seconds < budget.spent + budget.refitting([best(trials)], 1) <= 1.05 * seconds
    assert sum(trial.state is State.COMPLETE for trial in trials) <= max(len(trials) / 4, 3)
    early = [trial for trial in trials[: len(trials) // 2] if trial.folds]
    assert best(trials).scores("rmse")[0] <= min(trial.scores("rmse")[0] for trial in early)
    assert [trial.number for trial in trials] == list(range(len(trials)))


def test_a_slow_method_cannot_eat_the_time():
    slow = replace(method("slow", floor=2, cost=30), cost=2.0)  # and nothing said so beforehand
    trials = run([method("quick"), slow], budget=Budget(100))
    assert sum(trial.seconds for trial in trials if trial.method == "slow") < 40


@pytest.mark.parametrize(("floor", "leads"), [(-1, True), (0.8, False)])
def test_a_trial_without_time_for_its_folds_is_delivered_only_if_it_is_far_ahead(floor, leads):
    trials = run([method("quick", cost=0.3), method("slow", floor=floor, cost=9)], budget=Budget(45))
    assert best(trials).method == "quick"
    assert (getattr(run.time_limit.unfinished_leader(), "method", "") == "slow") == leads


def test_for_a_blend_each_methods_best_is_completed():
    trials = run([method("a"), method("b", floor=1.05)], budget=Budget(60, blends=True))
    assert {trial.method for trial in trials if trial.state is State.COMPLETE} == {"a", "b"}


def test_what_a_short_limit_stopped_is_taken_up_with_a_longer_one(tmp_path):
    spaces, path = [method("quick", cost=0.3), method("slow", floor=0.1, cost=30)], tmp_path / "journal"
    slow = [trial for trial in run(spaces, budget=Budget(40), path=path) if trial.method == "slow"]
    assert [(OUT_OF_TIME in trial.error, trial.folds) for trial in slow] == [(True, [])] * len(slow) != []
    earlier = len(Study(path, "rmse", -1).trials)
    again = run(spaces, budget=Budget(300), path=path, stop_after=earlier + 5)[earlier:]
    assert any(trial.folds and trial.params == slow[0].params for trial in again)


def test_the_portfolio_follows_the_defaults():
    trials = run([replace(method("a"), portfolio=({"x": -2}, {"x": 0.5}))], replace(RULES, trials=3))
    assert [trial.params["x"] for trial in trials] == [4, -2, 0.5]


def test_a_dear_method_completes_the_trials_that_were_planned_for_it_and_starts_no_other():
    dear = replace(method("dear", floor=0.3, cost=30), resumes=True, portfolio=({"x": 3.9},), most_trials=2)

    trials = run([method("cheap", floor=2), dear], budget=Budget(600, blends=True))

    assert [trial.state for trial in trials if trial.method == "dear"] == [State.COMPLETE] * 2
    assert [trial.method for trial in run.time_limit.finalists] == ["dear", "dear", "cheap"]


@pytest.mark.parametrize(("floor", "state"), [(1.3, State.COMPLETE), (4, State.PRUNED)])
def test_a_planned_trial_that_comes_last_goes_on_unless_it_is_far_behind(floor, state):
    def at_its_best(space):
        return replace(space, defaults={**space.defaults, "x": 1})

    dear = replace(at_its_best(method("dear", floor=floor, cost=40)), resumes=True, most_trials=1)
    others = [at_its_best(method(f"cheap {number}", floor=1 + number / 100)) for number in range(6)]

    trials = run([*others, dear], budget=Budget(600, blends=True))

    assert [trial.state for trial in trials if trial.method == "dear"] == [state]


def test_a_planned_trial_that_is_on_time_is_not_given_up_in_the_midst_of_a_fold():
    dear = replace(method("dear", floor=0.3, cost=50), resumes=True, most_trials=1)

    trials = run([method("cheap", floor=2), dear], budget=Budget(380, blends=True))

    assert [trial.state for trial in trials if trial.method == "dear"] == [State.COMPLETE]
