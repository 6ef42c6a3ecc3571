"""What a search delivers when its time is short."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from distpml import load_dataset
from distpml.data.assemble.from_arrays import from_arrays
from distpml.evaluation.folds import HELD
from distpml.evaluation.results import FoldScore, State, Trial
from distpml.reporting.wording import verdict
from distpml.search import quick_model
from distpml.search.budget import Budget
from distpml.search.choose import Chosen
from distpml.search.conclusion import conclude
from distpml.search.costs import Costs
from distpml.search.deliver import write_results
from distpml.search.job import open_job
from distpml.search.results.summary import methods_behind
from distpml.search.settings import Settings
from distpml.tasks.catalog import NUMBERS
from distpml.tuning.study import Study


def deliver_plain(job, seconds):
    budget = Budget(seconds, time.monotonic())
    budget.costs = Costs(job)
    plain = quick_model.fit_plain(job, budget)
    job, fits = quick_model.fits_of(plain, job, budget)
    return job, write_results(job, Study(None, job.metric.name, 1), conclude(job, Chosen.quick(plain), fits))


@pytest.fixture
def dear_fits(monkeypatch):
    monkeypatch.setattr(quick_model, "_CHEAP_FIT", 0)


def test_cheap_fits_take_all_rows_however_short_the_time(tmp_path):
    with open_job(load_dataset("demo:regression"), Settings(seconds=0.01, out=tmp_path)) as job:
        summary = deliver_plain(job, 0.01)[1]
    assert summary.subsample is None or summary.subsample.trained_rows == summary.data.rows


@pytest.mark.parametrize("roles", [{"group": "site", "ignore": "day"}, {"order_by": "day", "ignore": "site"}])
def test_without_time_the_model_and_the_lists_come_from_a_subsample_and_say_so(tmp_path, roles, dear_fits):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 3)), columns=list("abc"))
    tags = [";".join(frame.columns[row]) for row in frame.to_numpy() > 0]
    frame.assign(tags=tags, site=np.arange(3000) // 20, day=np.arange(3000)).to_csv(
        tmp_path / "d.csv", index=False
    )
    dataset = load_dataset(tmp_path / "d.csv", labels="tags", **roles)
    with open_job(dataset, Settings(methods=["ridge", "logistic"], seconds=1, out=tmp_path / "run")) as whole:
        ample = deliver_plain(whole, 1000)[1]
        job, summary = deliver_plain(whole, 1)

    assert ample.subsample is None
    assert summary.data.rows == len(pd.read_csv(tmp_path / "run" / "splits.csv")) == 3000
    assert set(whole.folds.parts[job.dataset.source_rows]) == {HELD, 5 if "order_by" in roles else 1}
    assert summary.estimate.value > 0.9
    assert (
        "fitted to 200 of the 3,000 rows, and is judged by one fit alone. Any lists cover"
        in verdict(summary)[0]
    )
    suspects = pd.read_csv(tmp_path / "run" / "suspects.csv")
    assert len(suspects) == job.dataset.y.sum()
    assert all(label in tags[row] for row, label in zip(suspects["row"], suspects["label"], strict=True))
    assert all(path.suffix == ".distpml" for path in (tmp_path / "run").glob(".*"))

    tuned = replace(summary, best=replace(summary.best, number=0), out_of_time=["logistic"])
    assert verdict(tuned)[-1] == "Time ran out before logistic had a complete trial."


def test_drafts_that_a_killed_search_left_are_removed(tmp_path):
    dataset, settings = load_dataset("demo:regression"), Settings(out=tmp_path)
    with open_job(dataset, settings):
        for name in (".parts-x", ".model.new", ".model.old"):
            (tmp_path / name / "inner").mkdir(parents=True)
    with open_job(dataset, settings):
        assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "search.json"]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_without_a_holdout_it_is_judged_on_one_fold(tmp_path, task, dear_fits):
    X = np.random.default_rng(0).normal(size=(900, 4))
    dataset = from_arrays(X, (X[:, 0] > 0).astype(int), task=task, view_sizes=[2, 2])
    with open_job(dataset, Settings(holdout=0, seconds=1, out=tmp_path)) as whole:
        words = verdict(deliver_plain(whole, 1)[1])
    assert "180 rows of one fold" in words[1]
    assert "does not beat" not in words[0]


def test_a_method_that_time_cut_short_has_only_fallen_behind_if_all_complete_ones_beat_it():
    firsts = {"best": 1.0, "plain": 3.0, "promising": 2.0, "hopeless": 4.0}
    states = [State.COMPLETE] * 2 + [State.PRUNED] * 2
    trials = [
        Trial(number, method, {}, state, [FoldScore({"rmse": first}, 0.0, 1.0)], 1.0)
        for number, ((method, first), state) in enumerate(zip(firsts.items(), states, strict=True))
    ]

    assert methods_behind(trials, NUMBERS.metric("rmse")) == ["hopeless"]
    assert methods_behind(trials[2:], NUMBERS.metric("rmse")) == []
