"""What a search tells MLflow."""

import platform
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np

from distpml.reporting.summary import Summary
from distpml.run.fingerprint import digest, matrix_digest
from distpml.search.job import Job
from distpml.tracking.entries import Delivery, Merit, SearchEntry

_LIBRARIES = ("distpml", "ray", "optuna", "mlflow", "numpy", "scipy", "scikit-learn", "pot")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def versions_tag() -> dict[str, str]:
    return {"versions": ", ".join(f"{name} {text}" for name, text in versions().items())}


def search_entry(job: Job) -> SearchEntry:
    settings = job.settings
    dataset = job.dataset
    params = {
        "search.data": dataset.name,
        "search.task": dataset.task.value,
        "search.methods": ",".join(space.name for space in job.spaces),
        "search.metric": job.metric.name,
        "search.folds": job.scheme.folds,
        "search.holdout": job.scheme.holdout,
        "search.seed": settings.seed,
        "search.prune": settings.prune,
    }
    if encoders := dataset.schema.encoders:
        params["search.encoders"] = ",".join(f"{name}@{revision}" for name, revision in encoders.items())
    if settings.repeats > 1:
        params["search.repeats"] = settings.repeats
    tags = {"data.fingerprint": job.fingerprint, **versions_tag()}
    path = job.folder.path.absolute()
    refit = shlex.join(["distpml", "refit", str(path), "--trial"]) if settings.source else ""
    return SearchEntry(job.id, path.name, job.metric.name, params, tags, job.metric.sign, refit)


def merit(job: Job, summary: Summary) -> Merit:
    score = summary.best.cv_score
    if score is not None:
        score += job.metric.sign * summary.ensemble_lead
    rows = matrix_digest(np.unique(job.folds.rows[job.folds.tested]))
    return Merit(digest([job.fingerprint, rows]), job.metric.name, job.metric.sign, score)


def delivery(job: Job, summary: Summary, files: Sequence[Path], model: Path | None) -> Delivery:
    best = summary.best
    estimate = summary.estimate
    metrics: dict[str, float] = {f"holdout_{name}": value for name, value in summary.holdout.items()}
    metrics |= {f"trials_{state}": count for state, count in summary.trials.items()}
    tags = {"best.method": best.method, "best.params": str(best.params)}
    if best.cv_score is not None:
        metrics["best_score"] = best.cv_score
    if estimate:
        figures = {"estimate": estimate.value, "estimate_low": estimate.low, "estimate_high": estimate.high}
        figures["estimate_trivial"] = estimate.trivial.score if estimate.trivial else None
        metrics |= {name: value for name, value in figures.items() if value is not None}
        tags |= {"estimate.measured_on": estimate.measured_on, "estimate.source": estimate.source}
        if estimate.baseline:
            metrics["estimate_baseline"] = estimate.baseline.score
    if noise := summary.noise:
        shares = {"false_share": noise.false_share, "forgotten_share": noise.forgotten_share}
        metrics |= {name: share.value for name, share in shares.items() if share}
    # A model without cross-validation has no number, and a longer search improves on one.
    quick: list[object] = [asdict(best), summary.subsample] if best.number is None else []
    quick += [summary.all_rows] if summary.all_rows else []
    return Delivery(
        files=files,
        model=model,
        model_key=digest([job.id, best.number, list(map(asdict, summary.ensemble)), *quick]),
        metrics=metrics,
        tags=tags,
        step=sum(summary.trials.values()),
        merit=merit(job, summary),
        register=job.settings.register,
    )
