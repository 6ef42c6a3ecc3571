"""A command on the head that outlives the connection. Its folder holds its command, log and exit status."""

import fcntl
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from distpml.launch.services import ray_is_up
from distpml.tracking.destination import hide_passwords

_STOP_SECONDS = 30


@dataclass(frozen=True)
class Background:
    folder: Path

    @property
    def log(self) -> Path:
        return self.folder / "log"

    @property
    def command(self) -> list[str]:
        return list(json.loads((self.folder / "command.json").read_text())["command"])

    @property
    def is_running(self) -> bool:
        """By a lock, which unlike a process id means nothing else after a reboot."""
        with (self.folder / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    @property
    def status(self) -> int | None:
        """None while it runs, and if it was cut off by the loss of the machine or of Ray."""
        with suppress(FileNotFoundError, ValueError):
            return int((self.folder / "status").read_text())
        return None

    @property
    def secrets(self) -> list[str]:
        """The names of the variables that it needs, and that are not kept."""
        return list(json.loads((self.folder / "command.json").read_text()).get("secrets", ()))

    def define(
        self, command: Sequence[str], environment: Mapping[str, str], secrets: Sequence[str] = ()
    ) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # the environment may hold a password
        (self.folder / "command.json").write_text(
            json.dumps({"command": command, "env": environment, "secrets": secrets})
        )

    def start(self, secrets: Mapping[str, str] | None = None) -> None:
        (self.folder / "status").unlink(missing_ok=True)
        with (self.folder / "lock").open("a") as lock, self.log.open("a") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            keeper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(self.folder)],
                stdin=lock,  # held for as long as the keeper or the command lives
                env={**os.environ, **(secrets or {})},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            (self.folder / "pid").write_text(str(keeper.pid))

    def stop(self) -> None:
        self._signal(signal.SIGTERM)
        self.kill()
        if self.status is None:
            (self.folder / "status").write_text("130")

    def kill(self) -> None:
        """Leaves no status, so a search that was running counts as cut off."""
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self.is_running:
            with suppress(ProcessLookupError):
                os.killpg(int((self.folder / "pid").read_text()), number)
        deadline = time.monotonic() + _STOP_SECONDS
        while self.is_running and time.monotonic() < deadline:
            time.sleep(0.05)


def _keep(folder: Path) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # the command gets it too, and has last words to log
    told = json.loads((folder / "command.json").read_text())
    secrets = {name: os.environ[name] for name in told.get("secrets", ())}
    environment = os.environ | told["env"] | secrets | {"PYTHONUNBUFFERED": "1"}
    hidden = [value for name, value in secrets.items() if re.search("PASSWORD|TOKEN|SECRET", name)]
    with subprocess.Popen(
        told["command"], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        for line in process.stdout or ():
            for secret in hidden:
                line = line.replace(secret, "***")
            print(hide_passwords(line), end="", flush=True)
    if process.returncode in (0, 2, 130) or ray_is_up():
        (folder / "status").write_text(str(process.returncode))


if __name__ == "__main__":
    _keep(Path(sys.argv[1]))
