"""What each view is worth."""

import numpy as np
import pandas as pd

from distpml.data.dataset import Dataset
from distpml.metrics.metric import Metric
from distpml.numerics.views import observed_views
from distpml.workflows.assessment import Reference
from distpml.workflows.conclusion import Conclusion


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
