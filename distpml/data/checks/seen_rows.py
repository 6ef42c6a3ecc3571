"""Knows again the rows that a model was fitted to, without keeping them.

A row was seen if it has the features or the id of a training row. Equal features need care: where there are
only a few categories, most new rows equal some training row by chance, and leaving those out would score the
model on oddities alone. There it takes more evidence: a stretch of rows in the order of the training file,
or more matches with unique training rows than chance allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, log2
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc, betaincinv

from distpml.data.checks.row_signatures import ABSENT, answer_hashes, as_numbers, scrambled, view_hashes
from distpml.data.checks.seen_names import SeenNames
from distpml.data.checks.subjects import are_subjects
from distpml.data.row_facts import RowFacts
from distpml.data.schema import Schema
from distpml.features.column import View
from distpml.features.kind import VECTORS
from distpml.features.kinds.text import FreeText
from distpml.features.token_lines import without_tokens
from distpml.numerics.arrays import Array, Matrix
from distpml.tables.matrices import stored

_RARE = 0.02  # the share of repeated rows up to which leaving out chance matches does no harm
_MOST_COPIES = 10  # a row that is more frequent than this is a common case, and will come again
_FEW_TEXTS = 20  # so few different texts are categories
_ACCIDENT = 0.001  # the accepted chance of taking new rows for old ones
_SURE = 0.99  # of the bound on a chance that is itself estimated
_SAMPLE_ROWS = 2000
_SAMPLE_CELLS = 500_000
_LONGEST_STRETCH = 200  # rows
_MOST_HASHES = 5_000_000
_NAMES = ("ids", "groups")


@dataclass(frozen=True, eq=False)
class Overlap:
    """Marks among some rows. Each has at most one: the first that applies."""

    same_features: Array
    same_id: Array
    same_group: Array
    alike_by_chance: Array  # equal to a training row, as new rows often are

    def seen(self, known_groups: bool = False) -> Array:
        """With ``known_groups``, a new row of a group that was trained on counts as unseen."""
        return self.same_features | self.same_id | (self.same_group & (not known_groups))


@dataclass(frozen=True, eq=False)
class SeenRows:
    """Sorted hashes. A line is a row with its answer."""

    telling: Array  # of the rows, views and lines that no new row has by chance
    ordinary: Array  # of the other rows, once for each time that they occur
    ordinary_lines: Array
    stretch: int  # how many lines in sequence cannot be the same by chance
    stretches: Array  # of every such sequence
    whole: int  # of all lines, in any order
    ids: SeenNames | None = None
    groups: SeenNames | None = None
    is_partial: bool = False  # there were more rows than hashes are kept

    @classmethod
    def of(cls, schema: Schema, X: Matrix, y: Array, facts: RowFacts) -> Self:
        """From the training rows. ``X`` is as the model takes it."""
        X = as_numbers(schema.form, X)
        views = view_hashes(schema, X)
        rows = views.sum(axis=1)
        lines = _lines(schema, rows, y)
        is_telling = _are_telling(schema, X, rows)
        telling = [rows[is_telling]]
        for hashes, view in zip(views.T, () if schema.form else schema.views, strict=False):
            # Texts that differ in a rare name have the same known words, and one number recurs by chance.
            if view.unit != "words" and view.size > 1:
                telling.append(_telling_views(hashes, _is_text(view, schema)))
        stretch = 0
        if not is_telling.all():
            telling.append(_telling_views(lines, are_texts=False))
            stretch = _stretch_length(lines)
        return cls(
            telling=_distinct(np.concatenate(telling)),
            ordinary=np.sort(rows[~is_telling]),
            ordinary_lines=np.sort(lines[~is_telling]),
            stretch=stretch,
            stretches=_distinct(_stretch_hashes(lines, stretch)),
            whole=int(lines.sum()),
            ids=None if facts.ids is None else SeenNames.of(facts.ids, _amounts(schema, X)),
            groups=_subjects(schema, facts.group_names, X),
        )

    @classmethod
    def for_blocks(cls, schema: Schema, X: Matrix, y: Array, facts: RowFacts, total: int) -> Self:
        """No hashes yet, but the way to know a table of so many rows again, as its sample shows it."""
        rows = view_hashes(schema, X).sum(axis=1)
        are_telling = _are_telling(schema, X, rows).mean() > 1 - _RARE
        stretch = 0 if are_telling else _stretch_length(_lines(schema, rows, y), total) or _LONGEST_STRETCH
        groups = _subjects(schema, facts.group_names, X)
        return cls(rows[:0], rows[:0], rows[:0], stretch, rows[:0], 0, groups=groups)

    def of_block(self, schema: Schema, X: Matrix, views: Array, y: Array, facts: RowFacts) -> Self:
        """One block of that table. ``views`` are its ``view_hashes``."""
        rows = views.sum(axis=1)
        has_groups = self.groups and facts.group_names is not None
        return replace(
            self,
            telling=rows[:0] if self.stretch else rows[rows != ABSENT],
            stretches=_stretch_hashes(_lines(schema, rows, y), self.stretch),
            groups=SeenNames.of(facts.group_names, X) if has_groups else None,  # type: ignore[arg-type]
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all. The last says how long a stretch is."""
        telling, stretches = (
            _distinct(np.concatenate([getattr(part, name) for part in parts]))
            for name in ("telling", "stretches")
        )
        groups = [part.groups for part in parts if part.groups]
        return replace(
            parts[0],
            telling=telling[:_MOST_HASHES],
            stretch=parts[-1].stretch,
            stretches=stretches[:_MOST_HASHES],
            groups=SeenNames.joined(groups) if groups else None,
            is_partial=max(len(telling), len(stretches)) > _MOST_HASHES or any(p.is_partial for p in parts),
        )

    def among(self, schema: Schema, X: Matrix, y: Array, facts: RowFacts) -> Overlap:
        """Which of these rows the model has seen."""
        X = as_numbers(schema.form, X)
        views = view_hashes(schema, X)
        rows = views.sum(axis=1)
        lines = _lines(schema, rows, y)
        same_features = np.isin(np.column_stack([rows, views, lines]), self.telling).any(axis=1)
        same_features |= self._in_training_order(lines)

        X = _amounts(schema, X)
        same_id = same_group = np.zeros(len(rows), bool)
        if self.ids and facts.ids is not None:
            same_id = self.ids.among(facts.ids, X, ~same_features, believe_few=False)
        is_open = ~same_features & ~same_id
        is_equal = np.isin(rows, self.ordinary) & is_open
        if _match_too_often(rows[is_open], self.ordinary) or _match_too_often(
            lines[is_open], self.ordinary_lines
        ):
            same_features |= is_equal
            is_open &= ~is_equal
        if self.groups and facts.group_names is not None:
            same_group = self.groups.among(facts.group_names, X, is_open, believe_few=True)
        return Overlap(same_features, same_id, same_group, is_equal & is_open & ~same_group)

    def write(self, path: Path) -> None:
        parts = {name: part for name, part in vars(self).items() if name not in _NAMES}
        for kind in _NAMES:
            if names := getattr(self, kind):
                parts |= {f"{kind}.{name}": part for name, part in vars(names).items()}
        np.savez(path, allow_pickle=False, **parts)

    @classmethod
    def read(cls, path: Path) -> Self:
        parts: dict[str, dict[str, Any]] = {}
        with np.load(path, allow_pickle=False) as file:
            for key, part in file.items():
                kind, _, name = key.rpartition(".")
                parts.setdefault(kind, {})[name] = part if part.ndim else part.item()
        own = parts.pop("")
        for kind, names in parts.items():
            own[kind] = SeenNames(**names)
        return cls(**own)

    def _in_training_order(self, lines: Array) -> Array:
        if int(lines.sum()) == self.whole:
            return np.ones(len(lines), bool)
        starts = np.flatnonzero(np.isin(_stretch_hashes(lines, self.stretch), self.stretches))
        marks = np.zeros(len(lines), bool)
        for offset in range(self.stretch):
            marks[starts + offset] = True
        return marks


