"""One table, with each of its columns put to its use."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from distpml.data.answers.durations import require_positive
from distpml.data.answers.labels import blank_meaning, doubtful_blanks, read_flags, read_labels
from distpml.data.answers.renaming import with_renamed_classes
from distpml.data.answers.tag_sets import label_names
from distpml.data.answers.targets import gaps_or_classes, read_target
from distpml.data.answers.true_labels import blank_truth
from distpml.data.assemble.fact_columns import read_fact_columns
from distpml.errors import InputError, Note, Question, suggest
from distpml.features.encoding import Features
from distpml.features.kinds.category import Category
from distpml.features.planner import Wishes, plan_features
from distpml.features.recognition import Chooser, choose_kind
from distpml.numerics.arrays import Array
from distpml.numerics.sparse_rows import are_many
from distpml.tables.numbers import NumberReader
from distpml.tables.request import CORRECTION, KIND_ROLES, ONE_COLUMN, ROLES, Finder, Request, Roles
from distpml.tables.table import Table
from distpml.tables.words import listed, quoted

ONLY_VIEW = "features"
OTHER_VIEW = "other"
_EXCLUSIVE = ("labels", "target", "event", "truth", "verified", "id", "annotator", "fold_column", "weight")


@dataclass(frozen=True, eq=False)
class Part:
    table: Table
    roles: Roles
    features: Features | None
    texts: Mapping[str, Array]
    answers: Mapping[str, pd.DataFrame]  # by role: labels, target, truth, verified, and the row facts
    id_column: str | None
    warnings: tuple[str, ...]
    comma_columns: tuple[str, ...]  # those that have decimal commas
    blank: str | None  # what its empty label cells say, if it has any


def check_patterns(tables: Sequence[Table], asked: Roles) -> None:
    """Every name that the user gave must be in some file."""
    finders = [Finder(list(table.columns), table.variables) for table in tables]
    known = [name for table in tables for name in table.variables or table.columns]
    faults = []
    for flag, patterns in asked.by_flag():
        for pattern in patterns:
            if not any(finder.find(pattern) for finder in finders):
                hint = suggest(pattern, known[:5000])
                if not any(table.named or table.variables for table in tables):
                    hint = (
                        f"No header was found, so columns are called 0 to {known[-1]}, and the last also -1."
                    )
                faults.append(f"no column matches {quoted(pattern)}, given for {flag}. {hint}")
    if faults:
        raise InputError(f"{', '.join(table.source for table in tables)}: {' Also, '.join(faults)}")


def resolve_roles(table: Table, asked: Roles) -> Roles:
    """The user's patterns as this table's column names, with the file's own roles as defaults."""
    finder = Finder(list(table.columns), table.variables)
    own = table.roles
    found = {role: finder.find_all(getattr(asked, role)) or getattr(own, role) for role in ROLES}
    ignored = set(found["ignore"]) | set(own.ignore)
    if asked.labels or asked.target:
        found["labels"] = finder.find_all(asked.labels)
        found["target"] = finder.find_all(asked.target)
    found["labels"], found["truth"] = (
        tuple(n for n in found[r] if n not in ignored) for r in ("labels", "truth")
    )
    # Labels that the user passed over would give the answer away as features.
    corrections = (name for name in table.columns if name.startswith(CORRECTION))
    found["ignore"] = (*ignored, *own.labels, *own.target, *own.truth, *own.id, *corrections)
    settled = {name for role in KIND_ROLES for name in found[role]}
    found["categories"] = (*found["categories"], *(name for name in own.categories if name not in settled))
    for role in ONE_COLUMN:
        if len(names := found[role]) > 1:
            raise InputError(
                f"{table.source}: {asked.flag_of(role)} takes one column, but matches {listed(names)}."
            )
    views = {view: finder.find_all(patterns) for view, patterns in asked.views.items()}
    views = {view: names for view, names in views.items() if names}
    exclusive = {asked.flag_of(role): found[role] for role in _EXCLUSIVE}
    kinds = {f"--{role}": found[role] for role in KIND_ROLES}
    keeping = {"--keep": found["keep"], "--ignore": finder.find_all(asked.ignore)}
    for uses in (exclusive, kinds, keeping, {f"--view {view}": names for view, names in views.items()}):
        for (first, ours), (second, theirs) in combinations(uses.items(), 2):
            if both := sorted(set(ours) & set(theirs)):
                raise InputError(
                    f"{table.source}: both {first} and {second} take {listed(both)}. Give each column to one."
                )
    if views and dict(views) != dict(own.views) and any(rows.any() for rows in table.absent.values()):
        raise InputError(
            f"{table.source}: the file marks its own missing views, so --view cannot regroup them."
        )
    return Roles(**found, views=views or own.views)


