"""What the files hold, as one Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distpml.data.answers.durations import follow_up_of, survival_outcome
from distpml.data.answers.labels import align_truth
from distpml.data.answers.tag_columns import holds_tags
from distpml.data.answers.tag_sets import LABEL_TYPE, as_sparse, holds_sets, label_names, spread
from distpml.data.answers.targets import Answers, target_outcome, true_classes
from distpml.data.answers.true_labels import crossed_columns, unknown_truth_notes
from distpml.data.assemble.fact_columns import FACT_ROLES, gather_facts
from distpml.data.assemble.join_files import merge_answers
from distpml.data.assemble.roles import Part, layout, qualified
from distpml.data.assemble.stack_files import join_parts
from distpml.data.dataset import Dataset, Pool
from distpml.data.row_facts import RowFacts
from distpml.data.schema import SPELLINGS, Schema
from distpml.errors import InputError, Note, only_notes
from distpml.features.encoding import side_by_side
from distpml.numerics.arrays import Array
from distpml.tables.categories import category_codes
from distpml.tables.matrices import canonical, narrowest
from distpml.tables.request import Request
from distpml.tables.table import as_text
from distpml.tables.words import counted, listed
from distpml.tasks.catalog import CANDIDATE_CLASSES, CLASSES, LABELS, MANY_LABELS


def assemble(name: str, parts: Sequence[Part], request: Request) -> Dataset:
    files = ", ".join(part.table.source for part in parts)
    task = request.task
    join = join_parts(parts)
    if not _may_stay_sparse(parts, request):
        parts = [
            replace(p, answers={role: spread(own, files) for role, own in p.answers.items()}) for p in parts
        ]
    answers = {
        role: merged
        for role in ("labels", "target", "truth", "verified", *FACT_ROLES)
        if (merged := merge_answers(join, _answers(parts, role), role)) is not None
    }
    warnings = [*(warning for part in parts for warning in part.warnings), *join.warnings]

    if "labels" in answers:
        known = np.any(
            [rows >= 0 for p, rows in zip(parts, join.rows, strict=True) if p.roles.labels], axis=0
        )
        known &= answers["labels"].notna().any(axis=1).to_numpy() | answers["labels"].empty
        if task == CLASSES:
            known &= (answers["labels"] == 1).any(axis=1).to_numpy()
    elif "target" in answers:
        known = answers["target"]["text"].notna().to_numpy()
        if "event" in answers:
            known = known & answers["event"]["event"].notna().to_numpy()
    else:
        names = listed((name for part in parts for name in part.table.variables or part.table.columns), 12)
        raise InputError(
            f"{files}: say what to learn, with --labels COLS or --target COL, or with --duration and "
            f"--event. There are {names}."
        )
    if known.sum() < 2:
        raise InputError(
            f"{files}: {counted(known.sum(), 'row')} with a target or labels is too few to learn from."
        )
    of_all_rows = answers
    if not known.all():
        warnings.append(
            Note(
                f"The data has {counted((~known).sum(), 'unlabelled row')}, whose "
                f"{'labels are' if 'labels' in answers else 'target is'} unknown; the first is "
                f"{join.place(int(known.argmin()))}."
            )
        )
        answers = {role: frame[known] for role, frame in answers.items()}
    outcome = (
        _label_outcome(parts, answers, task)
        if "labels" in answers
        else _target_outcome(parts, answers, request)
    )

    warnings += unknown_truth_notes(outcome.unknown_truth)

    names_used = [column.name for part in parts if part.features for column in part.features.columns]
    if not names_used:
        remedy = "To use a column as text, name it in --text. Images need --encoder."
        raise InputError(" ".join([f"{files}: no column is left to use as a feature.", *warnings, remedy]))
    if len(set(names_used)) < len(names_used):
        parts = [qualified(part) for part in parts]
    whole = len(parts) == 1 and known.all()
    views = [(p.features, rows) for p, rows in zip(parts, join.rows, strict=True) if p.features]
    features = side_by_side([own if whole else own.at(rows[known]) for own, rows in views])
    schema = Schema(
        outcome.task,
        features.columns,
        outcome.outputs,
        named=all(part.table.named for part in parts if part.features),
        id_column=next((part.id_column for part in parts if part.id_column), None),
        layouts=tuple(layout(part) for part in parts if not part.table.named and not part.table.variables),
        answer_columns=tuple(
            dict.fromkeys(
                n for role in ("labels", "target", "event") for p in parts for n in getattr(p.roles, role)
            )
        ),
        follow_up=follow_up_of(outcome.y) if "event" in answers else (),
        group_column=next((name for part in parts for name in part.roles.group), None),
        spellings=_spellings(parts, request),
        weight_column=next((name for part in parts for name in part.roles.weight), None),
        comma_columns=tuple(dict.fromkeys(name for part in parts for name in part.comma_columns)),
        separators=tuple(sorted({part.table.separator for part in parts} - {""})),
        encoding=request.encoding,
    )
    if len(set(schema.view_names)) != features.hidden.shape[1] or _share_a_view(parts):
        raise InputError(f"{files}: several files hold a view of the same name. Give each view to one file.")
    X = narrowest(
        canonical(features.X, schema.view_sizes, features.hidden, as_sparse=schema.has_counts or None)
    )
    exact_groups = any(name in part.roles.categories for part in parts for name in part.roles.group)
    facts, remarks = gather_facts(answers, exact_groups)
    texts = {
        name: np.where(rows >= 0, cells[rows], "")
        for part, rows in zip(parts, join.rows, strict=True)
        for name, cells in part.texts.items()
    }
    pool = None
    if not known.all():
        others = side_by_side([own.at(rows[~known]) for own, rows in views])
        pool = Pool(
            canonical(
                others.X, schema.view_sizes, others.hidden, as_sparse=not isinstance(X, np.ndarray)
            ).astype(X.dtype),
            replace(_pool_facts(of_all_rows, known, exact_groups), ids=join.ids, texts=texts).at(~known),
        )
    facts = replace(
        facts,
        ids=None if join.ids is None else join.ids[known],
        verified=answers["verified"]["verified"].to_numpy() == 1 if "verified" in answers else None,
        unknown=outcome.unknown,
        unknown_truth=outcome.unknown_truth,
        source_rows=None if known.all() else np.flatnonzero(known),
        texts={name: cells[known] for name, cells in texts.items()},
    )
    return Dataset(
        name,
        replace(schema, sparse=not isinstance(X, np.ndarray)),
        X,
        outcome.y,
        truth=outcome.truth,
        facts=facts,
        warnings=tuple(dict.fromkeys([*warnings, *outcome.warnings, *remarks])),
        pool=pool,
        excluded=tuple(dict.fromkeys(name for part in parts for name in _excluded(part))),
    )


def _excluded(part: Part) -> list[str]:
    """The columns that are no features, and have no other use either."""
    used = {
        column.name.removeprefix(f"{column.view}:")
        for column in (part.features.columns if part.features else ())
    }
    used |= {*replace(part.roles, ignore=()).not_features(), part.id_column or ""}
    return [name for name in part.table.columns if name not in used and not part.table.variables]


def _pool_facts(answers: dict[str, pd.DataFrame], known: Array, exact_groups: bool) -> RowFacts:
    """Of all rows. The file of answers often holds the weights too, so an unlabelled row may lack one."""
    weights = {role: frame.fillna(frame[known].mean()) for role, frame in answers.items() if role == "weight"}
    return replace(gather_facts(answers | weights, exact_groups)[0], source_rows=np.arange(len(known)))


def _spellings(parts: Sequence[Part], request: Request) -> dict[str, Any]:
    blank = request.blank or next((part.blank for part in parts if part.blank), None)
    settled = replace(request, blank=blank)
    return {name: getattr(settled, name) for name in SPELLINGS if getattr(settled, name)}


def _may_stay_sparse(parts: Sequence[Part], request: Request) -> bool:
    """Labels from several files are compared cell by cell, and true labels in columns paired by position."""
    labels, truths = ([part for part in parts if role in part.answers] for role in ("labels", "truth"))
    if request.task == CLASSES or len(labels) != 1 or len(truths) > 1:
        return False
    return holds_sets(labels[0].answers["labels"]) and all(_has_tags(part, "truth") for part in truths)


def _has_tags(part: Part, role: str) -> bool:
    """Whether its cells name tags, and are no column for each label."""
    names = getattr(part.roles, role)
    return len(names) == 1 or (part.table.columns.keys() >= set(names) and holds_tags(part.table, names))


def _share_a_view(parts: Sequence[Part]) -> bool:
    views = [{column.view for column in part.features.columns} for part in parts if part.features]
    return sum(map(len, views)) > len(set().union(*views))


def _answers(parts: Sequence[Part], role: str) -> list[pd.DataFrame | None]:
    """Each file's answers. A column of tags says no to the tags that only other files use."""
    frames = [part.answers.get(role) for part in parts]
    given = [frame for frame in frames if frame is not None]
    is_set = role in ("labels", "truth") and any(part.roles.labels for part in parts)
    if is_set and len(given) > 1 and all(_has_tags(p, role) for p in parts if role in p.answers):
        tags = list(dict.fromkeys(tag for frame in given for tag in frame.columns))
        return [
            None
            if frame is None
            else frame.reindex(columns=tags, fill_value=0.0).mask(frame.isna().any(axis=1), axis=0)
            for frame in frames
        ]
    return frames


