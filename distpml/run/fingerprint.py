"""Short digests that tell whether data or settings have changed."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import joblib
import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.schema import Schema
from distpml.features.column import Column
from distpml.features.kind import TOKENS, VECTORS
from distpml.numerics.arrays import Matrix

TRUE_LABELS = "true labels"
TEST_ROWS = "test rows"
FEATURES = "features"
TARGET = "labels or target"
NAMES = "names and views"
CHECKED_ROWS = "checked rows"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:12]


def described(value: Any) -> Any:
    """Settings as JSON that is the same in every process. ``repr`` holds addresses, and abridges."""
    if isinstance(value, Mapping):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [described(item) for item in value]
    if hasattr(value, "__qualname__"):
        return f"{getattr(value, '__module__', '')}.{value.__qualname__}"
    if hasattr(value, "get_params"):
        return {"class": described(type(value)), **described(value.get_params(deep=False))}
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def data_fingerprints(dataset: Dataset) -> dict[str, str | None]:
    """One per part, so that a refusal can say which part changed."""
    schema = dataset.schema
    facts = dataset.facts
    optional: dict[str, str | None] = {}
    if facts.given is not None:
        optional[CHECKED_ROWS] = digest(
            [matrix_digest(each) for each in (facts.given, facts.checked, facts.drawn)]
        )
    if dataset.task.learned_as != dataset.task.key:
        optional["task"] = dataset.task.key
    optional |= {
        name: matrix_digest(part)
        for name, part in (
            ("times", facts.times),
            ("weights", facts.weights),
            ("unknown labels", facts.unknown),
        )
        if part is not None
    }
    if facts.folds is not None:
        optional["folds"] = digest(facts.folds.tolist())
    if test := dataset.test:
        parts = (_without_vectors(test.X, schema), test.y, test.facts.groups, test.facts.weights)
        optional[TEST_ROWS] = digest([test.outputs, *map(matrix_digest, parts)])
    if whole := dataset.population:
        optional["rows beyond the sample"] = digest([whole.rows, sum(piece.size for piece in whole.pieces)])
    if dataset.untouched:
        optional["rows as given"] = joblib.hash([dataset.untouched.X, dataset.untouched.fit_params])[:12]
    return {
        FEATURES: features_digest(dataset.X, schema),
        TARGET: matrix_digest(dataset.y),
        TRUE_LABELS: _truth_digest(dataset),
        "verified rows": matrix_digest(dataset.verified),
        "groups": matrix_digest(dataset.groups),
        "ids": None if dataset.ids is None else digest(dataset.ids.tolist()),
        NAMES: digest([schema.outputs, list(map(_column_identity, schema.columns))]),
        **optional,
    }


def features_digest(X: Matrix, schema: Schema) -> str:
    return str(matrix_digest(_without_vectors(X, schema)))


def _truth_digest(dataset: Dataset) -> str | None:
    known = matrix_digest(dataset.truth)
    unknown = matrix_digest(dataset.facts.unknown_truth)
    return digest([known, unknown]) if unknown else known


def _without_vectors(X: Matrix, schema: Schema) -> Matrix:
    """Their last bits depend on the machine. Their columns have a digest of what was encoded."""
    if not schema.encoders:
        return X
    return X[
        :,
        np.flatnonzero(
            np.repeat([unit not in (*VECTORS, TOKENS) for unit in schema.view_units], schema.view_sizes)
        ),
    ]


def _column_identity(column: Column) -> Any:
    """Numbers and categories keep the form that stored runs have."""
    is_basic = column.is_number or column.categories
    if is_basic:
        return column.name, column.view, column.categories
    stored = column.to_dict()
    stored["learned"].pop("encoder", None)  # its folder may move, and its revision tells it
    for name in (
        "recipe",
        "levels",
        "window",
    ):  # of an encoder: they follow from the release and the contents
        stored["learned"].pop(name, None)
    for name in ("last_year", "offset"):  # of dates: what these did to the rows shows in the features
        stored["learned"].pop(name, None)
    return stored


def matrix_digest(matrix: Matrix | None) -> str | None:
    if matrix is None:
        return None
    parts = [matrix] if isinstance(matrix, np.ndarray) else [matrix.data, matrix.indices, matrix.indptr]
    hashed = hashlib.sha256(str(tuple(map(int, matrix.shape))).encode())
    for part in parts:
        hashed.update(np.ascontiguousarray(part).data)
    return hashed.hexdigest()[:12]
