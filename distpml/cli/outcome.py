"""What a command prints of the run that it delivered."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.tracking.views import view_links

if TYPE_CHECKING:
    from distpml.reporting.summary import Summary
    from distpml.search.job import Job

_LISTS = ("suspects.csv", "missing.csv", "to_verify.csv")
_SHOWN_FILES = (
    "report.html",
    "features.csv",
    *_LISTS,
    "unlabelled.csv",
    "annotators.csv",
    "views.csv",
    "groups.csv",
    "subgroups.csv",
    "equation.csv",
    "cohort.csv",
    "out_of_fold.csv",
    "splits.csv",
    "trials.csv",
)


def print_outcome(job: "Job", summary: "Summary", more: Sequence[str] = ()) -> None:
    """The details come first, with any ``more`` lines, so that the last screen has what matters most."""
    from distpml.reporting.advice import next_steps, what_matters
    from distpml.reporting.headline import headline, what_is_predicted
    from distpml.reporting.noise_wording import noise_verdict
    from distpml.reporting.terminal import leaderboard
    from distpml.reporting.wording import plain, verdict

    words = plain("\n".join([*verdict(summary), *noise_verdict(summary), *what_matters(summary)]))
    board = ["", leaderboard(summary)] if summary.leaderboard and not summary.picked else []
    folder = job.folder.path
    idle = _LISTS[: 2 if job.dataset.pool else 3] if summary.noise and not summary.noise.doubted else ()
    files = ", ".join(name for name in _SHOWN_FILES if name not in idle and (folder / name).exists())
    steps = (f"  {step}" for step in _next_steps(job, summary))
    short = plain("\n".join([*what_is_predicted(summary), *headline(summary), next_steps(summary)[0]]))
    print(
        *board, "", words, *more, "", short, "", f"Results are in {folder}: {files}. Next:", *steps, sep="\n"
    )


def _next_steps(job: "Job", summary: "Summary") -> list[str]:
    assert summary.mlflow and job.settings.source
    folder = shlex.quote(str(job.folder.path))
    logged = summary.mlflow
    predict = (
        f"distpml predict {folder} NEW_DATA --out predictions.csv{' --trust' * summary.model_needs_trust}"
    )
    places = {os.path.relpath(job.settings.source.folder / place) for place in job.settings.source.modules}
    if homes := sorted(place for place in places - {"."} if any(Path(place).glob("*.py"))):
        predict = f"PYTHONPATH={shlex.quote(os.pathsep.join(homes))} {predict}"  # for the model's estimator
    if logged.tracking_uri.startswith("http"):
        server = logged.tracking_uri
        browse = view_links(server, logged.experiment_id, logged.run_id)[-1 if summary.picked else 0 :]
    else:
        again = " --tracking-uri URI" * ("***" in logged.tracking_uri)
        browse = [f"distpml ui {folder}{again}"]
    corrects = summary.noise and summary.noise.chances and summary.noise.doubted
    return [predict, *browse, *[f"distpml correct {folder} DATA --out corrected.csv"] * bool(corrects)]
