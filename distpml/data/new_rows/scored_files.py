"""Files of new rows with their answers: a search's test set, or what `distpml evaluate` is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from distpml.data.answers.durations import beyond_these_rows, require_events
from distpml.data.answers.known_answers import as_targets, read_answers, unknown_labels
from distpml.data.answers.tag_sets import spread
from distpml.data.answers.true_labels import blank_truth
from distpml.data.assemble.fact_columns import FACT_ROLES, gather_facts, read_fact_columns
from distpml.data.assemble.join_files import Join, merge_answers
from distpml.data.assemble.roles import resolve_roles
from distpml.data.assemble.stack_files import Tables
from distpml.data.new_rows.columns import (
    MatchedTable,
    has_only_answers,
    match_file,
    model_request,
    require_features,
    require_view,
)
from distpml.data.new_rows.matrix import encode_tables, join_tables
from distpml.data.new_rows.novelty import Novelty
from distpml.data.review.votes import count_votes
from distpml.data.schema import Schema
from distpml.data.scored_rows import ScoredRows
from distpml.data.sources import Source
from distpml.errors import InputError, Note, NothingToScore
from distpml.tables.request import Finder, Names, Request, Roles
from distpml.tables.table import Table
from distpml.tables.words import counted, listed, quoted
from distpml.tasks.classes import Classes
from distpml.tasks.survival import Survival


@dataclass(frozen=True, eq=False)
class _AnsweredTable:
    """One file, and what it says of its rows beside their features."""

    table: Table
    view: str | None
    roles: Roles
    frames: dict[str, pd.DataFrame]  # by role; a target counts as "labels"


def scoring_request(request: Request, schema: Schema) -> Request:
    """A ``model_request`` that also names the answers, ids, groups and weights, by default as trained."""
    roles = request.roles
    if isinstance(schema.task, Survival):
        duration, event = schema.answer_columns[:1], schema.answer_columns[-1:]
        roles = replace(roles, target=roles.target or duration, event=roles.event or event)
    answers = roles.labels or roles.target or schema.answer_columns
    # Arrays and the first format record no columns. The outputs then name them, unless those are classes.
    if not answers and schema.named and not isinstance(schema.task, Classes):
        answers = schema.outputs
    # A stored array is asked for by its own name, and its columns are called name:0, name:1, …
    arrays = tuple({name.rpartition(":")[0] for name in answers if name.endswith(":0")})
    is_set = len(answers) > 1 or schema.task.has_candidates or bool(roles.labels)
    roles = replace(
        roles,
        labels=(*arrays, *answers) if is_set else (),
        target=() if is_set else answers,
        id=roles.id or _named(schema.id_column),
        group=roles.group or _named(schema.group_column),
        weight=roles.weight or _named(schema.weight_column),
        fold_column=(),
        views={},
    )
    return replace(model_request(request, schema), roles=roles, with_answers=True)


def _named(column: str | None) -> Names:
    return (column,) if column else ()


def read_scored_rows(
    tables: Tables,
    schema: Schema,
    request: Request,
    sources: Sequence[Source] = (),
    novelty: Novelty | None = None,
) -> ScoredRows:
    """The rows that have an answer, as the model's matrix and its targets.

    Args:
        tables: What ``read_tables`` made of the files.
        schema: The model's.
        request: A ``scoring_request``.
        sources: The files, unless the tables are rows held out of the training data.
        novelty: For one block among several: gathers the remarks on its cells, which are then left to the
            caller.
    """
    files = ", ".join(table.source for table, _ in tables)
    parts = [_read_answers(table, view, schema, request) for table, view in tables]
    join = join_tables([part.table for part in parts], [part.roles for part in parts])
    frames = _merged_frames(parts, join, files)
    answers = _answers_to_score(frames, request, files)
    if request.roles.event:
        answers = _with_events(answers, frames, request, files)
    known = answers.notna().any(axis=1).to_numpy()
    if not known.any():
        raise NothingToScore(
            f"{files}: no row has an answer to score against. Fill in the labels or the target."
        )

    own = Novelty(schema, unseen_categories=False)  # most test sets have some, and they are scored fairly
    matched = [_match(part, schema, sources) for part in parts]
    [rows] = encode_tables(matched, join.at(known), schema, request, novelty or own)

    y, outputs, on_answers = as_targets(answers[known], schema, files)
    warnings = [warning for table, _ in tables for warning in table.warnings]
    if isinstance(schema.task, Survival):
        require_events(y, request.roles.event[0], request.event_values)
        warnings += beyond_these_rows(y, schema.task.horizons.tolist(), files)
    warnings += [*join.warnings, *on_answers, *own.remarks()]
    if not known.all():
        left_out = counted((~known).sum(), "row")
        first = join.place(int(known.argmin()))
        hint = " If they have no labels, give --blank no." * (request.blank == "unknown")
        warnings.append(Note(f"Left out {left_out} with no answer; the first is {first}.{hint}"))
    for part in parts:
        if "truth" in part.frames:
            warnings += blank_truth(part.table, part.roles, part.frames["truth"], request)
    if request.roles.weight and "weight" not in frames:
        warnings.append(f"{files}: without the column {quoted(request.roles.weight[0])}, rows count alike.")

    exact_groups = any(name in part.roles.categories for part in parts for name in part.roles.group)
    facts = gather_facts({role: frame[known] for role, frame in frames.items()}, exact_groups)[0]
    unknown = unknown_labels(answers[known], outputs, schema)
    return ScoredRows(
        X=rows.X,
        y=y,
        outputs=outputs,
        is_truth="truth" in frames,
        facts=replace(facts, unknown=unknown, ids=rows.ids, source_rows=np.flatnonzero(known)),
        warnings=tuple(warnings),
        files=files if sources else "",
    )


def _read_answers(table: Table, view: str | None, schema: Schema, request: Request) -> _AnsweredTable:
    roles = resolve_roles(table, request.roles)
    if not (roles.labels or roles.target) and table.variables:
        roles = replace(roles, labels=table.roles.labels, target=table.roles.target)
    frames = {}
    if roles.annotator:
        table, _, agreed = count_votes(table, roles, request)
        frames["labels"] = _agreed_answers(agreed.answers, schema)
    elif names := roles.labels or roles.target:
        frames["labels"] = read_answers(table, names, schema, request)
    if roles.truth:
        frames["truth"] = read_answers(table, roles.truth, schema, request)
    frames |= read_fact_columns(table, roles, request)[0]
    return _AnsweredTable(table, view, roles, frames)


def _agreed_answers(answers: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """What the annotators agreed on. A label that nobody voted for is absent in every row with a vote."""
    if list(answers) == ["text", "number"]:
        return answers[["text"]]
    finder = Finder(list(answers))
    no = np.where(answers.isna().all(axis=1), np.nan, 0.0)
    return answers.assign(**{name: no for name in schema.outputs if not finder.named(name)})


def _merged_frames(parts: Sequence[_AnsweredTable], join: Join, files: str) -> dict[str, pd.DataFrame]:
    """What all the files say of the joined rows, by role."""
    merged = {}
    for role in ("labels", "truth", *FACT_ROLES):
        frames = [part.frames.get(role) for part in parts]
        if role in ("labels", "truth") and sum(role in part.frames for part in parts) > 1:
            # With a column for each tag, the files can be compared cell by cell.
            frames = [None if frame is None else spread(frame, files) for frame in frames]
        frame = merge_answers(join, frames, role)
        if frame is not None:
            merged[role] = frame
    return merged


def _answers_to_score(frames: dict[str, pd.DataFrame], request: Request, files: str) -> pd.DataFrame:
    answers = frames.get("truth", frames.get("labels"))
    if answers is None:
        wanted = listed(request.roles.labels or request.roles.target, 3) or "the labels or the target"
        raise InputError(
            f"{files}: there is nothing to score against. Add {wanted}, or a file with that and the ids. "
            "A list of ids alone needs the name of their column in its first line."
        )
    return answers


def _with_events(
    times: pd.DataFrame, frames: dict[str, pd.DataFrame], request: Request, files: str
) -> pd.DataFrame:
    if "event" not in frames:
        raise InputError(
            f"{files}: the column {listed(request.roles.event)} is missing. Add it, or give --event."
        )
    both = times.assign(event=frames["event"]["event"])
    return both.mask(both.isna().any(axis=1), axis=0)


def _match(part: _AnsweredTable, schema: Schema, sources: Sequence[Source]) -> MatchedTable:
    """Finds the model's columns in a table. It need have none if it gives answers, or is training data."""
    table = part.table
    is_given_as_view = any(source.view == part.view for source in sources)
    view = part.view if is_given_as_view or part.view in schema.declared_views else None
    source = Source(table.spans[0].source, view)
    is_optional = bool(part.frames) or not sources
    is_other_view = view not in (None, *schema.declared_views)
    if set(table.columns) <= part.roles.not_features() or (is_optional and is_other_view):
        return MatchedTable(table, ())
    if schema.form:  # which tells features from answers by the table's roles
        table = replace(table, roles=part.roles)
    require_view(source, schema)
    matched = match_file(table, source, schema)
    if not (is_optional or has_only_answers(matched, source, schema)):
        require_features(matched, source, schema)
    return matched
