"""One small comparison on real Ray and MLflow, checked against scikit-learn, and then resumed."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import label_ranking_average_precision_score as precision

from distpml.compare.experiment import parse_experiment
from distpml.compare.schedule import inner_folds, make_schedule, outer_folds
from distpml.evaluation.reviewed import learn_chances
from distpml.noise.answers import likeliest
from distpml.search.chances import first_model
from distpml.tracking.client import open_client
from distpml.tuning.yaml_file import read_yaml

pytestmark = pytest.mark.slow

EXPERIMENT = """
methods:
  - {name: mine, estimator: "sklearn.linear_model:Ridge", scale: false, search: {alpha: [1, 3000]}}
  - ridge
  - {name: "=broken", estimator: "own:Broken"}
data:
  - {files: tags.npz, name: noisy, false_labels: 1}
  - {files: tags.npz, name: clean, trials: 1, skip: "=broken"}
  - {files: tags.npz, name: checked, false_labels: 1, verify: 0.7, skip: ["=broken", ridge]}
folds: 2
inner_folds: 2
trials: 2
metrics: [average_precision]
"""
OWN = """
from sklearn.linear_model import Ridge

class Broken(Ridge):
    def fit(self, X, y):
        raise RuntimeError("out of order")
"""


def compare(folder):
    command = [sys.executable, "-m", "distpml", "compare", "small.yaml", "--cpus", "1", "--out", "out"]
    command += ["--tracking-uri", "mlflow.db"]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, ended.stderr
    return ended


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("compare"), np.random.default_rng(0)
    X = rng.normal(size=(80, 8))
    np.savez(folder / "tags.npz", X=X, Y=np.eye(6, dtype=int)[X[:, :6].argmax(axis=1)])
    (folder / "small.yaml").write_text(EXPERIMENT)
    (folder / "own.py").write_text(OWN)
    (folder / "stdout").write_text(compare(folder).stdout)
    return folder


def test_tuning_is_on_candidates_and_the_score_on_truth(folder):
    schedule = make_schedule(parse_experiment(read_yaml(folder / "small.yaml"), folder))
    problem, experiment = schedule.cases[0].problem, schedule.experiment
    data, outer = problem.dataset, outer_folds(problem, experiment)

    def score(alpha, folds, split, labels):
        train, test = folds.rows[split.train], folds.rows[split.test]
        return precision(labels[test], Ridge(alpha).fit(data.X[train], data.y[train]).predict(data.X[test]))

    scores, trials = (
        pd.read_csv(folder / "out" / name).query("data == 'noisy' and method == 'mine'")
        for name in ("scores.csv", "trials.csv")
    )
    assert len(scores) == 2
    for fold, reported in enumerate(scores.itertuples()):
        inner = inner_folds(problem, experiment, outer, fold)
        tried = {a: np.mean([score(a, inner, split, data.y) for split in inner.splits]) for a in (1, 3000)}
        best = max(tried, key=tried.get)
        assert trials[trials.fold == fold + 1].score.max() == pytest.approx(tried[best])
        assert json.loads(reported.params) == {"alpha": best}
        assert reported.average_precision == pytest.approx(score(best, outer, outer.splits[fold], data.truth))


def test_fits_learn_what_a_search_would_from_their_own_checked_rows(folder):
    schedule = make_schedule(parse_experiment(read_yaml(folder / "small.yaml"), folder))
    problem = schedule.cases[2].problem
    data = problem.dataset
    outer = outer_folds(problem, schedule.experiment)
    scores = pd.read_csv(folder / "out/scores.csv").query("data == 'checked' and method == 'mine'")
    for split, reported in zip(outer.splits, scores.itertuples(), strict=True):
        chances = learn_chances(first_model(data), outer, split.train).astype(np.float32)
        model = Ridge(**json.loads(reported.params))
        model.fit(outer.X[split.train], likeliest(chances, one_class=False))
        expected = precision(data.truth[outer.rows[split.test]], model.predict(outer.X[split.test]))
        assert reported.average_precision == pytest.approx(expected)


def test_every_form_says_what_was_measured_and_what_failed(folder):
    for path in (folder / "stdout", folder / "out/tables.md", folder / "out/tables.tex"):
        text = " ".join(path.read_text().split())
        assert "the true labels (noisy, checked); the given labels, false ones included (clean)" in text
        assert "failed" in text
        assert "skipped" in text
    failed = pd.read_csv(folder / "out/scores.csv").dropna(subset="error")
    assert failed.method.tolist() == ["'=broken"] * 2
    assert failed.error.str.contains("out of order").all()


def test_resuming_does_only_what_is_missing_and_logs_nothing_twice(folder):
    before = pd.read_csv(folder / "out/scores.csv")
    stored = json.loads((folder / "out/results.json").read_text())
    assert stored["format"] == 1
    lost = next(path for path in (folder / "out/fits").glob("*-1-1.json"))
    lost.unlink()
    kept = {path: path.stat().st_mtime_ns for path in (folder / "out/fits").iterdir()}

    assert "Resuming after 9 of 12" in compare(folder).stderr
    assert lost.exists()
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    pd.testing.assert_series_equal(
        pd.read_csv(folder / "out/scores.csv").average_precision, before.average_precision
    )

    client = open_client(f"sqlite:///{folder / 'mlflow.db'}")
    runs = client.search_runs([client.get_experiment_by_name("small").experiment_id])
    [parent] = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    assert parent.info.status == "FINISHED"
    assert {"tables.md", "trials.csv"} <= {each.path for each in client.list_artifacts(parent.info.run_id)}
    children = {(r.data.params["data"], r.data.params["method"]): r for r in runs if r is not parent}
    assert len(children) == len(runs) - 1 == 6
    assert children["noisy", "=broken"].info.status == "FAILED"
    expected = before.query("data == 'noisy' and method == 'ridge'").average_precision.mean()
    assert children["noisy", "ridge"].data.metrics["score"] == pytest.approx(expected)