def _target_outcome(parts: Sequence[Part], answers: dict[str, pd.DataFrame], request: Request) -> Answers:
    task = request.task
    if "event" in answers:
        y = np.column_stack([answers["target"]["number"], answers["event"]["event"]]).astype(float)
        name = next(name for part in parts for name in part.roles.event)
        return survival_outcome(y, name, request.event_values, request.horizons)
    if task == LABELS:
        raise InputError("A target is one class or number per row. For sets of labels use --labels.")
    roles = next(part.roles for part in parts if part.roles.target)
    outcome = target_outcome(answers["target"], roles.target[0], task, roles.target[0] in roles.categories)
    if "truth" not in answers:
        return outcome
    if outcome.task != CLASSES or list(answers["truth"]) != ["text"]:
        raise InputError(
            "--truth gives the true labels behind --labels, or one column of true classes, "
            "and has no other use beside a target."
        )
    truth = true_classes(answers["truth"]["text"], outcome.outputs)
    return replace(outcome, truth=truth.clip(min=0), unknown_truth=_if_any(truth < 0))


def _if_any(marks: Array) -> Array | None:
    return marks if marks.any() else None


def _label_outcome(parts: Sequence[Part], answers: dict[str, pd.DataFrame], task: str | None) -> Answers:
    labels = answers["labels"]
    warnings: list[str] = []
    names = label_names(labels)
    y = as_sparse(labels) if holds_sets(labels) else (labels.to_numpy() == 1).astype(LABEL_TYPE, order="C")
    if task not in (None, LABELS, CLASSES):
        raise InputError(
            f"--task {task} needs one answer per row, but this data has sets of labels. Drop --task."
        )
    if len(names) < 2 or not y.any():
        raise InputError(
            "There are fewer than two different labels, or no row has any. Check the columns in --labels, "
            "or give --target for a single yes or no."
        )
    if holds_sets(labels):
        return _many_labels(Answers(MANY_LABELS, names, y, warnings=tuple(warnings)), answers.get("truth"))
    unknown = labels.isna().to_numpy() & (task != CLASSES)
    if unknown.any():
        warnings.append(
            Note(
                f"{counted(unknown.sum(), 'unknown label')} in {counted(unknown.any(axis=1).sum(), 'row')}: "
                "left out of training and scoring. If an empty cell means no, give --blank no."
            )
        )
    truth = unknown_truth = None
    if "truth" in answers:
        tags = any(_has_tags(part, "truth") for part in parts)
        cells, remarks = align_truth(answers["truth"], names, tags=tags)
        truth = (cells == 1).astype(LABEL_TYPE, order="C")
        unknown_truth = _if_any(np.isnan(cells))
        warnings += remarks
        if only_notes(remarks):  # which says that the columns were paired by position
            warnings += crossed_columns(y, cells)
    outcome = Answers(LABELS, names, y, truth, tuple(warnings), _if_any(unknown), unknown_truth)
    return outcome if task in (None, LABELS) else _one_true(outcome)


