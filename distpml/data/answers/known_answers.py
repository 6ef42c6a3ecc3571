"""The answers that new rows come with, in the terms of a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distpml.data.answers.durations import require_positive
from distpml.data.answers.labels import align_truth, read_labels
from distpml.data.answers.renaming import with_renamed_classes
from distpml.data.answers.tag_columns import holds_tags
from distpml.data.answers.tag_sets import LABEL_TYPE, as_sparse, holds_sets, label_names
from distpml.data.answers.targets import read_target
from distpml.data.schema import Schema
from distpml.errors import InputError, NothingToScore
from distpml.numerics.arrays import Array
from distpml.tables.categories import UNSEEN, category_codes, vocabulary
from distpml.tables.new_numbers import number_reader
from distpml.tables.numbers import plain_numbers
from distpml.tables.request import Request
from distpml.tables.table import Table, as_text
from distpml.tables.words import counted, listed
from distpml.tasks.catalog import CLASSES, LABELS, NUMBERS, SURVIVAL


def read_answers(table: Table, names: Sequence[str], schema: Schema, request: Request) -> pd.DataFrame:
    """A column ``number`` or ``text``, or a 0/1 column for each label. Null marks a row without one."""
    if schema.task.has_candidates or len(names) > 1:
        frame = read_labels(table, names, request, False, schema.outputs, lambda *_: schema.task.is_sparse)[0]
        if holds_sets(frame):
            return frame
        no = np.where(frame.isna().any(axis=1), np.nan, 0.0)
        return frame.assign(**dict.fromkeys(_unmentioned(frame, schema) * holds_tags(table, names), no))
    if schema.task in (NUMBERS, SURVIVAL):
        own = schema.answer_columns[0] if schema.task == SURVIVAL else schema.outputs[0]
        conventions = request.conventions.renamed(own, names[0])
        reader = number_reader(table, names, replace(request, conventions=conventions))
        numbers = read_target(table, names[0], reader, NUMBERS, False)[["number"]]
        if schema.task == SURVIVAL:
            require_positive(table, names[0], numbers["number"].to_numpy())
        return numbers
    text = with_renamed_classes(table, names, request.renames).text(names[0])
    codes = category_codes(text, schema.outputs)
    return pd.DataFrame(
        {"text": pd.Series(text, dtype="string[pyarrow]").where((codes >= 0) | (codes == UNSEEN))}
    )


def _unmentioned(frame: pd.DataFrame, schema: Schema) -> list[str]:
    """A column of tags says no to every tag that it lacks."""
    found = set(_places(list(frame.columns), schema.outputs).tolist())
    return [name for place, name in enumerate(schema.outputs) if place not in found]


def as_targets(
    answers: pd.DataFrame, schema: Schema, source: str
) -> tuple[Array, tuple[str, ...], list[str]]:
    """``y``, the outputs that it counts by, and warnings."""
    if schema.task == SURVIVAL:
        return answers[["number", "event"]].to_numpy(dtype=float), schema.outputs, []
    if schema.task == NUMBERS:
        if list(answers) != ["number"]:
            raise InputError(
                f"{source}: the model predicts one number per row. Name its column with --target."
            )
        return answers["number"].to_numpy(dtype=float), schema.outputs, []
    if list(answers) == ["text"]:
        words = answers["text"].tolist()
        unseen = [
            word for word, place in zip(words, _places(words, schema.outputs), strict=True) if place < 0
        ]
        outputs = (*schema.outputs, *vocabulary(as_text(unseen)).words)
        y = _places(words, outputs)
    else:
        y, outputs = _label_sets(answers, schema)
        if schema.task == CLASSES:
            if others := int((y.sum(axis=1) != 1).sum()):
                raise InputError(f"{source}: {counted(others, 'row')} with several classes. Give each one.")
            y = y.argmax(axis=1)
    carriers = schema.task.output_rows(y, len(outputs))
    known = len(schema.outputs)
    if not (new := outputs[known:]):
        return y, outputs, []
    noun = schema.task.output_noun
    if not carriers[:known].any():
        raise NothingToScore(
            f"{source}: no row has a {noun} that the model knows. The rows have {listed(new)}, and the model "
            f"has {listed(schema.outputs)}. Spell them alike."
        )
    times = counted(carriers[known:].sum(), "time")
    return (
        y,
        outputs,
        [f"{source}: the model never saw the {noun} {listed(new)}. It counts as missed, {times}."],
    )


def unknown_labels(answers: pd.DataFrame, outputs: Sequence[str], schema: Schema) -> Array | None:
    """For each row and output, if there are any."""
    if schema.task != LABELS or not answers.isna().to_numpy().any():
        return None
    if schema.task.is_sparse:
        raise InputError("With so many labels, a row's answers must all be known. Fill in the empty cells.")
    gaps = _label_sets(answers.isna().astype(float), replace(schema, outputs=tuple(outputs)))[0]
    return gaps[:, : len(outputs)] > 0


def _label_sets(answers: pd.DataFrame, schema: Schema) -> tuple[Array, tuple[str, ...]]:
    names = list(label_names(answers))
    places = _places(names, schema.outputs)
    known = len(schema.outputs)
    if schema.task.is_sparse:
        new = np.flatnonzero((places < 0) & as_sparse(answers).any(axis=0))
        places[new] = known + np.arange(len(new))
        return as_sparse(answers, places, known + len(new)), (*schema.outputs, *(names[i] for i in new))
    values = answers.fillna(0).to_numpy() == 1
    if len(set(places[places >= 0].tolist())) < known:  # columns such as true_cat, for the label cat
        return align_truth(answers.fillna(0), schema.outputs, tags=False)[0].astype(
            LABEL_TYPE
        ), schema.outputs
    new = np.flatnonzero((places < 0) & values.any(axis=0))
    y = np.zeros((len(values), known), bool)
    np.logical_or.at(y.T, places[places >= 0], values.T[places >= 0])
    return np.hstack([y, values[:, new]]).astype(LABEL_TYPE), (*schema.outputs, *(names[i] for i in new))


def _places(words: Sequence[str], outputs: Sequence[str]) -> Array:
    """Negative for a word that is none of the outputs. 1.0 is the class 1."""
    places = category_codes(as_text(words), outputs)
    if (places < 0).any() and (known := plain_numbers(as_text(outputs))) is not None:
        numbers = pd.to_numeric(pd.Series(words), errors="coerce").to_numpy(dtype=float)
        by_value = {value: place for place, value in enumerate(known.tolist())}
        places = np.where(places < 0, [by_value.get(number, UNSEEN) for number in numbers.tolist()], places)
    return places
