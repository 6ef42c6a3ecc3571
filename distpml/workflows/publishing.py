"""The last steps of a run: its report, its summary, and MLflow's copy of both."""

from dataclasses import replace

from distpml.errors import SearchError
from distpml.reporting.progress import Progress
from distpml.reporting.summary import MlflowRun, Summary
from distpml.tracking.mirror import Mirror
from distpml.workflows import logbook
from distpml.workflows.job import Job


def publish(
    job: Job, summary: Summary, mirror: Mirror, progress: Progress, deadline: float | None
) -> Summary:
    """A model that is to be registered is worth waiting for past the deadline."""
    from distpml.workflows.report import without_rows, write_report

    deadline = None if job.settings.register else deadline
    mirror.wait_until_open(deadline)
    uri = job.destination.shown_uri
    if mirror.run_id or summary.mlflow is None or summary.mlflow.tracking_uri != uri:
        summary = replace(summary, mlflow=MlflowRun(uri, mirror.experiment_id, mirror.run_id))
    if not job.settings.examples and (details := job.folder.read("details.json")):
        job.folder.write("details.json", without_rows(details))
    write_report(job.folder, summary)
    job.folder.write("summary.json", summary.to_dict())
    mirror.deliver(logbook.delivery(job, summary))
    if not mirror.close("FINISHED", deadline):
        progress.note(
            "MLflow's record is incomplete. The run folder is whole: repeat the command to log the rest."
        )
    if mirror.registry_note:
        progress.note(mirror.registry_note)
    return summary


def unregistered(job: Job, mirror: Mirror) -> SearchError | None:
    if not job.settings.register or mirror.registry_note:
        return None
    return SearchError(
        f"The model is not registered as {job.settings.register}: "
        f"{mirror.failure.rstrip('.') or 'MLflow did not answer'}. The model itself is kept. "
        "Repeat the call to try again."
    )
