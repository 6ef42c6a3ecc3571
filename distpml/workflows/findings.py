"""What the run learned about the data: the doubtful labels, and what each view is worth."""

import numpy as np
import pandas as pd
from scipy.special import entr

from distpml.data.dataset import Dataset
from distpml.evaluation.folds import Folds
from distpml.methods.labels.label_sets import LabelSetRule
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.numerics.views import observed_views
from distpml.workflows.assessment import Reference
from distpml.workflows.conclusion import Conclusion

_MOST_TO_VERIFY = 500


def candidate_confidences(dataset: Dataset, folds: Folds, out_of_fold: Prediction) -> Array:
    """The chance that each candidate is true, by models that never saw its row; 0 for other labels."""
    scores = out_of_fold.scores[np.argsort(folds.rows[folds.everything])]
    confidences = LabelSetRule().fit(scores, dataset.y).confidences(scores, dataset.y)
    if dataset.verified is not None:
        confidences[dataset.verified] = dataset.y[dataset.verified]
    return confidences


def suspects(dataset: Dataset, confidences: Array) -> pd.DataFrame:
    rows, labels = np.nonzero(dataset.y)
    names = np.array(dataset.outputs, dtype=object)
    table = pd.DataFrame({"row": rows, "label": names[labels], "confidence": confidences[rows, labels]})
    return _with_ids(table.sort_values("confidence", kind="stable"), dataset)


def to_verify(dataset: Dataset, confidences: Array) -> pd.DataFrame:
    """The rows whose candidates are most in doubt, in bits, since checking those settles most."""
    doubt = (entr(confidences) + entr(1 - confidences)).sum(axis=1) / np.log(2)
    rows = np.argsort(-doubt, kind="stable")[: min(_MOST_TO_VERIFY, np.count_nonzero(doubt))]
    names = np.array(dataset.outputs, dtype=object)
    candidates = ["; ".join(names[dataset.y[row] > 0]) for row in rows]
    return _with_ids(pd.DataFrame({"row": rows, "doubt": doubt[rows], "candidates": candidates}), dataset)


def views(dataset: Dataset, metric: Metric, end: Conclusion, reference: Reference) -> pd.DataFrame:
    """``weight`` is the model's own, where it has one; otherwise the view's share of all that is lost."""
    without = np.array([reference.score(metric, prediction) for prediction in end.without_view])
    loss = metric.sign * (reference.score(metric, end.prediction) - without)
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


def _with_ids(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """And with each row's number in the user's file, where rows were left out."""
    rows = table["row"].to_numpy()
    table = table if dataset.ids is None else table.assign(id=dataset.ids[rows])
    return table if dataset.source_rows is None else table.assign(row=dataset.source_rows[rows])
