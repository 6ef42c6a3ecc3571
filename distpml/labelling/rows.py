"""A run's rows, read again from the user's files, with what the run believes of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.pool import with_pool_rows
from distpml.data.review.sheet import is_filled
from distpml.errors import InputError
from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import SparseRows
from distpml.run.beliefs import StoredBeliefs, all_rows_digest
from distpml.run.folder import MANIFEST, RunFolder
from distpml.run.source import SOURCE, Source
from distpml.tasks.catalog import TASKS
from distpml.tasks.categorical import Categorical

MOST_NAMES = 5000


@dataclass(frozen=True, eq=False)
class Rows:
    """Labels are 0/1 matrices, and the rest has an entry for each row."""

    data: Dataset  # with its pool's rows, and with all answers so far
    source: Source
    seed: int
    stored: StoredBeliefs
    given: SparseRows  # before any review
    labels: SparseRows
    beliefs: SparseRows
    had_labels: Array
    is_answered: Array

    @property
    def one_class(self) -> bool:
        return isinstance(self.data.task, Categorical) and self.data.task.picks_one


def open_rows(run: RunFolder) -> Rows:
    manifest = run.read(MANIFEST) if run.path.is_dir() else None
    if not manifest or not (summary := run.read_summary()):
        raise InputError(f"{run.path} holds no finished search. Name a run folder.")
    if not isinstance(TASKS[summary.task], Categorical):
        raise InputError(f"{run.path} predicts a number, and only labels and classes can be reviewed.")
    if SOURCE not in manifest:
        raise InputError(f"{run.path} does not recall its files. Search them with `distpml search`.")
    if not run.beliefs.exists():
        raise InputError(
            f"{run.path} has no rows to review: its search had too little time, or an earlier release ran "
            "it. "
            "Delete its model/, and repeat the search."
        )
    source = Source.of(manifest[SOURCE], run.path)
    seed = manifest["identity"]["seed"]
    checked = [*source.keywords.get("checked", ()), *(path.absolute() for path in filled_sheets(run))]
    dataset = replace(source, keywords={**source.keywords, "checked": checked}).load(seed)
    stored = StoredBeliefs.read(run.beliefs)
    if all_rows_digest(dataset) != stored.data:
        raise InputError(
            f"The data has changed since the search in {run.path}. Search it again, and review that run."
        )
    if len(dataset.outputs) > MOST_NAMES:
        raise InputError(
            f"The page takes {MOST_NAMES:,} labels, and this run has more. Fill in its to_verify.csv."
        )
    data = with_pool_rows(dataset)
    data = data.at(np.flatnonzero(np.isin(data.places, stored.places)))
    facts = data.facts
    nobody = np.zeros(len(data.y), bool)
    had_labels = ~nobody if facts.pooled is None else ~facts.pooled
    task: Any = data.task
    given, labels = (
        SparseRows(task.indicators(y, len(data.outputs)))
        for y in (data.y if facts.given is None else facts.given, data.y)
    )
    return Rows(
        data,
        source,
        seed,
        stored,
        SparseRows(given.multiply(had_labels[:, None]), dtype=np.uint8),
        labels,
        stored.aligned(stored.beliefs, data.places, data.outputs),
        had_labels,
        nobody if facts.verified is None else facts.verified,
    )


def filled_sheets(run: RunFolder) -> list[Any]:
    return [path for path in (run.path / "to_verify.csv", run.checked) if is_filled(path)]
