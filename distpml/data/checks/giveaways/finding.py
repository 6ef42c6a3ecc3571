"""Runs every test in one pass, so that leaving out what it names raises no second question."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distpml.data.checks.giveaways.alone import classes_lie_apart, giveaways_alone, settles_by_cells
from distpml.data.checks.giveaways.giveaway import Giveaway
from distpml.data.checks.giveaways.measures import Answer, Probe, chance_of_link, left_by_cells
from distpml.data.checks.giveaways.outcomes import may_be_outcome_name, other_outcomes
from distpml.data.checks.giveaways.screening import Screen, are_numbers
from distpml.data.checks.giveaways.together import giveaways_together
from distpml.data.dataset import Dataset
from distpml.numerics.arrays import Array
from distpml.tasks.catalog import CLASSES, NUMBERS
from distpml.tasks.survival import Survival

_FEWEST_ROWS = 20
_MOST_ROWS = 5_000
_MOST_CELLS = 3_000_000
_LEFT_BY_GROUPS = 0.2
_LINKED = 0.001  # a p-value, over all columns


def find_giveaways(dataset: Dataset, beside: frozenset[str] = frozenset()) -> list[Giveaway]:
    """``beside`` names the features of the file of outcomes."""
    if isinstance(dataset.task, Survival):
        return _each_column_once([each for half in _halves(dataset) for each in find_giveaways(half, beside)])
    rows = _independent_rows(dataset)
    if len(rows) < _FEWEST_ROWS:
        return []
    screen = Screen(dataset.at(rows))
    found = [*screen.copies(), *screen.following_gaps()]
    if dataset.schema.named:  # of a bare matrix, a user could not say which column is known when
        suspects = beside | {c.name for c in dataset.schema.columns if may_be_outcome_name(c.name)}
        probes = screen.probes(first=suspects)
        is_of_outcomes = any(map(may_be_outcome_name, dataset.schema.answer_columns))
        with np.errstate(all="ignore"):
            for answer in screen.answers():
                if answer.is_telling:
                    found = _with_probes(found, probes, answer, beside, is_of_outcomes)
    return _each_column_once(found)


def _halves(dataset: Dataset) -> list[Dataset]:
    """Whether there was an event, and when: a column may give either away."""
    time, event = dataset.y.T
    halves = [
        (NUMBERS, ("time",), time),
        *[(CLASSES, ("censored", "event"), event.astype(int))] * (not event.all()),
    ]
    return [
        replace(dataset, schema=replace(dataset.schema, task=task, outputs=names), y=y)
        for task, names, y in halves
    ]


def _independent_rows(dataset: Dataset) -> Array:
    """A copy is no further evidence, and nor is another row of a subject that has one answer throughout."""
    facts = dataset.facts
    y = dataset.task.screened(dataset.y)
    rows = np.arange(len(y)) if facts.copies is None else np.unique(facts.copies, return_index=True)[1]
    if facts.groups is not None and y.ndim == 1 and np.ptp(y):
        firsts = np.sort(np.unique(facts.groups, return_index=True)[1])
        answer = Answer(y, is_number=are_numbers(y))
        if (
            len(firsts) >= _FEWEST_ROWS
            and left_by_cells(pd.factorize(facts.groups)[0], answer) < _LEFT_BY_GROUPS
        ):
            rows = firsts
    most = np.clip(_MOST_CELLS // len(dataset.schema.columns), _MOST_ROWS // 10, _MOST_ROWS)
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _with_probes(
    found: Sequence[Giveaway],
    probes: Sequence[Probe],
    answer: Answer,
    beside: frozenset[str],
    has_outcome: bool,
) -> list[Giveaway]:
    tested = probes
    if not answer.is_number and classes_lie_apart(probes, answer):
        tested = [probe for probe in probes if probe.is_category]
    new = list(giveaways_alone(tested, answer))
    rest = _without([*found, *new], tested)
    while together := list(
        giveaways_together(rest, answer)
    ):  # one of a pair stays, and may have another mate
        new += together
        left_out = {name for each in together for name in each.to_leave_out()}
        rest = [probe for probe in rest if probe.name not in left_out]
    others = _without([*found, *new], probes)
    # An answer that is made by a rule depends on nothing else.
    if new and any(chance_of_link(probe, answer) * len(others) < _LINKED for probe in others):
        new = [replace(each, may_be_rule=False) for each in new]
    sure = [each for each in (*found, *new) if not each.may_be_rule]
    outcomes = list(other_outcomes(probes, answer, beside, has_outcome or bool(sure)))
    return [*sure, *outcomes, *_at_one_remove(sure, probes), *_mates(sure, probes, answer), *found, *new]


def _at_one_remove(found: Sequence[Giveaway], probes: Sequence[Probe]) -> list[Giveaway]:
    """Columns that give away a giveaway, as the cause of death does that of being alive."""
    others = _without(found, probes)
    alone = {each.names[0] for each in found if len(each.names) == 1}
    known = [probe for probe in probes if probe.name in alone and probe.is_discrete and probe.cells.any()]
    return [
        Giveaway((probe.name,), "settles one of the others")
        for probe in others
        if any(settles_by_cells(probe, Answer(each.cells)) for each in known)
    ]


def _mates(found: Sequence[Giveaway], probes: Sequence[Probe], answer: Answer) -> list[Giveaway]:
    """Among other outcomes, a pair whose first column goes with the answer too has no honest half."""
    if all(len(each.names) > 1 for each in found):
        return []
    by_name = {probe.name: probe for probe in probes}
    return [
        Giveaway((name,), "goes with the answer, and settles it together with another of these")
        for each in found
        if len(each.names) == 2 and chance_of_link(by_name[each.names[0]], answer) < _LINKED
        for name in each.names
    ]


def _without(found: Sequence[Giveaway], probes: Sequence[Probe]) -> list[Probe]:
    names = {name for each in found for name in each.names}
    return [probe for probe in probes if probe.name not in names]


def _each_column_once(found: Sequence[Giveaway]) -> list[Giveaway]:
    named: set[str] = set()
    kept: list[Giveaway] = []
    for each in sorted(found, key=lambda each: (each.may_be_rule, len(each.names) == 2)):
        if not named.issuperset(each.names) and all(each.names != other.names for other in kept):
            kept.append(each)
            named.update(each.names if len(each.names) != 2 else ())
    return kept
