"""A search on a sample, step by step: the groundwork on all rows, the trials, and the final model."""

from collections.abc import Callable
from dataclasses import replace

from distpml.methods.catalog import METHODS
from distpml.reporting.progress import Progress
from distpml.runtime.blocks import RayRunner
from distpml.runtime.session import open_session
from distpml.search.all_rows.final_model import finish, seconds_after_trials
from distpml.search.all_rows.groundwork import lay_groundwork
from distpml.search.budget import Budget
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job
from distpml.tuning.study import Study

Found = tuple[Job, Conclusion] | None


def learn_from_all_rows(
    job: Job, study: Study, search: Callable[[], Found], budget: Budget, progress: Progress
) -> Found:
    """``search`` finds the sample's own model, or none if a stored one is to stay."""
    compute = job.settings.compute
    with open_session(compute.cpus, compute.address) as session:
        runner = RayRunner(lambda: session, progress.counting)
        work = lay_groundwork(job, runner, budget, progress)
        with budget.reserving(seconds_after_trials(job, work, budget)):
            found = search()
        if found is None:
            return None
        job, end = found
        return job, finish(
            job, end, study, job.metric.ranked(study.finished()), work, runner, budget, progress
        )


def refit_on_all_rows(
    job: Job, study: Study, end: Conclusion, budget: Budget, progress: Progress
) -> Conclusion:
    """For the one trial that a user picked, as if its method had been named."""
    [number] = end.choice.numbers
    trial = study.trials[number]
    settings = job.settings
    if trial.method in METHODS:
        settings = replace(settings, methods=[trial.method])
    job = replace(job, settings=settings)
    with open_session(settings.compute.cpus, settings.compute.address) as session:
        runner = RayRunner(lambda: session, progress.counting)
        work = lay_groundwork(job, runner, budget, progress)
        return finish(job, end, study, [trial], work, runner, budget, progress)
