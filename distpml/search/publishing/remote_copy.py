"""What of a run folder goes to its MLflow store. A remote one gets no rows, ids or quotations unasked."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from distpml.features.kinds.text import FreeText
from distpml.reporting.summary import FailedMethod, Summary
from distpml.run.folder import FIGURES, MANIFEST, RESULT_FILES, RunFolder
from distpml.run.report import without_rows, write_report
from distpml.search.job import Job
from distpml.tables.words import counted
from distpml.tracking.entries import without_message


@contextmanager
def files_for_store(job: Job, summary: Summary) -> Iterator[list[Path]]:
    if not job.destination.withholds_rows:
        names = [*RESULT_FILES, MANIFEST, job.folder.study.name]
        if not job.settings.examples:
            names = [name for name in names if name not in ("to_verify.csv", "out_of_fold.csv")]
        yield _present(job.folder, [*names, FIGURES])
        return
    with tempfile.TemporaryDirectory(prefix="distpml-") as scratch:
        copy = RunFolder(Path(scratch))
        _write_figures(job.folder, summary, copy)
        yield _present(copy, [*RESULT_FILES, FIGURES])


def private_content(job: Job, summary: Summary) -> str:
    """What keeps the model out of this store, to complete "It …". Empty if nothing does."""
    if not job.destination.withholds_rows:
        return ""
    if summary.kept_rows is None:
        return "is of an earlier release, and may hold training rows"
    if summary.kept_rows:
        return "holds training rows"
    has_words = any(isinstance(column.kind, FreeText) for column in job.dataset.schema.columns)
    return "holds words of the training texts" if has_words else ""


def _present(folder: RunFolder, names: list[str]) -> list[Path]:
    return [folder.path / name for name in names if (folder.path / name).exists()]


def _write_figures(run: RunFolder, summary: Summary, copy: RunFolder) -> None:
    """Only files that are named here, so that one which a later release adds stays at home."""
    summary = _only_figures(summary)
    copy.write("summary.json", summary.to_dict())
    if details := run.read("details.json"):
        copy.write("details.json", without_rows(details))
    for path in _present(run, ["views.csv"]):
        shutil.copyfile(path, copy.path / path.name)
    for path in _present(run, ["trials.csv"]):
        trials = pd.read_csv(path, dtype=str, na_filter=False)
        trials["error"] = trials["error"].map(without_message)
        trials.to_csv(copy.path / path.name, index=False)
    write_report(copy, summary)


def _only_figures(summary: Summary) -> Summary:
    """Remarks and errors may quote cells, a group may be a patient, and a feature may be a word of a text."""
    count = len(summary.data.warnings)
    warnings = [f"See the run folder for {counted(count, 'warning')} on the data."] if count else []
    return replace(
        summary,
        data=replace(summary.data, warnings=warnings, notes=()),
        estimate=summary.estimate and replace(summary.estimate, groups=(), subgroups=()),
        explained=None,
        leaderboard=[
            replace(line, error=without_message(line.error)) if isinstance(line, FailedMethod) else line
            for line in summary.leaderboard
        ],
    )
