"""What a search delivers when its time is short."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from distpml import load_dataset
from distpml.evaluation.results import RungScore, State, Trial
from distpml.reporting.wording import verdict
from distpml.tuning.limits import OUT_OF_TIME
from distpml.workflows.clock import Clock
from distpml.workflows.conclusion import fall_back
from distpml.workflows.job import open_job
from distpml.workflows.results import write_results
from distpml.workflows.settings import Settings
from distpml.workflows.spaces import baseline_recipe
from distpml.workflows.stand_in import furthest, within_time


@pytest.mark.parametrize("roles", [{"group": "site", "ignore": "day"}, {"order_by": "day", "ignore": "site"}])
def test_without_time_the_model_and_the_lists_come_from_a_subsample_and_say_so(tmp_path, roles):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(3000, 3)), columns=list("abc"))
    tags = [";".join(frame.columns[row]) for row in frame.to_numpy() > 0]
    frame.assign(tags=tags, site=np.arange(3000) // 20, day=np.arange(3000)).to_csv(
        tmp_path / "d.csv", index=False
    )
    dataset = load_dataset(tmp_path / "d.csv", labels="tags", **roles)
    with open_job(dataset, Settings(methods=["ridge", "logistic"], seconds=1, out=tmp_path / "run")) as whole:
        recipe = baseline_recipe(dataset)
        assert within_time(whole, recipe, Clock(1000, time.monotonic(), whole.folds)) is whole
        job = within_time(whole, recipe, Clock(1, time.monotonic(), whole.folds))
        summary = write_results(job, [], fall_back(job.dataset, job.folds, job.metric))

    assert (job.folds.parts == whole.folds.parts[job.dataset.source_rows]).all()
    assert summary.data.rows == 3000 > 250 > summary.subsample >= 200
    assert summary.estimate.value > 0.9
    assert f"the lists come from {summary.subsample} of the 3,000 rows" in verdict(summary)[0]
    suspects = pd.read_csv(tmp_path / "run" / "suspects.csv")
    assert len(suspects) == job.dataset.y.sum()
    assert all(label in tags[row] for row, label in zip(suspects["row"], suspects["label"], strict=True))
    assert not list((tmp_path / "run").glob(".*"))

    tuned = replace(summary, best=replace(summary.best, number=0), out_of_time=["logistic"])
    assert verdict(tuned)[-1] == "Time ran out before logistic had a complete trial."


def test_the_trial_that_got_furthest_stands_in_whatever_the_scores_on_lower_rungs():
    def stopped(number, *scores):
        rungs = [RungScore(300 * 4**step, score, 0, 1) for step, score in enumerate(scores)]
        return Trial(number, "m", {}, State.PRUNED, [], 1, OUT_OF_TIME, rungs)

    metric = load_dataset("demo:labels").task.metric()
    assert (
        furthest([stopped(0, 0.9), stopped(1, 0.1, 0.2), stopped(2, 0.1, 0.3), stopped(3)], metric).number
        == 2
    )
    assert furthest([stopped(0)], metric) is None


def test_drafts_that_a_killed_search_left_are_removed(tmp_path):
    dataset, settings = load_dataset("demo:regression"), Settings(out=tmp_path)
    with open_job(dataset, settings):
        for name in (".parts-x", ".model.new", ".model.old"):
            (tmp_path / name / "inner").mkdir(parents=True)
    with open_job(dataset, settings):
        assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "search.json"]
