"""What a run folder holds for a reviewer. The plain model stands in for the trials."""

import json
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sksurv.metrics import concordance_index_censored

from distpml import InputError, load_dataset, load_model
from distpml.inference.evaluate import evaluate
from distpml.inference.load_model import load_ensemble
from distpml.run.report import write_report
from distpml.search.deliver import write_results
from distpml.search.job import open_job
from distpml.search.results.cohort import cohort_table
from distpml.search.settings import Settings
from distpml.search.splitting import choose_scheme
from distpml.tables.request import Request
from distpml.tuning.study import Study
from tests.commands import in_this_process, run, summary
from tests.reporting.report_runs import plain_conclusion

OUTCOMES = {
    "survival": {"duration": "days", "event": "ended", "horizon": [100, 300]},
    "classes": {"target": "sick"},
    "numbers": {"target": "cost"},
}


def patients(rows=240, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"p{seed}-{row}" for row in range(rows)],
            "age": random.normal(60, 10, rows).round(),
            "stage": random.choice(["I", "II", "III"], rows),
            "crp": random.normal(size=rows).round(3),
        }
    )
    frailty = (frame["age"] - 60) / 20 + (frame["stage"] == "III") + frame["crp"]
    event, left = random.exponential(400, rows) / np.exp(frailty), random.uniform(50, 900, rows)
    frame.loc[::5, "crp"] = np.nan
    return frame.assign(
        days=np.ceil(np.minimum(event, left)),
        ended=(event <= left).astype(int),
        sick=np.where(frailty + random.logistic(size=rows) > 1.5, "yes", "no"),
        cost=np.exp(frame["age"] / 10 - 6 + frame["crp"].fillna(0) / 5 + random.normal(0, 0.1, rows)).round(
            3
        ),
    )


def load(file, kind, **flags):
    others = {"days", "ended", "sick", "cost"} - set(map(str, OUTCOMES[kind].values()))
    views = {"clinic": "age,stage", "blood": "crp"}
    return load_dataset(file, id="id", views=views, ignore=sorted(others), **OUTCOMES[kind], **flags)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("cohort")
    patients().to_csv(home / "train.csv", index=False)
    patients(150, seed=1).to_csv(home / "new.csv", index=False)
    for kind in OUTCOMES:
        dataset = load(home / "train.csv", kind, subgroup="stage,age")
        with open_job(dataset, Settings(out=home / kind, folds=3)) as job:
            found = write_results(job, Study(None, job.metric.name, 1), plain_conclusion(job))
            job.folder.write("summary.json", found.to_dict())
            write_report(job.folder)
    return home


def test_subgroups_can_be_recomputed_from_the_out_of_fold_file(runs):
    unseen = pd.read_csv(runs / "survival/out_of_fold.csv").merge(patients()[["id", "stage", "days"]])
    subgroups = pd.read_csv(runs / "survival/subgroups.csv").set_index("value")

    assert list(unseen)[:9] == [
        "row",
        "id",
        "part",
        "duration",
        "event",
        "risk",
        "risk:100",
        "risk:300",
        "median",
    ]
    assert unseen["duration"].equals(unseen["days"])
    own = unseen[unseen["stage"] == "II"]
    pairs = [concordance_index_censored(f.event > 0, f.duration, f.risk)[1:4] for _, f in own.groupby("part")]
    right, wrong, tied = np.sum(pairs, axis=0)
    line = subgroups.loc["II"]
    assert line["low"] < line["score"] == pytest.approx((right + tied / 2) / (right + wrong + tied))
    assert (line["rows"], line["events"]) == (len(own), own["event"].sum())
    assert subgroups.groupby("column")["rows"].agg(["sum", "size"]).to_numpy().tolist() == [[240, 3]] * 2


@pytest.mark.parametrize("kind", OUTCOMES)
def test_the_equation_gives_the_models_own_answers(runs, kind):
    lines = pd.read_csv(runs / kind / "equation.csv").set_index("term")
    new = patients(30, seed=2)
    terms = (
        pd.get_dummies(new[["age", "stage", "crp"]], prefix_sep=" = ")
        .fillna(lines["if_missing"])
        .astype(float)
    )
    score = (
        terms @ lines["coefficient"].reindex(terms.columns, fill_value=0)
        + lines["coefficient"]["(intercept)"]
    )
    answers = load_model(runs / kind).predict_table(new)

    if kind == "survival":
        hazard = lines["coefficient"]["(baseline hazard by 300)"]
        assert_allclose(answers["risk:300"], 1 - np.exp(-hazard * np.exp(score)), atol=1e-6)
        assert lines["ratio"]["crp"] == pytest.approx(np.e, rel=0.3)
    elif kind == "classes":
        assert_allclose(answers["score:yes"], expit(score), atol=1e-5)
    else:
        assert lines["score"].iloc[0] == "log(cost)"
        assert_allclose(answers["prediction"], np.exp(score), rtol=1e-4)


def test_the_report_names_the_outcome_and_its_figures_are_files(runs):
    page = (runs / "survival/report.html").read_text()
    cohort = pd.read_csv(runs / "survival/cohort.csv").set_index("characteristic")
    events = patients()["ended"].sum()

    for words in (
        "the time (&#39;days&#39;) until the event",
        f"{events} events",
        "Number at risk",
        "TRIPOD+AI",
    ):
        assert words in page
    assert "The columns &#39;sick&#39;, &#39;cost&#39; were excluded" in page
    assert "whether &#39;sick&#39; is &#39;yes&#39;" in (runs / "classes/report.html").read_text()
    assert (cohort["event"]["rows"], cohort["missing"]["crp"]) == (str(events), 48)
    figures = {kind: {path.stem for path in (runs / kind / "figures").glob("*.svg")} for kind in OUTCOMES}
    assert figures["survival"] >= {"kaplan-meier", "calibration-100", "decision-curve"}
    assert figures["classes"] >= {"roc", "calibration", "decision-curve"}
    assert "calibration" in figures["numbers"]


