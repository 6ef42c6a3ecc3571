"""The part of a search that runs on Ray: learn from a review, run the trials, and refit the best."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from math import inf

from distpml.errors import SearchError
from distpml.evaluation.blending import Selection
from distpml.evaluation.results import State, Trial
from distpml.metrics.prediction import Prediction
from distpml.reporting.progress import Progress
from distpml.run.predictions import PredictionStore
from distpml.runtime.session import Session, open_session
from distpml.search.budget import Budget
from distpml.search.chances import learn_from_review
from distpml.search.choose import choose_trials, plain_is_better, with_baseline
from distpml.search.conclusion import Conclusion, conclude
from distpml.search.fine_tuning import plan_fine_tuning
from distpml.search.fits import WorkerFits
from distpml.search.job import Job
from distpml.search.quick_model import QuickModel, fit_unfinished
from distpml.search.results.explanation import can_explain, explain, explaining_seconds
from distpml.search.trials import rules_of, trial_budget
from distpml.tracking.mirror import Mirror
from distpml.tuning.proposer import Proposer
from distpml.tuning.study import Study

_LOGGING_STARTS = 10  # seconds
_FITS_TO_EXPLAIN = 1.5  # that measuring the features on one fold takes at least


def search_on_ray(
    job: Job, study: Study, has_plain: bool, mirror: Mirror, progress: Progress, budget: Budget
) -> tuple[Job, Conclusion | QuickModel | None]:
    """Returns the job with what its review taught, and a better model than the plain one, if any."""
    compute = job.settings.compute
    with open_session(compute.cpus, compute.address) as session:
        session.require_room(compute.limits)
        job = replace(job, folds=learn_from_review(job, session, budget.for_trials(), progress.note))
        job = plan_fine_tuning(job, study, session, budget, progress.note)
        store = PredictionStore(job.folder.predictions, job.metric, study.finished())
        proposer = _run_trials(job, study, session, store, mirror, progress, budget)
        _require_a_success(proposer)
        mirror.start()
        try:
            return job, _refit_the_best(job, proposer, store.read(), has_plain, session, progress, budget)
        except TimeoutError:
            return job, None


def refit(
    job: Job,
    proposer: Proposer,
    selection: Selection,
    predictions: Mapping[int, Prediction],
    session: Session,
    budget: Budget,
) -> Conclusion:
    """Fit these trials to all rows, assess them, and explain them in what time is left."""
    chosen = with_baseline(job, proposer, selection, budget, _slots(job, session))
    conclusion = conclude(job, chosen, _fits(job, proposer, predictions, budget))
    return replace(
        conclusion, explanation=explain(job, conclusion, proposer, session, budget.for_explaining())
    )


def _run_trials(
    job: Job,
    study: Study,
    session: Session,
    store: PredictionStore,
    mirror: Mirror,
    progress: Progress,
    budget: Budget,
) -> Proposer:
    from distpml.runtime.tuner import run_trials  # importing Tune overlaps with the workers' start

    def on_trial(trial: Trial) -> None:
        store.tidy(trial)
        mirror.log_trial(trial)
        progress.trial(trial)
        finalists = proposer.time_limit.finalists if proposer.time_limit else []
        if explained := [each for each in finalists if can_explain(job, each)]:
            fold = explained[0].folds[0].seconds_alone
            seconds = explaining_seconds(job, fold, _slots(job, session))
            budget.set_aside_for_explaining(seconds, at_least=_FITS_TO_EXPLAIN * fold)

    def start_logging_when_due() -> None:
        """The first trial to end would start it. Until then, the workers' start has the CPUs."""
        if time.monotonic() - started > _LOGGING_STARTS:
            mirror.start()

    started = time.monotonic()
    capacity = session.capacity(job.settings.compute.limits, len(job.folds.splits))
    trials = trial_budget(job, study, capacity.default_trials)
    proposer = Proposer(
        study,
        job.spaces,
        session.share(job.folds),
        rules_of(job, trials),
        on_trial,
        store.write,
        budget if budget.is_limited else None,
    )
    methods = [space.name for space in job.spaces]
    with progress.searching(job.metric, methods, trials and trials - study.first, study.finished()):
        run_trials(session, [proposer], meanwhile=start_logging_when_due)
    if proposer.has_tried_everything and len(study.proposals) < (trials or inf):
        progress.note(f"Every configuration has been tried, in {len(study.trials)} trials.")
    return proposer


def _require_a_success(proposer: Proposer) -> None:
    trials = proposer.study.finished()
    had_time = proposer.time_limit is None or proposer.time_limit.allows_another_trial
    if trials and had_time and all(trial.state is State.FAILED for trial in trials):
        errors = Counter((trial.method, trial.error) for trial in trials)
        reasons = "".join(f"\n  {method}, {error}" for (method, error), _ in errors.most_common(3))
        raise SearchError(f"All {len(trials)} trials failed, so the search stopped.{reasons}")


def _refit_the_best(
    job: Job,
    proposer: Proposer,
    predictions: Mapping[int, Prediction],
    has_plain: bool,
    session: Session,
    progress: Progress,
    budget: Budget,
) -> Conclusion | QuickModel | None:
    budget.set_aside_for_explaining(0, at_least=0)  # the model comes first
    leader = proposer.time_limit and proposer.time_limit.unfinished_leader()
    if leader and not (has_plain and plain_is_better(job, proposer, leader)):
        return fit_unfinished(job, leader, proposer.recipe(leader.number), _fits(job, proposer, {}, budget))

    selection = choose_trials(job, proposer, predictions, budget, _slots(job, session))
    if selection is None:
        return None
    best = job.metric.ranked(proposer.study.trials[number] for number in selection.numbers)[0]
    if has_plain and plain_is_better(job, proposer, best):
        return None
    progress.note("Refitting and assessing the best.")
    return refit(job, proposer, selection, predictions, session, budget)


def _fits(job: Job, proposer: Proposer, predictions: Mapping[int, Prediction], budget: Budget) -> WorkerFits:
    def load_writers() -> None:
        """They take a second to import, which the refit leaves the driver."""
        import_module("distpml.search.deliver")
        import_module("distpml.run.report")

    return WorkerFits(
        job.folds, predictions, proposer.folds, job.settings.compute.limits, budget, load_writers
    )


def _slots(job: Job, session: Session) -> int:
    return max(session.slots(job.settings.compute.limits), 1)
