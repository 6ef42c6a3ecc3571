"""Gives every row of the table its part of the cross-fitting, or sets it aside.

The rows that stop, choose or judge the model are set aside. So are their copies, the other rows of their
groups, and with --order-by all that is as late. Each is known by a key that any block can work out alone.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from distpml.data.checks.row_signatures import scrambled, view_hashes
from distpml.data.dataset import Dataset
from distpml.data.row_facts import RowFacts
from distpml.data.schema import Schema
from distpml.features.kinds.text import FreeText
from distpml.methods.blocks.losses import ASIDE, PARTS
from distpml.numerics.arrays import Array
from distpml.tables.words import folded

_DISTINCT = 0.5  # of the sample's rows. With fewer, equal rows are common cases and no copies


@dataclass(frozen=True, eq=False)
class Parts:
    telling_views: Array  # rows that are equal in these are copies; empty where none can be told
    aside: Array  # keys
    from_time: float = np.inf

    @classmethod
    def of(cls, dataset: Dataset, rows: Array) -> Self:
        """``rows`` are those of the sample to set aside."""
        schema = dataset.schema
        hashes = view_hashes(schema, dataset.X)
        facts = dataset.facts
        parts = cls(_telling_views(schema, hashes), np.zeros(0, np.uint64))
        aside = parts._keys(hashes, facts)[rows]
        from_time = np.inf if facts.times is None else float(np.nanmin(facts.times[rows], initial=np.inf))
        return replace(parts, aside=np.unique(aside), from_time=from_time)

    def of_rows(self, hashes: Array, facts: RowFacts) -> Array:
        """``hashes`` are of each row's views."""
        keys = self._keys(hashes, facts)
        is_aside = pd.Index(keys).isin(self.aside)
        if facts.times is not None:
            is_aside |= facts.times >= self.from_time
        return np.where(is_aside, ASIDE, keys % PARTS).astype(np.int8)

    def _keys(self, hashes: Array, facts: RowFacts) -> Array:
        assert facts.source_rows is not None
        keys = hashes[:, self.telling_views].sum(axis=1)
        keys = scrambled(np.where(keys == 0, facts.source_rows.astype(np.uint64), keys))
        if facts.group_names is None:
            return keys
        codes, names = pd.factorize(facts.group_names)
        of_group = scrambled(np.array(list(map(folded, names)), dtype=object))[codes]
        return np.where(facts.group_names == "", keys, of_group)


def _telling_views(schema: Schema, hashes: Array) -> Array:
    """The texts, or else all views."""
    texts = [
        number
        for number, view in enumerate(schema.views)
        if any(schema.columns[place].kind.flag == FreeText.flag for place in view.places)
    ]
    for views in (texts, range(len(schema.views))):
        if len(pd.unique(hashes[:, list(views)].sum(axis=1))) > _DISTINCT * len(hashes):
            return np.array(views, dtype=int)
    return np.zeros(0, dtype=int)
