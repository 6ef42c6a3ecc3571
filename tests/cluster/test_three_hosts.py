"""The shipped SSH config on three hosts that share nothing but a network. The tests run in order."""

import json
import re
import shutil
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from tests.cluster.hosts import HOME, require, wait_for
from tests.cluster.lab import NODE, Lab
from tests.manual.files import write_study

pytestmark = pytest.mark.slow

QUICK = ("--folds", "3", "--no-prune", "--no-ensemble")
DOWNLOAD_ALL = """
import json, sys, mlflow
client = mlflow.MlflowClient("http://127.0.0.1:5001")
mlflow.set_tracking_uri(client.tracking_uri)
for name in sys.argv[1:]:
    run = client.get_run(json.load(open(f"runs/distpml/{name}/summary.json"))["mlflow"]["run_id"])
    mlflow.artifacts.download_artifacts(run_id=run.info.run_id, dst_path=f"downloads/{name}")
    for model in run.outputs.model_outputs:
        mlflow.artifacts.download_artifacts(f"models:/{model.model_id}", dst_path=f"downloads/{name}/model")
"""
READ_REPORT = """
import json, sys, mlflow
mlflow.set_tracking_uri(f"sqlite:///{sys.argv[1]}")
run_id = json.load(open("runs/distpml/gorr/summary.json"))["mlflow"]["run_id"]
report = mlflow.artifacts.load_text(f"runs:/{run_id}/report.html")
assert report == open("runs/distpml/gorr/report.html").read()
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    require("ssh", "sshd", "rsync", "uptime", "ss")
    lab = Lab(tmp_path_factory.mktemp("lab"))
    try:
        lab.start()
        shutil.copy(Path(__file__).with_name("held.py"), lab.laptop.home)
        (lab.laptop.home / "held.yaml").write_text(
            "{estimator: 'held:Held', search: {x: {low: 0.0, high: 1.0}}}"
        )
        rows = "".join(f"{row % 7},{row % 5},{row * 0.37}\n" for row in range(60))
        (lab.laptop.home / "my data.csv").write_text("a,b,y\n" + rows)
        lab.said_when_up = lab.cluster("up")
        yield lab
    finally:
        lab.close()


def held_search(run, trials, data="my data.csv", space="held.yaml"):
    return [data, "--target", "y", "--space", space, "--trials", trials, "--out", run, *QUICK, "--no-explain"]


def allow(worker, fits):
    (worker.home / "fits").write_text("")
    (worker.home / "allowance").unlink(missing_ok=True)
    if fits is not None:
        (worker.home / "allowance").write_text(str(fits))


def fits_begun(worker):
    return (worker.home / "fits").stat().st_size


def start_by_hand(lab, *words, node=None, before=(), env=()):
    """A search on a node, by default the head, as after `ray attach`."""
    node = node or lab.head
    for name in ("held.py", "held.yaml", "my data.csv"):
        shutil.copy(lab.laptop.home / name, node.home)
    return node.start(*before, f"{HOME}/.local/bin/distpml", "search", *words, env=env)


def files_that_hold(node, secret):
    """The servers still run, so a file such as SQLite's journal may vanish before grep opens it."""
    said = node.run("grep", "-rlD", "skip", secret, "/tmp/ray", HOME, status=None)
    return re.sub(rf"grep: (/tmp/ray|{HOME})/.*: No such file or directory\n", "", said)


def test_up_counts_the_nodes_and_keeps_the_web_pages_on_loopback(lab):
    for worker in lab.workers:
        assert f"worker  {worker.address}" in lab.said_when_up
    assert "runs no folds" in lab.said_when_up
    listening = [line.split()[3] for line in lab.head.run("ss", "-Hltn").splitlines()]
    assert {place for place in listening if place.endswith((":5000", ":8265"))} == {
        "127.0.0.1:5000",
        "127.0.0.1:8265",
    }
    assert "Usage reporting is disabled" in lab.head.run(
        "sh", "-c", "cat /tmp/ray/session_latest/logs/dashboard*"
    )


