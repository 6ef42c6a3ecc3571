"""The pool: rows that have no answer yet. Those that a review answers join the data set."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd

from distpml.data.assemble.fact_columns import group_codes
from distpml.data.checks.copies import copy_codes
from distpml.data.dataset import Dataset, Pool
from distpml.data.row_facts import RowFacts
from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import SparseRows, stacked
from distpml.tables.matrices import stack_rows


def with_pool_rows(dataset: Dataset) -> Dataset:
    """Its own rows and then those of its pool, whose ``y`` means nothing. ``facts.pooled`` marks them."""
    pool = dataset.pool
    if pool is None:
        return dataset
    own, more = len(dataset.y), len(pool)
    facts = _joined(dataset.facts, pool.facts, more)
    pooled = np.arange(own + more) >= own
    truth = None if dataset.truth is None else _padded(dataset.truth, more)
    if truth is not None:
        unknown = np.zeros(own + more, bool) if facts.unknown_truth is None else facts.unknown_truth
        facts = replace(facts, unknown_truth=(unknown.T | pooled).T)
    facts = replace(facts, pooled=pooled if facts.pooled is None else pooled | facts.pooled)
    X = stack_rows([dataset.X, pool.X])
    return replace(dataset, X=X, y=_padded(dataset.y, more), truth=truth, facts=facts, pool=None)


def parted(whole: Dataset, is_labelled: Array) -> Dataset:
    """Undoes `with_pool_rows`, with the rows in their file's order."""
    order = np.argsort(whole.places)
    dataset = whole.at(order[is_labelled[order]])
    rest = whole.at(order[~is_labelled[order]])
    facts = dataset.facts
    if facts.group_names is not None:
        names = pd.Series(facts.group_names)
        facts = replace(facts, groups=group_codes(names.mask(names == ""), exact=True))
    copies = copy_codes(dataset)
    facts = replace(facts, copies=copies if copies.max() + 1 < len(copies) else None)
    return replace(dataset, facts=facts, pool=Pool(rest.X, rest.facts) if len(rest.y) else None)


def _joined(first: RowFacts, second: RowFacts, more: int) -> RowFacts:
    arrays = {}
    for each in fields(RowFacts):
        ours, theirs = getattr(first, each.name), getattr(second, each.name)
        if hasattr(ours, "shape"):
            arrays[each.name] = _padded(ours, more) if theirs is None else stacked([ours, theirs])
    texts, subgroups = (
        {name: np.concatenate([cells, theirs[name]]) for name, cells in ours.items()}
        for ours, theirs in ((first.texts, second.texts), (first.subgroups, second.subgroups))
    )
    return RowFacts(**arrays, texts=texts, subgroups=subgroups)


def _padded(values: Array, rows: int) -> Array:
    make = np.zeros if isinstance(values, np.ndarray) else SparseRows
    return stacked([values, make((rows, *values.shape[1:]), dtype=values.dtype)])
