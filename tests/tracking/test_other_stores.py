"""Stores that are not ours: a server of MLflow 2, its database, and a server that is often busy."""

import itertools
import os
import socket
import subprocess
import sys
import threading

import pytest

from distpml.errors import InputError
from distpml.tracking.client import open_client
from distpml.tracking.databases import require_usable
from tests import commands
from tests.cluster.gate import ask, gate
from tests.commands import logged_runs, moody_search, run
from tests.older import older


@pytest.fixture(scope="module")
def mlflow_2(tmp_path_factory):
    """Its port and its database."""
    folder, port = tmp_path_factory.mktemp("server"), commands.free_port()
    settings = {
        "PYTHONPATH": older("mlflow"),
        "_MLFLOW_SERVER_FILE_STORE": f"sqlite:///{folder}/old.db",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
        "_MLFLOW_SERVER_ARTIFACT_DESTINATION": str(folder / "artifacts"),
        "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
    }
    command = [sys.executable, "-m", "gunicorn", "--bind", f"127.0.0.1:{port}", "mlflow.server:app"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings) as server:
        try:
            commands.wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0, 60)
            assert ask(port, "GET", "/version")[1].startswith(b"2.")
            ask(port, "GET", "/api/2.0/mlflow/experiments/get?experiment_id=0")
            yield port, folder / "old.db"
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_model_is_registered_with_a_busy_mlflow_2_or_the_search_fails_aloud(
    tmp_path, mlflow_2, monkeypatch
):
    requests, blocked = itertools.count(), ["model-versions/create"]
    proxy = gate(mlflow_2[0], 429, lambda got: next(requests) % 9 == 4 or any(b in got.path for b in blocked))
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    uri = f"http://127.0.0.1:{proxy.server_port}"
    search = [*moody_search(tmp_path), "--trials", 2, "--register", "moody", "--tracking-uri", uri]
    monkeypatch.setitem(commands.ENVIRONMENT, "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    failed = run(tmp_path, *search, status=1)
    assert "is not registered as moody" in failed.stderr and "429" in failed.stderr
    assert "viewStateShareKey=trials-" in failed.stdout
    here = run(tmp_path, "predict", "run", "data.npz").stdout

    blocked.clear()
    assert "Registered as moody version 1" in run(tmp_path, *search[:-2]).stderr
    assert logged_runs(mlflow_2[1]) == [(name, "FINISHED") for name in ("moody #0", "moody #1", "run")]
    assert (
        run(tmp_path, "predict", "models:/moody@champion", "data.npz", "--tracking-uri", uri).stdout == here
    )


@pytest.mark.slow
def test_an_older_database_is_left_as_it_is_until_the_user_upgrades_it(tmp_path, mlflow_2):
    (file := tmp_path / "mlflow.db").write_bytes(before := mlflow_2[1].read_bytes())
    for words in (moody_search(tmp_path), ["ui"], ["predict", "models:/any/1", "data.npz"]):
        said = run(tmp_path, *words, status=2).stderr
        assert file.read_bytes() == before and not (tmp_path / "run").exists()
    advice = said.split("`")[1].split()
    assert advice[:3] == ["mlflow", "db", "upgrade"]
    subprocess.run([sys.executable, "-m", *advice], check=True, capture_output=True)
    assert open_client(f"sqlite:///{file}").search_experiments()


def test_a_missing_driver_names_the_extra_and_hides_the_password(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"me:\*\*\*@db.*\[postgres\]"):
        require_usable("postgresql://me:s3cret@db/runs", connect=False)
