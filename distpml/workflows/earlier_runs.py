"""Finds the run that a command began when its data was read otherwise."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from distpml.data.dataset import Dataset
from distpml.errors import InputError
from distpml.tables.limits import MAX_CELLS
from distpml.tables.words import listed
from distpml.workflows.fingerprint import data_fingerprints, digest
from distpml.workflows.run_folder import MANIFEST, RunFolder

ALL_KINDS, REVISED_SPLITS = "all_kinds", "revised_splits"  # in the manifest of every run begun since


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

    if dataset.task.is_sparse and len(dataset.y) * len(dataset.outputs) > MAX_CELLS:
        return None
    if began_with(dataset := dataset.with_dense_labels()):
        return dataset
    try:
        basic = dataset.with_basic_kinds and dataset.with_basic_kinds()
    except InputError:  # so no run began with this data
        return None
    if not basic or not began_with(basic := basic.with_dense_labels()):
        return None
    unchanged = set(basic.schema.columns)
    changed = [column.name for column in dataset.schema.columns if column not in unchanged]
    note = (
        f"This run began when only numbers and categories were features, and goes on so. To read "
        f"{listed(changed) or 'the columns'} as `distpml inspect` does now, give another --out."
    )
    return replace(basic, warnings=(*basic.warnings, note))


def dense_if_begun_so(dataset: Dataset, asked: Mapping[str, Any], out: Path | None) -> Dataset:
    """A run from before very many labels were kept sparse goes on with its dense ones."""
    if not dataset.task.is_sparse or len(dataset.y) * len(dataset.outputs) > MAX_CELLS:
        return dataset
    features = data_fingerprints(dataset)["features"]
    for folder in [out] if out else Path("runs").glob(f"{dataset.name}-????????"):
        identity = (_manifest(folder) or {}).get("identity", {"data": {}})
        if identity["data"].get("features") == features and "task" not in identity["data"]:
            parts = data_fingerprints(dense := dataset.with_dense_labels())
            if folder == (out or default_folder(dataset.name, {"data": parts, **asked})):
                return dense
    return dataset


def has_revised_splits(folder: Path) -> bool:
    """False for a run that drew its rows in the earlier way, since its trials are of those folds."""
    manifest = _manifest(folder)
    return manifest is None or REVISED_SPLITS in manifest


def _earlier_manifest(folder: Path) -> dict[str, Any] | None:
    manifest = _manifest(folder)
    return manifest if manifest and ALL_KINDS not in manifest else None


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        return RunFolder(folder).read(MANIFEST)
    except (InputError, OSError):  # opening the folder will say what is wrong, if it is the one meant
        return None
