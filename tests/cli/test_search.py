"""One search of a spreadsheet, and all that a user does with it afterwards."""

import json
import signal
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from distpml import load_dataset, load_model
from distpml.tracking.client import open_client
from tests import commands

SEARCH = "search tags.csv --labels tags --truth right --id key --method wpml3cp,ridge --folds 3 --out run"
NAMES = np.array(["f1[macro]", "=1+1", "<b>two</b>", "três", "NA", "five", "six", "seven", "eight", "nine"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, demo = tmp_path_factory.mktemp("search"), load_dataset("demo:labels")
    X = demo.X if isinstance(demo.X, np.ndarray) else demo.X.toarray()
    frame = pd.DataFrame(X[:300].astype(int)).add_prefix("pixel ")
    frame.insert(0, "key", [f"{row:04}" for row in range(300)])
    frame["tags"], frame["right"] = (
        [";".join(NAMES[row > 0]) for row in y[:300]] for y in (demo.y, demo.truth)
    )
    frame.to_csv(folder / "tags.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def searched(folder):
    return commands.run(folder, *SEARCH.split(), "--trials", 6, "--register", "tagger")


@pytest.fixture(scope="module")
def summary(folder, searched):
    return commands.summary(folder / "run")


@pytest.fixture(scope="module")
def client(summary):
    return open_client(summary["mlflow"]["tracking_uri"])


@pytest.fixture(scope="module")
def predicted(folder, searched):
    rows = pd.read_csv(folder / "tags.csv", dtype={"key": str}).drop(columns=["tags", "right"])
    rows.iloc[:, ::-1].to_csv(folder / "new.csv", index=False)
    commands.run(folder, "predict", "run", "new.csv", "--out", "predictions.csv")
    return rows, pd.read_csv(folder / "predictions.csv", dtype={"key": str})


def test_the_terminal_shows_results_and_no_log_noise(searched):
    assert "best so far" in searched.stderr
    assert all(
        word in searched.stdout for word in ("wpml3cp", "ridge", "plain baseline", "distpml predict run")
    )
    assert not any(
        noise in searched.stdout + searched.stderr for noise in ("INFO", "WARNING", "\x1b", ".cc:")
    )


def test_the_run_folder_says_what_was_found(folder, summary):
    trials = commands.table(folder / "run" / "trials.csv")
    best = max(
        (trial for trial in trials if trial["state"] == "complete"), key=lambda trial: float(trial["score"])
    )
    assert [trial["number"] for trial in trials] == list("012345")
    assert (summary["format"], summary["task"], sum(summary["trials"].values())) == (1, "labels", 6)
    assert summary["best"]["params"] == json.loads(best["params"])
    assert summary["best"]["cv_score"] == float(best["score"])
    assert (summary["cv_measured_on"], summary["estimate"]["measured_on"]) == ("candidates", "truth")
    assert summary["holdout"]["average_precision"] == summary["estimate"]["value"] > 0.7


def test_the_least_believed_candidates_are_the_false_ones(folder, searched):
    suspects = commands.table(folder / "run" / "suspects.csv")
    rows = commands.table(folder / "tags.csv")
    true = [each["label"].lstrip("'") in rows[int(each["row"])]["right"].split(";") for each in suspects]
    confidences = [float(each["confidence"]) for each in suspects]
    assert len(suspects) == sum(len(row["tags"].split(";")) for row in rows)
    assert confidences == sorted(confidences)
    assert roc_auc_score(true, confidences) > 0.8
    assert "=1+1" not in {each["label"] for each in suspects}


def test_mlflow_has_a_parent_with_the_files_and_a_child_per_trial(folder, summary, client):
    parent = client.get_run(summary["mlflow"]["run_id"])
    children = client.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    )
    assert (parent.info.status, len(children)) == ("FINISHED", 6)
    assert parent.data.metrics["holdout_micro_f1"] == summary["holdout"]["micro_f1"]
    files = {artifact.path for artifact in client.list_artifacts(parent.info.run_id)}
    assert {"summary.json", "trials.csv", "suspects.csv", "report.html", "model"} <= files

    child = next(run for run in children if run.info.run_name == "wpml3cp #0")
    folds = client.get_metric_history(child.info.run_id, "fold_average_precision")
    assert child.data.metrics["score"] == pytest.approx(np.mean([fold.value for fold in folds]))
    assert child.data.metrics["cv_average_precision_std"] == pytest.approx(
        np.std([fold.value for fold in folds])
    )
    assert child.data.tags["data.fingerprint"] == summary["data"]["fingerprint"]
    assert {artifact.path for artifact in client.list_artifacts(child.info.run_id)} == {
        "folds.csv",
        "convergence.csv",
    }


def test_predict_matches_columns_by_name_and_keeps_the_ids(predicted):
    rows, table = predicted
    assert list(table.key) == list(rows.key)
    assert list(table.columns[-3:]) == ["tags", "confidence", "no_features"]
    assert set(table.columns[1:-3]) == {f"{kind}:{name}" for kind in ("label", "score") for name in NAMES}


def test_every_way_to_load_the_model_predicts_alike(folder, summary, client, predicted):
    from mlflow import pyfunc

    rows, table = predicted
    uri = summary["mlflow"]["tracking_uri"]
    packaged = pyfunc.load_model(str(folder / "run" / "model"))
    later = ["key", "tags", "confidence", "needs_review", "no_features"]
    assert packaged.metadata.signature.outputs.input_names() == [*table.columns[1:-3], *later]
    table = table.drop(columns="tags")  # which the file guards against spreadsheets
    pd.testing.assert_frame_equal(packaged.predict(rows)[table.columns], table)
    for source in (folder / "run", "models:/tagger@champion", f"runs:/{summary['mlflow']['run_id']}/model"):
        pd.testing.assert_frame_equal(
            load_model(source, tracking_uri=uri).predict_table(rows).drop(columns="tags"),
            table.drop(columns="key"),
        )


def test_the_same_command_again_changes_nothing(folder, searched, client):
    before = commands.logged_runs(folder / "mlflow.db")
    again = commands.run(folder, *SEARCH.split(), "--trials", 6, "--register", "tagger")
    assert again.stdout == searched.stdout
    assert "already done" in again.stderr and "already done" not in searched.stderr
    assert commands.logged_runs(folder / "mlflow.db") == before
    assert len(client.search_model_versions()) == 1


@pytest.mark.slow
def test_the_ui_serves_the_runs_on_loopback_and_stops_with_its_command(folder, summary):
    import psutil

    ui = commands.start(folder, "ui", "--port", port := commands.free_port())
    try:
        link = ui.stdout.readline().strip()
        assert link.startswith(
            f"http://127.0.0.1:{port}/#/experiments/{summary['mlflow']['experiment_id']}/runs"
        )
        address = f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/get?run_id={summary['mlflow']['run_id']}"
        assert json.load(urlopen(address, timeout=60))["run"]["info"]["status"] == "FINISHED"
        server = psutil.Process(ui.pid).children(recursive=True)
    finally:
        ui.send_signal(signal.SIGTERM)
    commands.finish(ui, 130)
    commands.wait_until(lambda: not commands.still_running(server), 30)
