"""``predict`` with a cut and ``correct``, on run folders that are put together without Ray."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from distpml import load_dataset, load_model
from distpml.cli.main import main
from distpml.data.review.records import record_tables
from distpml.evaluation.folds import make_folds
from distpml.evaluation.refit import fit_everything
from distpml.model.calibration import fit_calibration
from distpml.model.ensemble import Ensemble
from distpml.model.storage import FORMAT, write_model
from distpml.search.spaces import baseline_recipe
from tests.commands import ROOT, table

NAMES = np.array(["a", "b", "c"])


@pytest.fixture
def call(capsys, tmp_path, monkeypatch):
    """Runs the command, and returns what it said on stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        said = capsys.readouterr().err
        assert ending.value.code == status, said
        return said

    return run


def rows(seed, count=1500):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3)).round(3)
    odds = 3 * X + random.logistic(size=X.shape)
    best = odds.argmax(axis=1)
    candidates = (random.random(X.shape) < 0.3) | (best[:, None] == np.arange(3))
    tags, maybe = ([";".join(NAMES[row]) for row in marks] for marks in (odds > 1, candidates))
    return pd.DataFrame(X, columns=list("xyz")).assign(tags=tags, kind=NAMES[best], maybe=maybe)


def deliver(folder, **roles):
    """A model of some rows, calibrated on others. Returns yet others, which are in new.csv."""
    unused = [name for name in ("tags", "kind", "maybe") if name not in roles.values()]
    for seed, name in enumerate(["train", "held", "new"]):
        rows(seed).to_csv(folder / f"{name}.csv", index=False)
    train, held = (load_dataset(folder / f"{name}.csv", ignore=unused, **roles) for name in ("train", "held"))
    model = Ensemble(train.schema, [fit_everything(baseline_recipe(train), make_folds(train, 2, 0, 0))])
    calibration = fit_calibration(train.task, model.predict(held.X).scores, held.task.targets(held.y, 3))
    assert write_model(replace(model, calibration=calibration), folder / "run/model/data/distpml")
    return rows(2)


def test_tags_at_a_precision_or_a_recall_with_probabilities(tmp_path, call):
    new = deliver(tmp_path, labels="tags")
    truth = new["tags"].str.get_dummies(";")[NAMES].to_numpy(bool)
    assert "of the rows got an answer" in call(
        "predict run new.csv --precision 0.9 --probabilities --out p.csv"
    )
    written = pd.read_csv("p.csv")
    assert 0.89 < truth[written.filter(like="label:") == 1].mean() < 0.95
    np.testing.assert_allclose(written.filter(like="probability:"), load_model("run").predict_proba(new))
    call("predict run new.csv --recall 0.95 --out p.csv")
    assert 0.94 < pd.read_csv("p.csv").filter(like="label:").to_numpy()[truth].mean() < 0.99
    assert "cannot be promised" in call("predict run new.csv --precision 0.999", status=2)
    assert "such as 0.9" in call("predict run new.csv --precision 90", status=2)
    assert "not allowed with" in call("predict run new.csv --precision 0.9 --top 1", status=2)
    call("predict run new.csv --top 2 --out p.csv")
    top = pd.read_csv("p.csv")
    assert list(top) == ["id", "rank", "label", "score", "no_features"]
    assert (top["id"] == np.repeat(np.arange(len(new)), 2)).all()
    assert (
        top["label"][top["rank"] == 1] == NAMES[written.filter(like="score:").to_numpy().argmax(axis=1)]
    ).all()


def test_classes_are_left_empty_where_they_are_in_doubt(tmp_path, call):
    new = deliver(tmp_path, target="kind")
    call("predict run new.csv --precision 0.9 --out p.csv")
    answers = pd.read_csv("p.csv")["prediction"]
    assert 0.2 < answers.notna().mean() < 0.9
    assert (answers == new["kind"])[answers.notna()].mean() > 0.89
    assert "--recall is for sets" in call("predict run new.csv --recall 0.9", status=2)


def test_candidates_give_one_class_and_its_probability(tmp_path, call):
    new = deliver(tmp_path, labels="maybe", task="classification")
    call("predict run new.csv --probabilities --out p.csv")
    written = pd.read_csv("p.csv")
    right, probabilities = written["prediction"] == new["kind"], written.filter(like="probability:")
    assert right.mean() > 0.7
    assert probabilities.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.04)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (load_model("run").predict(new) == written["prediction"]).all()


def test_a_model_of_the_first_format_says_what_it_cannot_do(call):
    stored = ROOT / "tests/stored/format-1-labels"
    for flag in ("--probabilities", "--precision 0.9"):
        assert "repeat its search" in call(f"predict {stored}/run {stored}/data.npz {flag}", status=2)
    call(f"predict {stored}/run {stored}/data.npz --top 1 --out p.csv")


def finished_run(folder, content, lists, noise=None, **roles):
    (folder / "data.csv").write_text(content)
    dataset, parts = load_dataset(folder / "data.csv", **roles), folder / "run/model/data/distpml"
    parts.mkdir(parents=True)
    (parts / "schema.json").write_text(json.dumps({"format": FORMAT, **dataset.schema.to_dict()}))
    (folder / "run/summary.json").write_text(json.dumps({"noise": noise or {"chances": True}}))
    for name, lines in lists.items():
        (folder / f"run/{name}.csv").write_text(lines)
    for name, frame in record_tables(dataset).items():
        frame.to_csv(folder / "run" / name, index=False)


