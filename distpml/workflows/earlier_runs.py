"""Finds the run that a command began when only numbers and categories were features."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from distpml.data.dataset import Dataset
from distpml.errors import InputError
from distpml.tables.words import listed
from distpml.workflows.fingerprint import data_fingerprints, digest
from distpml.workflows.run_folder import MANIFEST, RunFolder

ALL_KINDS = "all_kinds"  # in the manifest of every later run


def default_folder(name: str, identity: Mapping[str, Any]) -> Path:
    return Path("runs", f"{name}-{digest(identity)[:8]}")


def as_its_run_began(dataset: Dataset, asked: Mapping[str, Any], out: Path | None) -> Dataset | None:
    """The data as that run read it, if there is such a run. Its trials mean nothing on other features."""
    folders = [out] if out else Path("runs").glob(f"{dataset.name}-????????")
    earlier = {folder: manifest for folder in folders if (manifest := _earlier_manifest(folder))}
    if not earlier:
        return None

    def began_with(data: Dataset) -> bool:
        parts = data_fingerprints(data)
        manifest = earlier.get(out or default_folder(data.name, {"data": parts, **asked}))
        return manifest is not None and manifest["identity"]["data"] == parts

    if began_with(dataset):
        return dataset
    try:
        basic = dataset.with_basic_kinds and dataset.with_basic_kinds()
    except InputError:  # so no run began with this data
        return None
    if not basic or not began_with(basic):
        return None
    unchanged = set(basic.schema.columns)
    changed = [column.name for column in dataset.schema.columns if column not in unchanged]
    note = (
        f"This run began when only numbers and categories were features, and goes on so. To read "
        f"{listed(changed) or 'the columns'} as `distpml inspect` does now, give another --out."
    )
    return replace(basic, warnings=(*basic.warnings, note))


def _earlier_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = RunFolder(folder).read(MANIFEST)
    except (InputError, OSError):  # opening the folder will say what is wrong, if it is the one meant
        return None
    return manifest if manifest and ALL_KINDS not in manifest else None
