"""Follows a tutorial as its reader would: its blocks in order, in one shell."""

import html
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.commands import ENVIRONMENT, ROOT, free_port

ESTIMATE = re.compile(r"([-+]?\d+\.\d+|\d+(?=%))")
SLACK = 0.04  # another machine runs other trials


def follow(name, folder):
    """Checks the output that the page quotes, and returns all of it."""
    page = (ROOT / "docs/tutorials" / name).read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    shell = {"sh": "{}", "python": "python - <<'END'\n{}END\n", "text": ""}
    script = "".join(shell[language].format(code) for language, code in blocks)
    (folder / "docs").symlink_to(ROOT / "docs")
    printed = run_script(script.replace("5001", str(free_port())), folder)
    lines = iter(printed.splitlines())  # each quote must follow the one before
    for quote in "".join(code for language, code in blocks if language == "text").splitlines():
        assert any(reads_like(quote, line) for line in lines), f"{quote}\nis not in:\n{printed}"
    for quote in re.findall(r"^> (.*)", page, re.MULTILINE):
        [report] = folder.glob("*/*/report.html")
        assert reads_like(f"… {quote}", html.unescape(report.read_text()))
    return printed


def run_script(script, folder):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    settings = {"cwd": folder, "env": ENVIRONMENT | {"PATH": path, "no_proxy": "127.0.0.1"}, "text": True}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["bash", "-ec", script], start_new_session=True, **settings, **pipes) as shell:
        try:  # a server that the page does not stop keeps the pipes open
            out, err = shell.communicate(timeout=600)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, err
    return out


def reads_like(quote, line):
    """``…`` stands for any text. Fractions and percentages need only be close."""
    parts = ESTIMATE.split(" ".join(quote.split()))
    words = (re.sub(r"(\\ )?…(\\ )?", ".*?", re.escape(part)) for part in parts[::2])
    found = re.fullmatch(ESTIMATE.pattern.join(words), " ".join(line.split()))
    return bool(found) and all(
        abs(float(quoted) - float(actual)) <= SLACK * (1 if "." in quoted else 100)
        for quoted, actual in zip(parts[1::2], found.groups(), strict=True)
    )
