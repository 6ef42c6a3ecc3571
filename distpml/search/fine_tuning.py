"""Before the trials: whether there is time to fine-tune the encoder, how often, and for how long."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil, inf
from typing import TYPE_CHECKING

from distpml.methods.fine_tuning.catalog import FINE_TUNE, Schedule, usual_schedule
from distpml.search.budget import Budget
from distpml.search.job import Job
from distpml.tuning.space import Space
from distpml.tuning.study import Study

if TYPE_CHECKING:
    from distpml.runtime.session import Session

_TIME = "distpml.evaluation.stages:step_seconds"
_LEAST_LIMIT = 120.0  # seconds on CPUs, where loading PyTorch alone takes ten
_SHARE = 0.75  # of the time, that its trials and their refits may take beside other methods
_SHARE_ALONE = 0.8
_SHARE_OF_FEW = 0.15  # where the rows are too few for it to be likely to win
_SHORTEST = 0.05
_LONGEST_FOLD = 90.0  # seconds, in a search without a time limit
_FIRST_FOLD = 1.5  # times another, since it stops to be scored on its rungs
_FIXED_SECONDS = 4.0  # of a fit, to build and store its network
_SCORING = 0.1  # the time to score a fit's rows, over that of its usual steps. A short fit takes as long


def plan_fine_tuning(
    job: Job, study: Study, session: "Session", budget: Budget, note: Callable[[str], None]
) -> Job:
    """The job with as many trials of it as fit the time, or without the method."""
    space = next((space for space in job.spaces if space.name == FINE_TUNE.name and space.resumes), None)
    if space is None or any(proposal.method == space.name for proposal in study.proposals[study.first :]):
        return job
    is_asked = bool(job.settings.methods or job.settings.spaces)
    limits = job.settings.compute.limits
    on_gpus = session.slots(replace(limits, gpus=limits.gpus or space.gpus))
    slots = max(on_gpus or session.slots(limits), 1)
    if not (is_asked or on_gpus) and budget.seconds < _LEAST_LIMIT:
        return _without(job, space)

    assert job.folds.pretrained
    usual = usual_schedule(job.folds.pretrained.config)
    fold_rows = len(job.folds.splits[0].train)
    fold_steps = usual.steps(fold_rows)
    seconds, error = _measure(job, space, fold_steps, session, slots, budget)
    if error:
        note(f"The encoder is not fine-tuned: {error}.")
        return job if is_asked else _without(job, space)
    in_all, longest = _affordable_lengths(job, usual, seconds, slots, budget, is_asked)
    length = min(in_all, longest, space.defaults["length"])
    if length < usual.least_length(fold_rows) and not is_asked:
        note(
            f"There is no time to fine-tune the encoder, which takes {seconds * fold_steps:.0f} s a fold "
            "here."
        )
        return _without(job, space)
    start = {"length": round(max(length, _SHORTEST), 2)}
    where = "a GPU" if on_gpus else "a CPU"
    note(
        f"Fine-tuning the encoder takes about {seconds * fold_steps * start['length']:.0f} s a fold, on "
        f"{where}."
    )
    trials = max(in_all // start["length"], 1) if in_all < inf else inf
    others = [each for each in job.spaces if each is not space]
    planned = replace(
        space,
        start={**space.start, **start},
        defaults={**space.defaults, **start},
        portfolio=space.portfolio[: int(min(trials - 1, len(space.portfolio)))] if longest >= 1 else (),
        most_trials=trials if others else inf,  # a further one would take their time, and not finish
    )
    return replace(job, spaces=[*others[:1], planned, *others[1:]])  # early, since its folds take longest


def _measure(
    job: Job, space: Space, steps: int, session: "Session", slots: int, budget: Budget
) -> tuple[float, str]:
    """A step's seconds, or an error. Two run at once, since two cores may be the halves of one."""
    from distpml.runtime import fold_task

    limits = replace(job.settings.compute.limits, seconds=None)
    shared = session.share(job.folds)
    started = [
        fold_task.submit(_TIME, space.untuned(), shared, steps, limits=limits) for _ in range(min(slots, 2))
    ]
    answers = [
        fold_task.collect(each, limits, max(budget.for_trials() / 3, 0) if budget.is_limited else None)
        for each in started
    ]
    errors = [answer.error for answer in answers if answer.error]
    return (0.0, errors[0]) if errors else (max(answer.value for answer in answers), "")


def _affordable_lengths(
    job: Job, usual: Schedule, step_seconds: float, slots: int, budget: Budget, is_asked: bool
) -> tuple[float, float]:
    """Of all its trials together, and of any one."""
    steps = [usual.steps(rows) for rows in budget.costs.fit_sizes]
    if not budget.is_limited:
        return inf, 1.0 if is_asked or step_seconds * steps[0] <= _LONGEST_FOLD else 0.0
    share = _SHARE_ALONE if len(job.spaces) == 1 else _SHARE
    share = _SHARE_OF_FEW if len(job.dataset.y) < usual.fewest_rows and not is_asked else share
    seconds = share * budget.for_trials()
    in_all = (seconds * slots - _FIXED_SECONDS * len(steps)) / sum(steps)
    # The first fold runs alone, then the others as many at a time as there are slots, and then the last fit.
    rounds = _FIRST_FOLD + ceil((len(job.folds.splits) - 1) / slots)
    longest = seconds / (rounds * steps[0] + max(steps))
    return _less_scoring(in_all / step_seconds), _less_scoring(longest / step_seconds)


def _less_scoring(length: float) -> float:
    return min(length - _SCORING, length / (1 + _SCORING))


def _without(job: Job, space: Space) -> Job:
    spaces = [each for each in job.spaces if each is not space]
    return replace(
        job,
        spaces=spaces,
        too_costly=[*job.too_costly, space.name],
        folds=replace(job.folds, pretrained=None),
    )
