"""Delivers the trial that a user picked from a search, as a run folder of its own."""

import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from distpml.environment import environment
from distpml.errors import InputError, SearchError
from distpml.evaluation.blending import Selection
from distpml.evaluation.results import State, Trial
from distpml.metrics.prediction import Prediction
from distpml.reporting.progress import Progress
from distpml.reporting.summary import Summary
from distpml.run.folder import MANIFEST, OtherSearchError, RunFolder
from distpml.run.predictions import PredictionStore
from distpml.run.source import SOURCE, Source
from distpml.run.store import choose_destination
from distpml.runtime.session import Session, open_session
from distpml.search.budget import Budget
from distpml.search.chances import learn_from_review
from distpml.search.costs import Costs
from distpml.search.job import Job, open_job
from distpml.search.on_ray import refit
from distpml.search.publishing import entries
from distpml.search.publishing.publish import publish
from distpml.search.renewal import PICKED
from distpml.search.settings import Settings
from distpml.search.spaces import let_import_from
from distpml.search.trials import rules_of
from distpml.tracking.mirror import QUICK_FAILURE, Mirror
from distpml.tuning.capacity import Capacity
from distpml.tuning.proposer import Proposer
from distpml.tuning.study import Study


@contextmanager
def open_pick(run: RunFolder, trial: str, given: Source, asked: Settings) -> Iterator[tuple[Job, int]]:
    """The job in its new folder, and the trial's number. ``given`` overrides what the run recalls."""
    if not run.path.is_dir() or not (manifest := run.read(MANIFEST)):
        raise InputError(f"{run.path} holds no search. Name a run folder.")
    settings = _settings_of(run, manifest, given, asked)
    store = (asked.tracking_uri, asked.experiment)
    assert settings.source
    destination = choose_destination(run, *store, name="")
    search = manifest.get(PICKED, [manifest["id"]])[0]
    number = _number(trial, search, destination.uri)
    if number < manifest.get("outdated", 0) and PICKED not in manifest:
        raise InputError(f"Trial {number} is outdated. Refit it from the folder earlier-N in {run.path}.")
    out = RunFolder(asked.out or run.path.resolve().with_name(f"{run.path.resolve().name}-trial{number}"))
    is_new = not out.path.exists() or (out.path.is_dir() and not any(out.path.iterdir()))
    if not is_new and (not out.path.is_dir() or (out.read(MANIFEST) or {}).get(PICKED) != [search, number]):
        raise InputError(f"{out.path} exists, and would be lost. Choose another --out.")
    settings = replace(
        settings, out=out.path, tracking_uri=destination.uri, experiment=destination.experiment or None
    )
    with ExitStack() as stack:
        try:
            if is_new:
                _copy_record(run, out, manifest | {"id": uuid.uuid4().hex, PICKED: [search, number]})
            _require_deliverable(Study(out.study, manifest["identity"]["metric"], 1), number, run)
            job = stack.enter_context(_open_job(run, settings))
        except BaseException:
            if is_new:
                shutil.rmtree(out.path, ignore_errors=True)
            raise
        yield job, number


def deliver_pick(job: Job, number: int, progress: Progress) -> tuple[Summary, SearchError | None]:
    """Its trials are in MLflow already, under the search. The error is for an unregistered model."""
    entry = entries.search_entry(job)
    entry = replace(entry, params={**entry.params, "search.picked_trial": number})
    mirror = Mirror(job.destination, entry, [], progress.note)
    with environment(QUICK_FAILURE):
        try:
            summary = job.folder.read_summary() or _refit(job, number, progress)
            return publish(job, summary, mirror, progress, None)
        except BaseException as error:
            mirror.abandon(error)
            raise


def _refit(job: Job, number: int, progress: Progress) -> Summary:
    from distpml.search.deliver import write_results

    compute = job.settings.compute
    study = Study(job.folder.study, job.metric.name, job.metric.sign, job.outdated)
    predictions = PredictionStore(job.folder.predictions, job.metric, study.finished()).read()
    budget = Budget(None, 0.0)
    budget.begin_fitting(Costs(job))
    with open_session(compute.cpus, compute.address) as session:
        session.require_room(compute.limits)
        progress.note(f"Refitting and assessing trial {number}, {study.proposals[number].method}.")
        job = replace(job, folds=learn_from_review(job, session, budget.for_trials(), progress.note))
        proposer = Proposer(study, job.spaces, session.share(job.folds), rules_of(job, trials=0))
        if number not in predictions:
            predictions[number] = _cross_validate(proposer, number, session)
        conclusion = refit(job, proposer, Selection((number,)), predictions, session, budget)
        if job.dataset.population:
            from distpml.search.all_rows.steps import refit_on_all_rows

            conclusion = refit_on_all_rows(job, study, conclusion, budget, progress)
    return replace(write_results(job, study, conclusion), picked=True)


