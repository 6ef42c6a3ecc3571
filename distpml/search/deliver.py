"""Writes a concluded search into its run folder."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from distpml.data.checks.seen_rows import SeenRows
from distpml.data.dataset import Dataset
from distpml.data.review.records import record_tables
from distpml.data.review.sheet import is_filled
from distpml.evaluation.conformal import has_intervals, learn_intervals
from distpml.model.ensemble import Ensemble
from distpml.model.kept_rows import kept_rows
from distpml.model.promises import with_promise
from distpml.reporting.summary import Summary
from distpml.run.folder import RunFolder
from distpml.search.assess import Assessment, assess
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job
from distpml.search.reference import gain_over
from distpml.search.results import findings
from distpml.search.results.cohort import cohort_table
from distpml.search.results.details import describe
from distpml.search.results.equation import equation_table
from distpml.search.results.examples import examples
from distpml.search.results.explanation import Explanation, typical_values
from distpml.search.results.label_lists import label_lists
from distpml.search.results.open_rows import OpenRows, pool_table
from distpml.search.results.summary import summarise, trials_table
from distpml.search.results.unseen_table import out_of_fold_table
from distpml.search.results.view_worth import WORTH_COLUMNS, sources_of
from distpml.search.splitting import splits_table
from distpml.tables.writing import write_csv
from distpml.tracking.packaging import package_model
from distpml.tuning.study import Study

_NOT_OF_EVERY_MODEL = {
    "features.csv",
    "features_by_output.csv",
    "out_of_fold.csv",
    "subgroups.csv",
    "equation.csv",
}


def write_results(job: Job, study: Study, end: Conclusion) -> Summary:
    """Write the tables, the report's details and the model.

    Returns the summary. The caller writes it last, since it marks the run as finished.
    """
    end = replace(end, model=with_promise(end.model, job.settings.promised))
    rows = end.audit and end.out_of_fold and OpenRows(job, end.audit, end.model, end.out_of_fold)
    curve = rows.curve if rows else None
    assessment = assess(job, study.finished(), end, curve)
    tables = _tables(job, study, end)
    subgroups = findings.subgroups(job, end)
    for_reviewers = {
        "out_of_fold.csv": out_of_fold_table(job, end),
        "subgroups.csv": pd.DataFrame(subgroups).convert_dtypes() if subgroups else None,
        "cohort.csv": cohort_table((job.whole or job).dataset),
        "equation.csv": _equation(job, end, assessment),
    }
    tables |= {name: table for name, table in for_reviewers.items() if table is not None}
    job.folder.beliefs.unlink(missing_ok=True)
    if rows:
        rows.stored().write(job.folder.beliefs)
    if job.dataset.pool:
        tables["unlabelled.csv"] = pool_table(job.dataset, end.model)
        tables |= {"to_verify.csv": rows.sheet()} if rows else {}
    _write_tables(job.folder, tables)
    job.folder.write("details.json", _details(job, end, tables))

    dataset = (job.whole or job).dataset
    typical = typical_values(job.dataset.schema, job.dataset.X, tables.get("features.csv"))
    model = _with_training_facts(end.model, dataset, typical)
    if has_intervals(job.folds) and (unseen := end.unseen(job)):
        model = replace(model, conformal=learn_intervals(job.folds, *unseen, end.hidden))
    if model.seen and end.beyond_sample and end.beyond_sample.seen:
        model = replace(model, seen=SeenRows.joined([model.seen, end.beyond_sample.seen]))
    with job.folder.replacing_model() as draft:
        is_safe = package_model(model, draft)

    summary = summarise(job, study, end, assessment, needs_trust=not is_safe, groups=tables.get("groups.csv"))
    estimate = summary.estimate and replace(summary.estimate, subgroups=subgroups)
    return replace(
        summary,
        estimate=estimate,
        kept_rows=kept_rows(model, dataset),
        reference=gain_over(job, end.prediction, estimate, end.reference)
        if estimate and end.reference
        else None,
        has_equation="equation.csv" in tables,
    )


def _equation(job: Job, end: Conclusion, assessment: Assessment) -> pd.DataFrame | None:
    """Of the model itself if that is linear, or else of a baseline that it does not clearly beat."""
    members = end.model.members
    if len(members) == 1 and (own := equation_table(job.dataset, members[0])) is not None:
        return own
    rival = assessment.quality.baseline
    if not (end.linear and rival):
        return None
    worst = rival.lead.low if job.assessed_by.sign > 0 else rival.lead.high
    return equation_table(job.dataset, end.linear) if job.assessed_by.sign * (worst or 0) <= 0 else None


def _tables(job: Job, study: Study, end: Conclusion) -> dict[str, pd.DataFrame]:
    """By file name."""
    whole = job.whole or job
    explanation = end.explanation or Explanation()
    tables = {
        "trials.csv": trials_table(study, job.metric),
        "splits.csv": splits_table(whole.dataset, whole.folds),
        **record_tables(whole.dataset),
        **explanation.tables,
    }
    groups = findings.groups(job.assessed_by, end, job.judge)
    if groups is not None:
        tables["groups.csv"] = groups
    if end.audit:
        tables |= label_lists(job.dataset, end.audit, job.folds.seed)
    if end.beyond_sample:
        tables |= end.beyond_sample.lists
    if end.without_view:
        tables["views.csv"] = _views_table(job, end, explanation.worth)
    return tables


def _views_table(job: Job, end: Conclusion, worth: pd.DataFrame | None) -> pd.DataFrame:
    """What hiding each view costs, beside what refitting without its source costs, if that is known."""
    views = findings.views(job.dataset, job.assessed_by, end, job.judge)
    worth = pd.DataFrame(columns=WORTH_COLUMNS) if worth is None else worth
    return views.assign(source=sources_of(job.dataset.schema)).merge(worth, how="left", on="source")


def _write_tables(folder: RunFolder, tables: Mapping[str, pd.DataFrame]) -> None:
    for name in _NOT_OF_EVERY_MODEL - tables.keys():
        folder.remove(name)  # they were of another model
    for name, table in tables.items():
        if name == "to_verify.csv" and is_filled(folder.path / name):
            continue  # someone is working in it
        with folder.writing(name) as file:
            write_csv(table, file)


def _details(job: Job, end: Conclusion, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    details = describe(job, end)
    if job.settings.examples:
        details |= examples(job, end, tables)
    return details


def _with_training_facts(model: Ensemble, dataset: Dataset, typical: dict[str, list[float]]) -> Ensemble:
    """Add the typical values that explain its answers, and the hashes that recognise its training rows."""
    schema = replace(model.schema, typical=typical)
    X = dataset.untouched.X if schema.form and dataset.untouched else dataset.X
    return replace(model, schema=schema, seen=SeenRows.of(schema, X, dataset.y, dataset.facts))
