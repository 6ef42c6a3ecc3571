"""A data set with only some of its views or columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distpml.data.dataset import Dataset
from distpml.errors import InputError, suggest
from distpml.tables.request import Finder
from distpml.tables.words import quoted


def only_these(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Each name is a view's, or else a pattern of columns."""
    if dataset.population:
        raise InputError("--reference needs all rows at once. Give --sample all.")
    schema = dataset.schema
    views, columns = Finder(schema.declared_views), Finder([column.name for column in schema.columns])
    is_kept = np.zeros(len(schema.columns), bool)
    for name in names:
        view = views.named(name)
        found = columns.find(name)
        if not (view or found):
            known = [*schema.declared_views, *(column.name for column in schema.columns[:5000])]
            raise InputError(
                f"--reference: no view or feature is called {quoted(name)}. {suggest(name, known)}"
            )
        is_kept |= [column.view == view if view else column.name in found for column in schema.columns]
    if is_kept.all():
        raise InputError("--reference names every feature, so there is no gain to measure. Name fewer.")
    features = np.flatnonzero(is_kept[schema.feature_owners])
    kept = tuple(column for column, keep in zip(schema.columns, is_kept, strict=True) if keep)
    texts = {c.name: dataset.facts.texts[c.name] for c in kept if c.name in dataset.facts.texts}
    return replace(
        dataset,
        name=f"{dataset.name}-reference",
        schema=replace(schema, columns=kept),
        X=dataset.X[:, features].copy(),
        facts=replace(dataset.facts, texts=texts),
        test=dataset.test and replace(dataset.test, X=dataset.test.X[:, features].copy()),
        pool=None,
    )