def test_each_algorithm_runs_on_both_workers_and_every_artifact_downloads(lab):
    write_study(lab.laptop.home)
    study = "blood=blood.csv scan=scan.csv outcome.csv --id patient --target relapse"
    searches = {"wpml3cp": ["demo:labels"], "gorr": study.split()}
    for method, data in searches.items():
        lab.cluster("submit", *data, "--method", method, "--trials", "3", "--out", method, *QUICK)
        assert "Results are in" in lab.cluster("watch")
        trials = lab.fetch_trials(method)
        assert [trial["state"] for trial in trials] == ["complete"] * 3
        nodes = " ".join(trial["nodes"] for trial in trials)
        assert [node.name in nodes for node in lab.nodes] == [False, True, True]

    lab.laptop.start(sys.executable, "-m", "distpml", "cluster", "tunnel", "lab.yaml", "--port", "5001")
    wait_for(lambda: ":5001" in lab.laptop.run("ss", "-Hltn"), "the tunnel")
    lab.laptop.run(sys.executable, "-c", DOWNLOAD_ALL, *searches, env={"MLFLOW_DISABLE_TELEMETRY": "true"})
    for method in searches:
        fetched, downloaded = (lab.laptop.home / folder / method for folder in ("runs/distpml", "downloads"))
        tables = [file.name for file in fetched.iterdir() if file.suffix in (".csv", ".html")]
        model = [file.relative_to(fetched) for file in fetched.glob("model/data/**/*.*")]
        assert tables and model
        for name in (*tables, *model, "summary.json"):
            assert (downloaded / name).read_bytes() == (fetched / name).read_bytes()


def test_credentials_reach_the_tracker_and_no_disk_and_the_fetched_store_opens_here(lab):
    token = "t0ken-of-the-user"
    (lab.head.home / "lock").write_text(sha256(f"Bearer {token}".encode()).hexdigest())
    gate = lab.head.start(sys.executable, Path(__file__).with_name("gate.py"))
    for worker in lab.workers:
        allow(worker, None)
    flags = ("--register", "held", "--tracking-uri", "http://127.0.0.1:5002")
    lab.cluster("submit", *held_search("gated", 1), *flags, env={"MLFLOW_TRACKING_TOKEN": token})
    assert "Registered as held" in lab.cluster("watch")
    gate.kill()
    for node in lab.nodes:
        assert files_that_hold(node, token) == ""

    lab.cluster("fetch")
    store = "runs/distpml/mlflow/mlflow.db"
    fetched, registered = (
        lab.distpml("predict", model, "my data.csv", "--tracking-uri", store)
        for model in ("runs/distpml/gated", "models:/held@champion")
    )
    assert fetched == registered
    lab.laptop.run(sys.executable, "-c", READ_REPORT, store, env={"MLFLOW_DISABLE_TELEMETRY": "true"})
    manifest = json.loads((lab.laptop.home / "runs/distpml/gorr/search.json").read_text())
    assert manifest["store"]["uri"] == f"sqlite:///{HOME}/{store}"


def test_a_killed_worker_and_a_cut_off_one_cost_no_trial_and_a_late_one_gets_work(lab):
    killed, cut_off = lab.workers
    for worker in lab.workers:
        allow(worker, 0)
    lab.cluster("submit", *held_search("faults", 6))
    wait_for(lambda: all(map(fits_begun, lab.workers)), "a fold on each worker")
    wait_for(
        lambda: "pending tasks" in lab.head.run(*NODE, "ray", "status"), "the autoscaler to see a demand"
    )
    killed.power_off()
    lab.laptop.cut_off(cut_off)
    allow(killed, None)
    lab.boot(killed)  # it comes back as a new node, and is the only one that can finish a fold

    said = lab.cluster("watch")
    lab.laptop.connect(cut_off)
    allow(cut_off, None)
    assert (
        f"worker2 ({cut_off.address}) has left" in said and f"worker1 ({killed.address}) has joined" in said
    )
    trials = lab.fetch_trials("faults")
    assert [trial["state"] for trial in trials] == ["complete"] * 6
    assert all("worker1" in trial["nodes"] and "worker2" not in trial["nodes"] for trial in trials)


