"""Searches on the user's own splits. What they report is what the user computes from `predict`."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from distpml.runtime.session import open_session
from tests import commands

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(240, 3))
SIGNAL = X[:, 0] + X[:, 1] + RANDOM.normal(size=240)
COHORT = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
    id=[f"P{row}" for row in range(240)],
    site=np.repeat(["Bonn", "Oslo", "Rome", "Graz", "Lyon", "Bern"], 40),
    day=RANDOM.permutation(pd.date_range("2020-01-01", periods=240)),
    w=RANDOM.integers(1, 5, 240),
    size=SIGNAL,
    relapse=np.where(SIGNAL > 0, "yes", "no"),
    tags=[";".join(np.array(["p", "q", "r"])[row + 0.5 > RANDOM.normal(size=3)]) or "p" for row in X],
    fault=np.where(RANDOM.random(240) < 0.1, "fault", "ok"),
    rare=np.where(SIGNAL > 2.2, "rare", "usual"),
)


@pytest.fixture(scope="module", autouse=True)
def _one_ray():
    with open_session(cpus=2):
        yield


@pytest.fixture
def distpml(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return commands.in_this_process(capsys)


@pytest.fixture
def search(distpml, tmp_path):
    def call(columns, flags, rows=COHORT):
        rows[["id", "a", "b", "c", *columns.split()]].to_csv("data.csv", index=False)
        method = "ridge" if "--labels" in flags else "mean-fill"
        said = distpml(f"search data.csv --id id --method {method} --trials 4 --out run {flags}")
        return said, commands.summary(tmp_path / "run"), pd.read_csv("run/splits.csv", dtype={"part": str})

    return call


def test_a_test_site_is_scored_as_by_hand_and_never_trained_on(distpml, search, tmp_path):
    flags = "--target relapse --test-where site=Rome --metric auc --weight w"
    said, summary, splits = search("site relapse w", flags)
    rome = COHORT["site"] == "Rome"
    assert (splits["part"] == "holdout").equals(rome)
    assert "40 weighted test rows that the search never saw" in said

    distpml("predict run data.csv --out answers.csv")
    answers, truth = pd.read_csv("answers.csv"), COHORT[rome]
    by_hand = metrics.roc_auc_score(truth["relapse"], answers["score:yes"][rome], sample_weight=truth["w"])
    estimate, scored = (
        summary["estimate"],
        json.loads(distpml("evaluate run data.csv --test-where site=Rome --json")),
    )
    assert estimate["value"] == pytest.approx(by_hand)
    assert scored["rows"] == 40
    assert {end: scored["metrics"]["auc"][end] for end in ("value", "low", "high")} == pytest.approx(
        {end: estimate[end] for end in ("value", "low", "high")}
    )

    (tmp_path / "run").rename(tmp_path / "first")
    changed = COHORT.assign(
        a=np.where(rome, 9, X[:, 0]), relapse=COHORT["relapse"].mask(rome, COHORT["relapse"][::-1].values)
    )
    search("site relapse w", flags, changed)
    COHORT.to_csv("data.csv", index=False)
    distpml("predict run data.csv --out again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), answers)


@pytest.mark.slow
def test_each_group_that_is_left_out_has_its_score(search):
    said, summary, splits = search("site size", "--target size --group site")
    assert splits.groupby(COHORT["site"])["part"].nunique().max() == 1
    assert splits["part"].nunique() == summary["folds"] == 6
    assert {group["name"] for group in summary["estimate"]["groups"]} == set(COHORT["site"])
    assert "'Graz'" in said
    assert len(pd.read_csv("run/groups.csv")) == 6


@pytest.mark.slow
def test_a_model_that_is_no_better_than_always_ok_is_called_so_first(search):
    said, summary, splits = search("fault", "--target fault --repeats 2")
    assert said.index("does not beat the trivial answer") < said.index("The model is")
    assert summary["estimate"]["trivial"]["score"] == pytest.approx(np.mean(COHORT["fault"] == "ok"))
    assert "unattended" not in said
    assert "too small for a holdout" in said
    assert any("balanced_accuracy" in note for note in summary["data"]["notes"])
    assert set(splits["part"]) == set(splits["part_2"].astype(str)) == set("12345")


@pytest.mark.slow
def test_tags_by_date_are_tested_on_later_rows_and_the_run_resumes(distpml, search):
    _, summary, splits = search("day tags", "--labels tags --order-by day")
    days = COHORT["day"].groupby(splits["part"]).agg(["min", "max"])
    assert list(days.index) == [*"012345", "holdout"]
    assert (days["max"].to_numpy()[:-1] < days["min"].to_numpy()[1:]).all()
    assert summary["estimate"]["rows"] == 48
    first = pd.read_csv("run/trials.csv")
    distpml("search data.csv --id id --method ridge --trials 8 --out run --labels tags --order-by day")
    pd.testing.assert_frame_equal(pd.read_csv("run/trials.csv")[:4], first)
    pd.testing.assert_frame_equal(pd.read_csv("run/splits.csv", dtype={"part": str}), splits)


@pytest.mark.slow
def test_two_groups_get_no_interval_and_a_reason(search):
    said, summary, _ = search("site relapse", "--target relapse --fold-column site --group site", COHORT[:80])
    assert summary["estimate"]["low"] is summary["estimate"]["high"] is None
    assert "2 groups cannot show how much groups differ" in said


@pytest.mark.slow
def test_class_weights_are_searched_and_find_the_rare_class(distpml, search):
    _, summary, _ = search("rare", "--target rare --metric balanced_accuracy --trials 12")
    distpml("predict run data.csv --out answers.csv")
    assert summary["best"]["params"]["class_weight_power"] > 0.3
    assert (
        metrics.recall_score(COHORT["rare"], pd.read_csv("answers.csv")["prediction"], pos_label="rare") > 0.7
    )


@pytest.mark.slow
def test_unknown_labels_are_left_out_from_the_search_to_evaluate(distpml, search):
    labels = COHORT["tags"].str.get_dummies(";").mask(RANDOM.random((240, 3)) < 0.3)
    flags = "--labels p,q,r --test-where site=Rome --metric micro_f1 --method ridge,logistic,label-trees"
    _, summary, _ = search("site p q r", flags, COHORT.join(labels))
    distpml("predict run data.csv --out answers.csv")
    rome = COHORT["site"] == "Rome"
    given, answers = (
        labels[rome].to_numpy(),
        pd.read_csv("answers.csv").filter(like="label:")[rome].to_numpy(),
    )
    by_hand = metrics.f1_score(given[~np.isnan(given)], answers[~np.isnan(given)])
    scored = json.loads(distpml("evaluate run data.csv --test-where site=Rome --json"))
    assert [summary["estimate"]["value"], scored["metrics"]["micro_f1"]["value"]] == pytest.approx(
        [by_hand] * 2
    )


@pytest.mark.parametrize("holdout", ["0", "0.3"])
def test_unknown_truth_is_not_scored_and_notes_are_no_warnings(distpml, search, tmp_path, holdout):
    """The features settle the tags, so a ? that counted as no would halve the precision."""
    tags = (COHORT[["a", "b"]] > 0).astype(int)
    unknown = np.random.default_rng(1).random(tags.shape) < 0.6
    rows = COHORT.join([tags.add_prefix("tag_"), tags.astype(str).mask(unknown, "?").add_prefix("true_")])
    flags = f"--labels tag_* --truth true_* --keep a,b --metric micro_f1 --holdout {holdout}"
    _, summary, splits = search("tag_a tag_b true_a true_b", flags, rows)
    assessed = (splits["part"] == "holdout") | (holdout == "0")
    assert summary["estimate"]["rows"] == (assessed & ~unknown.all(axis=1)).sum()
    assert summary["estimate"]["value"] > 0.85
    assert any("truth is unknown" in note for note in summary["data"]["notes"])
    assert not any("truth is unknown" in warning for warning in summary["data"]["warnings"])
    assert "on how the data was read" in (tmp_path / "run" / "report.html").read_text()
