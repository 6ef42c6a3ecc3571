"""Run folders made without Ray: the baseline is really fitted and assessed, and the trials are made up."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.row_facts import RowFacts
from distpml.data.schema import Schema
from distpml.evaluation.blending import Selection
from distpml.evaluation.folds import make_folds
from distpml.evaluation.judge import Judge
from distpml.evaluation.refit import fit_everything
from distpml.evaluation.results import FoldScore, State, Trial
from distpml.features.column import Column
from distpml.outputs import replacing
from distpml.run.folder import RunFolder
from distpml.search.assess import assess
from distpml.search.choose import Chosen
from distpml.search.conclusion import conclude
from distpml.search.fits import DriverFits
from distpml.search.results import findings
from distpml.search.results.details import describe
from distpml.search.results.examples import examples
from distpml.search.results.label_lists import label_lists
from distpml.search.results.summary import summarise, trials_table
from distpml.search.settings import Settings
from distpml.search.spaces import baseline_recipe
from distpml.search.splitting import Scheme
from distpml.tables.writing import write_csv
from distpml.tasks.catalog import TASKS
from distpml.tuning.study import Study

AWKWARD = (
    "<script>document.title='run'</script>",
    '"><img src=x onerror=alert(1)>',
    "$x^2$ & {{ 7 * 7 }}",
    "=1+1",
    "'=quoted",
    "a;-b",
    "NA",
    "001",
    "猫と犬",
    "שלום עולם",
    "long" * 60,
)


def small_dataset(task, outputs, views=("features",), rows=150):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(rows, 3))
    X = hidden @ rng.normal(size=(3, 3 * len(views))) + 0.3 * rng.normal(size=(rows, 3 * len(views)))
    scores = hidden @ rng.normal(size=(3, len(outputs))) + 0.5 * rng.normal(size=(rows, len(outputs)))
    y = {"labels": (scores > 1).astype(np.int32), "classification": scores.argmax(axis=1)}.get(
        task, scores[:, 0]
    )
    if len(views) > 1:
        X[::3, :3] = np.nan
    columns = tuple(Column(f"{view}{index}", view) for view in views for index in range(3))
    ids = np.array([f"{row:04}" for row in range(rows)], dtype=object)
    return Dataset("small", Schema(TASKS[task], columns, tuple(outputs)), X, y, facts=RowFacts(ids=ids))


def made_up_trials(count, metric, methods=("ridge", "wpml3cp")):
    """The score depends on ``alpha``, and not on ``idle``."""
    rng, trials = np.random.default_rng(0), []
    for number in range(count):
        params = {"alpha": 10 ** rng.uniform(-2, 2), "idle": str(rng.choice(["a", "b"]))}
        state = {5: State.PRUNED, 6: State.FAILED}.get(number % 11, State.COMPLETE)
        scores = 0.7 - metric.sign * 0.03 * np.log10(params["alpha"]) ** 2 + rng.normal(0, 0.01, 3)
        folds = [FoldScore({metric.name: float(score)}, 0, 0.1) for score in scores]
        folds = folds[: {State.COMPLETE: 3, State.PRUNED: 1, State.FAILED: 0}[state]]
        error = "fold 1: <b>no</b>" if state is State.FAILED else ""
        trials.append(Trial(number, methods[number % len(methods)], params, state, folds, 0.3, error))
    return trials


def job_of(dataset, folds=3, holdout=0.0):
    """As much of a job as concluding and summarising need. It has no folder."""
    metric = dataset.task.metric()
    laid_out = make_folds(dataset, folds, holdout, 0)
    return SimpleNamespace(
        seconds_needed=None,
        dataset=dataset,
        folds=laid_out,
        judge=Judge.of(dataset, laid_out),
        metric=metric,
        assessed_by=metric,
        scheme=Scheme(folds, holdout),
        settings=Settings(),
        too_costly=(),
        spaces=(),
        whole=None,
        subsample=None,
        fingerprint="0",
    )


def plain_conclusion(job):
    recipe = baseline_recipe(job.dataset)
    fits = DriverFits(job.folds, fit_everything(recipe, job.folds))
    return conclude(job, Chosen(Selection(()), {None: recipe}), fits)


def concluded(dataset, holdout=0.3):
    """The arguments of ``describe``."""
    job = job_of(dataset, 3, holdout)
    end = plain_conclusion(job)
    return job, replace(end, baseline=end.prediction)


def stored_run(path, dataset, trials=30, holdout=0.3, methods=("ridge", "wpml3cp")):
    job, end = concluded(dataset, holdout)
    assessment = assess(job, [], end)
    trials = made_up_trials(trials, job.metric, methods)
    study = Study(None, job.metric.name, job.metric.sign)
    study.trials.update({trial.number: trial for trial in trials})
    tables = {"trials.csv": trials_table(study, job.metric)}
    if end.audit:
        tables |= label_lists(dataset, end.audit, 0)
    if end.without_view:
        tables["views.csv"] = findings.views(dataset, job.metric, end, job.judge)
    path.mkdir(exist_ok=True)
    for name, table in tables.items():
        with replacing(path / name) as file:
            write_csv(table, file)
    folder = RunFolder(path)
    folder.write("details.json", describe(job, end) | examples(job, end, tables))
    folder.write("summary.json", summarise(job, study, end, assessment, needs_trust=False).to_dict())
    return folder
