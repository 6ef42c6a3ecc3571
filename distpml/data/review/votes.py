"""Several annotators' lines for each id, as one answer per id and a table of the annotators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from distpml.data.answers.labels import read_labels
from distpml.data.answers.renaming import with_renamed_classes
from distpml.data.answers.targets import gaps_or_classes, read_target, target_outcome
from distpml.data.assemble.fact_columns import FACT_ROLES
from distpml.data.assemble.id_spellings import find_ids
from distpml.data.assemble.roles import Part, read_part, resolve_roles
from distpml.data.dataset import Dataset
from distpml.data.review.ballots import Ballots
from distpml.errors import InputError, Note
from distpml.numerics.annotators import Consensus, class_consensus, tag_consensus
from distpml.numerics.arrays import Array
from distpml.tables.lines import one_row_per_id
from distpml.tables.numbers import NumberReader
from distpml.tables.request import Request, Roles
from distpml.tables.table import Table
from distpml.tables.words import counted, listed, quoted
from distpml.tasks.catalog import CLASSES


@dataclass(frozen=True, eq=False)
class _Lines:
    """The table of votes, with its ids and annotators numbered."""

    table: Table
    rows: Array  # each line's id, as a number in order of appearance
    ids: Array
    annotators: Array
    names: Array  # of the annotators


@dataclass(frozen=True, eq=False)
class Agreed:
    """The annotators' consensus, the votes behind it, and how reliable each annotator is."""

    answers: pd.DataFrame  # a row per id, as a file without votes would give them
    ids: Array
    ballots: Ballots
    annotators: pd.DataFrame
    warnings: Sequence[str]


def read_voted_parts(
    tables: Sequence[tuple[Table, str | None]], request: Request
) -> tuple[list[Part], Agreed]:
    """A part for each table, in which the table of votes has a row per id, with the agreed answer."""
    voting = [table for table, _ in tables if resolve_roles(table, request.roles).annotator]
    if len(voting) > 1:
        files = " and ".join(table.source for table in voting)
        raise InputError(
            f"{files} both have the --annotator column. Give the files of votes the same columns."
        )
    votes = voting[0]
    roles = resolve_roles(votes, request.roles)
    rows, remarks, agreed = count_votes(votes, roles, request)
    parts = []
    for table, view in tables:
        own = resolve_roles(table, request.roles)
        answers = (*own.labels, *own.target)
        if table is votes:
            table = rows
            notes = remarks
        else:
            note = Note(f"Left out {listed(answers)} of {table.source}: the votes give the answers.")
            notes = [note] if answers else []
        kept = {name: cells for name, cells in table.columns.items() if name not in answers}
        table = replace(table, columns=kept, roles=replace(table.roles, labels=(), target=(), annotator=()))
        part = read_part(table, view, replace(request, roles=_by_name(own, roles)))
        if own.annotator:
            part = replace(
                part,
                roles=replace(part.roles, labels=roles.labels, target=roles.target),
                answers={**part.answers, "labels" if roles.labels else "target": agreed.answers},
            )
            notes += agreed.warnings
        parts.append(replace(part, warnings=(*part.warnings, *notes)))
    return parts, agreed


def count_votes(table: Table, roles: Roles, request: Request) -> tuple[Table, list[str], Agreed]:
    """The table with a row per id and no votes, notes on that, and what the votes come to."""
    lines = _read_lines(table, roles)
    agreed = _agree_on_tags(lines, roles, request) if roles.labels else _agree_on_class(lines, roles, request)
    return *_rows_of(lines, roles), agreed


def with_votes(dataset: Dataset, agreed: Agreed) -> Dataset:
    assert dataset.ids is not None
    ballots = agreed.ballots.moved(find_ids(agreed.ids, dataset.ids))
    return replace(dataset, annotators=agreed.annotators, ballots=ballots)


def _by_name(own: Roles, votes: Roles) -> Roles:
    """The roles by column name. With the votes' columns gone, a place such as ``last`` would mean another."""
    return replace(own, labels=votes.labels, target=votes.target, annotator=())


def _read_lines(table: Table, roles: Roles) -> _Lines:
    if not roles.id:
        raise InputError(
            f"{table.source}: --annotator needs --id, the column that says which row a line is about."
        )
    if not roles.labels and not roles.target:
        raise InputError(
            f"{table.source} has the --annotator column, but not the votes. "
            "Name their column in this file with --labels or --target."
        )
    coded = []
    for role, name in (("id", roles.id[0]), ("annotator", roles.annotator[0])):
        codes, words = pd.factorize(table.text(name).to_numpy(zero_copy_only=False))
        if (codes < 0).any():
            place = table.place(int(codes.argmin()), name)
            raise InputError(f"{place}: the {role} is empty. Fill it in, or remove the line.")
        coded.append((codes, words))
    (rows, ids), (annotators, names) = coded
    if len(np.unique(rows * len(names) + annotators)) == rows.max() + 1:
        raise InputError(
            f"{table.source}: no id has votes from two annotators, so their reliability cannot be learned. "
            f"Check --id, or give --ignore {quoted(roles.annotator[0])} in place of --annotator."
        )
    return _Lines(table, rows, ids, annotators, names)


