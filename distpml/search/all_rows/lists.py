"""Extends the lists of doubtful labels from the sample to every row.

The audit of the sample says how far each label is believed. For each label, given or not, a rising curve
leads from a row's score to that belief, and the other rows are judged by their own scores on these curves.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from distpml.data.dataset import Dataset
from distpml.data.row_facts import RowFacts
from distpml.evaluation.audit import Audit
from distpml.noise.review import Review
from distpml.numerics.arrays import Array
from distpml.runtime.blocks import Kept
from distpml.search.all_rows.boosting import CrossFitted
from distpml.search.all_rows.lessons import TaughtBlock
from distpml.search.all_rows.targets import Targets
from distpml.search.results.label_lists import missing, suspects

MOST_LINES = 1_000_000  # a spreadsheet opens no more
_ORDER = 1e-6  # keeps the order of the scores where a curve is flat


@dataclass(frozen=True, eq=False)
class BeliefCurves:
    knots: Mapping[tuple[int, bool], tuple[Array, Array]]  # by label, and whether it is given

    @classmethod
    def fit(cls, scores: Array, audit: Audit) -> "BeliefCurves":
        review = audit.review
        knots = {}
        for label in range(scores.shape[1]):
            for given in (False, True):
                rows = ((review.given[:, label] > 0) == given) & ~review.verified
                if rows.any():
                    curve = IsotonicRegression().fit(
                        scores[rows, label], audit.confidences[rows, label].astype(float)
                    )
                    knots[label, given] = curve.X_thresholds_, curve.y_thresholds_
        return cls(knots)

    def beliefs(self, scores: Array, given: Array) -> Array:
        beliefs = given.astype(float)
        for (label, is_given), (at, values) in self.knots.items():
            rows = (given[:, label] > 0) == is_given
            own = scores[rows, label]
            beliefs[rows, label] = (1 - _ORDER) * np.interp(own, at, values) + _ORDER * (1 + np.tanh(own)) / 2
        return beliefs


def extended_lists(
    lists: Mapping[str, pd.DataFrame],
    sample: Dataset,
    curves: BeliefCurves,
    model: CrossFitted,
    targets: Targets,
    blocks: Kept,
) -> dict[str, pd.DataFrame]:
    """The sample's suspects and forgotten tags, with those of all other rows among them."""
    assert sample.source_rows is not None
    empty = Dataset(sample.name, sample.schema, sample.X[:0], sample.y[:0])
    found = {name: [table] for name, table in lists.items()}
    for tables in blocks.map(partial(_lists_of, empty, sample.source_rows, curves, model, targets)):
        for name, table in tables.items():
            found[name].append(table)
            if sum(map(len, found[name])) > 2 * MOST_LINES:
                found[name] = [_most_doubtful(name, found[name])]
    return {name: _most_doubtful(name, tables) for name, tables in found.items()}


def _lists_of(
    empty: Dataset,
    listed: Array,
    curves: BeliefCurves,
    model: CrossFitted,
    targets: Targets,
    block: TaughtBlock,
) -> dict[str, pd.DataFrame]:
    rows = np.flatnonzero(~np.isin(block.places, listed))
    if block.lesson is None or not len(rows):
        return {}
    lesson = block.lesson[rows]
    one_class = not empty.task.has_candidates
    given = lesson.targets if lesson.targets.shape[1] > 1 else np.hstack([1 - lesson.targets, lesson.targets])
    review = Review.of(given.astype(np.uint8), one_class)
    beliefs = curves.beliefs(targets.prediction(model.unseen(lesson)).scores, review.given)
    ids = None if block.ids is None else block.ids.take(rows).to_numpy(zero_copy_only=False)
    dataset = replace(empty, facts=RowFacts(ids=ids, source_rows=block.places[rows]))
    tables = {"suspects.csv": suspects(dataset, review, beliefs)}
    return tables if one_class else tables | {"missing.csv": missing(dataset, review, beliefs)}


def _most_doubtful(name: str, tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows that a person has settled come last, and are always kept."""
    table = pd.concat(tables, ignore_index=True).sort_values(
        "confidence", ascending=name == "suspects.csv", kind="stable"
    )
    if "verified" not in table:
        return table[:MOST_LINES]
    table["verified"] = table["verified"].fillna(0).astype(int)
    return pd.concat([table[table["verified"] == 0][:MOST_LINES], table[table["verified"] == 1]])
