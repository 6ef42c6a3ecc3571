import io
import re

import pytest

from distpml.evaluation.results import FoldScore, State, Trial
from distpml.reporting.progress import Progress
from distpml.tasks.catalog import METRICS


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_only_a_terminal_gets_colour_and_only_without_no_color(monkeypatch, terminal, no_color, coloured):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr("rich.console.Console._environ", {"TERM": "xterm-256color", "NO_COLOR": no_color})
    progress = Progress()
    with progress.searching(METRICS["rmse"], ["a"], 2, []):
        progress.trial(Trial(0, "a", {}, State.COMPLETE, [FoldScore({"rmse": 1.5}, 0, 1)], 1))
    assert "best so far 1.5000" in stream.getvalue()
    assert bool(re.search(r"\x1b\[3\d[;m]", stream.getvalue())) == coloured
    assert ("\x1b" in stream.getvalue()) == terminal
