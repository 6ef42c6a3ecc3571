import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.svm import SVR

from distpml import InputError, load_dataset
from distpml.run.fingerprint import described
from distpml.search.job import open_job
from distpml.search.settings import Settings
from distpml.tuning.space import Choice, Range


def opened(demo, **settings):
    with open_job(load_dataset(demo), Settings(**settings)) as job:
        return job


def test_methods_left_out_for_want_of_time_join_when_there_is_more(tmp_path):
    short, long, short_again = (
        opened("demo:labels", seconds=seconds, out=tmp_path) for seconds in (0.01, 3600, 0.01)
    )
    assert [space.name for space in short.spaces] == ["ridge"]
    assert sorted(space.name for space in long.spaces) == sorted(["ridge", *short.too_costly])
    assert (short_again.spaces, short_again.too_costly, short_again.id) == (long.spaces, [], short.id)


def test_a_change_deep_in_an_estimator_makes_another_search(tmp_path):
    def space(C):
        members = [(f"member {n}", SVR(C=C if n == 6 else 2.0, kernel="linear")) for n in range(30)]
        return [{"name": "vote", "estimator": VotingRegressor(members)}]

    first = opened("demo:regression", spaces=space(1.0), out=tmp_path)
    assert opened("demo:regression", spaces=space(1.0), out=tmp_path).id == first.id
    with pytest.raises(InputError, match="holds another search"):
        opened("demo:regression", spaces=space(9.0), out=tmp_path)


def test_settings_are_described_without_addresses():
    assert described({"f": np.mean, "o": object()}) == {"f": "numpy.mean", "o": "<object object>"}


def test_a_space_in_python_takes_arrays_and_counts(tmp_path):
    search = {"max_features": {"low": 2, "high": 4}, "ccp_alpha": np.linspace(0, 1, 3)}
    (space,) = opened(
        "demo:regression", spaces=[{"estimator": RandomForestRegressor(), "search": search}], out=tmp_path
    ).spaces
    assert [parameter.domain for parameter in space.parameters] == [
        Range(2, 4, integer=True),
        Choice((0, 0.5, 1)),
    ]


@pytest.mark.parametrize("horizon", [(), [0.5]])
def test_the_holdouts_times_do_not_place_the_times_of_risks(tmp_path, horizon):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=200), "months": random.exponential(size=200), "died": 1})
    rows["visit"] = pd.date_range("2020-01-01", periods=200)

    def times(name, table):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        data = load_dataset(
            tmp_path / f"{name}.csv", duration="months", event="died", order_by="visit", horizon=horizon
        )
        with open_job(data, Settings(metric="integrated_brier", out=tmp_path / name)) as job:
            assert job.folds.rows[job.folds.holdout].min() == 160
            assert job.metric.compute.__self__.grid.tolist() == job.dataset.task.grid.tolist()
            return job.dataset.outputs, job.folds.outputs.tolist(), job.dataset.notes

    later = rows.assign(months=rows["months"].where(rows.index < 160, rows["months"] * 9))
    assert times("usual", rows) == times("later", later)
