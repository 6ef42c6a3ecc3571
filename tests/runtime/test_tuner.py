"""Trials on a real Tuner, with their fits in real workers."""

import signal
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import ray

from distpml.data.assemble.from_arrays import from_arrays
from distpml.evaluation.folds import make_folds
from distpml.evaluation.results import State
from distpml.model.recipe import Recipe
from distpml.runtime.session import open_session
from distpml.runtime.trial import run_trial
from distpml.runtime.tuner import run_trials
from distpml.search.budget import Budget
from distpml.tasks.catalog import METRICS
from distpml.tuning.capacity import Capacity
from distpml.tuning.limits import OUT_OF_TIME, FoldLimits
from distpml.tuning.plan import Plan, Rung
from distpml.tuning.proposer import Proposer
from distpml.tuning.rules import Rules
from distpml.tuning.space import Choice, Parameter, Range, Space
from distpml.tuning.study import Study
from tests.commands import lines

pytestmark = pytest.mark.slow
RULES = Rules(METRICS["rmse"], n_folds=3, seed=0, trials=20)
RIDGE = Space(
    "ridge", "sklearn.linear_model:Ridge", (Parameter("alpha", Range(0.1, 1e4, log=True)),), {}, {}, False
)


@pytest.fixture(scope="module")
def session():
    with open_session(cpus=2) as session:
        yield session


@pytest.fixture(scope="module")
def folds(session):
    X = np.random.default_rng(0).normal(size=(90, 3)) * [1, 1, 0.1]
    return session.share(make_folds(from_arrays(X[:, :2], X.sum(axis=1)), 3, 0, 0))


def cpus_come_free():
    deadline = time.monotonic() + 10
    while ray.available_resources().get("CPU", 0) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    return ray.available_resources().get("CPU") == 2


def test_a_trial_reports_after_each_rung_and_fold(folds, tmp_path):
    def moody(mood):
        return Recipe("tests.estimators:Moody", {"mood": mood, "log": str(tmp_path / mood)})

    rungs = Rung(10, moody("raise")), Rung(30, moody("fine"))
    plan = Plan(0, moody("fine"), folds, 3, "rmse", FoldLimits(), Capacity(1, 1, 1), rungs)
    reports = list(filter(None, run_trial(plan)))
    assert [(len(each.rungs), len(each.folds)) for each in reports] == [
        (0, 0),
        (1, 0),
        (1, 1),
        (1, 2),
        (1, 3),
    ]
    assert [each.has_ended for each in reports] == [False] * 4 + [True]
    assert len(reports[-1].prediction.scores) == 90 and len(lines(tmp_path / "fine")) == 4


def test_the_scheduler_prunes_and_tunes_signal_handlers_are_gone_afterwards(session, folds):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGUSR1)]
    study = Study(None, "rmse", -1)
    run_trials(session, [Proposer(study, [RIDGE], folds, RULES)])
    assert len(study.trials) == 20
    assert {(t.state, len(t.folds) == 3) for t in study.finished()} == {
        (State.COMPLETE, True),
        (State.PRUNED, False),
    }
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGUSR1)]


def test_a_report_that_is_lost_with_its_node_costs_no_trial(session, folds, monkeypatch):
    get, losses = ray.get, [ray.exceptions.ObjectLostError("00", None, "")]

    def lossy_get(*args, **keywords):
        value = get(*args, **keywords)
        if losses and isinstance(value, dict) and "outcome" in value:
            raise losses.pop()
        return value

    monkeypatch.setattr(ray, "get", lossy_get)
    study = Study(None, "rmse", -1)
    run_trials(session, [Proposer(study, [RIDGE], folds, replace(RULES, trials=2, prune=False))])
    assert not losses and [trial.state for trial in study.finished()] == [State.COMPLETE] * 2
    assert {group["state"] for group in ray.util.placement_group_table().values()} == {"REMOVED"}


def test_time_stops_fits_that_hang_or_heed_nothing_and_frees_their_cpus(session, folds, tmp_path):
    moods = (Parameter("mood", Choice(("hang", "stuck"))),)
    space = Space("moody", "tests.estimators:Moody", moods, {"log": str(tmp_path / "log")}, {}, False)
    budget = Budget(4, time.monotonic())
    budget.costs = SimpleNamespace(
        blends=False, completing=None, closing=lambda rows: 0, refitting=lambda trials, slots: 0
    )
    study = Study(None, "rmse", -1)
    run_trials(session, [Proposer(study, [space], folds, replace(RULES, trials=None), budget=budget)])
    assert [(t.state, t.error.startswith(OUT_OF_TIME)) for t in study.finished()] == [
        (State.PRUNED, True)
    ] * 2
    assert cpus_come_free()


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_in_the_driver_ends_the_run_and_fails_no_trial(session, folds, error):
    def on_trial(trial):
        if error is OSError:
            raise OSError("No space left on device")
        signal.raise_signal(signal.SIGINT)

    study = Study(None, "rmse", -1)
    with pytest.raises(error):
        run_trials(session, [Proposer(study, [RIDGE], folds, RULES, on_trial)])
    assert [trial.state for trial in study.finished()] == [State.COMPLETE]
    assert {group["state"] for group in ray.util.placement_group_table().values()} == {"REMOVED"}
