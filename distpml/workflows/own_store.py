"""A run stays with its MLflow store, from whatever folder it is resumed and wherever the two are moved."""

import os
from collections.abc import Mapping
from typing import Any

from distpml.errors import InputError
from distpml.tracking.databases import require_usable
from distpml.tracking.destination import Destination, database_file, tracking_uri
from distpml.workflows.run_folder import MANIFEST, RunFolder

STORE = "store"  # in a manifest


def choose_destination(
    folder: RunFolder, uri: str | None, experiment: str | None, name: str, manifest: str = MANIFEST
) -> Destination:
    """What is named now, or else what the run had, or else the default."""
    record = _record(folder, manifest)
    uri = tracking_uri(uri or os.environ.get("MLFLOW_TRACKING_URI") or _stored_uri(folder, record))
    try:
        require_usable(uri, connect=False)
    except ConnectionError as error:
        raise InputError(f"{uri} cannot be opened: {error}. Pass another --tracking-uri.") from None
    return Destination(uri, experiment or record.get("experiment") or name)


def store_record(folder: RunFolder, destination: Destination) -> dict[str, str]:
    record = {"uri": destination.shown_uri, "experiment": destination.experiment}
    if file := database_file(destination.uri):
        record["from_here"] = os.path.relpath(file.resolve(), folder.path.resolve())
    return record


def _record(folder: RunFolder, manifest: str) -> Mapping[str, Any]:
    """An earlier release kept the store in the summary alone."""
    try:
        if record := (folder.read(manifest) or {}).get(STORE):
            return dict(record)
        logged = (folder.read("summary.json") or {}).get("mlflow")
    except (InputError, OSError):  # opening the folder will say what is wrong
        return {}
    return {"uri": logged["tracking_uri"]} if logged else {}


def _stored_uri(folder: RunFolder, record: Mapping[str, Any]) -> str | None:
    uri = record.get("uri")
    if uri and "***" in uri:
        raise InputError(
            f"{folder.path} logs to {uri}, whose password is not kept. Give --tracking-uri again."
        )
    if not uri or not (file := database_file(uri)):
        return uri
    # The two were moved together, or the run alone. A store that is gone is not made anew in its place.
    places = [(folder.path / record["from_here"]).resolve()] if "from_here" in record else []
    found = next((place for place in (*places, file) if place.is_file()), None)
    return uri.replace(str(file), str(found)) if found else None
