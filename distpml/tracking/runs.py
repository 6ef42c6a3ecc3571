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
from functools import partial
from pathlib import Path
from statistics import fmean
from textwrap import indent
from typing import Any, cast

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunInfo, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from distpml.evaluation.results import State, Trial
from distpml.tracking.client import find_experiment, open_client, save_views
from distpml.tracking.databases import require_usable
from distpml.tracking.destination import Destination, registry_uri
from distpml.tracking.entries import Delivery, SearchEntry, without_message
from distpml.tracking.patience import Patient
from distpml.tracking.registry import log_model, register
from distpml.tracking.views import view_tags

_STATUS = {State.COMPLETE: "FINISHED", State.PRUNED: "KILLED", State.FAILED: "FAILED"}
_LONGEST_KEY = 200
_LONGEST_VALUE = 5000
_INCOMPLETE = "distpml.incomplete"


class SearchRuns:
    """The MLflow runs of one search. Making one finds or creates the parent run, and marks it as running.

    Args:
        destination: The store and the experiment.
        search: What to log in the parent run.
    """

    def __init__(self, destination: Destination, search: SearchEntry) -> None:
        self._client = cast(MlflowClient, Patient(open_client(destination.uri), destination.retries))
        self._destination = destination
        self._search = search
        self.experiment_id = find_experiment(self._client, destination.uri, destination.experiment)
        parent = next(self._find(f"tags.`distpml.search` = '{search.id}'"), None)
        if parent is None:
            parent = self._create_run(
                search.name[:_LONGEST_KEY], {"distpml.search": search.id, **search.tags}
            )
        self.run_id: str = parent.info.run_id
        self._client.update_run(self.run_id, status="RUNNING")
        self._client.log_batch(self.run_id, params=_params(search.params, skip=parent.data.params))
        views = view_tags(self.run_id, search.sign, search.metric, search.tags.get("data.fingerprint"))
        save_views(self._client, self.experiment_id, views)
        self._children: dict[int, RunInfo] = {}
        self._logged: set[int] = set()  # the trials of which everything is in the store
        for run in self._find(f"tags.`mlflow.parentRunId` = '{self.run_id}'"):
            if "distpml.trial" in run.data.tags:
                number = int(run.data.tags["distpml.trial"])
                self._children[number] = run.info
                if run.info.status != "RUNNING" and _INCOMPLETE not in run.data.tags:
                    self._logged.add(number)

    def log_trial(self, trial: Trial, with_tables: bool = True) -> None:
        """Logs a finished trial as a child run, with its tables of folds as artifacts if ``with_tables``."""
        run = self._children.get(trial.number)
        if trial.number in self._logged:
            return
        spans = [
            (fit.started, fit.started + fit.seconds) for fits in (trial.rungs, trial.folds) for fit in fits
        ]
        started = min((start for start, _ in spans), default=time.time())
        ended = _milliseconds(max((end for _, end in spans), default=started))
        if run is None:
            error = without_message(trial.error) if self._destination.withholds_rows else trial.error
            tags = {
                "mlflow.parentRunId": self.run_id,
                "distpml.trial": str(trial.number),
                "state": trial.state.value,
                **({"error": error} if error else {}),
                **self._search.tags,
            }
            if (command := self._search.refit_command) and trial.state is not State.FAILED:
                code = indent(f"{command} {trial.number}", "    ")  # which Markdown shows as it is
                tags["mlflow.note.content"] = f"To deliver this trial as a model:\n\n{code}"
            name = f"{trial.method[:_LONGEST_KEY]} #{trial.number}"
            run = self._children[trial.number] = self._create_run(name, tags, _milliseconds(started)).info
        elif run.status != "RUNNING":
            self._client.update_run(run.run_id, status="RUNNING")
            self._client.delete_tag(run.run_id, _INCOMPLETE)
        values = _metrics(trial, self._search.metric)
        metrics = [Metric(safe_key(name), float(value), ended, step) for name, value, step in values]
        self._client.log_batch(run.run_id, metrics, _params({**trial.params, **_own_key("method", trial)}))
        with tempfile.TemporaryDirectory() as scratch:
            if with_tables and _write_tables(trial, Path(scratch)):
                # The client would first read the whole run back, which costs a fifth of all this.
                self._upload(Path(scratch), run.artifact_uri)
        self._client.set_terminated(run.run_id, _STATUS[trial.state], ended)
        self._logged.add(trial.number)

    def attach(self, files: Iterable[Path]) -> None:
        for path in files:
            if path.is_dir():
                self._client.log_artifacts(self.run_id, str(path), path.name)
            else:
                self._client.log_artifact(self.run_id, str(path))

    def deliver(self, delivery: Delivery) -> str | None:
        """Log the result. Returns the model's version, if it was to be registered."""
        now = _milliseconds(time.time())
        # An extended search has a new result. Parameters cannot change, so the winner's go in as tags.
        metrics = [
            Metric(safe_key(name), float(value), now, delivery.step)
            for name, value in delivery.metrics.items()
        ]
        tags = [RunTag(safe_key(name), safe_value(value)) for name, value in delivery.tags.items()]
        self._client.log_batch(self.run_id, metrics, tags=tags)
        self.attach(delivery.files)
        if delivery.model is None:
            return None
        upload = partial(self._upload, delivery.model)
        copy = f"{self._client.get_run(self.run_id).info.artifact_uri}/model"
        upload(copy)
        logged = log_model(self._client, self.experiment_id, self.run_id, delivery, upload)
        if not delivery.register:
            return None
        if logged is None:  # an extended search writes over the first copy
            copy = f"{copy}-{delivery.model_key}"
            upload(copy)
        require_usable(registry_uri(self._destination.uri))
        return register(self._client, self.run_id, logged, copy, delivery)

    def end(self, status: str) -> None:
        """Ends the parent run. Half-logged trials are ended too, and marked to be completed on resuming."""
        for number in self._children.keys() - self._logged:
            run_id = self._children[number].run_id
            self._client.set_tag(run_id, _INCOMPLETE, "Repeat the search's command to log the rest.")
            self._client.set_terminated(run_id, "KILLED")
        self._client.set_terminated(self.run_id, status)

    def _create_run(self, name: str, tags: Mapping[str, str], started: int | None = None) -> Run:
        tags = {key: safe_value(value) for key, value in tags.items()}
        return self._client.create_run(self.experiment_id, started, tags, safe_value(name))

    def _upload(self, folder: Path, address: str) -> None:
        """Uploads file by file, so that only one is sent again when the server is busy."""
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
    """The trial's method as a parameter, with a prefix if the estimator has its own of that name."""
    return {f"distpml.{name}" if name in trial.params else name: trial.method}


