"""views.csv, groups.csv and subgroups.csv: what each view is worth, and where the model does how well."""

import numpy as np
import pandas as pd

from distpml.data.dataset import Dataset
from distpml.evaluation.judge import Judge
from distpml.evaluation.subgroups import SubgroupScore, score_subgroups
from distpml.metrics.metric import Metric
from distpml.numerics.views import observed_views
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job

_MOST_GROUPS = 1000


def views(dataset: Dataset, metric: Metric, end: Conclusion, judge: Judge) -> pd.DataFrame:
    """The model's score with each view hidden.

    ``weight`` is the model's own for the view, if it has one, or else the view's share of the losses.
    """
    without = np.array([judge.sample.score(metric, prediction) for prediction in end.without_view])
    loss = metric.sign * (judge.sample.score(metric, end.prediction) - without)
    members = end.model.members
    weights = getattr(members[0].estimator, "view_weights_", None) if len(members) == 1 else None
    if weights is None or np.shape(weights) != loss.shape:
        lost = loss.clip(min=0)
        weights = lost / lost.sum() if lost.any() else np.full(len(lost), 1 / len(lost))
    return pd.DataFrame(
        {
            "view": dataset.schema.view_names,
            "observed_share": observed_views(dataset.X, dataset.view_sizes).mean(axis=0),
            "weight": weights,
            "score_without": without,
            "loss_without": loss,
        }
    )


def groups(metric: Metric, end: Conclusion, judge: Judge) -> pd.DataFrame | None:
    """The score in each group, or None without groups. It is NaN where the metric is undefined."""
    if judge.group_names is None:
        return None
    entries = pd.Series(judge.group_names).groupby(judge.group_names, sort=True).indices
    entries.pop("", None)
    if not 0 < len(entries) <= _MOST_GROUPS:
        return None
    samples = {name: (judge.sample[own], end.prediction[own]) for name, own in entries.items()}
    lines = [(name, len(sample.firsts), sample.score(metric, own)) for name, (sample, own) in samples.items()]
    return pd.DataFrame(lines, columns=["group", "rows", "score"])


def subgroups(job: Job, end: Conclusion) -> list[SubgroupScore]:
    judge = job.judge
    facts = judge.test.facts if judge.test else job.dataset.facts.at(judge.sample.rows)
    return score_subgroups(job.assessed_by, judge.sample, end.prediction, facts.subgroups)