def _cross_validate(proposer: Proposer, number: int, session: Session) -> Prediction:
    """For a trial whose prediction was not kept, or never made. The journal stays as it is."""
    from distpml.runtime.trial import run_trial

    slots = max(session.slots(proposer.rules.limits), 1)
    *_, outcome = filter(None, run_trial(proposer.plan(number, Capacity(slots, trials=1, width=slots))))
    if outcome.prediction is None:
        raise SearchError(f"Trial {number} cannot be delivered: {outcome.error}")
    proposer.study.trials[number] = proposer.study.so_far(number, outcome)
    return outcome.prediction


def _settings_of(run: RunFolder, manifest: Mapping[str, Any], given: Source, asked: Settings) -> Settings:
    identity = manifest["identity"]
    summary = run.read_summary()
    spaces = list(identity["spaces"].values())
    if identity.keys() & {"cv", "scoring"} or any(isinstance(s.get("estimator"), dict) for s in spaces):
        raise InputError(
            f"{run.path} was searched from Python with objects that it does not hold. "
            "Fit your estimator there, with the trial's parameters from cv_results_."
        )
    recalled = Source.of(manifest[SOURCE], run.path) if SOURCE in manifest else given
    if not recalled.data:
        raise InputError(f"{run.path} does not recall its data. Add the search's DATA and the flags for it.")
    keywords = {**recalled.keywords, **given.keywords, "seed": identity["seed"]}
    source = replace(given if given.data else recalled, keywords=keywords, modules=recalled.modules)
    for folder in (".", *source.modules):
        let_import_from(recalled.folder / folder)
    return replace(
        asked,
        methods=identity["methods"],
        spaces=spaces,
        holdout=None if summary and summary.splits.too_small else identity["holdout"],
        repeats=identity.get("repeats", 1),
        ensemble=False,
        promised=summary.promised if summary else {},
        source=source,
        **{name: identity[name] for name in ("folds", "seed", "metric", "prune")},
    )


def _number(trial: str, search: str, uri: str) -> int:
    if (text := trial.strip().removeprefix("#")).isdecimal() and len(text) < 32:
        return int(text)
    from distpml.tracking.client import trial_of_run

    with environment(QUICK_FAILURE):
        its_search, number = trial_of_run(uri, text)
    if its_search != search:
        raise InputError(f"The MLflow run {text} is a trial of another search. Its page has the command.")
    return number


def _copy_record(run: RunFolder, out: RunFolder, manifest: Mapping[str, Any]) -> None:
    with out.locked():
        out.write(MANIFEST, manifest)
        for part in filter(Path.exists, (run.study, run.chances, run.predictions)):
            (shutil.copytree if part.is_dir() else shutil.copyfile)(part, out.path / part.name)


def _require_deliverable(study: Study, number: int, run: RunFolder) -> None:
    trial: Trial | None = study.trials.get(number)
    if trial is None:
        raise InputError(f"{run.path} has no finished trial {number}. Its {len(study.trials)} count from 0.")
    if trial.state is State.FAILED:
        raise InputError(f"Trial {number} failed, so it has no model: {trial.error}")


@contextmanager
def _open_job(run: RunFolder, settings: Settings) -> Iterator[Job]:
    assert settings.source
    remedy = "Add the DATA that the search had, and its --test or --checked files if they have moved."
    try:
        dataset = settings.source.load()
    except InputError as error:
        raise InputError(f"{error} {remedy}") from None
    try:
        with open_job(dataset, settings) as job:
            yield job
    except OtherSearchError as error:
        raise InputError(
            f"This is not what {run.path} was searched with: {error.differences}. {remedy} "
            "Other rows or checked labels take a new search."
        ) from None
