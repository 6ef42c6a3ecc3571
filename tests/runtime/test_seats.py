"""Where trials' actors live, and what happens when they are lost with their node."""

import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

ROOT = Path(__file__).parents[2]


class Waiting(RegressorMixin, BaseEstimator):
    """A fit waits for the file `go`, and meanwhile keeps a file named after its process."""

    def __init__(self, folder=None, x=0.0):
        self.x = x
        self.folder = folder

    def fit(self, X, y):
        (mark := Path(self.folder, f"{os.getpid()}.fit")).touch()
        try:
            while not Path(self.folder, "go").exists():
                time.sleep(0.05)
        finally:
            mark.unlink()
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.mark.slow
def test_further_actors_live_on_workers_and_their_trials_outlive_them():
    """In a process of its own, since Ray reads its settings when it is imported."""
    env = os.environ | {
        "PYTHONPATH": str(ROOT),
        "RAY_health_check_initial_delay_ms": "0",
        "RAY_health_check_period_ms": "500",
    }
    subprocess.run([sys.executable, "-m", __name__], cwd=ROOT, env=env, check=True, timeout=150)


def lose_a_node(folder, cluster):
    import ray

    from distpml.data.assemble.from_arrays import from_arrays
    from distpml.evaluation.folds import make_folds
    from distpml.evaluation.results import State
    from distpml.runtime.session import open_session
    from distpml.runtime.tuner import run_trials
    from distpml.tasks.catalog import METRICS
    from distpml.tuning.proposer import Proposer
    from distpml.tuning.rules import Rules
    from distpml.tuning.space import Parameter, Range, Space
    from distpml.tuning.study import Study
    from tests.cluster.hosts import wait_for

    ray.init(cluster.address, log_to_driver=False)
    victim = next(node for node in cluster.worker_nodes if node.node_ip_address == "127.0.0.3")
    # With its CPUs taken, the fold of its trial runs on the other node, where it could be orphaned.
    ray.get(ray.util.placement_group([{"CPU": 3, "node:127.0.0.3": 0.001}]).ready())

    def actors():
        found = Counter()
        for node in cluster.list_all_nodes():
            for process in psutil.Process(node.all_processes["raylet"][0].process.pid).children():
                found[node.node_ip_address] += "FoldTrial" in " ".join(process.cmdline())
        return found

    def fits():
        return {file.stem for file in folder.glob("*.fit") if psutil.pid_exists(int(file.stem))}

    def disturb():
        try:
            wait_for(lambda: len(fits()) == 3, "three folds", 60)
            wait_for(lambda: set(actors().values()) == {1}, "one actor on each node", 10)
            before = fits()
            cluster.remove_node(victim, allow_graceful=False)
            wait_for(lambda: len(before & fits()) == 2, "the orphaned fold to end", 30)
        finally:
            (folder / "go").touch()

    X = np.random.default_rng(0).normal(size=(30, 2))
    estimator = "tests.runtime.test_seats:Waiting"
    space = Space("waiting", estimator, (Parameter("x", Range(0, 1)),), {"folder": str(folder)}, {}, False)
    rules = Rules(METRICS["rmse"], n_folds=1, seed=0, trials=3, prune=False)  # so that none runs ahead
    study = Study(None, "rmse", -1)
    with (
        open_session() as session,
        patch("distpml.runtime.trial._DRIVER_SEATS", 1),
        ThreadPoolExecutor() as pool,
    ):
        folds = session.share(make_folds(from_arrays(X, X.sum(axis=1)), 2, 0, 0))
        disturbance = pool.submit(disturb)
        run_trials(session, [Proposer(study, [space], folds, rules)])
        assert [(trial.state, trial.error) for trial in study.finished()] == [(State.COMPLETE, "")] * 3
        disturbance.result()
    seats = [row for row in ray.util.placement_group_table().values() if "CPU" not in row["bundles"][0]]
    assert {row["state"] for row in seats} == {"REMOVED"}
    ray.shutdown()


if __name__ == "__main__":
    from benchmarks.cluster_scaling import simulated_cluster

    with simulated_cluster(6, nodes=2) as simulation:
        lose_a_node(*simulation)
