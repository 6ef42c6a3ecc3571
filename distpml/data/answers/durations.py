"""How long each row was followed, whether that ended in the event, and the times at which risks are given."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from distpml.data.answers.targets import Answers
from distpml.errors import InputError, Note
from distpml.numerics.arrays import Array
from distpml.tables.digits import digits
from distpml.tables.table import Table
from distpml.tables.words import FALSE, MISSING_NUMBER, TRUE, counted, folded, listed, name_words, quoted
from distpml.tasks.catalog import SURVIVAL
from distpml.tasks.survival import GRID

_HAPPENED = TRUE | {"1", "dead", "died", "death", "deceased", "event", "1:deceased"}
_CENSORED = FALSE | {"0", "alive", "living", "censored", "0:living"}
_OF_NO_EVENT = ("cens", "alive", "living", "surviv", "free")  # in such a column, 1 may mean either
_OF_EVENT = {"event", "status", "death", "dead", "died"}
# At the grid's end, so many rows are still followed.
_FEWEST_AT_RISK = 10
_LEAST_AT_RISK = 0.05


def require_positive(table: Table, name: str, times: Array) -> None:
    if (wrong := times <= 0).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.place(row, name)}: the duration is {times[row]:g}, and must be above 0. "
            f"{counted(wrong.sum(), 'row')} of this kind: correct the dates, or remove rows that were never "
            "followed. For an event on the first day, write half a day."
        )


def read_events(table: Table, name: str, values: Sequence[str]) -> tuple[Array, list[str]]:
    """1 for an event, 0 for a censored row and NaN for an empty cell; and warnings.

    ``values`` are those that the user named as the event, if any.
    """
    codes, words = pd.factorize(pd.Series(table.text(name), dtype="string[pyarrow]"))
    keys = list(map(_key, words))
    wanted = set(map(_key, values))
    known = {
        key: word for key, word in zip(keys, words, strict=True) if key in wanted or key not in MISSING_NUMBER
    }
    where = f"{table.source}, column {quoted(name)}"
    if not values:
        _require_plain(known, name, where)
    meanings = [float(key in (wanted or _HAPPENED)) if key in known else np.nan for key in keys]
    others = [word for key, word in known.items() if key not in wanted]
    competing = (
        f"{where}: {listed(others)} all count as censored. If one of them rules the event out, as a death of "
        "another cause does, the risks are those of a world without it, and higher than the real ones."
    )
    return np.array([*meanings, np.nan])[codes], [competing] * (bool(values) and len(others) > 1)


def _key(word: str) -> str:
    return folded(word).removesuffix(".0").removesuffix(",0")


def _require_plain(known: dict[str, str], name: str, where: str) -> None:
    flag = f"--event {quoted(f'{name}=VALUE')}"
    if not known.keys() <= _HAPPENED | _CENSORED:
        many = " The others count as censored, unless you name them in --missing." * (len(known) > 2)
        raise InputError(
            f"{where} has {counted(len(known), 'value')}: {listed(sorted(known.values()))}. Say which is the "
            f"event, with {flag}.{many}"
        )
    words = name_words(name)
    is_inverted = any(word.startswith(_OF_NO_EVENT) for word in words) and _OF_EVENT.isdisjoint(words)
    if is_inverted and known.keys() <= TRUE | FALSE | {"0", "1"}:
        raise InputError(
            f"{where}: by its name, {listed(sorted(known.values()))} could be read either way. Say which is "
            f"the event, with {flag}."
        )


def survival_outcome(y: Array, name: str, values: Sequence[str], horizons: Sequence[float]) -> Answers:
    time, event = y.T
    require_events(y, name, values)
    grid = time_grid(time, event)
    remarks: list[str] = []
    if not horizons:
        horizons = [usual_horizon(y, grid)]
        remarks.append(note_on_horizon(horizons[0]))
    else:
        require_followed(horizons, *follow_up_of(y))
    for horizon in horizons:
        if (left := int(np.sum(time > horizon))) < _FEWEST_AT_RISK:
            remarks.append(f"Only {counted(left, 'row')} went beyond {horizon:g}, so risks there are unsure.")
    outputs = time_names([*dict.fromkeys(horizons), *grid])
    return Answers(SURVIVAL.with_outputs(outputs), outputs, y, warnings=tuple(remarks))


def usual_horizon(y: Array, grid: Array) -> float:
    """A round time, by which about half of the events have happened."""
    first_event, longest = follow_up_of(y)
    horizon = float(f"{grid[GRID // 2]:.2g}")
    return horizon if first_event <= horizon < longest else float(grid[0])


def note_on_horizon(horizon: float) -> Note:
    return Note(f"Risks are given at the time {horizon:g}. For another, give --horizon.")


def require_events(y: Array, name: str, values: Sequence[str]) -> None:
    if not y[:, 1].any():
        cause = f"is ever {listed(values)}" if values else "marks an event"
        raise InputError(
            f"No row of {quoted(name)} {cause}, so there are no events. Check the column, and "
            f"name the event's value as it is written there: --event {quoted(f'{name}=VALUE')}."
        )


def follow_up_of(y: Array) -> tuple[float, float]:
    """The time of the first event, and the longest."""
    return float(y[y[:, 1] > 0, 0].min()), float(y[:, 0].max())


def beyond_these_rows(y: Array, horizons: Sequence[float], files: str) -> list[str]:
    """A warning for rows that are to be scored. Another unit of time is the likeliest cause."""
    first, longest = follow_up_of(y)
    return [
        f"{files}: these rows have events from {first:g} and are followed up to {longest:g}, so they cannot "
        f"judge the risk at {horizon:g}. Check that their times are in the model's unit."
        for horizon in horizons
        if not first <= horizon < longest
    ]


def time_grid(time: Array, event: Array) -> Array:
    """Times with as many events between each two, up to where few rows are still followed."""
    last = np.sort(time)[-min(max(_FEWEST_AT_RISK, int(_LEAST_AT_RISK * len(time))), len(time))]
    events = np.sort(time[event > 0])
    early = events[: max(np.searchsorted(events, last, side="right"), 1)]
    return np.quantile(early, np.arange(1, GRID + 1) / GRID, method="lower")


def time_names(times: Sequence[float]) -> tuple[str, ...]:
    return tuple(np.format_float_positional(float(time), trim="-") for time in times)


def require_followed(horizons: Sequence[float], first_event: float = 0.0, longest: float = np.inf) -> None:
    for horizon in horizons:
        if not horizon > 0:
            raise InputError(f"--horizon is a time above 0, not {horizon:g}.")
        if horizon >= longest:
            raise InputError(
                f"--horizon {horizon:g} is beyond the follow-up, which ends at {digits(longest, 6)}, so no "
                "risk can be learned for it. Give an earlier time, in the unit of --duration."
            )
        if horizon < first_event:
            raise InputError(
                f"--horizon {horizon:g} is before the first event, at {digits(first_event, 6)}, so every "
                "risk would be 0. Give a later time, in the unit of --duration."
            )
