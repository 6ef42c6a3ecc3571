"""Writes a search into MLflow: one parent run, and a child run per trial.

Every step can be repeated. A new ``SearchRuns`` reads what is there already, and writes only the rest.
"""

import csv
import hashlib
import json
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean, pstdev
from textwrap import indent
from typing import Any, cast

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from distpml.evaluation.results import State, Trial
from distpml.tracking.client import find_experiment, open_client, save_views
from distpml.tracking.destination import Destination
from distpml.tracking.entries import Delivery, SearchEntry
from distpml.tracking.patience import Patient
from distpml.tracking.registry import log_model, register
from distpml.tracking.views import view_tags

_STATUS = {State.COMPLETE: "FINISHED", State.PRUNED: "KILLED", State.FAILED: "FAILED"}
_LONGEST_KEY, _LONGEST_VALUE = 200, 5000


class SearchRuns:
    def __init__(self, destination: Destination, search: SearchEntry) -> None:
        self._client = cast(MlflowClient, Patient(open_client(destination.uri), destination.retries))
        self._destination, self._search = destination, search
        self.experiment_id = find_experiment(self._client, destination.uri, destination.experiment)
        parent = next(self._find(f"tags.`distpml.search` = '{search.id}'"), None) or self._client.create_run(
            self.experiment_id, run_name=search.name, tags={"distpml.search": search.id, **search.tags}
        )
        self.run_id: str = parent.info.run_id
        self._client.update_run(self.run_id, status="RUNNING")
        self._client.log_batch(self.run_id, params=_params(search.params, skip=parent.data.params))
        views = view_tags(self.run_id, search.sign, search.metric, search.tags.get("data.fingerprint"))
        save_views(self._client, self.experiment_id, views)
        children = self._find(f"tags.`mlflow.parentRunId` = '{self.run_id}'")
        self._children = {
            int(run.data.tags["distpml.trial"]): run.info
            for run in children
            if "distpml.trial" in run.data.tags
        }

    def log_trial(self, trial: Trial, with_tables: bool = True) -> None:
        run = self._children.get(trial.number)
        if run and run.status != "RUNNING":
            return
        spans = [
            (fit.started, fit.started + fit.seconds) for fits in (trial.rungs, trial.folds) for fit in fits
        ]
        started = min((start for start, _ in spans), default=time.time())
        ended = _milliseconds(max((end for _, end in spans), default=started))
        if run is None:
            tags = {
                "mlflow.parentRunId": self.run_id,
                "distpml.trial": str(trial.number),
                "state": trial.state.value,
                **({"error": trial.error[:_LONGEST_VALUE]} if trial.error else {}),
                **self._search.tags,
            }
            if (command := self._search.refit_command) and trial.state is not State.FAILED:
                code = indent(f"{command} {trial.number}", "    ")  # which Markdown shows as it is
                tags["mlflow.note.content"] = f"To deliver this trial as a model:\n\n{code}"
            name = f"{trial.method} #{trial.number}"
            run = self._client.create_run(self.experiment_id, _milliseconds(started), tags, name).info
        values = _metrics(trial, self._search.metric)
        metrics = [Metric(name, value, ended, step) for name, value, step in values]
        self._client.log_batch(run.run_id, metrics, _params({**trial.params, **_own_key("method", trial)}))
        with tempfile.TemporaryDirectory() as scratch:
            if with_tables and _write_tables(trial, Path(scratch)):
                # The client would first read the whole run back, which costs a fifth of all this.
                self._upload(Path(scratch), run.artifact_uri)
        self._client.set_terminated(run.run_id, _STATUS[trial.state], ended)

    def attach(self, files: Iterable[Path]) -> None:
        for path in files:
            self._client.log_artifact(self.run_id, str(path))

    def deliver(self, delivery: Delivery) -> str:
        """Log the result. Returns what became of the model in the registry, if it was to go there."""
        now = _milliseconds(time.time())
        # An extended search has a new result. Parameters cannot change, so the winner's go in as tags.
        metrics = [Metric(name, value, now, delivery.step) for name, value in delivery.metrics.items()]
        tags = [RunTag(name, value[:_LONGEST_VALUE]) for name, value in delivery.tags.items()]
        self._client.log_batch(self.run_id, metrics, tags=tags)
        self.attach(delivery.files)
        copy = f"{self._client.get_run(self.run_id).info.artifact_uri}/model"
        self._upload(delivery.model, copy)
        logged = log_model(self._client, self.experiment_id, self.run_id, delivery, self._upload)
        if not delivery.register:
            return ""
        if logged is None:  # an extended search writes over the first copy
            self._upload(delivery.model, copy := f"{copy}-{delivery.model_key}")
        return register(self._client, self.run_id, logged, copy, delivery)

    def end(self, status: str) -> None:
        self._client.set_terminated(self.run_id, status)

    def _upload(self, folder: Path, address: str) -> None:
        """File by file, so that a busy server costs no more than one."""
        store = Patient(get_artifact_repository(address, self._destination.uri), self._destination.retries)
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            store.log_artifact(str(file), "/".join(file.relative_to(folder).parent.parts) or None)

    def _find(self, condition: str) -> Iterator[Run]:
        token = None
        while True:
            page = self._client.search_runs([self.experiment_id], condition, page_token=token)
            yield from page
            if not (token := page.token):
                return


