"""Which methods a search covers, and the space of each."""

import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from distpml.data.dataset import Dataset
from distpml.encoders.finding import RECOMMENDED
from distpml.errors import InputError, Note, suggest
from distpml.features.kind import CODES, PLAIN, TOKENS
from distpml.methods.catalog import METHODS
from distpml.methods.method import Method, Size
from distpml.metrics.classes import OF_ANSWERS
from distpml.model.recipe import CLASS_WEIGHT, DENSE_COMPONENTS, FEATURES, Recipe
from distpml.tables.words import listed
from distpml.tasks.classes import Classes
from distpml.tuning.space import Space
from distpml.tuning.space_file import parse_space
from distpml.tuning.yaml_file import Section, read_yaml

_DENSE = {f"{FEATURES}components": DENSE_COMPONENTS}
_EMBEDDINGS = f"{FEATURES}embeddings"
_WIDE = 2  # features for each row
_NARROW = 4  # rows for each column
_DEAREST_FIT = 30.0  # seconds, in a search with no time limit
_DEAREST_SHARE = 0.04  # of a time limit: five such fits take a tenth of two cores' time
# The share where there are rungs, and a loser runs one fold.
_DEAREST_CLIMBER = 0.1
_CLIMBING_ROWS = 2000
_DEAR = 0.25  # of the dearest fit
# A method that usually wins may take that share, or so many times more.
_LEADER_SHARE = 0.15
_LEADER_ROOM = 3
_GPU_SHARE = 0.25  # a small encoder leaves most of one idle


@dataclass(frozen=True)
class Lineup:
    documents: Sequence[Section]
    too_costly: Sequence[str] = ()


def shipped_space(name: str, for_text: bool = False) -> Section:
    """A method may have another space for data with text."""
    return read_yaml(
        _shipped_folder() / ("text" if for_text and METHODS[name].text_cost else "") / f"{name}.yaml"
    )


def _shipped_folder() -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "search_spaces"
    in_checkout = package.parent / "search_spaces"
    return in_wheel if in_wheel.is_dir() else in_checkout


def is_default(method: Method, dataset: Dataset) -> bool:
    if dataset.task.is_sparse:
        return method.sparse_labels
    if method.sparse_labels or method.tunes_encoder:
        return method.tunes_encoder
    views = dataset.schema.views
    is_wide = sum(view.size for view in views if view.unit == PLAIN) >= _WIDE * len(dataset.y)
    is_narrow = _NARROW * len(dataset.schema.columns) <= len(dataset.y)
    if method.for_narrow and not (is_narrow and any(view.unit in (PLAIN, CODES) for view in views)):
        return False
    if method.unless_wide and is_wide:
        return False
    if dataset.schema.has_counts:
        return method.text_cost is not None
    return method.by_default or (method.for_wide and is_wide)


def read_spaces(spaces: Sequence[Path | Mapping[str, Any]]) -> list[Section]:
    """The user's spaces, each with a name. A module beside a space's file can be imported from now on."""
    documents = []
    for space in spaces:
        document = read_yaml(space) if isinstance(space, Path) else Section(space, "the search space")
        if isinstance(space, Path):
            let_import_from(space.parent)
        fallback = space.stem if isinstance(space, Path) else document.get("method", "estimator")
        document["name"] = str(document.get("name") or fallback)
        documents.append(document)
    return documents


def let_import_from(folder: Path) -> None:
    if (path := os.fspath(folder.absolute())) not in sys.path:
        sys.path.append(path)


def line_up(
    dataset: Dataset, methods: Sequence[str], own: Sequence[Section], seconds: float | None, metric: str = ""
) -> Lineup:
    """The methods named and the user's own; with neither, all that suit and can be afforded."""
    weighs_classes = metric in OF_ANSWERS and dataset.task.is_imbalanced(dataset.y)
    has_both = dataset.schema.has_counts and dataset.schema.encoders

    def shipped(name: str) -> Section:
        document = shipped_space(name, dataset.schema.has_counts)
        if METHODS[name].portfolio_first and "portfolio" in document:
            document["start"], *rest = document["portfolio"]
            document["portfolio"] = rest
        if has_both and METHODS[name].text_cost:
            document["search"] = {**document["search"], _EMBEDDINGS: {"low": 0.5, "high": 2.0, "log": True}}
        if weighs_classes:
            document["search"] = {**document.get("search", {}), CLASS_WEIGHT: {"low": 0.0, "high": 1.0}}
            document["start"] = {**document.get("start", {}), CLASS_WEIGHT: float(metric != "accuracy")}
        return document

    if methods or own:
        for name in methods:
            require_suited(name, dataset)
        return Lineup([*map(shipped, dict.fromkeys(methods)), *own])
    baseline = dataset.task.baseline
    suited = [
        m
        for m in METHODS.values()
        if is_default(m, dataset) and m.name != baseline and not objection(m, dataset)
    ]
    share = _DEAREST_SHARE if len(dataset.y) < _CLIMBING_ROWS else _DEAREST_CLIMBER
    limit = _DEAREST_FIT if seconds is None else seconds * share
    # Dear methods come last, when there is a leader to compare them with.
    suited.sort(key=lambda m: (not (m.leads_on_text or m.for_wide), max(cost(m, dataset), _DEAR * limit)))
    for_leader = min(_LEADER_ROOM * limit, (seconds or inf) * _LEADER_SHARE)
    affordable = [
        m.name
        for m in suited
        if m.tunes_encoder  # whose cost is measured, once it is known whether there are GPUs
        or cost(m, dataset) <= (for_leader if m.leads_on_text or m.sparse_labels else limit)
    ]
    too_costly = [method.name for method in suited if method.name not in affordable]
    return Lineup([shipped(name) for name in (baseline, *affordable)], too_costly)


