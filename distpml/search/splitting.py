"""How a search's rows are split: what the user asked for, what the data's size suggests, and the record."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from distpml.data.answers.durations import note_on_horizon, time_grid, time_names, usual_horizon
from distpml.data.dataset import Dataset
from distpml.errors import InputError, Question
from distpml.evaluation.folds import HELD, Folds
from distpml.evaluation.splits import Division, Split, divide, fold_names, given_division
from distpml.numerics.arrays import Array
from distpml.run.folder import MANIFEST, RunFolder
from distpml.search.settings import Settings
from distpml.tables.words import counted, listed, quoted
from distpml.tasks.survival import Survival

USUAL_FOLDS = 5
USUAL_HOLDOUT = 0.2
# For a holdout: a fifth of fewer says too little.
_FEWEST_ROWS = 500
_FEWEST_GROUPS = 50
_FEWEST_EVENTS = 500  # a hundred are the least for judging a model (Collins et al., 2016)
_MOST_LEFT_OUT = 10  # groups, that each become a fold


@dataclass(frozen=True)
class Scheme:
    folds: int
    holdout: float
    too_small: bool = False  # for the holdout that it would have had by default
    few_events: bool = False  # and only for that reason


def choose_scheme(dataset: Dataset, settings: Settings) -> Scheme:
    facts = dataset.facts
    folds = settings.folds
    holdout = settings.holdout
    if dataset.test and holdout:
        raise InputError("The test rows take the place of a holdout. Leave out --holdout.")
    if dataset.population and not dataset.test and (holdout == 0 or settings.splits):
        raise InputError(
            "A model of all rows is judged on the sample's holdout. Keep one, or give --sample all."
        )
    if settings.repeats > 1 and (facts.times is not None or facts.folds is not None or settings.splits):
        raise InputError("--repeats draws the folds anew, and these are fixed by the data. Leave it out.")
    if settings.splits:
        return Scheme(len(settings.splits), 0.0)
    if facts.folds is not None:
        if folds not in (None, count := len(fold_names(facts.folds))):
            raise InputError(f"--fold-column has {counted(count, 'fold')}, not {folds}. Leave out --folds.")
        return Scheme(count, holdout or 0.0)
    groups = facts.group_count or len(dataset.y)
    by_time = facts.times is not None  # the latest rows then show how the model ages, however few they are
    too_small = not by_time and (len(dataset.y) < _FEWEST_ROWS or groups < _FEWEST_GROUPS)
    is_event = dataset.task.is_event(dataset.y if facts.given is None else facts.given, len(dataset.outputs))
    few_events = is_event is not None and int(is_event.sum()) < _FEWEST_EVENTS
    few_events &= not (too_small or by_time or dataset.population or _had_a_holdout(settings))
    too_small = (too_small or few_events) and holdout is None and not dataset.test
    if holdout is None:
        holdout = 0.0 if too_small or dataset.test else USUAL_HOLDOUT
    one_each = facts.groups is not None and 2 <= groups <= _MOST_LEFT_OUT and not holdout and not by_time
    folds = folds or (_groups_to_score(dataset, settings) if one_each else USUAL_FOLDS)
    if settings.repeats > 1 and one_each and folds == groups:
        raise InputError(
            f"Each of the {groups} groups is a fold, so repeats would be alike. Leave out --repeats."
        )
    return Scheme(folds, holdout, too_small, too_small and few_events)


def _had_a_holdout(settings: Settings) -> bool:
    """A run that is resumed keeps its split."""
    manifest = RunFolder(settings.out).read(MANIFEST) if settings.out and settings.out.is_dir() else None
    return bool(manifest and manifest["identity"]["holdout"])


def _groups_to_score(dataset: Dataset, settings: Settings) -> int:
    """Each is a fold. One that has no score of its own, such as a site without events, joins another."""
    task, groups = dataset.task, dataset.facts.groups
    assert groups is not None and dataset.facts.group_count
    metric = task.metric(settings.metric)
    answers = (dataset.y[np.flatnonzero(groups == group)] for group in np.unique(groups))
    scored = sum(np.isfinite(metric.compute(y, task.perfect(y, len(dataset.outputs)))) for y in answers)
    return int(np.clip(scored, 2, dataset.facts.group_count))


def draw(dataset: Dataset, settings: Settings, scheme: Scheme) -> Division:
    if settings.splits:
        return given_division(dataset, [Split(train, test) for train, test in settings.splits])
    return divide(dataset, scheme.folds, scheme.holdout, settings.seed, settings.repeats)


def without_times_of(holdout: Array, dataset: Dataset) -> Dataset:
    """Fits depend on the times at which risks are given, so the holdout's events may not place them."""
    task = dataset.task
    if not (isinstance(task, Survival) and len(holdout)):
        return dataset
    y = np.delete(dataset.y, holdout, axis=0)
    grid = time_grid(*y.T)
    horizons = task.horizons.tolist()
    notes = list(dataset.notes)
    if (note := note_on_horizon(horizons[0])) in notes:  # the user named none
        horizons = [usual_horizon(y, grid)]
        notes[notes.index(note)] = note_on_horizon(horizons[0])
    outputs = time_names([*horizons, *grid])
    schema = replace(dataset.schema, task=task.with_outputs(outputs), outputs=outputs)
    return replace(dataset, schema=schema, notes=tuple(notes))


def straddling_groups(dataset: Dataset) -> list[str]:
    """Asks about groups that the user's own folds cut through."""
    facts = dataset.facts
    if facts.folds is None or facts.group_names is None:
        return []
    counts = pd.Series(facts.folds).groupby(facts.group_names).nunique().drop("", errors="ignore")
    if not len(names := counts.index[counts > 1]):
        return []
    return [
        Question(
            f"--fold-column cuts through {counted(len(names), 'group')} of "
            f"{quoted(dataset.schema.group_column or '')}, which would flatter the scores: {listed(names)}. "
            "Leave out --fold-column, and the folds keep them whole. If new rows are of the same groups, "
            "name that column in --keep and not in --group."
        )
    ]


def splits_table(dataset: Dataset, folds: Folds) -> pd.DataFrame:
    """splits.csv"""
    facts = dataset.facts
    test = dataset.test
    table = pd.DataFrame({"row": dataset.places})
    table["id"] = facts.ids
    names = ["part", *(f"part_{repeat}" for repeat in range(2, folds.repeats + 1))]
    for repeat, name in enumerate(names):
        parts = folds.parts_in(repeat)
        table[name] = np.where(parts == HELD, "holdout", parts.astype(str))
    if facts.folds is not None:
        table["fold"] = facts.folds
    if test is None:
        return table
    held = pd.DataFrame(
        {"row": test.facts.source_rows, "id": test.facts.ids, **dict.fromkeys(names, "holdout")}
    )
    if test.files:
        return pd.concat([table, held.assign(file=test.files)], ignore_index=True)
    return pd.concat([table, held]).sort_values("row", ignore_index=True)