def _own_key(name: str, trial: Trial) -> dict[str, str]:
    """An estimator may itself have a parameter called ``method``."""
    return {f"distpml.{name}" if name in trial.params else name: trial.method}


def _metrics(trial: Trial, main: str) -> Iterator[tuple[str, float, int]]:
    """Only complete trials have ``score`` and means, so sorting by them never puts half a trial on top."""
    yield "seconds", trial.seconds, 0
    yield "folds", len(trial.folds), 0
    yield from ((f"rung_{rung.rows}_rows", rung.score, 0) for rung in trial.rungs)  # a column for each size
    for step, fold in enumerate(trial.folds, start=1):
        yield "fold_seconds", fold.seconds, step
        yield from ((f"fold_{name}", value, step) for name, value in fold.metrics.items())
    if trial.state is State.COMPLETE:
        yield "score", fmean(trial.scores(main)), 0
        yield "score_std", pstdev(trial.scores(main)), 0
        for name in trial.folds[0].metrics:
            if all(name in fold.metrics for fold in trial.folds):
                yield f"cv_{name}", fmean(trial.scores(name)), 0
                yield f"cv_{name}_std", pstdev(trial.scores(name)), 0


def _write_tables(trial: Trial, folder: Path) -> bool:
    numbered = list(enumerate(trial.folds, start=1))
    tables: dict[str, list[dict[str, Any]]] = {
        "folds.csv": [
            {"fold": k, **fold.metrics, "seconds": fold.seconds, "node": fold.node} for k, fold in numbered
        ],
        "convergence.csv": [
            {"fold": k, "round": step, "objective": value}
            for k, fold in numbered
            for step, value in enumerate(fold.history, start=1)
        ],
    }
    for name, rows in tables.items():
        if rows:
            with (folder / name).open("w", newline="") as file:
                writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
                writer.writeheader()
                writer.writerows(rows)
    return bool(trial.folds)


def _params(values: Mapping[str, Any], skip: Iterable[str] = ()) -> list[Param]:
    texts = {
        safe_key(name): value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
    }
    return [Param(key, text[:_LONGEST_VALUE]) for key, text in texts.items() if key not in skip]


def safe_key(name: str) -> str:
    """The name if MLflow accepts it; otherwise a likeness, with a digest so that no two names meet."""
    key = re.sub(r"[^\w.\- ]|^\.", "_", name)[:_LONGEST_KEY]
    if key == name and name:
        return key
    return f"{key}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