def _match_too_often(hashes: Array, trained: Array) -> bool:
    """Whether these equal hashes that occur once in training more often than those of new rows would.

    By Good and Turing, a new row matches such a single as often as a training row has exactly one twin,
    and matches nothing as often as a training row is single.
    """
    known, counts = np.unique(trained, return_counts=True)
    singles = known[counts == 1]
    matches = int(np.isin(singles, hashes).sum())  # copies among the hashes are no further evidence
    if not matches:
        return False
    strangers = int(np.isin(hashes, known, invert=True).sum())
    pair_share = betaincinv(np.sum(counts == 2) + 1, len(singles), _SURE)
    chance = 2 * pair_share / (1 + pair_share)
    return bool(bdtrc(matches - 1, matches + strangers, chance) < _ACCIDENT)


def _lines(schema: Schema, rows: Array, y: Array) -> Array:
    return scrambled(rows + answer_hashes(y, len(schema.outputs)) + np.uint64(1))


def _distinct(hashes: Array) -> Array:
    return np.sort(pd.unique(hashes))


def _occurrences(hashes: Array) -> Array:
    codes = pd.factorize(hashes)[0]
    return np.bincount(codes)[codes]


def _is_text(view: View, schema: Schema) -> bool:
    """Of free text or of images."""
    kinds = [schema.columns[place].kind for place in view.places]
    return view.unit in VECTORS or any(kind.flag == FreeText.flag for kind in kinds)