def _rows_of(lines: _Lines, roles: Roles) -> tuple[Table, list[str]]:
    skipped = {*roles.labels, *roles.target, *roles.annotator, *roles.ignore} - {*roles.id}
    needed = [name for role in ("truth", *FACT_ROLES) for name in getattr(roles, role)]
    table, differing = one_row_per_id(lines.table, lines.rows, skipped - {*needed})
    for name in (*needed, *roles.verified):
        if name in differing:
            raise InputError(
                f"{lines.table.place(differing[name], name)}: an earlier line of this id says otherwise. "
                "Only the votes may differ between an id's lines."
            )
    note = Note(f"Left out {listed(differing)}: it differs between the lines of an id.")
    return table, [note] if differing else []


def _agree_on_tags(lines: _Lines, roles: Roles, request: Request) -> Agreed:
    declared = roles.labels[0] in roles.categories
    frame, warnings = read_labels(lines.table, roles.labels, request, declared)
    # An annotator may give each of a row's tags a line of its own.
    grouped = frame.groupby([lines.rows, lines.annotators]).max().dropna(how="all")  # a ? is no vote
    rows, voted_on = pd.factorize(grouped.index.get_level_values(0).to_numpy())
    annotators = grouped.index.get_level_values(1).to_numpy()
    votes = grouped.to_numpy() == 1
    if request.task == CLASSES and (votes.sum(axis=1) == 1).all():
        votes = votes.argmax(axis=1)
        consensus = class_consensus(rows, annotators, votes, frame.shape[1])
        decided = np.eye(frame.shape[1])[consensus.decided]
    else:
        consensus = tag_consensus(rows, annotators, votes)
        decided = consensus.decided
    answers = pd.DataFrame(decided.astype(np.float32), voted_on, frame.columns).reindex(range(len(lines.ids)))
    answers = answers.where(frame.notna().groupby(lines.rows).any())
    ballots = Ballots(voted_on[rows], annotators, votes, tuple(frame.columns))
    return Agreed(answers, lines.ids, ballots, *_account(lines, rows, annotators, consensus, warnings))


def _agree_on_class(lines: _Lines, roles: Roles, request: Request) -> Agreed:
    table = with_renamed_classes(lines.table, roles.target, request.renames)
    name = roles.target[0]
    declared = name in roles.categories
    target = read_target(table, name, NumberReader(table, [name], request.decimal), request.task, declared)
    voted = np.flatnonzero(target["text"].notna())
    outcome = target_outcome(target.iloc[voted], name, request.task, declared)
    if outcome.task != CLASSES:
        raise InputError(
            f"{table.source}: votes are weighed for labels or classes, and {quoted(name)} is read as a "
            "quantity. Give --task classification if it holds classes, or else give each id its mean."
        )
    votes = pd.DataFrame({"row": lines.rows[voted], "annotator": lines.annotators[voted], "vote": outcome.y})
    votes = votes.drop_duplicates()
    if (again := votes.index[votes.duplicated(["row", "annotator"])]).size:
        raise InputError(
            f"{table.place(int(voted[again[0]]), name)}: this annotator gave this id another class on an "
            "earlier line. Keep one, or use --labels if a row may have several."
        )
    rows, voted_on = pd.factorize(votes["row"].to_numpy())
    annotators = votes["annotator"].to_numpy()
    consensus = class_consensus(rows, annotators, votes["vote"].to_numpy(), len(outcome.outputs))
    classes = pd.Series(np.array(outcome.outputs)[consensus.decided], voted_on, dtype="string[pyarrow]")
    answers = pd.DataFrame({"text": classes, "number": np.nan}).reindex(range(lines.rows.max() + 1))
    ballots = Ballots(voted_on[rows], annotators, votes["vote"].to_numpy(), outcome.outputs)
    doubts = [] if declared else gaps_or_classes(table, name, target, request.task)
    account = _account(lines, rows, annotators, consensus, [*doubts, *outcome.warnings])
    return Agreed(answers, lines.ids, ballots, *account)


def _account(
    lines: _Lines, rows: Array, annotators: Array, consensus: Consensus, warnings: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The table of annotators, least reliable first, and a note."""
    precision = consensus.precision
    recall = consensus.recall
    shared = np.bincount(annotators, np.bincount(rows)[rows] > 1).astype(int)
    table = pd.DataFrame(
        {
            "annotator": lines.names[: len(shared)],
            "reliability": precision if recall is None else 2 * precision * recall / (precision + recall),
            "rows": np.bincount(annotators),
            "shared_rows": shared,
            **({} if recall is None else {"precision": precision, "recall": recall}),
        }
    )
    table = table[table["rows"] > 0].sort_values("reliability", kind="stable", ignore_index=True)
    note = Note(
        f"{counted(len(rows), 'vote')} of {counted(len(table), 'annotator')} on "
        f"{counted(rows.max() + 1, 'row')} were weighed by each annotator's reliability."
    )
    return table, [*warnings, note]