def read_part(table: Table, view: str | None, request: Request, choose: Chooser = choose_kind) -> Part:
    """``view`` names the columns that no other view takes."""
    roles = resolve_roles(table, request.roles)
    classes = (*roles.target, *roles.truth) if request.roles.target or roles.target else ()
    table = with_renamed_classes(table, classes, request.renames)
    taken = roles.not_features()
    view_of = {name: view for view, names in roles.views.items() for name in names if name not in taken}
    rest = [name for name in table.columns if name not in taken and name not in view_of]
    view_of |= dict.fromkeys(rest, view or (OTHER_VIEW if roles.views else ONLY_VIEW))
    if not view and OTHER_VIEW in roles.views:
        view_of = dict(sorted(view_of.items(), key=lambda item: item[1] == OTHER_VIEW))
    reader = NumberReader(table, [*view_of, *roles.target], request.decimal)
    wanted = {
        name
        for names in (*roles.views.values(), roles.keep, roles.text, roles.dates, roles.lists, roles.images)
        for name in names
    }
    wanted.update(Finder(list(table.columns), table.variables).find_all(request.roles.categories))
    wishes = Wishes(
        _kind_flags(table, roles, view_of),
        wanted,
        roles.views.keys(),
        view,
        request.date_order,
        request.encoders,
    )
    plan = plan_features(table, view_of, wishes, reader, choose)
    warnings = [*table.warnings, *plan.warnings]
    columns = plan.features.columns if plan.features else ()
    left_over = set(rest) if roles.views and not view else set()
    if others := [column.name for column in columns if column.name in left_over and not column.is_counted]:
        warnings.append(Note(f"No --view takes {listed(others)}, so they are the view {OTHER_VIEW!r}."))
    for name, patterns in request.roles.views.items():
        own = roles.views.get(name, ())
        if lost := [c for c in own if c in taken and (c in patterns or set(own) <= set(taken))]:
            warnings.append(f"--view {name} leaves out {listed(lost)}, which another flag takes.")

    answers, remarks = read_fact_columns(table, roles, request)
    warnings += remarks
    for role, names in (("labels", roles.labels), ("truth", roles.truth)):
        if role == "truth" and len(names) == 1 and (request.roles.target or roles.target):
            answers[role] = pd.DataFrame({"text": pd.Series(table.text(names[0]), dtype="string[pyarrow]")})
        elif names:
            declared = names[0] in roles.categories
            known = label_names(answers.get("labels", pd.DataFrame()))
            answers[role], remarks = read_labels(table, names, request, declared, known, are_many)
            warnings += remarks
            if role == "truth":
                warnings += blank_truth(table, roles, answers[role], request)
            else:
                warnings += doubtful_blanks(table, names, request)
    for name in roles.target:
        answers["target"] = read_target(table, name, reader, request.task, name in roles.categories)
        target = answers["target"]["text"]
        if request.roles.event:
            require_positive(table, name, answers["target"]["number"].to_numpy())
        if name not in roles.categories:
            warnings += gaps_or_classes(table, name, answers["target"], request.task)
        if not (table.named or table.variables or table.open_ended) and request.header is None:
            warnings += _lone_first_class(table, target)
    if roles.verified:
        flags = read_flags(table, roles.verified, "Mark checked rows with 1, and others with 0 or nothing.")
        answers["verified"] = pd.DataFrame({"verified": flags[:, 0]})
    id_column = roles.id[0] if roles.id else plan.id_column
    numbers = [*(column.name for column in columns), *roles.target, *roles.weight, *roles.order_by]
    commas = reader.comma_columns(numbers)
    blank = blank_meaning(table, roles.labels, request)
    return Part(table, roles, plan.features, plan.texts, answers, id_column, tuple(warnings), commas, blank)


def _kind_flags(table: Table, roles: Roles, features: Collection[str]) -> dict[str, str]:
    """Categories may also be answers or groups. Any other kind is of use only to a feature."""
    flags = {name: role for role in KIND_ROLES for name in getattr(roles, role)}
    for name, role in flags.items():
        if name not in features and role != Category.flag:
            raise InputError(
                f"{table.source}: --{role} names {quoted(name)}, which has another role and is no feature. "
                "Give the column to one flag."
            )
    return flags


def _lone_first_class(table: Table, target: pd.Series) -> list[str]:
    """A header that passed for a row leaves a class of its own."""
    counts = target.value_counts()
    first = target.iloc[0]
    if len(counts) < 3 or list(counts.index[counts == 1]) != [first if pd.notna(first) else None]:
        return []
    question = Question(
        f"{table.place(0)}: no other row has the target {quoted(first)}. "
        "If this row is a header, give --header yes, and if not, --header no."
    )
    return [question]


def qualified(part: Part) -> Part:
    """The part with its view's name before each feature's name, to tell it from other files' columns."""
    if part.features is None:
        return part
    columns = tuple(
        replace(c, name=f"{c.view}:{c.name.removeprefix(f'{c.view}:')}") for c in part.features.columns
    )
    names = {old.name: new.name for old, new in zip(part.features.columns, columns, strict=True)}
    texts = {names[name]: cells for name, cells in part.texts.items()}
    commas = tuple(names.get(name, name) for name in part.comma_columns)
    return replace(part, features=replace(part.features, columns=columns), texts=texts, comma_columns=commas)


def layout(part: Part) -> tuple[str, ...]:
    """All the columns of a file without a header, under the names that the schema knows them by."""
    columns = part.features.columns if part.features else ()
    known = {c.name.removeprefix(f"{c.view}:"): c.name for c in columns}
    return tuple(known.get(name, name if name == part.id_column else "") for name in part.table.columns)
