"""Searches again with a review's answers, and compares the two runs on the same rows."""

import subprocess
import sys
import tempfile
from dataclasses import asdict
from typing import Any

import numpy as np

from distpml.errors import InputError
from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import interval
from distpml.labelling.rows import Rows, filled_sheets, open_rows
from distpml.metrics.labels import LABEL_METRICS, wholly_right
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.noise.review import FEWEST_ROWS
from distpml.reporting.noise_wording import noise_verdict
from distpml.reporting.wording import verdict
from distpml.run.folder import RunFolder
from distpml.run.rounds import next_folder, next_round
from distpml.tasks.catalog import LABELS

_LAST_LINES = 6


_WHOLLY_RIGHT = Metric(wholly_right, +1, "the share of the rows whose whole answer is right")
[_MICRO_F1] = (metric for metric in LABEL_METRICS if metric.name == "micro_f1")


class NextRound:
    """The run's own command, in a process of its own."""

    def __init__(self, run: RunFolder, rows: Rows) -> None:
        command = rows.source.command
        sheets = [path.absolute() for path in filled_sheets(run)]
        if not sheets:
            raise InputError("Answer some rows first.")
        if list(command[:1]) != ["search"] or "***" in "".join(command):
            raise InputError(
                f"This run does not recall its whole command. Repeat that with --checked {run.checked}."
            )
        self.run = RunFolder(next_folder(run.path.absolute()))
        self._before = rows
        self._result: dict[str, Any] | None = None
        self._output = tempfile.TemporaryFile("a+", encoding="utf-8")  # noqa: SIM115 (as long as the process)
        self._process = subprocess.Popen(
            [sys.executable, "-m", "distpml", *next_round(command, sheets, self.run.path)],
            cwd=rows.source.folder,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def state(self) -> dict[str, Any]:
        status = self._process.poll()
        self._output.seek(0)
        state = {"folder": str(self.run.path), "lines": self._output.read().splitlines()[-_LAST_LINES:]}
        if status != 0:
            return state | {"status": "running" if status is None else "failed"}
        self._result = self._result or self._outcome()
        return state | {"status": "done", **self._result}

    def _outcome(self) -> dict[str, Any]:
        summary = self.run.read_summary()
        assert summary
        words = {"findings": noise_verdict(summary), "verdict": verdict(summary)}
        return words | (
            compared(self._before, open_rows(self.run)) if self.run.beliefs.exists() else {"rows": 0}
        )


def compared(before: Rows, after: Rows) -> dict[str, Any]:
    """On the rows that were answered at random, each by a fit of either run that did not see it."""
    data = after.data
    drawn = np.zeros(len(data.y), bool) if data.facts.drawn is None else data.facts.drawn
    rows = np.flatnonzero(drawn & np.isin(data.places, before.stored.places))
    if len(rows) < FEWEST_ROWS:
        return {"rows": len(rows), "needed": FEWEST_ROWS}
    facts = data.facts.at(rows)
    sample = Sample(LABELS, after.labels[rows].toarray(), rows, facts.units, facts.weights)
    answers = (
        each.stored.aligned(each.stored.answers, data.places[rows], data.outputs).toarray()
        for each in (before, after)
    )
    old, new = (Prediction(each.astype(float), each.astype(np.uint8)) for each in answers)
    metrics = (
        {"Right": _WHOLLY_RIGHT}
        if after.one_class
        else {"Micro F1": _MICRO_F1, "Wholly right": _WHOLLY_RIGHT}
    )
    scores = [
        {
            "name": name,
            "before": sample.score(metric, old),
            "after": sample.score(metric, new),
            "change": asdict(interval(metric, sample, new, old)),
        }
        for name, metric in metrics.items()
    ]
    return {"rows": len(rows), "scores": scores}
