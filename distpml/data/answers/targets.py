"""One class or one number per row, and which of the two it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from distpml.data.answers.whole_numbers import guess_task
from distpml.errors import InputError, Note, Question
from distpml.numerics.arrays import Array
from distpml.tables.categories import ABSENT, UNSEEN, category_codes, vocabulary
from distpml.tables.limits import MAX_CATEGORIES, MAX_VALUE
from distpml.tables.numbers import NumberReader, plain_numbers
from distpml.tables.table import Table, as_text
from distpml.tables.words import folded, listed, quoted
from distpml.tables.yes_no import say_yes_and_no
from distpml.tasks.catalog import CLASSES, NUMBERS
from distpml.tasks.task import Task

_FEW_CLASSES = 20
_ABSURD = 1e15  # times the usual size: the other rows then vanish in rounding


@dataclass(frozen=True, eq=False)
class Answers:
    """What is to be learned."""

    task: Task
    outputs: tuple[str, ...]
    y: Array
    truth: Array | None = None
    warnings: tuple[str, ...] = ()
    unknown: Array | None = None
    unknown_truth: Array | None = None


def read_target(
    table: Table, name: str, reader: NumberReader, task: str | None, declared: bool
) -> pd.DataFrame:
    """The target as ``text``, and as ``number`` where every cell is one. Null marks a missing target."""
    text = table.text(name)
    numbers = np.full(table.rows, np.nan)
    may_be_numbers = task is None and not declared and pc.any(pc.match_substring_regex(text, r"\pN")).as_py()
    if task == NUMBERS or (may_be_numbers and reader.read(name).mostly_numbers):
        or_else = "name it in --missing" if task else "give --task classification if it is a class"
        numbers = reader.numbers(name, f"Correct the cell, or {or_else}.")
        if np.isinf(numbers).any():
            place = table.place(int(np.isinf(numbers).argmax()), name)
            raise InputError(f"{place}: the target is infinite. Replace it with a number, or remove the row.")
        _require_sane(table, name, numbers)
        missing = np.isnan(numbers)
    elif declared:
        missing = text.is_null().to_numpy(zero_copy_only=False)
    else:
        missing = category_codes(text, ()) == ABSENT
    return pd.DataFrame({"text": pd.Series(text, dtype="string[pyarrow]").mask(missing), "number": numbers})


def _require_sane(table: Table, name: str, numbers: Array) -> None:
    """A placeholder such as 1e300 would be all that a model learns."""
    sizes = np.abs(np.nan_to_num(numbers))
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
    if sizes.max(initial=0) > min(MAX_VALUE, max(usual, 1) * _ABSURD):
        row = int(sizes.argmax())
        raise InputError(
            f"{table.place(row, name)}: {numbers[row]:g} is out of all proportion to the other targets, "
            "or too large to compute with. Correct or empty the cell, or use another scale."
        )


def gaps_or_classes(table: Table, name: str, target: pd.DataFrame, task: str | None) -> list[str]:
    """NA may be North America, None a grade below 1, and "unknown" beside yes and no a gap."""
    numbers = target["number"].dropna().to_numpy()
    if task == NUMBERS or (len(numbers) and guess_task(numbers, name)[0] == NUMBERS):
        return []
    text = table.text(name)
    is_gap = target["text"].isna().to_numpy()
    gaps = text.filter(is_gap).drop_null().unique().to_pylist()
    classes = vocabulary(text.filter(~is_gap)).words
    odd = [word for word in classes if folded(word) in ("unknown", "missing")]
    if say_yes_and_no(classes):
        doubtful = odd
    elif plain_numbers(as_text(classes)) is not None:
        doubtful = [word for word in gaps if folded(word) in ("none", "nil")]
    else:
        doubtful = [word for word in gaps if folded(word) in ("na", "null")]
    where = f"{table.source}, column {quoted(name)}"
    if not doubtful:
        return [
            Note(f"{where}: {quoted(word)} is a class. If it is a gap, name it in --missing.") for word in odd
        ]
    question = Question(
        f"{where}: {listed(doubtful)} may be a class, or mark a row without one. For a class, give "
        f"--categories {quoted(name)}; for a gap, --missing {quoted(','.join(doubtful))}."
    )
    return [question]


def target_outcome(target: pd.DataFrame, name: str, task: str | None, declared: bool) -> Answers:
    numbers = target["number"].to_numpy(dtype=float)
    warnings: list[str] = []
    if task is None:
        task, warnings = (CLASSES, []) if np.isnan(numbers).any() else guess_task(numbers, name)
    if task == NUMBERS:
        return Answers(NUMBERS, (name,), numbers, warnings=tuple(warnings))
    text = as_text(target["text"].tolist())
    found = vocabulary(text, exact=declared)
    classes = sorted(found.words)
    if (values := plain_numbers(as_text(classes))) is not None:
        classes = [classes[place] for place in np.argsort(values, kind="stable")]
    check_classes(len(classes), len(text), name)
    warnings += found.warnings(f"Target {quoted(name)}")
    return Answers(CLASSES, tuple(classes), category_codes(text, classes), warnings=tuple(warnings))


def true_classes(cells: pd.Series, classes: Sequence[str]) -> Array:
    """ABSENT where the class is not known."""
    words = cells.fillna("").tolist()
    codes = category_codes(as_text(words), classes)
    if (codes == UNSEEN).any():
        raise InputError(
            f"--truth has {quoted(words[codes.argmin()])}, which the target never has. "
            f"Write one of {listed(classes)}, or ? where the class is unknown."
        )
    return codes


def check_classes(classes: int, rows: int, name: str) -> None:
    if classes < 2:
        raise InputError(
            f"Target {quoted(name)} has one class only, so there is nothing to learn. Check the column."
        )
    if classes > MAX_CATEGORIES or classes == rows > _FEW_CLASSES:
        raise InputError(
            f"Target {quoted(name)} has {classes:,} classes in {rows:,} rows, which is too many. "
            "Check the column: sets of labels need --labels, and quantities need --task regression."
        )