def _many_labels(labels: Answers, truth: pd.DataFrame | None) -> Answers:
    if truth is None:
        return labels
    names = np.array(label_names(truth), dtype=object)
    places = category_codes(as_text(names.tolist()), labels.outputs)
    if (places < 0).all():
        raise InputError(
            f"--truth has nothing for the labels {listed(labels.outputs)}. Give both the same names."
        )
    extra = [f"The true labels {listed(names[places < 0])} are given to no row, and are not scored."]
    warnings = (*labels.warnings, *extra * bool((places < 0).any()))
    return replace(
        labels,
        truth=as_sparse(truth, places, len(labels.outputs)),
        unknown_truth=_if_any(truth.isna().any(axis=1).to_numpy()),
        warnings=warnings,
    )


def _one_true(labels: Answers) -> Answers:
    """Plain classes where every row has a single candidate."""
    y = labels.y
    truth = labels.truth
    is_open = np.zeros(len(y), bool)
    if truth is not None and labels.unknown_truth is not None:
        is_open = np.any(labels.unknown_truth, axis=1) & ~np.any(truth, axis=1)
    if truth is not None and (others := int((truth[~is_open].sum(axis=1) != 1).sum())):
        raise InputError(
            f"With --task classification one label of each row is true, but --truth has none or several in "
            f"{counted(others, 'row')}. Correct them, or drop --task."
        )
    if (y.sum(axis=1) > 1).any():
        return replace(labels, task=CANDIDATE_CLASSES, unknown_truth=_if_any(is_open))
    used = y.any(axis=0) if truth is None else (y | truth).any(axis=0)
    classes = tuple(np.array(labels.outputs, object)[used])
    true = None if truth is None else truth[:, used].argmax(axis=1)
    return Answers(CLASSES, classes, y[:, used].argmax(axis=1), true, labels.warnings, None, _if_any(is_open))