def build_spaces(documents: Sequence[Section], dataset: Dataset) -> list[Space]:
    estimators = {
        m.name: m.estimators[dataset.task.learned_as] for m in METHODS.values() if not objection(m, dataset)
    }
    spaces: dict[str, Space] = {}
    for document in documents:
        space = parse_space(document, estimators, _further_defaults(dataset))
        tunes_encoder = "method" in document and METHODS[document["method"]].tunes_encoder
        if "method" in document and dataset.schema.has_counts and not tunes_encoder:
            space = _fed_as_shipped(space, document["method"])
        if space.name in spaces:
            raise document.error("name", f"two spaces are called {space.name!r}. Give this one another name.")
        if "method" in document and "cost" not in document:
            method = METHODS[document["method"]]
            space = replace(space, cost=cost(method, dataset), rung_rows=method.rung_rows)
        if tunes_encoder:
            space = replace(space, resumes=True, gpus=_GPU_SHARE)
        spaces[space.name] = replace(
            space, untouched=bool(dataset.untouched) and hasattr(space.estimator, "fit")
        )
    return list(spaces.values())


def unweighted(dataset: Dataset, spaces: Sequence[Space]) -> list[str]:
    """A note on the methods that take no weights."""
    if dataset.facts.weights is None:
        return []
    from distpml.evaluation.row_weights import learns_by_weights

    names = [s.name for s in spaces if not learns_by_weights(dataset.task.adapted(s.untuned().build()))]
    note = Note(
        f"Rows are drawn in proportion to their weights for {listed(names, 12)}, whose fit takes none."
    )
    return [note] if names else []


def _further_defaults(dataset: Dataset) -> dict[str, Any]:
    """Of the parameters that any space may have, beside its estimator's."""
    of_classes = {CLASS_WEIGHT: 0.0} if isinstance(dataset.task, Classes) else {}
    if not dataset.schema.has_counts:
        return of_classes
    from distpml.features.weighting import Weighting

    parameters = inspect.signature(Weighting).parameters.values()
    return of_classes | {
        FEATURES + each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY
    }


def _fed_as_shipped(space: Space, method: str) -> Space:
    """Any space of a built-in method gets the settings that it needs for text, unless it has its own."""
    needed = shipped_space(method, for_text=True).get("fixed", {}) if METHODS[method].text_cost else _DENSE
    searched = {parameter.name for parameter in space.parameters}
    return replace(space, fixed={**{k: v for k, v in needed.items() if k not in searched}, **space.fixed})


def baseline_recipe(dataset: Dataset) -> Recipe:
    [space] = build_spaces([shipped_space(dataset.task.baseline, dataset.schema.has_counts)], dataset)
    return space.untuned()


def require_known(name: str) -> None:
    if name not in METHODS:
        raise InputError(
            f"There is no method {name!r}. {suggest(name, METHODS)} `distpml methods` lists them."
        )


def require_suited(name: str, dataset: Dataset) -> None:
    require_known(name)
    if reason := objection(METHODS[name], dataset):
        suited = ", ".join(method.name for method in METHODS.values() if not objection(method, dataset))
        advice = "" if METHODS[name].tunes_encoder else f" These suit the data: {suited}."
        raise InputError(f"{dataset.name}: the method {name} {reason}.{advice}")


def objection(method: Method, dataset: Dataset) -> str | None:
    """Why the method cannot be used on the data, if it cannot."""
    if dataset.task.learned_as not in method.estimators:
        return f"is for {' or '.join(method.estimators)}, and the task here is {dataset.task}"
    if method.tunes_encoder and TOKENS not in dataset.schema.view_units:
        return (
            f"needs --encoder with a model of text that has a tokenizer.json, such as {RECOMMENDED['text']}, "
            f"or with a vision transformer for up to 50,000 images, such as {RECOMMENDED['image']}"
        )
    if method.tunes_encoder and (dataset.task.is_sparse or dataset.task.key not in method.estimators):
        return "takes neither candidate classes nor very many labels"
    if method.needs_views and size_of(dataset).views < 2:
        return "needs several views"
    if method.needs_verified and (dataset.verified is None or not dataset.verified.any()):
        return "needs rows marked by --verified"
    return None


def cost(method: Method, dataset: Dataset) -> float:
    """Rough seconds for one fit."""
    formula = method.text_cost if dataset.schema.has_counts and method.text_cost else method.cost
    return formula(size_of(dataset))


def size_of(dataset: Dataset) -> Size:
    X = dataset.X
    sizes = [view.size for view in dataset.schema.views if view.unit != TOKENS]
    stored = len(X) * sum(sizes) if isinstance(X, np.ndarray) else X.nnz
    return Size(X.shape[0], sum(sizes), stored, len(dataset.outputs), len(sizes))
