"""What each source of features is worth, found by refitting a trial without it and with it alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pandas as pd

from distpml.data.schema import Schema
from distpml.evaluation.folds import Folds
from distpml.evaluation.quality import trivial_answer
from distpml.evaluation.sample import Sample, for_every_row
from distpml.evaluation.uncertainty import Interval, interval
from distpml.features.kind import PLAIN
from distpml.metrics.metric import Metric
from distpml.metrics.prediction import Prediction

MOST_SOURCES = 12
_ENDS = ("", "_low", "_high")
WORTH_COLUMNS = [
    "source",
    "score_with_all",
    *(name + end for name in ("refit_loss", "score_alone") for end in _ENDS),
    "stands_in_for",
]
_MOST_PAIRS = 3
_ENOUGH_ROWS = 1000
_NOT_FITTED = Interval(np.nan, None, None)
Views = tuple[int, ...]
# Given sets of views and a number of folds: those folds' predictions, for the sets that could be fitted.
Refit = Callable[[Sequence[Views], int], Mapping[Views, Sequence[Prediction]]]


def sources_of(schema: Schema) -> list[str]:
    """The source of each view: its declared view or, in a table without any, its own column."""
    firsts = [schema.columns[view.places[0]] for view in schema.views]
    if len(schema.declared_views) > 1:
        return [column.view for column in firsts]
    return [
        c.view if view.unit == PLAIN or c.shares_counts else c.name
        for c, view in zip(firsts, schema.views, strict=True)
    ]


def folds_for_views(folds: Folds) -> int:
    """How many folds to refit: enough to test 1,000 rows, or all of them if the rows have groups."""
    splits = folds.splits[: len(folds.splits) // folds.repeats]
    if folds.facts.groups is not None:
        return len(splits)
    tested_so_far = np.cumsum([len(split.test) for split in splits])
    return min(int(np.searchsorted(tested_so_far, _ENOUGH_ROWS)) + 1, len(splits))


def view_worth(schema: Schema, folds: Folds, metric: Metric, refit: Refit) -> pd.DataFrame | None:
    """A table with a line for each source. A figure whose fits failed, or ran out of time, is NaN."""
    names = list(dict.fromkeys(sources_of(schema)))
    if not 1 < len(names) <= MOST_SOURCES:
        return None
    ablation = _Ablation(schema, folds, metric, refit)
    everything = ablation.without()
    ablation.fit([everything, *map(ablation.without, names), *map(ablation.alone, names)])
    if everything not in ablation.predictions:
        return None

    losses = {name: ablation.lead(everything, ablation.without(name)) for name in names}
    substitutes = _substitutes(ablation, losses)
    score_with_all = ablation.score(everything).value
    lines = []
    for name, loss in losses.items():
        alone = ablation.score(ablation.alone(name))
        partners = [other for pair in substitutes if name in pair for other in pair if other != name]
        lines.append(
            {
                "source": name,
                "score_with_all": score_with_all,
                **_columns("refit_loss", loss),
                **_columns("score_alone", alone),
                "stands_in_for": "; ".join(partners),
            }
        )
    return pd.DataFrame(lines, columns=WORTH_COLUMNS)


class _Ablation:
    """Out-of-fold predictions by sets of views. The empty set has the trivial answer."""

    def __init__(self, schema: Schema, folds: Folds, metric: Metric, refit: Refit) -> None:
        folds = replace(folds, splits=folds.splits[: folds_for_views(folds)])
        rows = folds.tested
        facts = folds.facts.at(rows)
        self._sources = sources_of(schema)
        self._folds = folds
        self._metric = metric
        self._refit = refit
        self._sample = Sample(folds.task, folds.answers[rows], rows, facts.units, facts.weights)
        trivial, _ = trivial_answer(folds, schema.outputs)
        self.predictions: dict[Views, Prediction] = {(): self._aligned(for_every_row(trivial, len(rows)))}

    def without(self, *dropped: str) -> Views:
        return tuple(view for view, source in enumerate(self._sources) if source not in dropped)

    def alone(self, name: str) -> Views:
        return tuple(view for view, source in enumerate(self._sources) if source == name)

    def fit(self, wanted: Sequence[Views]) -> None:
        new = [views for views in dict.fromkeys(wanted) if views not in self.predictions]
        for views, parts in self._refit(new, len(self._folds.splits)).items():
            self.predictions[views] = self._aligned(Prediction.join(parts))

    def score(self, views: Views) -> Interval:
        if views not in self.predictions:
            return _NOT_FITTED
        return interval(self._metric, self._sample, self.predictions[views])

    def lead(self, views: Views, over: Views) -> Interval:
        """How much better the first set of views is than the second."""
        if views not in self.predictions or over not in self.predictions:
            return _NOT_FITTED
        higher, lower = (views, over) if self._metric.sign > 0 else (over, views)
        return interval(self._metric, self._sample, self.predictions[higher], self.predictions[lower])

    def is_ahead(self, views: Views, over: Views) -> bool:
        return (self.lead(views, over).low or 0) > 0

    def _aligned(self, prediction: Prediction) -> Prediction:
        return self._folds.by_fit(prediction).without(self._folds.unknown(self._sample.rows))


def _substitutes(ablation: _Ablation, losses: Mapping[str, Interval]) -> list[tuple[str, str]]:
    """Pairs of sources of which either one will do, while it is clearly worse to have neither."""
    unmissed = [name for name, loss in losses.items() if loss.low is not None and loss.low <= 0]
    telling = [name for name in unmissed if ablation.is_ahead(ablation.alone(name), ())]
    telling.sort(key=lambda name: -ablation.lead(ablation.alone(name), ()).value)
    pairs = list(islice(combinations(telling, 2), _MOST_PAIRS))
    ablation.fit([ablation.without(*pair) for pair in pairs])
    return [
        pair
        for pair in pairs
        if all(ablation.is_ahead(ablation.without(one), ablation.without(*pair)) for one in pair)
    ]


def _columns(name: str, found: Interval) -> dict[str, float | None]:
    return {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
