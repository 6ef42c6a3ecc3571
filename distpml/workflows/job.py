"""Everything about a search that is settled, and checked, before Ray starts."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from distpml.data.dataset import Dataset
from distpml.evaluation.folds import Folds, make_folds
from distpml.evaluation.scoring import require_defined
from distpml.metrics.metric import Metric
from distpml.numerics.arrays import Array
from distpml.tracking.destination import Destination, tracking_uri
from distpml.tuning.space import Space
from distpml.tuning.yaml_file import Section
from distpml.workflows.earlier_runs import ALL_KINDS, as_its_run_began, default_folder
from distpml.workflows.fingerprint import data_fingerprints, described, digest
from distpml.workflows.run_folder import MANIFEST, RunFolder
from distpml.workflows.settings import Settings
from distpml.workflows.spaces import build_spaces, line_up, read_spaces


@dataclass(frozen=True)
class Job:
    id: str
    dataset: Dataset
    fingerprint: str  # of the data that a model may learn from: the true labels are no part of it
    settings: Settings
    metric: Metric
    spaces: Sequence[Space]
    too_costly: Sequence[str]
    folds: Folds
    folder: RunFolder
    destination: Destination


@contextmanager
def open_job(dataset: Dataset, settings: Settings, classes: Array | None = None) -> Iterator[Job]:
    """Begin or resume a run, and hold its folder meanwhile. Wrong input leaves nothing on disk."""
    metric = dataset.task.metric(settings.metric)
    destination = Destination(tracking_uri(settings.tracking_uri), settings.experiment or dataset.name)
    own = read_spaces(settings.spaces)
    asked = {
        "methods": list(dict.fromkeys(settings.methods)),
        "spaces": {document["name"]: described(document) for document in own},
        "metric": metric.name,
        "folds": settings.folds,
        "holdout": float(settings.holdout),
        "seed": settings.seed,
        "prune": settings.prune,
    }
    dataset = as_its_run_began(dataset, asked, settings.out)
    lineup = line_up(dataset, settings.methods, own, settings.seconds)
    build_spaces(lineup.documents, dataset)  # to refuse a wrong one before there is a folder
    folds = make_folds(dataset, settings.folds, settings.holdout, settings.seed, classes)
    require_defined(metric, folds, dataset.name)

    parts = data_fingerprints(dataset)
    identity = {"data": parts, **asked}
    folder = RunFolder(settings.out or default_folder(dataset.name, identity))
    with folder.locked():
        new: dict[str, Any] = {"id": uuid.uuid4().hex, "identity": identity, "shipped": {}, ALL_KINDS: True}
        manifest = folder.resume(identity) or new
        # Trials of the first release took verified rows for a random sample, so their run goes on so.
        folds = replace(folds, verified_at_random=ALL_KINDS not in manifest)
        # A run keeps the built-in spaces that it has, whatever a later release ships. More time may add some.
        shipped = lineup.documents[: len(lineup.documents) - len(own)]
        wanted = manifest.get(
            "left_out", [document["name"] for document in shipped] + list(lineup.too_costly)
        )
        manifest["shipped"] |= {
            document["name"]: document for document in shipped if document["name"] in wanted
        }
        manifest["left_out"] = [name for name in wanted if name not in manifest["shipped"]]
        folder.write(MANIFEST, manifest)
        stored = [Section(document, str(folder.path)) for document in manifest["shipped"].values()]
        spaces, too_costly = build_spaces([*stored, *own], dataset), manifest["left_out"]
        fingerprint = digest({name: part for name, part in parts.items() if name != "true labels"})
        yield Job(
            manifest["id"],
            dataset,
            fingerprint,
            settings,
            metric,
            spaces,
            too_costly,
            folds,
            folder,
            destination,
        )
