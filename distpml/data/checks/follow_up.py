"""A follow-up time and its status, in a table that is not read as a time to an event."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from distpml.data.assemble.roles import Part
from distpml.errors import Question
from distpml.tables.numbers import NumberReader
from distpml.tables.table import Table
from distpml.tables.words import MISSING_NUMBER, folded, name_words, quoted

_UNIT = re.compile(
    r"(fu|surv|os|pfs|dfs|rfs)?time|days?|weeks?|months?|years?|duration|follow|followup|survival"
)
_STATE = re.compile(r"f?status|fustat|events?|deaths?|dead|died|deceased|cens(or\w*)?|os|pfs|dfs|rfs|dss")
# These say no more than that the column is of the follow-up.
_PLAIN = re.compile(
    r"to|of|until|in|up|last|information|contact|seen|overall|surv|vital|os|fu|t|observed|deaths?|events?"
)
_FEWEST_TIMES = 10
_MOST_STATES = 3
_FILLED = 0.9  # a time that only the events have is no follow-up


def half_outcomes(parts: Sequence[Part], is_settled: bool) -> list[str]:
    """Where the target alone would pass over censoring. It is a question, unless the task ``is_settled``.

    Columns that are left out count too.
    """
    for part in parts:
        for target in part.roles.target:
            for time, status in _pairs(part.table):
                if target in (time, status):
                    return [_remark(target, time, status, is_settled)]
    return []


def outcomes_among(features: Collection[str], parts: Sequence[Part]) -> list[str]:
    """A warning for each pair that would help to predict something else."""
    return [
        f"{_pair(time, status)}, and are used as features. They are known only once the follow-up has "
        f"ended. To predict before that, add {shlex.join(['--ignore', f'{time},{status}'])}."
        for part in parts
        for time, status in _pairs(part.table)
        if time in features and status in features and not {time, status} & set(part.roles.keep)
    ]


def _pair(time: str, status: str) -> str:
    return f"{quoted(time)} and {quoted(status)} look like a follow-up time and its status"


def _remark(target: str, time: str, status: str, is_settled: bool) -> str:
    flags = shlex.join(["--duration", time, "--event", status])
    fault, task = (
        ("takes the time of a row without the event for the time of its event", "regression")
        if target == time
        else ("counts a row that was followed only briefly as free of the event", "classification")
    )
    said = f"{_pair(time, status)}. A model of {quoted(target)} alone ignores censoring: it {fault}."
    if is_settled:
        return f"{said} For the time to the event, replace --target and --task by {flags}."
    return Question(
        f"{said} For the time to the event, replace --target by {flags}. "
        f"To learn this column as it is, add --task {task}."
    )


def _pairs(table: Table) -> Iterator[tuple[str, str]]:
    words = {name: name_words(name) for name in table.columns}
    times = [name for name, own in words.items() if any(map(_UNIT.fullmatch, own))]
    states = [name for name, own in words.items() if any(map(_STATE.fullmatch, own))]
    for time in times:
        for status in states:
            is_pair = time != status and _subject(words[time]) == _subject(words[status])
            if is_pair and _holds_states(table, status) and _holds_times(table, time):
                yield time, status


def _subject(words: Sequence[str]) -> set[str]:
    """What the column is of: ``rfs`` for both ``rfs_event`` and ``days_to_rfs_event``."""
    idle = (_UNIT, _PLAIN, re.compile(r"f?status|fustat|dead|died|deceased|cens\w*"))
    return {word for word in words if not any(each.fullmatch(word) for each in idle)}


def _holds_states(table: Table, name: str) -> bool:
    values = {folded(cell) for cell in table.text(name).unique().drop_null()[:50].to_pylist()}
    return 2 <= len(values - MISSING_NUMBER) <= _MOST_STATES


def _holds_times(table: Table, name: str) -> bool:
    read = NumberReader(table, [name]).read(name)
    times = read.values[np.isfinite(read.values)]
    return len(times) >= _FILLED * table.rows and len(np.unique(times)) >= _FEWEST_TIMES and times.min() >= 0
