"""The papers' benchmark protocols: false candidates, mapped views and hidden views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.features.column import Column
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.views import observed_views
from distpml.tables.limits import check_shape
from distpml.tables.matrices import canonical, narrowest, stack_columns


def corrupt(
    dataset: Dataset,
    *,
    false_labels: float = 0,
    map_views: Sequence[int] = (),
    drop_views: float = 0,
    seed: int = 0,
) -> Dataset:
    """Each protocol has its own random stream, so that adding one does not change another."""
    for_labels, for_maps, for_drops = np.random.default_rng(seed).spawn(3)
    if false_labels:
        if not dataset.task.has_candidates:
            raise InputError(f"--false-labels needs sets of labels, but this is a {dataset.task} task.")
        dataset = dataset.with_dense_labels()
        y = with_false_labels(dataset.y, false_labels, for_labels)
        if dataset.verified is not None:
            y[dataset.verified] = dataset.y[dataset.verified]
        if (unknown := dataset.facts.unknown) is not None:
            y[unknown] = 0
        if dataset.truth is None:
            dataset = replace(dataset, truth=dataset.y, facts=replace(dataset.facts, unknown_truth=unknown))
        dataset = replace(dataset, y=y, ballots=None)
    if map_views or drop_views:
        dataset = replace(dataset, pool=None)
    if map_views:
        dataset = _with_mapped_views(dataset, map_views, for_maps)
    if drop_views:
        if len(dataset.view_sizes) < 2:
            raise InputError(
                "--drop-views needs two views or more. Declare them with --view, or add --map-views."
            )
        hidden = views_to_hide(observed_views(dataset.X, dataset.view_sizes), drop_views, for_drops)
        dataset = _with_matrix(dataset, dataset.schema, dataset.X, hidden)
    return dataset


def with_false_labels(labels: Array, per_true_label: float, rng: np.random.Generator) -> Array:
    """Adds random labels to each row. A fractional number is rounded up or down by chance."""
    wanted = np.floor(per_true_label * labels.sum(axis=1) + rng.random(len(labels)))
    ranks = (rng.random(labels.shape) + labels).argsort(axis=1).argsort(axis=1)
    return labels | (ranks < wanted[:, None])


def views_to_hide(observed: Array, share: float, rng: np.random.Generator) -> Array:
    """Hides each view with probability ``share``. A row that would lose all keeps one that it had."""
    hidden = ~observed | (rng.random(observed.shape) < share)
    spared = (rng.random(observed.shape) + observed).argmax(axis=1)
    bare = hidden.all(axis=1) & observed.any(axis=1)
    hidden[bare, spared[bare]] = False
    return hidden


def _with_mapped_views(dataset: Dataset, sizes: Sequence[int], rng: np.random.Generator) -> Dataset:
    schema = dataset.schema
    (rows, width) = dataset.X.shape
    check_shape("--map-views", max(rows, width), sum(sizes))
    names = [f"map{number}" for number in range(1, len(sizes) + 1)]
    if taken := set(names) & set(schema.view_names):
        raise InputError(f"--map-views would add a second view called {taken.pop()!r}. Rename yours.")
    source = _comparable_columns(dataset.X)
    maps = [source @ rng.standard_normal((width, size)) / np.sqrt(width) for size in sizes]
    columns = [
        Column(f"{name}:{i}", name) for name, size in zip(names, sizes, strict=True) for i in range(size)
    ]
    hidden = ~observed_views(dataset.X, dataset.view_sizes)
    hidden = np.column_stack([hidden, *[hidden.all(axis=1)] * len(sizes)])
    schema = replace(schema, columns=(*schema.columns, *columns), added_views=tuple(names))
    return _with_matrix(dataset, schema, stack_columns([dataset.X, *maps]), hidden)


def _comparable_columns(X: Matrix) -> Matrix:
    """Dense columns are standardised, or the one in the largest unit would be all that a map shows."""
    if not isinstance(X, np.ndarray):
        filled = X.astype(float)
        filled.data = np.nan_to_num(filled.data)
        return filled
    known = np.ma.masked_invalid(X.astype(float))
    return ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)


def _with_matrix(dataset: Dataset, schema: Schema, X: Matrix, hidden: Array) -> Dataset:
    X = narrowest(canonical(X, schema.view_sizes, hidden, as_sparse=schema.has_counts or None))
    return replace(dataset, X=X, schema=replace(schema, sparse=not isinstance(X, np.ndarray)))
