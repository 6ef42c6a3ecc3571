"""Features that give the answer away without being a copy of it."""

import numpy as np
from scipy import sparse

from distpml.data.dataset import Dataset
from distpml.data.leaks import explained_shares
from distpml.features.kind import PLAIN
from distpml.numerics.arrays import Array, dense
from distpml.tables.words import listed

_SAMPLE_ROWS, _MOST_FEATURES = 10_000, 5_000_000  # the latter counts cells
_FEWEST_ROWS, _MOST_OF_IT, _BEYOND_CHANCE = 20, 0.5, 25.0


def giveaways(dataset: Dataset) -> list[str]:
    if len(dataset.y) < _FEWEST_ROWS:
        return []
    schema, rows = dataset.schema, slice(None, None, -(-len(dataset.y) // _SAMPLE_ROWS))
    y, what = dataset.y[rows], "a label" if dataset.task.has_candidates else "the target"
    y = dataset.task.targets(y, len(dataset.outputs)) if dataset.task.is_sparse else y
    plain = np.flatnonzero(np.repeat([unit == PLAIN for unit in schema.view_units], schema.view_sizes))
    if not len(plain) or (sparse.issparse(dataset.X) and len(plain) * len(y) > _MOST_FEATURES):
        return []
    X, owners = dense(dataset.X[rows][:, plain]), schema.feature_owners[plain]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    columns = [schema.columns[owner] for owner in owners[starts]]
    gaps = np.logical_or.reduceat(np.isnan(X), starts, axis=1)
    gaps |= ~np.logical_or.reduceat(X != 0, starts, axis=1) & [bool(column.categories) for column in columns]
    warnings = []
    if names := [columns[place].name for place in _following(gaps, y, dataset)]:
        warnings.append(
            f"The gaps in {listed(names)} follow {what}. If a column is filled in only once the "
            "outcome is known, --ignore it."
        )
    if _is_sorted(y) and (
        names := [c.name for c, at in zip(columns, starts, strict=True) if c.is_number and _counts(X[:, at])]
    ):
        warnings.append(
            f"Column {listed(names)} follows the order of the rows, which are sorted by {what}. If it only "
            "numbers them, it gives the answer away: --ignore it."
        )
    return warnings


def _following(marks: Array, y: Array, dataset: Dataset) -> Array:
    """The columns of marks that the answers mostly explain, and far beyond chance."""
    varied = np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0))
    if not len(varied):
        return varied
    shares = explained_shares(marks[:, varied].astype(float), y, dataset.task.has_scores)
    classes = len(np.unique(y)) if dataset.task.has_classes else 2
    rarer = np.minimum(marks[:, varied].sum(axis=0), (~marks[:, varied]).sum(axis=0))
    by_chance = (classes + _BEYOND_CHANCE + 2 * np.log(len(varied))) / len(y)
    return varied[(shares > max(_MOST_OF_IT, by_chance)) & (rarer >= 5)]


def _is_sorted(y: Array) -> bool:
    """Whether neighbouring rows have much the same answer, in some label or in all."""
    values = y.reshape(len(y), -1).astype(float)
    steps, spread = (np.diff(values, axis=0) ** 2).mean(axis=0), values.var(axis=0)
    return bool((steps < _MOST_OF_IT * spread).any())


def _counts(values: Array) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool(max((steps > 0).sum(), (steps < 0).sum()) > 0.9 * len(values))
