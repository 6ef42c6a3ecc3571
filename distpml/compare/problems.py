"""Reads an experiment's data sets, and makes each at every level of noise and of missing views."""

import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from distpml.compare.experiment import Experiment, listed, whole, word, words
from distpml.data.corruption import corrupt
from distpml.data.dataset import Dataset
from distpml.data.load import load_dataset
from distpml.errors import InputError, Note, suggest
from distpml.numerics.arrays import Array
from distpml.tables.request import KIND_ROLES, SPLIT_ROLES
from distpml.tasks.catalog import CLASSES, NUMBERS, TASKS
from distpml.tasks.categorical import Categorical
from distpml.tuning.yaml_file import Section

_DATA_FOLDER = "$DISTPML_DATA"
_LEVELS = {"false_labels": (inf, "numbers from 0"), "drop_views": (1, "shares from 0 to below 1")}
_OWN_KEYS = ("name", "files", "skip", "trials", "one_label", "verify", "map_views", *_LEVELS)
_NOT_FOR_READING = ("sources", "seed", "test", *SPLIT_ROLES, *_OWN_KEYS)  # a comparison draws its own splits
_READING_KEYS = [key for key in inspect.signature(load_dataset).parameters if key not in _NOT_FOR_READING]
_COLUMN_LISTS = ("labels", "truth", "ignore", "keep", "features", *KIND_ROLES)


@dataclass(frozen=True)
class Problem:
    dataset: Dataset
    levels: Mapping[str, float]
    trials: int
    skip: Sequence[str]
    entry: Section


def read_problems(experiment: Experiment) -> list[Problem]:
    problems: list[Problem] = []
    for entry in experiment.data:
        entry.allow_only([*_OWN_KEYS, *_READING_KEYS], "a key of a data set")
        made = list(_problems(entry, experiment))
        new = made[0].dataset
        for old in (problem.dataset for problem in problems):
            if old.name == new.name:
                remedy = "Give each its own name in an experiment file, or rename a file."
                raise entry.error("name", f"two data sets are called {new.name!r}. {remedy}")
            if old.task != new.task:
                tasks = f"the task of {new.name} is {new.task}, and that of {old.name} is {old.task}"
                raise entry.error(None, f"{tasks}. They share no metric, so compare them apart.")
        problems += made
    return problems


def _problems(entry: Section, experiment: Experiment) -> Iterator[Problem]:
    trials = whole(entry, "trials", experiment.trials)
    skip = words(entry, "skip")
    seed = experiment.seed
    widths = listed(entry, "map_views", "widths such as 60", lambda width: type(width) is int and width > 0)
    levels = {key: values for key in _LEVELS if (values := _shares(entry, key, *_LEVELS[key]))}
    verify = _shares(entry, "verify", 1, "a share from 0 to below 1")
    if len(verify) > 1:
        raise entry.error("verify", "verify takes one share, such as 0.05.")
    source = _read(entry, experiment.home)
    for shares in product(*levels.values()):
        level = dict(zip(levels, shares, strict=True))
        try:
            dataset = corrupt(source, map_views=widths, seed=seed, **level)
        except InputError as error:
            raise entry.error(None, f"{source.name}: {error}") from None
        if any(verify):
            dataset = _with_verified_rows(entry, dataset, verify[0], seed)
        yield Problem(dataset, level, trials, skip, entry)


def _shares(entry: Section, key: str, limit: float, what: str) -> list[float]:
    values = listed(entry, key, what, lambda value: type(value) in (int, float) and 0 <= value < limit)
    return list(dict.fromkeys(map(float, values)))


def _read(entry: Section, home: Path) -> Dataset:
    files = [_located(entry, file, home) for file in words(entry, "files")]
    if not files:
        raise entry.error(None, "this data set has no files. Add 'files: PATH'.")
    keywords = {key: _keyword(entry, key) for key in _READING_KEYS if entry.get(key) is not None}
    if "checked" in keywords:
        keywords["checked"] = [_located(entry, file, home) for file in keywords["checked"]]
    if "encoder" in keywords:
        keywords["encoder"] = [
            home / name if (home / name).is_dir() else name for name in keywords["encoder"]
        ]
    label = word(entry, "one_label")
    task = keywords.pop("task", CLASSES) if label else None
    dataset = load_dataset(*files, **keywords).with_dense_labels()
    dataset = replace(dataset, name=word(entry, "name") or dataset.name)
    return _with_one_label(entry, dataset, label, task) if label else dataset


