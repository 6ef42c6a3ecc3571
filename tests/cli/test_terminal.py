"""Ctrl-C and a closed window, as a terminal sends them: to every process of the foreground group."""

import fcntl
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import psutil
import pytest

from tests import commands
from tests.cli.test_losing_nothing import assert_logged_once, finished_trials
from tests.commands import lines, moody_search, wait_until

pytestmark = pytest.mark.slow


class Terminal:
    def __init__(self, folder, *words):
        self.keys, screen = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "distpml", *map(str, words)],
            cwd=folder,
            env=commands.ENVIRONMENT | {"TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), screen),
        )
        os.close(screen)
        os.set_blocking(self.keys, False)
        self.shown = b""

    def read(self):
        with suppress(OSError):
            self.shown += os.read(self.keys, 2**16)
        return self.shown.decode(errors="replace")

    def wait_until(self, condition):
        wait_until(lambda: (self.read(), condition())[1])


def test_ctrl_c_and_a_hang_up_end_with_130_and_lose_nothing(tmp_path):
    search, kept = [*moody_search(tmp_path, seconds=0.05), "--trials", 30], []
    for event in ("Ctrl-C as Ray starts", "Ctrl-C", "hang-up"):
        terminal, goal = Terminal(tmp_path, *search), len(lines(tmp_path / "fits")) + 20
        driver = psutil.Process(terminal.process.pid)
        if "starts" in event:
            terminal.wait_until(lambda d=driver: "gcs_server" in names(d.children()))
        else:
            terminal.wait_until(lambda goal=goal: len(lines(tmp_path / "fits")) >= goal)
        family = driver.children(recursive=True)
        if event == "hang-up":
            os.close(terminal.keys)
            terminal.process.wait(60)
        else:
            os.write(terminal.keys, b"\x03")
            terminal.wait_until(lambda t=terminal: t.process.poll() is not None)
            assert "To resume, run:" in terminal.read() and "Traceback" not in terminal.read(), (
                terminal.read()
            )
        assert terminal.process.returncode == 130, event
        wait_until(lambda family=family: not commands.still_running(family), 30)
        assert all(trial in finished_trials(tmp_path) for trial in kept)
        kept = finished_trials(tmp_path)
    assert kept and all(trial.state != "failed" for trial in kept)
    commands.run(tmp_path, *search)
    assert_logged_once(tmp_path / "mlflow.db", 30)


def names(processes):
    with suppress(psutil.NoSuchProcess):
        return [process.name() for process in processes]
    return []