@pytest.mark.thorough
def test_a_head_that_is_killed_and_brought_up_again_resumes_the_search(lab):
    trials = 12
    for worker in lab.workers:
        allow(worker, 14)
    started = lab.cluster("submit", *held_search("resumed", trials))
    log = lab.head.home / "distpml/searches" / started.split()[1] / "log"
    wait_for(lambda: "best so far" in log.read_text(), "a trial")
    lab.head.power_off()
    assert "SSH to the head" in lab.cluster("status", status=1)
    lab.boot(lab.head)
    for worker in lab.workers:
        allow(worker, None)

    assert "has been resumed" in lab.cluster("up")
    assert "Resuming after" in lab.cluster("watch")
    finished = lab.fetch_trials("resumed")
    assert [(int(t["number"]), t["state"]) for t in finished] == [(n, "complete") for n in range(trials)]
    all_again = 3 * trials + 2  # with the two refits
    assert sum(map(fits_begun, lab.workers)) < all_again
    assert json.loads((lab.laptop.home / "runs/distpml/resumed/summary.json").read_text())["mlflow"]["run_id"]


def test_a_search_runs_as_a_ray_job_as_under_kuberay(lab):
    job = (*NODE, "ray", "job", "submit", "--address", "http://127.0.0.1:8265", "--")
    words = held_search(f"{HOME}/job", 1, f"{HOME}/my data.csv", f"{HOME}/held.yaml")
    words += ["--address", "auto", "--tracking-uri", "http://127.0.0.1:5000"]
    search = start_by_hand(lab, *words, before=job)
    said = search.communicate(timeout=300)[0]
    assert search.returncode == 0, said
    assert "worker" in (lab.head.home / "job/trials.csv").read_text()


def test_a_wrong_token_is_named(lab):
    search = start_by_hand(
        lab, *held_search("token", 1), "--address", "auto", env={"RAY_AUTH_TOKEN": "wrong"}
    )
    said = search.communicate(timeout=120)[0]
    assert search.returncode == 2 and "token" in said and "Traceback" not in said, said


def test_a_node_with_other_versions_is_named_and_runs_no_fold(lab):
    odd = lab.workers[1]
    record = odd.site / "scipy-0.1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 0.1\n")
    (odd.site / "distpml/extra.py").write_text("# another checkout\n")
    for worker in lab.workers:
        allow(worker, 0)
    try:
        lab.cluster("submit", *held_search("versions", 4))
        said = lab.cluster("watch", status=2)
    finally:
        shutil.rmtree(record)
        (odd.site / "distpml/extra.py").unlink()
    assert f"The node worker2 ({odd.address}) differs" in said
    assert "scipy is 0.1 there" in said and "distpml is" in said
    assert not fits_begun(odd)


def test_drivers_say_when_ray_dies_and_no_password_is_left_behind(lab):
    """One loses the Ray of its own node, and the other the head's."""
    flags = ("--address", f"{lab.head.address}:6379", "--tracking-uri", "http://ada:hunter2@127.0.0.1:5000")
    for worker in lab.workers:
        allow(worker, 0)
    victims = {lab.workers[0]: "raylet", lab.head: "gcs_server"}
    searches = [start_by_hand(lab, *held_search("orphan", 4), *flags, node=node) for node in victims]
    for search in searches:
        assert any("Searching" in line for line in search.stdout)
    wait_for(lambda: any(map(fits_begun, lab.workers)), "a fold")
    jobs = lab.head.run(*NODE, "ray", "list", "jobs", "--detail")
    assert "RUNNING" in jobs and "hunter2" not in jobs
    for search, (node, name) in zip(searches, victims.items(), strict=True):
        (process,) = node.processes(name)
        process.kill()
        said = search.communicate(timeout=55)[0]  # before Ray's own limit
        assert search.returncode == 1 and "has stopped" in said, said
        assert "Traceback" not in said and "hunter2" not in said
    for node in lab.nodes:
        assert files_that_hold(node, "hunter2") == ""


def test_down_leaves_nothing_running(lab):
    lab.cluster("down")
    for node in lab.nodes:
        wait_for(lambda node=node: not node.processes("raylet"), f"Ray to end on {node.name}", seconds=10)
        wait_for(
            lambda node=node: "ray" not in node.run("ps", "-eo", "args"), "all of Ray to end", seconds=10
        )
    assert ":5000" not in lab.head.run("ss", "-Hltn")
