"""What a search tells MLflow."""

import platform
import shlex
from dataclasses import asdict
from importlib.metadata import version

from distpml.reporting.summary import Summary
from distpml.tracking.entries import Delivery, Merit, SearchEntry
from distpml.workflows.fingerprint import digest
from distpml.workflows.job import Job
from distpml.workflows.run_folder import RESULT_FILES

_LIBRARIES = ("distpml", "ray", "optuna", "mlflow", "numpy", "scipy", "scikit-learn", "pot")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def versions_tag() -> dict[str, str]:
    return {"versions": ", ".join(f"{name} {text}" for name, text in versions().items())}


def search_entry(job: Job) -> SearchEntry:
    settings, dataset = job.settings, job.dataset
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


def delivery(job: Job, summary: Summary) -> Delivery:
    best, estimate = summary.best, summary.estimate
    metrics: dict[str, float] = {f"holdout_{name}": value for name, value in summary.holdout.items()}
    metrics |= {f"trials_{state}": count for state, count in summary.trials.items()}
    tags = {"best.method": best.method, "best.params": str(best.params)}
    score = None
    if best.cv_score is not None:
        metrics["best_score"] = best.cv_score
        score = best.cv_score + job.metric.sign * summary.ensemble_lead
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
    files = [job.folder.path / name for name in (*RESULT_FILES, "search.json", job.folder.study.name)]
    return Delivery(
        files=[
            path
            for path in files
            if path.exists() and (job.settings.examples or path.name != "to_verify.csv")
        ],
        model=job.folder.model,
        model_key=digest([job.id, best.number, list(map(asdict, summary.ensemble))]),
        metrics=metrics,
        tags=tags,
        step=sum(summary.trials.values()),
        merit=Merit(job.fingerprint, job.metric.name, job.metric.sign, score),
        register=job.settings.register,
    )
