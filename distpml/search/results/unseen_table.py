"""out_of_fold.csv: what the model says of each row, by a fit that never saw it."""

import numpy as np
import pandas as pd

from distpml.data.review.cells import as_cells
from distpml.data.row_facts import RowFacts
from distpml.evaluation.folds import HELD
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job
from distpml.tasks.categorical import Categorical
from distpml.tasks.task import Task

_MOST_SCORES = 2_000_000


def out_of_fold_table(job: Job, end: Conclusion) -> pd.DataFrame | None:
    """None for very many scores. The user's test rows are in it too, as the holdout."""
    dataset, folds = job.dataset, job.folds
    task = dataset.task
    if task.is_sparse or len(dataset.y) * len(dataset.outputs) > _MOST_SCORES:
        return None
    tables = []
    if unseen := end.unseen(job):
        rows = folds.rows[unseen[0]]
        parts = np.where(folds.parts[rows] == HELD, "holdout", folds.parts[rows].astype(str))
        table = _table(task, dataset.outputs, dataset.y[rows], unseen[1])
        tables.append(_placed(table, dataset.places[rows], dataset.facts.at(rows), parts).sort_values("row"))
    if test := job.judge.test:
        table = _table(task, test.outputs, test.y, end.prediction)
        tables.append(_placed(table, test.facts.source_rows, test.facts, "holdout"))
    return pd.concat(tables, ignore_index=True) if tables else None


def _table(task: Task, names: tuple[str, ...], y: Array, prediction: Prediction) -> pd.DataFrame:
    if isinstance(task, Categorical):
        given = pd.DataFrame({"given": as_cells(task.indicators(y, len(names)), names, ";")})
    else:
        given = task.given_table(y, names)
    return pd.concat([given, task.spelled(task.table(prediction, names), names)], axis=1)


def _placed(table: pd.DataFrame, rows: Array | None, facts: RowFacts, parts: Array | str) -> pd.DataFrame:
    return pd.concat([pd.DataFrame({"row": rows, "id": facts.ids, "part": parts}), table], axis=1)
