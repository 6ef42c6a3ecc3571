"""skops stores each entry of a dict apart, which takes minutes for a text vectoriser's vocabulary."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer


@contextmanager
def packed_vocabularies(estimators: Any) -> Iterator[None]:
    """Meanwhile each is one string."""
    whole = {
        each: each.vocabulary_
        for each in _vectorisers(estimators)
        if set(map(type, each.vocabulary_)) == {str}
    }
    for each, vocabulary in whole.items():
        each.vocabulary_ = json.dumps({term: int(place) for term, place in vocabulary.items()})
    try:
        yield
    finally:
        for each, vocabulary in whole.items():
            each.vocabulary_ = vocabulary


def unpack_vocabularies(estimators: Any) -> None:
    for each in _vectorisers(estimators):
        if isinstance(each.vocabulary_, str):
            each.vocabulary_ = json.loads(each.vocabulary_)


def _vectorisers(value: Any) -> Iterator[CountVectorizer]:
    """The fitted ones, within pipelines and their kin."""
    if isinstance(value, CountVectorizer):
        yield from [value] * hasattr(value, "vocabulary_")
    elif isinstance(value, BaseEstimator) and type(value).__module__.startswith("sklearn."):
        yield from _vectorisers(list(vars(value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _vectorisers(item)