def test_risks_at_another_horizon_are_the_same_curve(runs):
    model, new = load_model(runs / "survival"), patients(40, seed=2)
    usual = model.predict_table(new)
    other = model.predict_table(new, horizon=[300, 50])

    assert other[["risk", "risk:300", "median"]].equals(usual[["risk", "risk:300", "median"]])
    assert (other["risk:50"] < usual["risk:100"]).all()
    assert model.predict_table(new[:1], horizon=usual["median"][0]).iloc[0, 1] == pytest.approx(0.5, abs=0.03)
    with pytest.raises(InputError, match="beyond the follow-up"):
        model.predict_table(new, horizon=5000)
    with pytest.raises(InputError, match="numbers or classes"):
        model.predict_table(new, interval=0.9)


def test_the_commands_take_the_reviewers_flags(runs, capsys):
    call = in_this_process(capsys)
    with chdir(runs):
        found = json.loads(call("evaluate survival new.csv --subgroup stage --json"))
        call("predict numbers new.csv --interval 0.9 --out numbers.csv")
        call("predict classes new.csv --interval 0.9 --out classes.csv")
    new = patients(150, seed=1)
    numbers, classes = (pd.read_csv(runs / f"{kind}.csv") for kind in ("numbers", "classes"))

    assert found["metrics"].keys() == {"c_index", "ipcw_c_index", "integrated_brier", "horizon_auc"}
    assert found["metrics"]["c_index"]["low"] > 0.65
    assert [line["value"] for line in found["subgroups"]] == ["I", "II", "III"]
    assert 0.8 < new["cost"].between(numbers["low"], numbers["high"]).mean() < 0.98
    assert (
        0.8
        < np.mean([true in cell for true, cell in zip(new["sick"], classes["possible"], strict=True)])
        < 0.98
    )


def test_rows_in_another_code_or_unit_are_not_scored_in_silence(runs):
    model, new = load_ensemble(runs / "survival", None, False), patients(80, seed=1)
    new.assign(ended=0).to_csv(runs / "coded.csv", index=False)
    new.assign(days=new["days"] / 365).to_csv(runs / "years.csv", index=False)

    with pytest.raises(InputError, match="there are no events"):
        evaluate(model, runs / "survival", [str(runs / "coded.csv")], Request(), ())
    assert (
        "in the model's unit"
        in evaluate(model, runs / "survival", [str(runs / "years.csv")], Request(), ()).warnings[0]
    )


def test_the_design_follows_the_events_and_not_the_rows(tmp_path):
    patients(1500).to_csv(file := tmp_path / "many.csv", index=False)

    assert choose_scheme(load(file, "survival"), Settings()).holdout == 0.2
    assert choose_scheme(load(file, "classes"), Settings()).few_events
    assert choose_scheme(load(file, "classes"), Settings(holdout=0.3)).holdout == 0.3


def test_a_tiny_site_joins_another_fold_or_is_named(tmp_path):
    frame = patients().assign(site=np.arange(240) % 4)
    frame.loc[frame.index[frame["sick"] == "no"][:2], "site"] = 99
    frame.to_csv(tmp_path / "sites.csv", index=False)
    dataset = load(tmp_path / "sites.csv", "classes", group="site")

    with open_job(dataset, Settings(out=tmp_path / "run", metric="auc")) as job:
        assert len(job.folds.splits) == 4
    with (
        pytest.raises(InputError, match="among the 2 rows of '99'"),
        open_job(dataset, Settings(metric="auc", folds=5)),
    ):
        pass


@pytest.mark.slow
def test_a_search_of_times_gives_the_gain_over_a_reference(tmp_path):
    patients(400).drop(columns=["sick", "cost"]).to_csv(tmp_path / "cohort.csv", index=False)
    flags = "--duration days --event ended --view blood=crp --reference age,stage --trials 6 --out run"

    run(tmp_path, "search", "cohort.csv", *flags.split())

    found = summary(tmp_path / "run")
    reference = found["reference"]
    own = summary(tmp_path / "run" / reference["folder"])
    assert len(found["leaderboard"]) == 6
    assert own["data"]["features"] == 2
    assert reference["score"] == pytest.approx(own["estimate"]["value"])
    assert reference["difference"]["value"] == pytest.approx(found["estimate"]["value"] - reference["score"])
    assert reference["difference"]["low"] > 0
    assert pd.read_csv(tmp_path / "run/features.csv")["feature"][0] == "crp"


def test_the_cohort_counts_codes_and_describes_a_numeric_outcome(tmp_path):
    rows = pd.DataFrame({"arm": [1, 2, 2, None] * 10, "age": range(40), "cost": np.arange(40) ** 0.5})
    rows.to_csv(tmp_path / "rows.csv", index=False)

    table = cohort_table(load_dataset(tmp_path / "rows.csv", target="cost", keep="age"))

    said = table.set_index("characteristic")["all"]
    assert said[["arm = 1", "arm = 2", "cost"]].tolist() == ["10 (33%)", "20 (67%)", "4.42 (3.12 to 5.41)"]