def _metrics(trial: Trial, main: str) -> Iterator[tuple[str, float, int]]:
    """Yields the name, the value and the step of each metric.

    Only complete trials have ``score`` and means, so sorting by them never puts half a trial on top.
    """
    yield "seconds", trial.seconds, 0
    yield "folds", len(trial.folds), 0
    yield from ((f"rung_{rung.rows}_rows", rung.score, 0) for rung in trial.rungs)  # a column for each size
    for step, fold in enumerate(trial.folds, start=1):
        yield "fold_seconds", fold.seconds, step
        yield from ((f"fold_{name}", value, step) for name, value in fold.metrics.items())
    if trial.state is State.COMPLETE:
        yield "score", fmean(trial.scores(main)), 0
        yield "score_std", float(np.std(trial.scores(main))), 0
        for name in trial.folds[0].metrics:
            if all(name in fold.metrics for fold in trial.folds):
                yield f"cv_{name}", fmean(trial.scores(name)), 0
                yield f"cv_{name}_std", float(np.std(trial.scores(name))), 0


def _write_tables(trial: Trial, folder: Path) -> bool:
    """Writes the trial's folds and their convergence as CSV files. Says whether there were any."""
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
            with (folder / name).open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
                writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
                writer.writeheader()
                writer.writerows(rows)
    return bool(trial.folds)


def _params(values: Mapping[str, Any], skip: Iterable[str] = ()) -> list[Param]:
    texts = {
        safe_key(name): value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
    }
    return [Param(key, safe_value(text)) for key, text in texts.items() if key not in skip]


def safe_key(name: str) -> str:
    """The name if MLflow accepts it; otherwise a similar one, with a digest to keep it unique."""
    key = re.sub(r"[^\w.\- ]|^\.", "_", name)[:_LONGEST_KEY]
    if key == name and name:
        return key
    return f"{key}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def safe_value(text: str) -> str:
    """Shortens the text, and escapes what databases refuse: NUL, and the surrogates of undecodable bytes."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()[:_LONGEST_VALUE]


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
