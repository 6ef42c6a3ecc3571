"""Everything about a search that is settled, and checked, before Ray starts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from distpml.data.dataset import Dataset
from distpml.data.some_columns import only_these
from distpml.encoders.tokens import read_pretrained
from distpml.errors import InputError, require_answers
from distpml.evaluation.folds import Folds, lay_out
from distpml.evaluation.judge import Judge
from distpml.evaluation.scoring import require_defined
from distpml.features.kinds.embedded import Embedded
from distpml.metrics.metric import Metric, scorer_metric
from distpml.numerics.arrays import Array
from distpml.reporting.summary import Subsample
from distpml.run.fingerprint import TEST_ROWS, TRUE_LABELS, data_fingerprints, described, digest
from distpml.run.folder import MANIFEST, RunFolder
from distpml.run.source import SOURCE
from distpml.run.store import STORE, choose_destination, store_record
from distpml.search.estimator_code import code_digest, digest_of
from distpml.search.label_form import in_form_for
from distpml.search.renewal import default_folder, open_manifest
from distpml.search.settings import Settings
from distpml.search.spaces import build_spaces, line_up, read_spaces, unweighted
from distpml.search.splitting import Scheme, choose_scheme, draw, straddling_groups, without_times_of
from distpml.tasks.categorical import Categorical
from distpml.tracking.destination import Destination
from distpml.tuning.space import Space
from distpml.tuning.yaml_file import Section


@dataclass(frozen=True)
class Job:
    id: str
    dataset: Dataset
    fingerprint: str  # of the data that a model may learn from: true labels and test rows are no part of it
    settings: Settings
    scheme: Scheme
    metric: Metric  # that trials are chosen by
    assessed_by: Metric  # the same, unless that is a scorer, which has no interval
    spaces: Sequence[Space]
    too_costly: Sequence[str]
    folds: Folds
    judge: Judge  # of the finished model; it may hold true labels
    folder: RunFolder
    destination: Destination
    outdated: int = 0  # the first trials, which stay in the record and do not compete
    uncounted: int = 0  # those of them that the budget does not count
    # Where time allows for only some of the rows: the job with all of them, and how many had which part.
    whole: "Job | None" = None
    subsample: Subsample | None = None
    seconds_needed: float | None = None  # the limit that a cross-validated model would take, if there is none


@contextmanager
def open_job(dataset: Dataset, settings: Settings, classes: Array | None = None) -> Iterator[Job]:
    """Begin or resume a run, and hold its folder meanwhile. Wrong input leaves nothing on disk."""
    metric_name = _metric(dataset, settings).name
    if settings.promised and not isinstance(dataset.task, Categorical):
        raise InputError("--accuracy and --precision are for labels or classes, and this outcome is neither.")
    if settings.reference:
        only_these(dataset, settings.reference)  # to refuse a wrong name before there is a folder
    own = read_spaces(settings.spaces)
    dataset = in_form_for(dataset, settings, own)
    scheme = choose_scheme(dataset, settings)
    lineup = line_up(dataset, settings.methods, own, settings.seconds, metric_name)
    spaces = build_spaces(lineup.documents, dataset)  # to refuse a wrong one before there is a folder
    dataset = replace(
        dataset, warnings=(*dataset.warnings, *straddling_groups(dataset), *unweighted(dataset, spaces))
    )
    require_answers(dataset.warnings)
    parts = data_fingerprints(dataset)
    identity = {"data": parts, **_asked(settings, own, metric_name, scheme)}
    folder = RunFolder(settings.out) if settings.out else default_folder(dataset.name, identity, settings)
    destination = choose_destination(
        folder, settings.tracking_uri, settings.experiment, dataset.name, upload_rows=settings.upload_rows
    )
    division = draw(dataset, settings, scheme)
    dataset = without_times_of(division.holdout.test, dataset)
    metric = _metric(dataset, settings)
    folds = lay_out(dataset, division, settings.seed, classes)
    if not settings.scorers:
        require_defined(metric, folds, dataset.name, dataset.facts.group_names)

    with folder.locked():
        manifest = open_manifest(
            folder, identity, _own_code(spaces[len(spaces) - len(own) :], settings), settings
        )
        folds = replace(folds, scorers=settings.scorers)
        # A run keeps the built-in spaces that it has. More time may add some.
        shipped = lineup.documents[: len(lineup.documents) - len(own)]
        wanted = manifest.get(
            "left_out", [document["name"] for document in shipped] + list(lineup.too_costly)
        )
        for document in shipped:
            if document["name"] in wanted:
                manifest["shipped"].setdefault(document["name"], document)
        manifest["left_out"] = [name for name in wanted if name not in manifest["shipped"]]
        manifest[STORE] = store_record(folder, destination)
        if not settings.examples or manifest.get("no_examples"):  # so that no resume sends them after all
            settings = replace(settings, examples=False)
            manifest["no_examples"] = True
        if settings.source:
            manifest[SOURCE] = settings.source.record(folder.path)
        folder.write(MANIFEST, manifest)
        stored = [Section(document, str(folder.path)) for document in manifest["shipped"].values()]
        spaces = build_spaces([*stored, *own], dataset)
        too_costly = manifest["left_out"]
        if any(space.resumes for space in spaces):
            kind = next(
                c.kind for c in dataset.schema.columns if isinstance(c.kind, Embedded) and c.kind.window
            )
            folds = replace(folds, pretrained=read_pretrained(kind.found.folder), window=kind.window)
        fingerprint = digest(
            {name: part for name, part in parts.items() if name not in (TRUE_LABELS, TEST_ROWS)}
        )
        yield Job(
            manifest["id"],
            dataset,
            fingerprint,
            settings,
            scheme,
            metric,
            dataset.task.metric(settings.metric),
            spaces,
            too_costly,
            folds,
            Judge.of(dataset, folds),
            folder,
            destination,
            manifest.get("outdated", 0),
            manifest.get("uncounted", 0),
        )


def _metric(dataset: Dataset, settings: Settings) -> Metric:
    own = dataset.task.metric(settings.metric)
    return scorer_metric(next(iter(settings.scorers))) if settings.scorers else own


def _own_code(spaces: Sequence[Space], settings: Settings) -> dict[str, str]:
    digests = {space.name: code_digest(space) for space in spaces} | {"": digest_of(settings.scorers)}
    return {name: own for name, own in digests.items() if own}


def _asked(settings: Settings, own: Sequence[Section], metric: str, scheme: Scheme) -> dict[str, Any]:
    optional = {
        "repeats": settings.repeats if settings.repeats > 1 else None,
        "cv": digest(described(settings.splits)) if settings.splits else None,
        "scoring": described(settings.scorers),
    }
    return {
        "methods": list(dict.fromkeys(settings.methods)),
        "spaces": {document["name"]: described(document) for document in own},
        "metric": metric,
        "folds": scheme.folds,
        "holdout": float(scheme.holdout),
        "seed": settings.seed,
        "prune": settings.prune,
        **{name: value for name, value in optional.items() if value},
    }
