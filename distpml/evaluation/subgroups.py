"""A model's score among the rows with each value of a column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isfinite

import numpy as np
import pandas as pd

from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import interval
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.tables.digits import digits

MISSING = "(missing)"
_FEW_VALUES = 10


@dataclass(frozen=True)
class SubgroupScore:
    column: str
    value: str
    rows: int
    events: int | None  # where the outcome is an event, or one of two classes
    metric: str
    score: float | None  # none where the metric is undefined
    low: float | None
    high: float | None


def score_subgroups(
    metric: Metric, sample: Sample, prediction: Prediction, columns: Mapping[str, Array]
) -> list[SubgroupScore]:
    """``columns`` have a cell for each entry of the sample."""
    is_event = sample.task.is_event(sample.y, prediction.scores.shape[1])
    lines = []
    for column, cells in columns.items():
        for value, entries in _parts(cells):
            own = sample[entries]
            found = interval(metric, own, prediction[entries])
            events = None if is_event is None else int(is_event[entries][own.firsts].sum())
            score = found.value if isfinite(found.value) else None
            lines.append(
                SubgroupScore(
                    column, value, len(own.firsts), events, metric.name, score, found.low, found.high
                )
            )
    return lines


def _parts(cells: Array) -> Iterator[tuple[str, Array]]:
    """Numbers with many values are cut into thirds."""
    values = pd.Series(cells)
    if cells.dtype.kind == "f" and values.nunique() > _FEW_VALUES:
        thirds = np.searchsorted(np.nanquantile(cells, [1 / 3, 2 / 3], method="lower"), cells)
        for _, own in values.dropna().groupby(thirds[~np.isnan(cells)]):
            yield f"{digits(own.min(), 4)} to {digits(own.max(), 4)}", own.index.to_numpy()
    else:
        for value, entries in values.groupby(values).indices.items():
            yield value if isinstance(value, str) else f"{value:.12g}", entries
    if values.isna().any():
        yield MISSING, np.flatnonzero(values.isna())
