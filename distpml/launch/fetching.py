"""Brings the head's run folders and MLflow store to the user's machine, so that both open there."""

import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from distpml.launch.head import Head
from distpml.launch.services import HEADS_URI, SNAPSHOT
from distpml.tracking.databases import relocate_artifacts
from distpml.tracking.destination import Destination, tracking_uri
from distpml.workflows.own_store import STORE, store_record
from distpml.workflows.run_folder import MANIFEST, RunFolder


def fetch_results(head: Head, into: Path) -> list[Path]:
    """Returns the run folders."""
    head.fetch("runs", into)
    head.snapshot()
    head.fetch("mlflow", store := into / "mlflow", leave="/mlflow.db*")
    runs = [RunFolder(path.parent) for path in sorted(into.glob(f"*/{MANIFEST}"))]
    if (store / SNAPSHOT).exists():
        _adopt(store / SNAPSHOT, store / "mlflow.db", runs)
    return [run.path for run in runs]


def _adopt(snapshot: Path, file: Path, runs: list[RunFolder]) -> None:
    if file.exists() and _entries(file) - _entries(snapshot):
        kept = file.rename(file.with_stem(f"mlflow-{time.strftime('%Y%m%d-%H%M%S')}"))
        print(
            f"The store fetched earlier has runs or models that the head lacks. It is now {kept}.",
            file=sys.stderr,
        )
    relocate_artifacts(snapshot, served=True)
    snapshot.replace(file)
    for run in runs:
        manifest = run.read(MANIFEST) or {}
        if (record := manifest.get(STORE, {})).get("uri") == HEADS_URI:
            here = Destination(tracking_uri(f"sqlite:///{file}"), record["experiment"])
            run.write(MANIFEST, manifest | {STORE: store_record(run, here)})


def _entries(file: Path) -> set[tuple[str, int]]:
    with closing(sqlite3.connect(file)) as database:
        both = "select run_uuid, 0 from runs union select name, creation_time from model_versions"
        return set(database.execute(both))
