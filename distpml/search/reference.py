"""--reference: a search of only some views on the same split, and what the other views add to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from distpml.data.some_columns import only_these
from distpml.evaluation.judge import Judge
from distpml.evaluation.uncertainty import Interval, interval
from distpml.metrics.prediction import Prediction
from distpml.reporting.summary import Estimate, Reference
from distpml.run.fingerprint import digest
from distpml.search.job import Job, open_job

TIME_SHARE = 0.35


@dataclass(frozen=True)
class Searched:
    """The reference's model, by its aligned prediction of its judge's rows."""

    judge: Judge
    prediction: Prediction
    correction: float
    folder: str


@contextmanager
def reference_job(job: Job) -> Iterator[Job]:
    """It is a run of its own, in a folder within the job's."""
    asked = job.settings
    dataset = only_these(job.dataset, asked.reference)
    settings = replace(
        asked,
        out=job.folder.path / f"reference-{digest(sorted(asked.reference))[:6]}",
        reference=(),
        methods=(),
        spaces=(),
        folds=job.scheme.folds,
        holdout=job.scheme.holdout,
        metric=job.assessed_by.name,
        tracking_uri=job.destination.uri,
        experiment=job.destination.experiment or None,
        register=None,
        source=None,
        explain=False,
    )
    with open_job(dataset, settings) as own:
        yield own


def gain_over(job: Job, prediction: Prediction, estimate: Estimate, searched: Searched) -> Reference:
    """Each side is corrected for having been the best of its own trials."""
    metric = job.assessed_by
    theirs = searched.judge.sample
    score = theirs.score(metric, searched.prediction) + searched.correction
    if np.array_equal(theirs.rows, job.judge.sample.rows):
        lead = interval(metric, job.judge.sample, prediction, searched.prediction)
        lead = lead.corrected(estimate.correction - searched.correction)
    else:
        lead = Interval(
            estimate.value - score, None, None, "time was too short to judge both on the same rows"
        )
    return Reference(job.settings.reference, score, lead, searched.folder)
