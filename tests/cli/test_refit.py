"""One search, and what a user does with it in MLflow and with `distpml refit`. The tests run in order."""

import json
import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from distpml import load_model
from distpml.tracking.client import open_client
from tests import commands
from tests.cli.test_using_a_run import rows
from tests.commands import run, summary, table

pytestmark = pytest.mark.slow

SPACE = """
estimator: sklearn.ensemble:ExtraTreesClassifier
scale: false
fixed: {n_estimators: 1, bootstrap: false, max_features: null}
search: {min_samples_leaf: {low: 1, high: 300, log: true}}
"""
SEARCH = shlex.split("search rows.csv --target kind --ignore tags,maybe --space tree.yaml --out 'my run'")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """It has been moved since the search."""
    (first := tmp_path_factory.mktemp("home") / "first").mkdir()
    rows(0, 600).to_csv(first / "rows.csv", index=False)
    (first / "tree.yaml").write_text(SPACE)
    run(first, *SEARCH, "--trials", 10)
    return first.rename(first.with_name("moved"))


def trial_runs(project):
    client, logged = open_client(f"sqlite:///{project}/mlflow.db"), summary(project / "my run")["mlflow"]
    found = client.search_runs([logged["experiment_id"]], f"tags.mlflow.parentRunId = '{logged['run_id']}'")
    return {int(each.data.tags["distpml.trial"]): each for each in found}


def test_a_pruned_trial_is_delivered_by_its_run_id_from_another_folder_and_registered(project):
    pruned = next(row for row in table(project / "my run/trials.csv") if row["state"] == "pruned")
    page = trial_runs(project)[number := int(pruned["number"])]
    assert page.data.tags["mlflow.note.content"].endswith(f"my run' --trial {number}")
    before = {path: path.read_bytes() for path in (project / "my run").rglob("*") if path.is_file()}
    said = run(project.parent, "refit", "moved/my run", "--trial", page.info.run_id, "--register", "tree")

    out = project / f"my run-trial{number}"
    assert f"trial {number}, as picked" in said.stdout and "models:/tree@champion" in said.stderr
    assert {path.name for path in out.iterdir()} == {path.name for path in (project / "my run").iterdir()}
    assert all(path.read_bytes() == content for path, content in before.items())
    assert [path.name for path in project.parent.iterdir()] == ["moved"]  # no second store, and no old path
    [delivered] = [row for row in table(out / "trials.csv") if row["number"] == pruned["number"]]
    first_folds = json.loads(pruned["fold_scores"])
    assert json.loads(delivered["fold_scores"])[: len(first_folds)] == first_folds
    assert summary(out)["best"]["cv_score"] == pytest.approx(float(delivered["score"]))

    data, new = rows(0, 600), rows(1, 50)
    alone = ExtraTreesClassifier(random_state=0, **json.loads(pruned["params"]))
    alone.fit(data[list("xyz")].astype("float32"), data["kind"])
    model = load_model("models:/tree@champion", tracking_uri=f"sqlite:///{project}/mlflow.db")
    np.testing.assert_allclose(
        model.predict_table(new).filter(like="score:"), alone.predict_proba(new[list("xyz")])
    )


def test_what_cannot_be_refitted_is_named_and_leaves_nothing(project):
    pd.read_csv(project / "rows.csv")[:-1].to_csv(project / "other.csv", index=False)
    before = set(project.iterdir())
    for words, complaint in {
        "--trial 99": "no finished trial 99",
        "--trial nonsense": "Cannot find the run",
        f"--trial {summary(project / 'my run')['mlflow']['run_id']}": "is not a trial",
        "--trial 0 --out rows.csv": "would be lost",
        "--trial 0 --out 'my run'": "would be lost",
        "--trial 0 --out new other.csv": "the data differs in its features",
    }.items():
        assert complaint in run(project, "refit", "my run", *shlex.split(words), status=2).stderr
    assert set(project.iterdir()) == before


def test_a_resume_from_another_folder_stays_with_the_store(project):
    words = [f"moved/{word}" if word in ("rows.csv", "tree.yaml", "my run") else word for word in SEARCH]
    run(project.parent, *words, "--trials", 11)
    assert [path.name for path in project.parent.iterdir()] == ["moved"]
    assert sorted(trial_runs(project)) == list(range(11))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_links_open_on_the_trials_best_first_and_on_the_searches(project, tmp_path):
    ui = commands.start(tmp_path, "ui", project / "my run", "--port", commands.free_port())
    try:
        trials, searches = (page_at(ui.stdout.readline().split()[0], tmp_path) for _ in range(2))
    finally:
        ui.terminate()
        commands.finish(ui, 130)
    shown = sorted(
        re.findall(r'(?s)row-index="(\d+)"(?:(?!row-index).)*?tree #(\d+)', trials), key=lambda p: int(p[0])
    )
    scores = {row["number"]: float(row["score"] or 0) for row in table(project / "my run/trials.csv")}
    assert [scores[number] for _, number in shown] == sorted(scores.values(), reverse=True)
    assert all(f'col-id="metrics.`{name}`"' in trials for name in ("score", "score_std", "seconds"))
    assert "my run-trial" in searches and "best_score" in searches and "tree #" not in searches


def page_at(link, folder):
    flags = (
        "--headless --disable-gpu --disable-background-networking --disable-component-update --disable-sync"
    )
    flags += " --no-first-run --window-size=1900,1200 --virtual-time-budget=20000 --dump-dom"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={folder}/browser", link]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
