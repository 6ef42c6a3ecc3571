"""Runs the command as a user would: in a process and a folder of its own."""

import csv
import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import yaml

ROOT = Path(__file__).parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW_", "RAY_A"))}
ENVIRONMENT["PYTHONPATH"] = str(ROOT)


def start(folder, *args, **settings):
    command = [sys.executable, "-m", "distpml", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, **pipes, **settings)


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, err
    assert "Traceback" not in err
    return subprocess.CompletedProcess(process.args, status, out, err)


def run(folder, *args, status=0):
    return finish(start(folder, *args), status)


def moody_search(folder, search=None, **fixed):
    """The arguments of a search over ``Moody``, whose fits are listed in the file ``fits``."""
    random = np.random.default_rng(0)
    np.savez(folder / "data.npz", X=random.normal(size=(60, 3)), y=random.normal(size=60))
    space = {
        "estimator": "tests.estimators:Moody",
        "fixed": {"log": str(folder / "fits"), **fixed},
        "search": search or {"x": {"low": -3.0, "high": 3.0}},
    }
    (folder / "moody.yaml").write_text(yaml.safe_dump(space))
    return ["search", "data.npz", "--space", "moody.yaml", "--out", "run", "--cpus", "2", "--no-explain"]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def summary(run_folder):
    return json.loads((run_folder / "summary.json").read_text())


def logged_runs(database):
    """The name and status of every run, straight from MLflow's file."""
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return sorted(connection.execute("select name, status from runs"))


def still_running(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(alive, processes))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def in_this_process(capsys):
    """A function that runs a line of the command, with the Ray that is open, and returns what it printed."""
    from distpml.cli.main import main

    def call(line):
        capsys.readouterr()
        try:
            main(line.split())
        except SystemExit as ending:
            assert not ending.code, capsys.readouterr().err
        return capsys.readouterr().out

    return call
