"""Real processes, killed, starved and cut off."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest

from distpml.tracking.server import serve
from distpml.tuning.study import Study
from tests import commands
from tests.commands import finish, lines, logged_runs, moody_search, run, start, table, wait_until


def finished_trials(folder):
    shutil.copy(folder / "run" / "study.journal", folder / "copy")
    return Study(folder / "copy", "rmse", -1).finished()


def assert_logged_once(database, trials):
    runs = logged_runs(database)
    assert [name for name, _ in runs] == sorted(["run", *(f"moody #{number}" for number in range(trials))])
    assert "RUNNING" not in {status for _, status in runs}


def kill_when(folder, search, condition, number=signal.SIGKILL):
    driver = start(folder, *search)
    wait_until(lambda: condition() or driver.poll() is not None)
    family = psutil.Process(driver.pid).children(recursive=True)
    driver.send_signal(number)
    ended = finish(driver, -number if number == signal.SIGKILL else 130)
    wait_until(lambda: not commands.still_running(family), 30)
    return ended


@pytest.mark.slow
def test_a_killed_search_resumes_and_extends_with_nothing_lost_or_repeated(tmp_path):
    search = moody_search(tmp_path, seconds=0.05)
    kill_when(tmp_path, [*search, "--trials", 20], lambda: len(lines(tmp_path / "fits")) >= 30)
    before, fits = finished_trials(tmp_path), len(lines(tmp_path / "fits"))
    run(tmp_path, *search, "--trials", 24, "--no-ensemble")
    after = finished_trials(tmp_path)
    assert 0 < len(before) < 20
    assert [trial for trial in after if trial.number in {t.number for t in before}] == before
    fitted_again = {
        float(line.split()[0]) for line in lines(tmp_path / "fits")[fits:-2]
    }  # the last two refit
    assert not fitted_again & {trial.params["x"] for trial in before}
    assert_logged_once(tmp_path / "mlflow.db", 24)


@pytest.mark.slow
@pytest.mark.thorough
def test_kills_and_interrupts_at_every_stage_end_in_the_same_search(tmp_path):
    calm, stormy = tmp_path / "calm", tmp_path / "stormy"
    for folder in (calm, stormy):
        folder.mkdir()
    run(calm, *moody_search(calm), "--trials", 40)
    search = [*moody_search(stormy, jitter=0.3), "--trials", 40]

    def more_fits():
        goal = len(lines(stormy / "fits")) + 8
        return lambda: len(lines(stormy / "fits")) >= goal

    kill_when(stormy, search, (stormy / "run" / "study.journal").exists)  # as Ray starts
    kill_when(stormy, search, lambda: any(stormy.glob(".mlflow-*/mlflow.db")))  # as MLflow builds its store
    for number in (signal.SIGINT, signal.SIGTERM):
        stopped = kill_when(stormy, search, more_fits(), number)
        assert "To resume, run:\n  distpml search data.npz" in stopped.stderr
    kill_when(stormy, search, (stormy / "run" / "trials.csv").exists)  # as the results are written
    kill_when(stormy, search, (stormy / "run" / "summary.json").exists)  # as they are logged
    run(stormy, *search)

    def course(folder):
        return [(trial.params["x"], trial.state, trial.scores("rmse")) for trial in finished_trials(folder)]

    assert course(stormy) == course(calm)
    assert commands.summary(stormy / "run")["holdout"] == commands.summary(calm / "run")["holdout"]
    assert_logged_once(stormy / "mlflow.db", 40)


@pytest.mark.slow
def test_a_bad_fold_fails_its_trial_alone_and_a_lost_worker_is_retried(tmp_path):
    moods = ["fine", "raise", "nan", "hang", "stuck", "die", "die once"]
    search = moody_search(tmp_path, {"mood": {"choices": moods}})
    run(tmp_path, *search, "--fold-time", "1s", "--folds", 2, "--no-prune", "--trials", 20)
    trials = {trial.params["mood"]: trial for trial in finished_trials(tmp_path)}
    assert {mood for mood, trial in trials.items() if trial.state == "complete"} == {"fine", "die once"}
    reasons = {
        "raise": "ValueError: no good",
        "nan": "NaN",
        "hang": "timed out",
        "stuck": "stuck",
        "die": "died",
    }
    assert all(reason in trials[mood].error for mood, reason in reasons.items())
    assert Counter(status for _, status in logged_runs(tmp_path / "mlflow.db")) == {
        "FAILED": 5,
        "FINISHED": 3,
    }


@pytest.mark.slow
@pytest.mark.thorough
def test_a_search_goes_on_without_its_mlflow_server_and_catches_up(tmp_path):
    port, store = commands.free_port(), f"sqlite:///{tmp_path}/server.db"
    search = [*moody_search(tmp_path, seconds=0.1), "--no-prune", "--trials", 25]
    search += ["--tracking-uri", f"http://me:s3cret@127.0.0.1:{port}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        with serve(store, port):
            driver = start(tmp_path, *search)
            wait_until(lambda: len(logged_runs(tmp_path / "server.db")) >= 3)
        ended = finish(driver)
        assert "record is incomplete" in ended.stderr
        assert len(logged_runs(tmp_path / "server.db")) < 26
        fits = lines(tmp_path / "fits")
        with serve(store, port):
            run(tmp_path, *search)
    assert lines(tmp_path / "fits") == fits
    assert_logged_once(tmp_path / "server.db", 25)
    assert "s3cret" not in ended.stdout + ended.stderr
    assert not any(b"s3cret" in path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file())


@pytest.mark.slow
def test_two_first_searches_at_once_in_one_folder_both_succeed(tmp_path):
    search = [*moody_search(tmp_path), "--trials", 2, "--cpus", 1]
    drivers = [start(tmp_path, *search, "--out", out) for out in ("first", "second")]
    assert not any("MLflow" in finish(driver).stderr for driver in drivers)
    assert [status for name, status in logged_runs(tmp_path / "mlflow.db") if "#" not in name] == [
        "FINISHED"
    ] * 2


@pytest.mark.slow
def test_a_time_limit_holds_and_delivers_a_model_though_every_fold_hangs(tmp_path):
    started = time.monotonic()
    ended = run(tmp_path, *moody_search(tmp_path, mood="hang"), "--time", "25s")
    assert time.monotonic() - started < 25 * 2  # a hang would last an hour; the benchmarks measure the margin
    assert "the model is mean-fill with its defaults" in ended.stdout
    assert len(run(tmp_path, "predict", "run", "data.npz").stdout.splitlines()) == 61


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_is_named_and_the_run_resumes(tmp_path):
    search = " ".join([sys.executable, "-m distpml", *moody_search(tmp_path), "--trials 30 --out small/run"])
    script = f"""mkdir small && mount -t tmpfs -o size=32k tmpfs small || exit 9
        {search} 2> full; echo $? > status
        mount -o remount,size=9m small && {search} && cp -r small/run run"""
    subprocess.run(
        ["unshare", "--mount", "sh", "-c", script], cwd=tmp_path, env=commands.ENVIRONMENT, check=True
    )
    said = (tmp_path / "full").read_text()
    assert lines(tmp_path / "status") == ["1"]
    assert "The disk is full" in said
    assert "To resume" in said
    assert "Traceback" not in said
    assert len(table(tmp_path / "run" / "trials.csv")) == 30
    assert_logged_once(tmp_path / "mlflow.db", 30)
