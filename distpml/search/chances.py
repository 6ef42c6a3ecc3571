"""Before any trial: learn from the checked rows how far to believe the labels of the others."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from distpml.data.dataset import Dataset
from distpml.errors import SearchError
from distpml.evaluation.folds import Folds, rows_key
from distpml.evaluation.reviewed import has_review_to_learn, training_sets, with_chances
from distpml.evaluation.scoring import undefined_fold
from distpml.methods.catalog import METHODS
from distpml.metrics.metric import Metric
from distpml.model.recipe import Recipe
from distpml.numerics.arrays import Array
from distpml.outputs import replacing
from distpml.search.job import Job
from distpml.search.spaces import cost, shipped_space
from distpml.tuning.limits import FoldLimits

if TYPE_CHECKING:
    from distpml.runtime.session import Session

_LEARN = "distpml.evaluation.reviewed:learn_chances"
_TIME_SHARE = 0.25  # the most of a time limit that is planned for this
_USUAL_SECONDS = 30.0  # for one fit, without a limit
_TEXT_ALLOWANCE = 2.0  # only its first level is fitted, and landmarks stand for texts poorly
_LANDMARKS = (300, 2500)  # the fewest and the most


def first_model(dataset: Dataset, seconds: float = _USUAL_SECONDS) -> Recipe:
    """A ridge regression that scores every row as if unseen, in about that time.

    It is linear for text, and else has a kernel. Where time is short, a kernel on landmarks stands in.
    """
    if dataset.schema.has_counts and cost(METHODS["label-stacking"], dataset) <= _TEXT_ALLOWANCE * seconds:
        return _untuned("label-stacking", dataset)
    if (share := seconds / cost(METHODS["kernel-ridge"], dataset)) >= 1:
        return _untuned("kernel-ridge", dataset, cleaning=0.0)
    landmarks = int(np.clip(len(dataset.y) * share**0.5 / 2, *_LANDMARKS))
    return _untuned("kernel-ridge", dataset, cleaning=0.0, exact_rows=0, kernel_components=landmarks)


def _untuned(method: str, dataset: Dataset, **changes: float) -> Recipe:
    space = shipped_space(method, dataset.schema.has_counts)
    return Recipe(
        METHODS[method].estimators["labels"], {**space.get("fixed", {}), **space.get("start", {}), **changes}
    )


def learn_from_review(job: Job, session: "Session", seconds: float, note: Callable[[str], None]) -> Folds:
    """The folds, with chances where any can be learned. They are kept, so that all trials see the same."""
    folds = job.folds
    if not has_review_to_learn(folds):
        return folds
    if not job.folder.chances.exists():
        note("Learning from the checked rows which labels to believe.")
        limits = job.settings.compute.limits
        try:
            learned = learn_in_workers(job.dataset, folds, training_sets(folds), session, limits, seconds)
        except TimeoutError:
            return folds  # and no trial will start
        with replacing(job.folder.chances, binary=True) as file:
            np.savez(file, allow_pickle=False, **learned)
    with np.load(job.folder.chances) as stored:
        return with_defined_answers(with_chances(folds, dict(stored)), job.assessed_by)


def learn_in_workers(
    dataset: Dataset,
    folds: Folds,
    sets: Sequence[Array],
    session: "Session",
    limits: FoldLimits,
    seconds: float = inf,
) -> dict[str, Array]:
    """The chances of each set of rows that teaches any, by the key of its rows.

    Raises:
        TimeoutError: They were not all learned within ``seconds``.
    """
    from distpml.runtime import fold_task  # a search without time for Ray never imports it

    deadline = time.monotonic() + seconds
    limits = replace(limits, seconds=None)
    each = seconds * _TIME_SHARE * max(session.slots(limits), 1) / len(sets)
    recipe = first_model(dataset, float(np.clip(each, 0, _USUAL_SECONDS)))
    shared = session.share(folds)
    references = [fold_task.submit(_LEARN, recipe, shared, rows, limits=limits) for rows in sets]
    answers = [fold_task.collect(reference, limits, _seconds_to(deadline)) for reference in references]
    errors = [answer.error for answer in answers if answer.error]
    if errors and _seconds_to(deadline) == 0:
        raise TimeoutError
    if errors:
        raise SearchError(f"Learning from the checked rows failed: {errors[0]}")
    learned = zip(sets, answers, strict=True)
    return {rows_key(rows): answer.value for rows, answer in learned if answer.value is not None}


def with_defined_answers(folds: Folds, metric: Metric) -> Folds:
    """Labels that are drawn from the chances may lack a fold's one rare class. The given ones then judge."""
    return replace(folds, likely_y=None) if undefined_fold(metric, folds) else folds


def _seconds_to(deadline: float) -> float | None:
    return None if deadline == inf else max(deadline - time.monotonic(), 0)