def _telling_views(view: Array, are_texts: bool) -> Array:
    """A view is enough to know its row by if it is nearly always unique, or if it is a text of many."""
    view = view[view != ABSENT]
    counts = _occurrences(view)
    if are_texts and np.sum(1 / counts) > max(_FEW_TEXTS, 2 * len(view) / _MOST_COPIES):
        return view[counts <= _MOST_COPIES]
    return view[counts == 1] if np.sum(counts > 1) <= _RARE * len(view) else view[:0]


def _are_telling(schema: Schema, X: Matrix, rows: Array) -> Array:
    """Marks the rows that a new row will not equal by chance."""
    counts = _occurrences(rows)
    is_candidate = (counts <= _MOST_COPIES) & (rows != ABSENT)
    repeats_are_rare = np.mean(counts > 1) <= _RARE
    return is_candidate & (repeats_are_rare or _are_detailed(schema, X, rows))


def _are_detailed(schema: Schema, X: Matrix, rows: Array) -> bool:
    """Whether rows hold so much detail that those which repeat are copies."""
    different = np.random.default_rng(0).permutation(np.unique(rows, return_index=True)[1])
    width = stored(X).size / len(rows)
    sample = X[different[: min(_SAMPLE_ROWS, ceil(_SAMPLE_CELLS / max(width, 1)))]]
    owners = np.arange(X.shape[1]) if schema.form else schema.feature_owners
    return _typical_bits(sample, owners) > log2(len(rows) / _RARE)


def _typical_bits(X: Matrix, owners: Array) -> float:
    """How unlikely the median row is, if its columns are independent. ``owners`` has each feature's column.

    A column counts by the rarest of its features, since those of one date or name go together.
    """
    cells = sparse.coo_array(X)
    frame = pd.DataFrame({"row": cells.row, "feature": cells.col, "value": cells.data}).dropna()
    frame["column"] = owners[frame["feature"]]
    frame["bits"] = np.log2(X.shape[0] / frame.groupby(["feature", "value"])["row"].transform("size"))
    bits = frame.groupby(["row", "column"])["bits"].max().groupby("row").sum()
    return float(bits.reindex(range(X.shape[0]), fill_value=0).median())


def _stretch_length(lines: Array, total: int = 0) -> int:
    """0 where the rows are too alike for any."""
    by_chance = np.mean(_occurrences(lines)) / len(lines)
    as_neighbours = np.mean(lines[1:] == lines[:-1])  # higher in a sorted file
    bits_per_row = -log2(max(by_chance, as_neighbours))
    bits_needed = log2(max(len(lines), total) ** 2 / _ACCIDENT**2)
    if bits_per_row * _LONGEST_STRETCH < bits_needed:
        return 0
    return ceil(bits_needed / bits_per_row)


def _stretch_hashes(lines: Array, length: int) -> Array:
    """Of each run of so many consecutive lines."""
    count = max(len(lines) - length + 1, 0) if length else 0
    hashes = np.zeros(count, np.uint64)
    for offset in range(length):
        hashes = hashes * np.uint64(1_000_003) + lines[offset : offset + count]
    return hashes


def _subjects(schema: Schema, names: Array | None, X: Matrix) -> SeenNames | None:
    if names is None or not are_subjects(schema.group_column or "", names):
        return None
    return SeenNames.of(names, _amounts(schema, X))


def _amounts(schema: Schema, X: Matrix) -> Matrix:
    return without_tokens(X, schema.view_sizes, schema.view_units)
