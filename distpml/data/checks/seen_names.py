"""Knows again the ids or the groups that a model was fitted to, without keeping them.

Numbers such as 1, 2, 3 or P001, P002 begin anew in many a file. They count as the same names only where
their rows resemble the training rows of those names.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from distpml.numerics.arrays import Array, Matrix

# Applied in order, these make PT-027, pt27 and "PT 27" alike, and also 007, 7 and 7.0.
_RESPELLINGS = ((r"^(\d+)\.0+$", r"\1"), (r"[-._ /:]+", "-"), (r"(^|\pL)-?0*(\d)", r"\1\2"))
_FEWEST_COMPARED = 10  # names; fewer can show no resemblance
_BEYOND_CHANCE = 2.5  # standard errors of a correlation
_MOST_COLUMNS = 64


@dataclass(frozen=True, eq=False)
class SeenNames:
    hashes: Array  # sorted
    levels: Array  # for each, the quartile of a random sum of its rows' features
    are_numbered: bool

    @classmethod
    def of(cls, names: Array, X: Matrix) -> Self:
        is_named = names != ""
        hashes = _hashes(names[is_named])
        levels = pd.Series(_levels(X)[is_named]).groupby(hashes).mean()
        quartiles = np.ceil(4 * levels.rank(pct=True)).to_numpy(np.uint8)
        return cls(levels.index.to_numpy(np.uint64), quartiles, _are_numbered(names))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        hashes, firsts = np.unique(np.concatenate([part.hashes for part in parts]), return_index=True)
        return cls(hashes, np.concatenate([part.levels for part in parts])[firsts], parts[0].are_numbered)

    def among(self, names: Array, X: Matrix, is_open: Array, believe_few: bool) -> Array:
        """Marks the rows that have one of the names. ``is_open`` marks those not known in another way."""
        hashes = _hashes(names)
        is_known = np.isin(hashes, self.hashes) & is_open
        if not is_known.any() or not (self.are_numbered or _are_numbered(names)):
            return is_known
        levels = pd.Series(_levels(X)[is_known]).groupby(hashes[is_known]).mean()
        if len(levels) < _FEWEST_COMPARED:
            return is_known & believe_few
        before = self.levels[np.searchsorted(self.hashes, levels.index)]
        with np.errstate(all="ignore"):
            likeness = np.corrcoef(levels.rank(), before)[0, 1]
        return is_known & bool(likeness * (len(levels) - 1) ** 0.5 > _BEYOND_CHANCE)


def _keys(names: Array) -> pa.Array:
    """Whatever a spreadsheet did to their spelling."""
    keys = pc.utf8_trim_whitespace(pc.utf8_lower(pa.array(names, pa.string())))
    for pattern, replacement in _RESPELLINGS:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return keys


def _hashes(names: Array) -> Array:
    return pd.util.hash_array(_keys(names).to_numpy(zero_copy_only=False))


def _are_numbered(names: Array) -> bool:
    """Whether they are one word with numbers that count up. Some may have gone with unanswered rows."""
    parts = pc.extract_regex(_keys(names[names != ""]).unique(), r"^(?P<word>\D*)(?P<number>[0-9]{1,9})\D*$")
    if not len(parts) or parts.null_count or len(parts.field("word").unique()) > 1:
        return False
    numbers = parts.field("number").cast(pa.int64()).to_numpy()
    return bool(np.ptp(numbers) < 2 * len(numbers))


def _levels(X: Matrix) -> Array:
    """A number for each row that rounding, or a few edited cells, hardly change."""
    if not isinstance(X, np.ndarray):
        X = sparse.csr_array((np.arcsinh(np.nan_to_num(X.data)), X.indices, X.indptr), X.shape)
    else:
        columns = pd.DataFrame(X[:, :: ceil(X.shape[1] / _MOST_COLUMNS)], dtype=float)
        X = np.nan_to_num((columns - columns.mean()) / columns.std(), posinf=0, neginf=0)
    return X @ np.random.default_rng(0).choice([-1.0, 1.0], X.shape[1])
