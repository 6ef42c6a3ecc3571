"""The lists of doubtful labels, of forgotten ones, and of the rows that are worth checking."""

import numpy as np
import pandas as pd

from distpml.data.dataset import Dataset
from distpml.data.review.cells import spelled
from distpml.evaluation.audit import Audit
from distpml.evaluation.folds import Folds
from distpml.features.kinds.embedded import Picture
from distpml.features.kinds.text import FreeText
from distpml.metrics.prediction import Prediction
from distpml.noise.grounds import doubts_classes
from distpml.noise.listing import Listing, list_rows
from distpml.noise.review import FEWEST_ROWS, Review
from distpml.numerics.arrays import Array, dense
from distpml.numerics.sparse_rows import values_at

_MOSTLY_TAGGED = 0.95


def has_grounds(dataset: Dataset, folds: Folds, unseen: Prediction) -> bool:
    """Whether to question the labels. Tags, candidates and votes are opinions; a class may be an outcome.

    ``unseen`` is of ``folds.everything``.
    """
    if dataset.task.has_candidates or dataset.ballots is not None:
        return True
    is_content = [isinstance(column.kind, FreeText | Picture) for column in dataset.schema.columns]
    return doubts_classes(
        folds.review(folds.everything), unseen.scores, 2 * sum(is_content) >= len(is_content)
    )


def label_lists(dataset: Dataset, audit: Audit, seed: int) -> dict[str, pd.DataFrame]:
    """The lists by file name. If no label is doubted, none is a suspect, and the rows to check are random."""
    review = audit.review
    beliefs = audit.beliefs if audit.is_doubted else review.given.astype(float)
    tables = {"to_verify.csv": to_verify(dataset, review, beliefs, seed)}
    confidences = audit.confidences if audit.is_doubted else beliefs
    if review.pooled is not None and review.pooled.any():
        rows, labels = np.nonzero(review.labels[review.pooled])
        first = _cells(dataset, np.flatnonzero(review.pooled)[rows], labels, review.labels)
        tables["labelled.csv"] = first.assign(verified=1)
        given = np.flatnonzero(~review.pooled)
        dataset, review, confidences = dataset.at(given), review[given], confidences[given]
    tables["suspects.csv"] = suspects(dataset, review, confidences)[: None if audit.is_doubted else 0]
    if audit.is_doubted and not review.one_class:
        tables["missing.csv"] = missing(dataset, review, confidences)
    return tables


def suspects(dataset: Dataset, review: Review, beliefs: Array) -> pd.DataFrame:
    """Every given label, least believed first. A class comes with the likeliest other one."""
    rows, labels = np.nonzero(review.given)
    table = _cells(dataset, rows, labels, beliefs)
    if review.one_class:
        others = beliefs[rows]
        others[np.arange(len(rows)), labels] = -1
        table["suggested"] = np.array(dataset.outputs, dtype=object)[others.argmax(axis=1)]
        table["suggested_confidence"] = others.max(axis=1)
    return _unsettled_first(table.sort_values("confidence", kind="stable"), review.verified[rows])


def missing(dataset: Dataset, review: Review, beliefs: Array) -> pd.DataFrame:
    """The tags most believed among those not given: as many as were given, and all that are likely."""
    if dataset.task.is_sparse:
        rows, labels = (beliefs > review.given).nonzero()
    else:
        rows, labels = np.nonzero((review.given == 0) & ((review.labels > 0) | ~review.verified[:, None]))
    believed = values_at(beliefs, rows, labels)
    count = max(int(review.given.sum()), int((believed >= 0.5).sum()))
    best = np.argpartition(-believed, count)[:count] if count < len(rows) else slice(None)
    table = _cells(dataset, rows[best], labels[best], beliefs)
    table = table.sort_values(["confidence", "row"], ascending=[False, True])
    return _unsettled_first(table, review.verified[rows[best]])


def to_verify(dataset: Dataset, review: Review, beliefs: Array, seed: int) -> pd.DataFrame:
    """The sheet for a person to fill in: doubtful rows with a suggested answer, and random ones."""
    return sheet(dataset, review, beliefs, list_rows(review, beliefs, seed))


def sheet(dataset: Dataset, review: Review, beliefs: Array, listing: Listing) -> pd.DataFrame:
    """A random row gets no suggestion, which would draw its answer towards the model's."""
    rows = listing.rows
    candidates = [
        "; ".join(dataset.outputs[label] for label in np.flatnonzero(row))
        for row in dense(review.given[rows])
    ]
    no_tag = "-" if "none" in map(str.lower, dataset.outputs) else "none"
    table = pd.DataFrame({"row": rows, "doubt": listing.doubt, "candidates": candidates})
    return _with_ids(table, dataset).assign(
        why=np.where(listing.at_random, "random", "doubtful"),
        suggested=[
            "" if is_random else spelled(np.flatnonzero(row), dataset.outputs) or no_tag
            for row, is_random in zip(
                _suggested(review, dense(beliefs[rows])), listing.at_random, strict=True
            )
        ],
        excerpt=dataset.excerpt(rows),
        correct="",
    )


def _suggested(review: Review, believed: Array) -> Array:
    """Where rows hardly ever go without a tag, the likeliest one is suggested even if it is unlikely."""
    best = believed.argmax(axis=1)[:, None] == np.arange(believed.shape[1])
    if review.one_class:
        return best
    known = review.labels[review.verified] if review.verified.sum() >= FEWEST_ROWS else review.labels
    return (believed > 0.5) | (best & (known.any(axis=1).mean() > _MOSTLY_TAGGED))


def _unsettled_first(table: pd.DataFrame, verified: Array) -> pd.DataFrame:
    """Move verified rows to the end. ``verified`` is in the order of the table's index."""
    if not verified.any():
        return table
    return table.assign(verified=verified[table.index].astype(int)).sort_values("verified", kind="stable")


def _cells(dataset: Dataset, rows: Array, labels: Array, beliefs: Array) -> pd.DataFrame:
    names = pd.Categorical.from_codes(labels, pd.Index(dataset.outputs, dtype=object))
    return _with_ids(
        pd.DataFrame({"row": rows, "label": names, "confidence": values_at(beliefs, rows, labels)}), dataset
    )


def _with_ids(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Add the rows' ids, and number the rows as the user's file does."""
    rows = table["row"].to_numpy()
    table = table if dataset.ids is None else table.assign(id=dataset.ids[rows])
    return table if dataset.source_rows is None else table.assign(row=dataset.source_rows[rows])