def _keyword(entry: Section, key: str) -> Any:
    """A keyword of ``load_dataset``, whose own checks expect the types that flags have."""

    def columns(section: Section, name: str) -> Any:
        names = listed(section, name, "columns", lambda value: type(value) in (str, int))
        return names if isinstance(section[name], list) else section[name]

    if key == "views":
        views = entry.section(key, "{audio: mfcc_*}")
        return {str(name): columns(views, name) for name in views}
    if key in ("checked", "encoder"):
        return words(entry, key)
    if key == "header":
        if entry[key] not in (True, False, "yes", "no"):
            raise entry.error(key, f"header is yes or no, not {entry[key]!r}.")
        return entry[key] in (True, "yes")
    return columns(entry, key) if key in _COLUMN_LISTS else word(entry, key)


def _located(entry: Section, file: str, home: Path) -> str:
    view, equals, path = file.partition("=")
    if not equals or os.path.exists(home / file):  # noqa: PTH110 (Path.exists raises on long names)
        view = ""
        equals = ""
        path = file
    if path.startswith(f"{_DATA_FOLDER}/"):
        if not (folder := os.environ.get(_DATA_FOLDER[1:])):
            raise entry.error("files", f"{_DATA_FOLDER} is not set. Set it to the folder of benchmark files.")
        path = folder + path.removeprefix(_DATA_FOLDER)
    elif not path.startswith(("demo:", "~")) and "://" not in path:
        path = str(home / path)
    return f"{view}{equals}{path}"


def _with_one_label(entry: Section, dataset: Dataset, label: str, task: Any) -> Dataset:
    """One label, or one class against the rest, as a yes-or-no class or as the number 0 or 1."""
    names = dataset.outputs
    if not isinstance(dataset.task, Categorical):
        raise entry.error("one_label", f"one_label needs labels or classes, and {dataset.name} has numbers.")
    if task not in (CLASSES, NUMBERS):
        raise entry.error("task", f"with one_label, the task is classification or regression, not {task!r}.")
    if label not in (*names, "balanced"):
        hint = suggest(label, ["balanced", *names])
        raise entry.error("one_label", f"{dataset.name} has no label {label!r}. {hint}")

    def as_labels(y: Array) -> Array:
        return y if y.ndim == 2 else y[:, None] == np.arange(len(names))

    imbalance = np.abs(2 * as_labels(dataset.y).sum(axis=0, dtype=int) - len(dataset.y))
    column = names.index(label) if label in names else int(imbalance.argmin())
    if (unknown := dataset.facts.still_unknown) is not None:
        dataset = dataset.at(np.flatnonzero(~unknown[:, column]))
    unknown_truth = dataset.facts.unknown_truth
    if unknown_truth is not None and unknown_truth.ndim == 2:
        unknown_truth = unknown_truth[:, column]
    facts = replace(dataset.facts, unknown=None, unknown_truth=unknown_truth)
    outputs, kind = (("0", "1"), int) if task == CLASSES else ((names[column],), float)
    return replace(
        dataset,
        schema=replace(dataset.schema, task=TASKS[task], outputs=outputs),
        y=as_labels(dataset.y)[:, column].astype(kind),
        truth=None if dataset.truth is None else as_labels(dataset.truth)[:, column].astype(kind),
        ballots=None,
        facts=replace(facts, verified=None, given=None, checked=None, drawn=None),
        warnings=(*dataset.warnings, Note(f"The label to predict is {names[column]!r}.")),
    )


def _with_verified_rows(entry: Section, dataset: Dataset, share: float, seed: int) -> Dataset:
    """As if someone had checked that share of the rows, drawn at random, in a list for --checked."""
    if dataset.truth is None or not dataset.task.has_candidates:
        raise entry.error(
            "verify", f"verify needs true labels beside the given ones; {dataset.name} has none."
        )
    drawn = np.random.default_rng(seed).permutation(len(dataset.y)) < share * len(dataset.y)
    if (unknown := dataset.facts.unknown_truth) is not None:
        drawn &= ~unknown.reshape(len(unknown), -1).any(axis=1)
    facts = dataset.facts
    if facts.given is None:
        facts = replace(facts, given=dataset.y, given_verified=facts.verified)

    def with_drawn(marks: Array | None) -> Array:
        return drawn if marks is None else drawn | marks

    facts = replace(
        facts,
        verified=with_drawn(facts.verified),
        checked=with_drawn(facts.checked),
        drawn=with_drawn(facts.drawn),
    )
    return replace(dataset, y=np.where(drawn[:, None], dataset.truth, dataset.y), facts=facts)
