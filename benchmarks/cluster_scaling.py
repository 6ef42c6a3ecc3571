"""How well one driver feeds a cluster, simulated by Ray nodes on this machine and folds that sleep.

    python -m benchmarks.cluster_scaling busy SLOTS | loss SLOTS | bowl SLOTS | ceiling

Run it on a quiet machine, with loopback as the only network.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import yaml

ROOT = Path(__file__).parents[1]
NODE_CPUS = 8
FOLDS = 5


@contextmanager
def simulated_cluster(slots, nodes=4, **granted):
    """A head that runs no folds, and that many nodes or more. Yields a working folder and the cluster."""
    with tempfile.TemporaryDirectory() as scratch:
        # Without this file in its home, Ray's head asks the clouds' metadata servers where it is.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(
            HOME=scratch,
            OMP_NUM_THREADS="1",
            RAY_AUTH_TOKEN=secrets.token_hex(16),
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL="disabled:",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            # The nodes share two cores, so each would start its workers too slowly for Ray's patience.
            RAY_worker_register_timeout_seconds="600",
        )
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            cluster.add_node(num_cpus=0, include_dashboard=False, node_ip_address="127.0.0.1", **granted)
            # Each has an address of its own, since trials are placed by address.
            cpus = min(NODE_CPUS, slots // nodes)
            for number, first in enumerate(range(0, slots, cpus), 2):
                cluster.add_node(
                    num_cpus=min(cpus, slots - first), node_ip_address=f"127.0.0.{number}", **granted
                )
            yield Path(scratch), cluster
        finally:
            cluster.shutdown()


def search(slots, trials, seconds, *flags, meanwhile=lambda folder, cluster: None):
    """Returns the sleeper's log, and the driver's CPU time by the clock."""
    with simulated_cluster(slots) as (folder, cluster):
        random = np.random.default_rng(0)
        np.savez(folder / "data.npz", X=random.normal(size=(200, 5)), y=random.normal(size=200))
        space = {
            "estimator": "benchmarks.cluster_sleeper:Sleeper",
            "fixed": {"log": str(folder / "log")},
            "search": {"x": {"low": 0.0, "high": 1.0}, **seconds},
        }
        (folder / "space.yaml").write_text(yaml.safe_dump(space))
        command = [
            sys.executable,
            "-m",
            "distpml.search",
            "data.npz",
            "--space",
            "space.yaml",
            "--no-ensemble",
        ]
        command += ["--address", cluster.address, "--trials", str(trials), *flags]
        with (folder / "output").open("w") as output:
            env = os.environ | {"PYTHONPATH": str(ROOT)}
            driver = psutil.Popen(command, cwd=folder, env=env, stdout=output, stderr=subprocess.STDOUT)
            cpu = []
            while driver.poll() is None:
                cpu.append((time.time(), sum(driver.cpu_times()[:2])))
                meanwhile(folder, cluster)
                time.sleep(0.5)
        if driver.returncode:
            sys.exit((folder / "output").read_text())
        folds = np.loadtxt(folder / "log")
    return folds[folds[:, 0].argsort()][:-2], np.array(cpu)  # the last two fits are the refits


def steady_period(folds, slots):
    """From when each slot has had a worker, until too few folds are left to fill the slots twice."""
    first_folds = np.sort(np.unique(folds[:, 2], return_index=True)[1])
    start, end = folds[first_folds[:slots][-1], 0], folds[-2 * slots, 0]
    if end <= start:
        sys.exit("The search ended before all the workers were up. Give it more trials.")
    return start, end


def busy(slots, trials=None):
    """With pruning and repeatability on."""
    folds, _ = search(slots, trials or 10 * slots, {"seconds": {"low": 2.0, "high": 4.0}})

    def share(start, end, folds=folds):
        return np.ptp(folds[:, :2].clip(start, end), axis=1).sum() / (end - start) / slots

    start, end = steady_period(folds, slots)
    print(
        f"{slots} slots, folds of 2 to 4 s: {share(start, end):.1%} busy over the steady {end - start:.0f} s"
    )
    print(f"without the folds that pruning cancelled: {share(start, end, folds[folds[:, 3] > 0]):.1%}")
    print(f"from the first fold to the last: {share(folds[0, 0], folds[:, 1].max()):.1%}")


def loss(slots=8, trials=60):
    """A quarter of the slots fall silent, as on a machine that loses its power."""
    lost = []

    def freeze(folder, cluster):
        log = folder / "log"
        workers = {line.split()[2] for line in log.read_text().splitlines()} if log.exists() else ()
        if len(workers) >= slots and not lost:
            lost.append(time.time())
            for node in list(cluster.worker_nodes)[: len(cluster.worker_nodes) // 4]:
                raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
                lost.extend([raylet, *raylet.children(recursive=True)])
            for process in lost[1:]:
                process.suspend()
        if lost and time.time() > lost[0] + 35:
            while len(lost) > 1:
                lost.pop().kill()

    folds, _ = search(slots, trials, {"seconds": {"low": 2.0, "high": 4.0}}, meanwhile=freeze)
    for start in lost[0] + np.arange(0, 30, 10):
        share = np.ptp(folds[:, :2].clip(start, start + 10), axis=1).sum() / 10 / (0.75 * slots)
        print(
            f"healthy slots busy in the ten seconds from {start - lost[0]:.0f} s after the loss: {share:.0%}"
        )


def bowl(slots, seeds=5):
    """A default search of five settings, on the real proposer alone. Each fold takes one second."""
    from distpml.evaluation.results import FoldScore, State
    from distpml.tasks.catalog import METRICS
    from distpml.tuning.capacity import Capacity
    from distpml.tuning.plan import Outcome
    from distpml.tuning.proposer import Proposer
    from distpml.tuning.rules import Rules
    from distpml.tuning.space import Parameter, Range, Space
    from distpml.tuning.study import Study

    capacity = Capacity.of(slots, FOLDS, is_cluster=slots > 2)
    space = Space("bowl", "", tuple(Parameter(name, Range(0, 1)) for name in "abcde"), {}, {}, False)
    errors = []
    for seed in range(seeds):
        centre = np.random.default_rng(seed).uniform(0.2, 0.8, 5)
        rules = Rules(METRICS["rmse"], FOLDS, seed, capacity.default_trials)
        proposer = Proposer(Study(None, "rmse", -1), [space], None, rules)
        running = []
        while not proposer.is_finished:
            while len(running) < capacity.trials and (plan := proposer.ask(capacity)):
                running.append(plan)
            plan = running.pop(0)
            error = float(np.linalg.norm(list(plan.recipe.params.values()) - centre))
            proposer.tell(plan.number, Outcome(State.COMPLETE, [FoldScore({"rmse": error}, 0, 1)] * FOLDS))
        errors.append(min(trial.score("rmse") for trial in proposer.study.finished()))
    seconds = rules.trials * FOLDS / slots
    print(
        f"{slots} slots, {rules.trials} trials in {seconds:.0f} s of folds: best errors {np.round(errors, 3)}"
    )


def ceiling(trials=400, slots=8):
    folds, cpu = search(slots, trials, {}, "--no-prune")
    start, end = folds[len(folds) // 2, 0], folds[-2 * slots, 0]
    count = np.count_nonzero((start <= folds[:, 0]) & (folds[:, 0] < end))
    spent = np.ptp(np.interp([start, end], *cpu.T))
    print(
        f"empty folds, {FOLDS} to a trial, all on this machine: {count / (end - start):.0f} folds per second"
    )
    print(f"per second of the driver's own CPU time: {count / spent:.0f} folds")


if __name__ == "__main__":
    {"busy": busy, "loss": loss, "bowl": bowl, "ceiling": ceiling}[sys.argv[1]](*map(int, sys.argv[2:]))
    print(f"load average over the last five minutes: {os.getloadavg()[1]:.1f}")
