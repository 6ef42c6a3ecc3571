"""A search, step by step: a plain model, the trials, a better model, the run folder, and MLflow."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from distpml.environment import environment
from distpml.errors import SearchError
from distpml.evaluation.results import Trial
from distpml.machine import usable_cpus
from distpml.model.ensemble import Ensemble
from distpml.reporting.progress import Progress
from distpml.reporting.summary import Summary
from distpml.search.budget import Budget
from distpml.search.choose import Chosen
from distpml.search.conclusion import Conclusion, conclude
from distpml.search.costs import Costs
from distpml.search.job import Job
from distpml.search.label_form import stepping_aside
from distpml.search.publishing import entries
from distpml.search.publishing.publish import publish
from distpml.search.quick_model import QuickModel, fit_plain, fits_of
from distpml.search.reference import TIME_SHARE, Searched, reference_job
from distpml.search.trials import trial_budget
from distpml.tables.words import counted, listed
from distpml.tracking.mirror import QUICK_FAILURE, Mirror
from distpml.tuning.limits import DEFAULT_TRIALS
from distpml.tuning.study import Study

_FITS_TO_IMPROVE = 5  # of the plain model's: a better one takes rungs, a fold and two larger fits


@dataclass(frozen=True)
class SearchResult:
    summary: Summary
    trials: Sequence[Trial]
    concluded: tuple[Job, Conclusion] | None  # none if the stored model stays
    params: Mapping[int, dict[str, Any]]  # by trial: the values themselves, where a trial has their JSON
    unregistered: SearchError | None = None  # to raise, once the user has the model

    @property
    def model(self) -> Ensemble | None:
        return self.concluded[1].model if self.concluded else None


def run_search(job: Job, progress: Progress, budget: Budget, anew: bool = False) -> SearchResult:
    """Begin the job or go on with it, and leave its results in its folder and in MLflow.

    With ``anew``, a model is concluded even if the folder has one.
    """
    study = Study(job.folder.study, job.metric.name, job.metric.sign, job.outdated)
    mirror = Mirror(job.destination, entries.search_entry(job), study.finished(), progress.note)
    budget.begin_fitting(Costs(job))
    budget.logging = lambda: mirror.seconds_behind
    _say_what_is_searched(job, study, progress)
    stored = job.folder.read_summary() if job.folder.model.exists() and not anew else None

    with environment(QUICK_FAILURE):
        try:
            summary = stored
            concluded = None
            if stored and _asks_nothing_more(job, study, stored):
                progress.note(
                    "This search is already done. To go on with it, give more --trials or a --time."
                )
            else:
                summary, concluded = _search(job, study, stored, mirror, progress, budget)
            assert summary
            summary, unregistered = publish(job, summary, mirror, progress, budget.logging_deadline)
        except BaseException as error:
            mirror.abandon(error)
            raise

    spaces = {space.name: space for space in job.spaces}
    params = {each.number: spaces[each.method].params(each.point) for each in study.proposals[study.first :]}
    return SearchResult(summary, study.finished(), concluded, params, unregistered)


def _search(
    job: Job, study: Study, stored: Summary | None, mirror: Mirror, progress: Progress, budget: Budget
) -> tuple[Summary, tuple[Job, Conclusion] | None]:
    """Each model replaces the one before only if it is better: the stored one, the plain one, a trial's."""
    if budget.is_limited:
        mirror.start()  # it opens its store on another core
    search = partial(_search_rows_in_memory, job, study, stored, mirror, progress, budget)
    with _reference_first(job, progress, budget) as reference:
        if job.dataset.population:
            from distpml.search.all_rows.steps import learn_from_all_rows

            found = learn_from_all_rows(job, study, search, budget, progress)
        else:
            found = search()

    if found is None or (stored and _has_fewer_rows(found[1], stored)):
        assert stored
        progress.note("This is too little time to improve on the stored model, which stays.")
        return stored, None

    from distpml.search.deliver import write_results

    job, conclusion = found
    return write_results(job, study, replace(conclusion, reference=reference)), found


