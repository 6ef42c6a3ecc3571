"""Scores a stored model on rows that come with their answers, and that it has not seen."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from distpml.data.assemble.held_rows import Condition
from distpml.data.blocks.pieces import NeedsAllRows
from distpml.data.checks.seen_rows import Overlap
from distpml.data.checks.unseen_rows import unseen_rows
from distpml.data.new_rows.files import stacked_sources
from distpml.data.new_rows.scored_files import scoring_request
from distpml.data.scored_rows import ScoredRows
from distpml.data.sources import find_sources
from distpml.errors import InputError, only_notes, require_answers, without_notes
from distpml.evaluation.judge import Judge
from distpml.evaluation.risk_checks import CalibrationLine, calibration_lines
from distpml.evaluation.sample import Sample
from distpml.evaluation.subgroups import SubgroupScore, score_subgroups
from distpml.evaluation.uncertainty import Interval, interval
from distpml.inference.earlier_training import earlier_overlap
from distpml.inference.in_blocks import model_objection, pieces_for_ray
from distpml.inference.model_rows import read_rows
from distpml.inference.scored_blocks import score_blocks
from distpml.metrics.answers import ANSWER_METRICS
from distpml.metrics.metric import mean
from distpml.metrics.prediction import Prediction
from distpml.model.answers import Answerer
from distpml.model.calibration import Route
from distpml.model.ensemble import Ensemble
from distpml.reporting.summary import Summary, Trivial
from distpml.run.folder import MANIFEST, RunFolder
from distpml.tables.digits import number
from distpml.tables.request import Request
from distpml.tables.words import counted
from distpml.tasks.categorical import Categorical

Scored = tuple[ScoredRows, Prediction, Overlap]


@dataclass(frozen=True)
class Evaluation:
    rows: int
    measured_on: str  # "truth", "candidates" or "target"
    metric: str  # the search's, where that is known
    metrics: dict[str, Interval]  # those that are defined on these rows
    trivial: Trivial | None
    warnings: Sequence[str]
    weighted: bool
    seen_rows: int  # left out, and not among ``rows``
    notes: Sequence[str]
    estimate: Interval | None = None  # of ``metric``, by the search
    is_worse: bool | None = None  # than that, beyond chance
    estimated_on: str | None = None  # what that was measured against
    route: Route | None = None  # what the stored accuracy's cut does on these rows
    subgroups: Sequence[SubgroupScore] = ()
    events: int | None = None
    calibration: Sequence[CalibrationLine] = ()


def evaluate(
    model: Ensemble,
    run: Path,
    data: Sequence[str],
    request: Request,
    conditions: Sequence[Condition],
    known_groups: bool = False,
    is_ray_asked: bool = False,
) -> Evaluation:
    """Scores the model, and a trivial answer for comparison. Rows that it was trained on are left out.

    Args:
        model: The stored model.
        run: Its run folder, which names the search's metric. It need not exist.
        data: The files of rows with their answers.
        request: The user's flags. What they leave unsaid is as it was in training.
        conditions: Score only the rows that meet one of these.
        known_groups: Whether to score new rows of subjects that the model was trained on.
        is_ray_asked: Whether to use Ray even for a small table.
    """
    task = model.schema.task
    if run.name == "model" and (run.parent / MANIFEST).exists():
        run = run.parent
    summary = RunFolder(run).read_summary() if run.is_dir() else None
    given, predicted, overlap = _in_blocks(model, data, request, conditions, is_ray_asked) or _at_once(
        model, RunFolder(run), data, request, conditions
    )
    require_answers(given.warnings)
    rows = _unseen(model, summary, given, overlap, known_groups)
    judge = Judge.of_test_rows(task, rows)
    prediction = judge.align(predicted[np.flatnonzero(~overlap.seen(known_groups))])
    sample = judge.sample
    metrics = {name: interval(task.metric(name), sample, prediction) for name in sample.measure(prediction)}
    name = summary.assessed_by if summary and summary.assessed_by in metrics else next(iter(metrics), "")
    task_has_answers = isinstance(task, Categorical) and not (task.picks_one and task.has_candidates)
    found = {each.name: interval(each, sample, prediction) for each in ANSWER_METRICS * task_has_answers}
    estimate = _estimate(summary, name)
    return Evaluation(
        rows=len(sample.y),
        measured_on=judge.against,
        metric=name,
        metrics=metrics | {name: each for name, each in found.items() if np.isfinite(each.value)},
        trivial=_trivial(judge, name, prediction) if name else None,
        warnings=without_notes(rows.warnings),
        weighted=sample.weights is not None,
        seen_rows=len(given.y) - len(rows.y),
        notes=only_notes(rows.warnings),
        estimate=estimate,
        estimated_on=summary.estimate.measured_on if estimate and summary and summary.estimate else None,
        is_worse=is_worse(metrics[name], estimate, task.metric(name).sign) if estimate else None,
        events=sample.events(len(judge.outputs)),
        calibration=calibration_lines(sample, prediction, judge.outputs),
        route=_routed(model, sample, prediction),
        subgroups=score_subgroups(task.metric(name), sample, prediction, rows.facts.subgroups)
        if name
        else (),
    )


def _estimate(summary: Summary | None, metric: str) -> Interval | None:
    own = summary and summary.assessed_by == metric and summary.estimate
    return Interval(own.value, own.low, own.high) if own else None


def is_worse(now: Interval, before: Interval, sign: int) -> bool | None:
    """Whether it has fallen by more than the two intervals allow together. None if one has no ends."""
    if now.low is None or now.high is None or before.low is None or before.high is None:
        return None
    margins = (
        (now.high - now.value, before.value - before.low)
        if sign > 0
        else (now.value - now.low, before.high - before.value)
    )
    return bool(sign * (before.value - now.value) > np.hypot(*margins))


def _routed(model: Ensemble, sample: Sample, prediction: Prediction) -> Route | None:
    route = Answerer(model).promise.route
    task = model.schema.task
    if not (route and isinstance(task, Categorical)):
        return None
    known = len(model.schema.outputs)
    answers = task.indicators(prediction.decided, prediction.scores.shape[1])
    confidence = model.calibrated().confidence(
        model.probabilities(prediction.scores[:, :known]), answers[:, :known]
    )
    truth = task.indicators(sample.y, answers.shape[1])
    is_right = (truth * answers).sum(axis=1) > 0 if task.picks_one else (truth != answers).sum(axis=1) == 0
    passes = confidence >= route.threshold
    accuracy = mean(is_right[passes], sample.weights, passes)
    return Route(route.threshold, accuracy, mean(passes, sample.weights)) if passes.any() else None


def _trivial(judge: Judge, metric: str, prediction: Prediction) -> Trivial:
    """Scores one answer for all rows. It is learned from these very rows, which is to its advantage."""
    sample = judge.sample
    answer, words = sample.task.trivial(sample.y, judge.outputs, sample.weights)
    answers = judge.align_constant(answer)
    scores = sample.measure(answers)
    gain = interval(sample.task.metric(metric), sample, prediction, answers)
    return Trivial(f"{words}, going by these very rows", scores[metric], scores, gain)


def _in_blocks(
    model: Ensemble, data: Sequence[str], request: Request, conditions: Sequence[Condition], is_asked: bool
) -> Scored | None:
    schema = model.schema
    sources = find_sources(data)

    def objection() -> str | None:
        if conditions or request.roles.annotator or request.roles.subgroup or schema.follow_up:
            return "--test-where, --annotator, --subgroup and times to an event need all rows at once"
        if not model.seen or schema.form or schema.task.is_sparse:
            return "the model is of an earlier release, takes its rows untouched, or has very many labels"
        return model_objection(
            schema, stacked_sources(sources, schema, scoring_request(request, schema)) == sources
        )

    pieces = pieces_for_ray(sources, is_asked, objection)
    with suppress(NeedsAllRows):
        return None if pieces is None else score_blocks(model, pieces, request)
    return None


def _at_once(
    model: Ensemble, run: RunFolder, data: Sequence[str], request: Request, conditions: Sequence[Condition]
) -> Scored:
    rows = read_rows(model.schema, data, request, conditions)
    require_answers(rows.warnings)
    if model.seen:
        return rows, predict_rows(model, rows), model.seen.among(model.schema, rows.X, rows.y, rows.facts)
    overlap, doubts = earlier_overlap(model.schema, run, rows)
    return replace(rows, warnings=(*rows.warnings, *doubts)), predict_rows(model, rows), overlap


def _unseen(
    model: Ensemble, summary: Summary | None, rows: ScoredRows, overlap: Overlap, known_groups: bool
) -> ScoredRows:
    """The rows that the model was not trained on."""
    if model.seen and model.seen.is_partial and overlap.same_features.any():
        raise InputError(
            f"The model was trained on at least {counted(overlap.same_features.sum(), 'row')} of these, and "
            "on too many rows to know them all again. Give only new rows."
        )
    remedy = "Give new rows."
    if summary and summary.estimate:
        score = f"{summary.assessed_by} {number(summary.estimate.value)}"
        remedy = f"Give new rows. By fits that did not see the scored rows, the search estimated {score}."
    return unseen_rows(rows, overlap, known_groups, remedy)


def predict_rows(model: Ensemble, rows: ScoredRows) -> Prediction:
    """Without the estimator's warnings: reading the rows has already said what is odd about them."""
    with warnings.catch_warnings(action="ignore"):
        return model.predict(rows.X)
