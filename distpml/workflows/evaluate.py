"""Scores a stored model on rows that come with their answers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from distpml.data.held_rows import Condition, hold_where, names_a_part
from distpml.data.roles import check_patterns
from distpml.data.scored_files import read_scored_rows, scoring_request
from distpml.data.scored_rows import ScoredRows
from distpml.data.sources import find_sources
from distpml.data.stack_files import read_tables
from distpml.evaluation.sample import for_every_row, sample_of, widened
from distpml.evaluation.uncertainty import Interval, interval
from distpml.model.ensemble import Ensemble
from distpml.reporting.summary import Summary, Trivial
from distpml.tables.request import Request
from distpml.tables.words import counted, listed
from distpml.tables.writing import harmless
from distpml.workflows.run_folder import RunFolder


@dataclass(frozen=True)
class Evaluation:
    rows: int
    measured_on: str  # "truth", "candidates" or "target"
    metric: str  # the search's, where that is known
    metrics: dict[str, Interval]  # those that are defined on these rows
    trivial: Trivial | None
    warnings: Sequence[str]
    weighted: bool


def evaluate(
    model: Ensemble, run: Path, data: Sequence[str], request: Request, conditions: Sequence[Condition]
) -> Evaluation:
    """``run`` need not exist. The trivial answer is learned from the very rows, which is to its advantage."""
    rows, task = _read(model, data, request, conditions), model.schema.task
    with warnings.catch_warnings(action="ignore"):
        prediction = widened(task, model.predict(rows.X), len(rows.outputs)).without(rows.facts.unknown)
    sample, summary = sample_of(task, rows), RunFolder(run).read_summary() if run.is_dir() else None
    metrics = {name: interval(task.metric(name), sample, prediction) for name in sample.measure(prediction)}
    name = summary.assessed_by if summary and summary.assessed_by in metrics else next(iter(metrics), "")
    answer, words = task.trivial(sample.y, rows.outputs, sample.weights)
    words += ", as these very rows have it"
    answers, trivial = for_every_row(answer, len(sample.y)).without(rows.facts.unknown), None
    if name:
        scores = sample.measure(answers)
        trivial = Trivial(
            words, scores[name], scores, interval(task.metric(name), sample, prediction, answers)
        )
    remarks = [*rows.warnings, *(_trained_on(run, summary, rows) if summary else ())]
    return Evaluation(
        len(sample.y),
        "truth" if rows.is_truth else task.given,
        name,
        metrics,
        trivial,
        remarks,
        sample.weights is not None,
    )


def _read(
    model: Ensemble, data: Sequence[str], asked: Request, conditions: Sequence[Condition]
) -> ScoredRows:
    sources, request = find_sources(data), scoring_request(asked, model.schema)
    tables = read_tables(sources, request)
    columns = tuple(column for column in asked.roles.test_where if not names_a_part(tables, column))
    check_patterns([table for table, _ in tables], replace(asked.roles, test_where=columns))
    if conditions:
        tables = hold_where(tables, request.roles, conditions).held
    return read_scored_rows(tables, model.schema, request, sources)


def _trained_on(run: Path, summary: Summary, rows: ScoredRows) -> list[str]:
    if rows.facts.ids is None or not (run / "splits.csv").exists():
        return []
    splits = pd.read_csv(run / "splits.csv", dtype=str, na_filter=False)
    trained = splits[splits["part"] != "holdout"] if summary.splits.own_test else splits
    ids = rows.facts.ids
    both = ids[pd.Series(list(map(harmless, ids))).isin(trained["id"]).to_numpy() & (ids != "")]
    if not len(both):
        return []
    return [
        f"The model was trained on {counted(len(both), 'row')} with these ids: {listed(np.unique(both))}. "
        "Unless only the names are alike, that flatters the scores."
    ]