@contextmanager
def _reference_first(job: Job, progress: Progress, budget: Budget) -> Iterator[Searched | None]:
    """Searches the reference, if there is one, on a Ray that then stays up for the job itself."""
    if not job.settings.reference:
        yield None
        return
    from distpml.runtime.session import open_session

    compute = job.settings.compute
    with open_session(compute.cpus, compute.address):
        progress.note(f"Searching the reference first: {listed(job.settings.reference)} alone.")
        with reference_job(job) as own:
            result = run_search(own, progress, budget.part(TIME_SHARE), anew=True)
        assert result.concluded
        judged, end = result.concluded
        estimate = result.summary.estimate
        progress.note("Searching with all features.")
        yield Searched(
            judged.judge, end.prediction, estimate.correction if estimate else 0.0, own.folder.path.name
        )


def _search_rows_in_memory(
    job: Job, study: Study, stored: Summary | None, mirror: Mirror, progress: Progress, budget: Budget
) -> tuple[Job, Conclusion] | None:
    """None if nothing better than the stored model was found."""
    has_tuned_model = stored is not None and stored.best.number is not None
    plain = fit_plain(job, budget) if budget.is_limited and not has_tuned_model else None

    found: Conclusion | QuickModel | None = None
    needed = budget.costs.starting_ray() + _FITS_TO_IMPROVE * (plain.fold_seconds if plain else 0)
    if budget.for_fitting() > needed:
        from distpml.search.on_ray import search_on_ray  # importing Ray takes a second

        job, found = search_on_ray(job, study, plain is not None, mirror, progress, budget)
    if isinstance(found, Conclusion):
        return job, found

    quick = found or plain or (None if has_tuned_model else fit_plain(job, budget))
    if quick is None or (stored and not stored.all_rows and not _replaces(quick, stored)):
        return None
    name = f"trial {quick.trial.number}, which leads" if quick.trial else "the plain baseline"
    progress.note(f"Assessing {name}.")
    slots = job.settings.compute.cpus or usable_cpus()
    limit = budget.limit_for(budget.costs.searching(quick.fold_seconds, slots)) if budget.is_limited else None
    job, fits = fits_of(quick, replace(job, seconds_needed=limit), budget)
    return job, conclude(job, Chosen.quick(quick), fits)


def _has_fewer_rows(end: Conclusion, stored: Summary) -> bool:
    """A shorter limit must not replace a model of all rows by one that time cut short."""
    beyond = end.beyond_sample
    if beyond is None or stored.all_rows is None or beyond.seconds_needed is None:
        return False
    now, before = beyond.record, stored.all_rows
    return (now.trained_rows, now.tree_rows) < (before.trained_rows, before.tree_rows)


def _replaces(model: QuickModel, stored: Summary) -> bool:
    """An unfinished trial is only ever chosen where it is far ahead of the complete ones."""
    stored_rows = stored.subsample.trained_rows if stored.subsample else stored.data.rows
    is_plainer = model.trial is None and (stored.best.number is not None or bool(stored.best.params))
    return model.rows >= stored_rows and not is_plainer


def _asks_nothing_more(job: Job, study: Study, stored: Summary) -> bool:
    trials = trial_budget(job, study, DEFAULT_TRIALS)
    if trials is None or study.first + len(study.trials) < trials:
        return False
    is_current = sum(stored.trials.values()) == len(study.record())
    is_whole = stored.best.number is not None and not stored.seconds_needed
    is_as_asked = (stored.ensemble_allowed, stored.promised) == (job.settings.ensemble, job.settings.promised)
    told = list(stored.subgroup_columns), list(stored.reference.views if stored.reference else ())
    is_as_asked &= told == (list(job.dataset.facts.subgroups), list(job.settings.reference))
    return is_current and is_whole and is_as_asked


def _say_what_is_searched(job: Job, study: Study, progress: Progress) -> None:
    if study.outdated and not study.trials:
        progress.note(
            f"This run has {counted(len(study.outdated), 'trial')} from an earlier release, or from before "
            "your estimator changed. They stay in the record and no longer compete. The search goes on from "
            "their best settings."
        )
    if job.dataset.task.is_sparse and not (job.settings.methods or job.settings.spaces):
        progress.note(stepping_aside(job.dataset))
    if job.too_costly:
        progress.note(
            f"Left out as too costly for this data: {', '.join(job.too_costly)}. "
            "To search them, give a longer --time, or name them with --method."
        )
