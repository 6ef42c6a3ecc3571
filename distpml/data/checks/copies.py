"""Finds the rows that are copies of each other, so that a split can keep them on one side."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from distpml.data.checks.same_images import image_links
from distpml.data.dataset import Dataset
from distpml.errors import Note
from distpml.features.kind import PIXELS, TOKENS
from distpml.features.kinds.embedded import Picture
from distpml.features.kinds.text import FreeText
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.hashing import row_hashes
from distpml.numerics.views import observed_views, view_slices
from distpml.tables.words import counted, folded

_BY_CHANCE = 0.5  # rows that are expected to equal a row by chance. With more, equal rows are no copies
_LARGEST_SHARE = 0.2  # of all rows. More alike than this are the usual case, and fit in no fold
_FEW_TEXTS = 20  # so few different texts are categories
_STOCK_PHRASE = 0.01  # of all rows. A text this common in rows that differ otherwise is a set phrase
_FEW_ROWS = 10
_ADDED_WORDS = 2  # at each end of a text, such as "Re: Fwd:" and "Kind regards"
_FEWEST_WORDS = 6  # of the text between them. Shorter ones often differ by a word, and are no copies
_ENDINGS = ".,;:!?"
_MOST_CELLS = 2_000_000
_FEWEST_COLUMNS = 8
_COMPARED_DIMENSIONS = 128  # of an image's vector


def with_copies(dataset: Dataset) -> Dataset:
    """The data set with ``facts.copies`` and a note, if any row is a copy of another."""
    codes = copy_codes(dataset)
    extra = len(codes) - codes.max() - 1
    if not extra:
        return dataset
    note = Note(
        f"Found {counted(extra, 'duplicate row')}, by text, by image or by all features. "
        "No model is tested on a row whose copy it was trained on."
    )
    return replace(dataset, facts=replace(dataset.facts, copies=codes), warnings=(*dataset.warnings, note))


def copy_codes(dataset: Dataset) -> Array:
    """A code for each row, from 0, that only its copies share.

    Copies have the same free text or image, or else the same features where chance cannot explain that.
    Letter case and spacing do not count, and nor does a word or two before or after a text.
    """
    rows = len(dataset.y)
    columns = [column for column in dataset.schema.columns if isinstance(column.kind, FreeText)]
    texts = {column.name: _text_codes(dataset.facts.texts[column.name]) for column in columns}
    X, is_category = _without_texts(dataset)
    whole = _combined([row_hashes(X) if X.shape[1] else np.zeros(rows), *texts.values()])
    keys = -1 - np.arange(rows)

    free = [texts[column.name] for column in columns if column.kind.flag == FreeText.flag]
    text = _combined([np.zeros(rows), *free])
    has_text = np.any([np.zeros(rows), *free], axis=0) & (text.max() >= max(_FEW_TEXTS, rows**0.5))

    if whole.max() + 1 < rows:
        firsts = np.unique(whole, return_index=True)[1]
        expected = rows * _chances(X[firsts], is_category, [codes[firsts] for codes in texts.values()])
        is_copy = (has_text | (expected < _BY_CHANCE)[whole]) & (_sizes(whole) <= _LARGEST_SHARE * rows)
        is_copy &= observed_views(dataset.X, dataset.view_sizes).any(axis=1)
        keys[is_copy] = whole[is_copy]
    shares_text = has_text & (_sizes(text) <= max(_FEW_ROWS, _STOCK_PHRASE * rows))
    keys[shares_text] = rows + text[shares_text]
    return _with_same_images(dataset, pd.factorize(keys)[0])


def _with_same_images(dataset: Dataset, codes: Array) -> Array:
    """Rows that share an image are joined."""
    rows = len(codes)
    most = max(_FEW_ROWS, _STOCK_PHRASE * rows)
    links = [
        image_links(dataset.facts.texts[column.name].tolist(), column.kind.levels, most)
        for column in dataset.schema.columns
        if isinstance(column.kind, Picture)
    ]
    if not links:
        return codes
    links.append(np.array([np.arange(rows), np.unique(codes, return_index=True)[1][codes]]))
    ends = np.hstack(links)
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1]


def _text_codes(cells: Array) -> Array:
    """0 for an empty cell."""
    codes, spellings = pd.factorize(cells)
    texts = ["", *map(folded, spellings)]
    originals: dict[str, str] = {}
    for text in sorted(dict.fromkeys(texts), key=len):
        original = next((originals[core] for core in _cores(text) if core in originals), text)
        originals[text] = original
        originals.setdefault(text.rstrip(_ENDINGS), original)
    return pd.factorize(np.array([originals[text] for text in texts], dtype=object))[0][codes + 1]


def _cores(text: str) -> Iterator[str]:
    """The text without the words that may have been added at its ends."""
    words = text.split()
    for start, cut in product(range(_ADDED_WORDS + 1), repeat=2):
        if len(words) - start - cut >= _FEWEST_WORDS:
            yield " ".join(words[start : len(words) - cut]).rstrip(_ENDINGS)


def _without_texts(dataset: Dataset) -> tuple[Matrix, Array]:
    """The other features, and which of them stand for a category."""
    schema = dataset.schema
    X = dataset.X
    owners = schema.feature_owners
    is_text = np.array([isinstance(column.kind, FreeText) for column in schema.columns])[owners]
    is_image = np.repeat([unit in (PIXELS, TOKENS) for unit in schema.view_units], schema.view_sizes)
    is_category = np.array([bool(column.categories) for column in schema.columns])[owners]
    others = np.flatnonzero(~is_text & ~is_image)
    if len(others) == X.shape[1]:
        return X, is_category
    # An encoder's last digits depend on the batch, while the order of its numbers does not.
    images = [
        np.diff(dense(X[:, place])[:, :_COMPARED_DIMENSIONS], axis=1) > 0
        for place, unit in zip(view_slices(schema.view_sizes), schema.view_units, strict=True)
        if unit == PIXELS
    ]
    X = sparse.hstack([sparse.csr_array(part) for part in (X[:, others], *images)], format="csr", dtype=float)
    return X, np.pad(is_category[others], (0, X.shape[1] - len(others)))


def _combined(keys: list[Array]) -> Array:
    """Codes from 0 that are equal where all the keys are."""
    codes = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        codes = pd.factorize(codes * len(key) + pd.factorize(key)[0])[0]
    return codes


def _sizes(codes: Array) -> Array:
    return np.bincount(codes)[codes]


def _chances(X: Matrix, is_category: Array, texts: list[Array]) -> Array:
    """For each of these different rows, the chance to draw it if the columns were independent."""
    rows, width = X.shape
    if isinstance(X, np.ndarray):  # leaving columns out only makes a row look less rare
        step = -(-width // max(_FEWEST_COLUMNS, _MOST_CELLS // rows))
        X = X[:, ::step]
        is_category = is_category[::step]
    cells = sparse.coo_array(X)
    values = _combined([cells.col, np.nan_to_num(cells.data, nan=np.inf)])
    zeros = np.maximum(rows - np.bincount(cells.col, minlength=X.shape[1]), 1)
    of_zero = np.where(is_category, 0, np.log(zeros / rows))  # a category's zeros follow from its one
    of_cell = np.log(_sizes(values) / rows) - of_zero[cells.col]
    logs = of_zero.sum() + np.bincount(cells.row, of_cell, minlength=rows)
    return np.exp(logs + sum(np.log(_sizes(codes) / rows) for codes in texts))