TAG_LISTS = {
    "suspects": "row,label,confidence,id\n0,b,0.1,01\n1,a,0.4,02\n0,a,1,01\n",
    "missing": "row,label,confidence,id\n0,c,0.95,01\n2,a,1,03\n1,b,0.5,02\n",
}


@pytest.mark.parametrize(
    ("columns", "before", "after"),
    [
        ("tags", ["b| a", "a", "c"], ["a| c", "a", "a| c"]),
        ("tags", ["\"['a', 'b']\"", "['a']", "['c']"], ["\"['a', 'c']\"", "['a']", "\"['a', 'c']\""]),
        ("a,b,c", ["x,x,", "x,,", ",,x"], ["x,,x", "x,,", "x,,x"]),
    ],
)
def test_correct_changes_tags_in_the_table_s_own_notation(tmp_path, call, columns, before, after):
    lines = [f"0{number},1.{number}0,={number},{{}}" for number in (1, 2, 3)]
    content = "\n".join([f"id,size,note,{columns}", *lines]).format(*before)
    finished_run(tmp_path, content, TAG_LISTS, labels=columns, id="id", ignore="note")
    said = call("correct run data.csv --confidence 0.9 --out fixed.csv")
    assert "changed 2: 1 label removed, 2 added" in said
    assert "ranking" not in said
    assert (tmp_path / "fixed.csv").read_text().splitlines()[1:] == [
        f"01,1.10,'=1,{after[0]},b,c,0.9",
        f"02,1.20,'=2,{after[1]},,,",
        f"03,1.30,'=3,{after[2]},,a,1",
    ]
    again = load_dataset("fixed.csv", labels=columns, id="id", ignore="note")
    assert [column.name for column in again.schema.columns] == ["size"]
    assert "corrected before" in call("correct run fixed.csv", status=2)
    assert "would be lost" in call("correct run data.csv --out data.csv", status=2)


def test_correct_changes_classes_by_row_and_refuses_other_data(tmp_path, call):
    suspects = "row,label,confidence,suggested,suggested_confidence\n2,b,0.01,a,0.99\n0,a,0.05,b,0.5\n"
    finished_run(tmp_path, "size,kind\n1.5,a\n2.5,\n3.5,b\n4.5,c\n", {"suspects": suspects}, target="kind")
    call("correct run data.csv --out fixed.csv")
    changes = [(row["kind"], row["correction:removed"]) for row in table(tmp_path / "fixed.csv")]
    assert changes == [("a", ""), ("", ""), ("a", "b"), ("c", "")]
    (tmp_path / "data.csv").write_text("size,kind\n1.5,a\n2.5,b\n3.5,c\n")
    assert "data.csv, line 4" in call("correct run data.csv", status=2)


def test_correct_asks_for_a_review_before_it_changes_anything(tmp_path, call):
    content = "id,size,tags\n01,1.5,a;b\n02,2.5,a\n03,3.5,c\n"
    finished_run(tmp_path, content, TAG_LISTS, {"chances": False, "checked_rows": 0}, labels="tags", id="id")
    assert "--checked" in call("correct run data.csv --out fixed.csv", status=2)
    assert not (tmp_path / "fixed.csv").exists()


def test_correct_changes_only_the_checked_rows_while_those_are_few(tmp_path, call):
    suspects = "row,label,confidence,verified\n0,b,0,0\n1,b,0,1\n1,a,1,1\n"
    lists = {"suspects": suspects, "missing": "row,label,confidence,verified\n0,c,1,0\n2,a,1,1\n"}
    content = "size,tags\n1.5,a;b\n2.5,a;b\n3.5,c\n"
    finished_run(tmp_path, content, lists, {"chances": False, "checked_rows": 2}, labels="tags")
    assert "too few checked rows" in call("correct run data.csv --out fixed.csv")
    assert [row["tags"] for row in table(tmp_path / "fixed.csv")] == ["a;b", "a", "a;c"]


def test_correct_gives_each_vote_the_agreed_answer(tmp_path, call):
    votes = "id,who,size,tags\nr,x,1.5,a\nr,y,1.5,a\nr,z,1.5,a;b\ns,x,2.5,b\ns,y,2.5,b\ns,z,2.5,b\n"
    lists = {"suspects": "row,label,confidence,id\n0,a,0.9,r\n1,b,0.9,s\n"}
    finished_run(tmp_path, votes, lists, labels="tags", id="id", annotator="who")
    call("correct run data.csv --out fixed.csv")
    assert [row["tags"] for row in table(tmp_path / "fixed.csv")] == list("aaabbb")


def test_correct_narrows_candidates_and_never_leaves_none(tmp_path, call):
    suspects = "row,label,confidence,suggested,suggested_confidence\n"
    suspects += "0,a,0.01,b,0.99\n0,b,0.99,a,0.01\n1,b,0.05,c,0.5\n2,c,0,a,1\n"
    content = "size,maybe\n1.5,a;b\n2.5,b\n3.5,c\n"
    finished_run(tmp_path, content, {"suspects": suspects}, labels="maybe", task="classification")
    call("correct run data.csv --out fixed.csv")
    assert [row["maybe"] for row in table(tmp_path / "fixed.csv")] == ["b", "b", "a"]
