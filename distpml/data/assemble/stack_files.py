"""Reads the files, and stacks those that are more rows of one table. The others are views."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import TypeAlias

import numpy as np

from distpml.data.assemble.id_spellings import find_ids
from distpml.data.assemble.join_files import Join, join_by_id, join_by_position, require_matches
from distpml.data.assemble.roles import Part, resolve_roles
from distpml.data.assemble.shared_ids import is_informative, line_up, require_same_order, shared_ids
from distpml.data.assemble.tag_lines import one_line_per_id
from distpml.data.sources import Source, view_names, with_columns
from distpml.errors import InputError, Note
from distpml.readers.annotations.items import by_item
from distpml.readers.annotations.lines import as_votes
from distpml.tables.numbers import plain_numbers
from distpml.tables.request import Finder, Request
from distpml.tables.row_names import only_count, row_names
from distpml.tables.table import Table, collect, stack
from distpml.tables.words import is_id_name, listed, quoted

Tables: TypeAlias = list[tuple[Table, str | None]]  # each with the name of its view


def read_tables(sources: Sequence[Source], request: Request) -> Tables:
    """Files that only add rows become one table. The others are given the id that they share, if any."""
    tables = _read_stacked(sources, request)
    views = [table for table, _ in tables]
    roles = [resolve_roles(table, request.roles) for table in views] if len(views) > 1 else []
    names = None if all(own.id for own in roles) else shared_ids(views, roles)
    are_words = names is not None and plain_numbers(views[0].text(names[0])) is None
    if names is None or (are_words and not request.roles.id and line_up(views, names)):
        return tables if request.roles.id else with_row_names(tables)
    if not all(table.is_text(name) for table, name in zip(views, names, strict=True)):
        # As numbers, the ids have lost their leading zeros, and long ones their last digits.
        as_written = replace(request.roles, categories=(*request.roles.categories, *names))
        tables = _read_stacked(sources, replace(request, roles=as_written))
    return _with_ids(tables, names)


def _read_stacked(sources: Sequence[Source], request: Request) -> Tables:
    """The lines of an id that has one for each tag become one row, too."""
    tables = [collect(source.read(request)) for source in sources]
    if request.orientation == "columns" and not request.model:
        tables = _upright(tables, sources, request)
    stacked = _stacked([as_votes(table, request) for table in tables], sources, request)
    return [(one_line_per_id(by_item(table, request), request), view) for table, view in stacked]


def _with_ids(tables: Tables, names: Sequence[str]) -> Tables:
    """The first table says how the files were joined, and keeps an id that is worth learning from."""
    named = [
        (replace(table, roles=replace(table.roles, id=(name,))), view)
        for (table, view), name in zip(tables, names, strict=True)
    ]
    first, view = named[0]
    kept = (names[0],) if is_informative(first, names[0]) else ()
    note = Note(f"The files were joined on {listed(dict.fromkeys(names))}.")
    first = replace(first, roles=replace(first.roles, keep=kept), warnings=(*first.warnings, note))
    return [(first, view), *named[1:]]


def _upright(tables: Sequence[Table], sources: Sequence[Source], request: Request) -> list[Table]:
    """A file that had its samples in rows after all is read again."""
    answers = [table for table in tables if request.asked_for(list(table.columns)) and not table.variables]
    if not answers:
        return list(tables)
    first = answers[0]
    name = (*Finder(list(first.columns)).find_all(request.roles.id), *first.columns)[0]
    ids = first.text(name).drop_null().to_numpy(zero_copy_only=False)

    def is_upside_down(table: Table) -> bool:
        samples = table.text(next(iter(table.columns))).drop_null().to_numpy(zero_copy_only=False)
        return bool(
            (find_ids(np.array(list(table.columns)), ids) >= 0).sum() > (find_ids(samples, ids) >= 0).sum()
        )

    upright = replace(request, orientation=None)
    return [
        collect(s.read(upright)) if is_upside_down(t) else t for t, s in zip(tables, sources, strict=True)
    ]


def with_row_names(tables: Tables) -> Tables:
    """They are the ids, if every file has them and they do more than count."""
    names = [row_names(table) or "" for table, _ in tables]
    pairs = [(table, name) for (table, _), name in zip(tables, names, strict=True)]
    if not all(names) or all(only_count(*pair) for pair in pairs):
        return tables
    if len(tables) == 1 and any(map(is_id_name, list(tables[0][0].columns)[1:])):
        return tables
    return [
        (replace(table, roles=replace(table.roles, id=(name,))), view)
        for (table, view), name in zip(tables, names, strict=True)
    ]


def _stacked(tables: Sequence[Table], sources: Sequence[Source], request: Request) -> Tables:
    if len(tables) == 1:
        return [(tables[0], sources[0].view)]
    given = list(dict.fromkeys(source.view for source in sources))
    if None not in given:
        groups = {view: [t for t, s in zip(tables, sources, strict=True) if s.view == view] for view in given}
        return [(_stack_or_refuse(group), view) for view, group in groups.items()]
    if given == [None]:
        if (
            (alike := _with_same_columns(tables))
            and not _same_answers(alike, request)
            and not _same_ids(tables, request)
        ):
            note = Note(
                f"The {len(tables)} files were read as rows of one table. If they are views, give NAME=FILE."
            )
            sure = tables[0].roles.labels or tables[0].named
            whole = stack(alike)
            return [(replace(whole, warnings=whole.warnings + (() if sure else (note,))), None)]
        _refuse_near_copies(tables, request)
    return list(zip(tables, view_names(sources), strict=True))


def _with_same_columns(tables: Sequence[Table]) -> list[Table] | None:
    if all(table.open_ended for table in tables):
        return _widened(tables)
    first = tables[0]
    alike = [tables[0]]
    for table in tables[1:]:
        finder = Finder(list(table.columns))
        found = {name: finder.named(name) for name in first.columns}
        if set(found.values()) != set(table.columns) or len(found) != len(table.columns):
            return None
        alike.append(replace(table, columns={name: table.columns[own] for name, own in found.items() if own}))
    return alike


def _widened(tables: Sequence[Table]) -> list[Table] | None:
    """Sparse files name only the columns that they use, so each is given those of the others."""
    names = sorted({name for t in tables for name in t.columns}, key=lambda n: (not n.isdecimal(), len(n), n))
    first, *others = (with_columns(table, names) for table in tables)
    return [replace(first, columns={name: first.columns[name] for name in names}), *others]


def _stack_or_refuse(tables: Sequence[Table]) -> Table:
    if alike := _with_same_columns(tables):
        return stack(alike)
    raise InputError(
        f"{', '.join(t.source for t in tables)}: one view, but other columns. Give each its own NAME=."
    )


def _same_answers(tables: Sequence[Table], request: Request) -> bool:
    """Files without names whose targets agree row by row are views, even if they are equally wide."""
    roles = resolve_roles(tables[0], request.roles)
    names = (roles.target or roles.labels)[:20]
    if tables[0].named or not names:
        return False
    return all(table.text(name).equals(tables[0].text(name)) for table in tables[1:] for name in names)


def _same_ids(tables: Sequence[Table], request: Request) -> bool:
    """Files of the same subjects are views, if their columns differ at all: her2 and HER2 are then two."""
    roles = [resolve_roles(table, request.roles) for table in tables]
    features = {
        frozenset(t.columns.keys() - own.not_features()) for t, own in zip(tables, roles, strict=True)
    }
    if len(features) == 1 or request.roles.annotator or not all(own.id for own in roles):
        return False
    first, *others = (set(t.text(own.id[0]).to_pylist()) for t, own in zip(tables, roles, strict=True))
    return not all(map(first.isdisjoint, others))


def _refuse_near_copies(tables: Sequence[Table], request: Request) -> None:
    """Training and test files that differ in a column or two must not pass for views."""
    for first, second in combinations([table for table in tables if table.named], 2):
        roles = [resolve_roles(table, request.roles) for table in (first, second)]
        ours, theirs = (
            set(t.columns) - r.not_features() for t, r in zip((first, second), roles, strict=True)
        )
        if len(ours & theirs) < 0.7 * max(len(ours), len(theirs), 1):
            continue
        if roles[0].id and roles[1].id:
            ids = set(first.text(roles[0].id[0]).to_pylist())
            if not ids.isdisjoint(second.text(roles[1].id[0]).to_pylist()):
                continue
        if differing := sorted(set(first.columns) ^ set(second.columns)):
            raise InputError(
                f"{first.source} and {second.source} have nearly the same columns, but only one has "
                f"{listed(differing)}. For more rows, make the columns agree; for views, give NAME=FILE; and "
                "if the columns are samples, give --orientation columns."
            )


def join_parts(parts: Sequence[Part]) -> Join:
    tables = [part.table for part in parts]
    if any(part.roles.id for part in parts):
        for part in parts:
            if not part.roles.id:
                raise InputError(
                    f"{part.table.source}: the --id column is not here. Every file needs it to be joined. "
                    "If the ids are the names of its columns, give --orientation columns."
                )
        join = join_by_id(tables, [part.roles.id[0] for part in parts])
        require_matches(join, [bool(part.roles.labels or part.roles.target) for part in parts])
        return join
    join = join_by_position(tables)
    require_same_order(tables, [part.roles for part in parts])
    named = [(table, name) for table in tables if (name := row_names(table)) and not only_count(table, name)]
    guessed = [(part.table, part.id_column) for part in parts if part.id_column]
    # A column that has the row names of another file is an id, however few the rows are.
    for first, name in named[:1]:
        ids = first.text(name).sort()
        alike = [(t, n) for t in tables for n in list(t.columns)[:1] if t.text(n).sort().equals(ids)]
        _require_same_ids([*(pair for pair in guessed if pair[0] is not first), *alike, *named])
    if not guessed:
        return join
    _require_same_ids(guessed)
    first, name = guessed[0]
    return replace(join, ids=first.text(name).to_numpy(zero_copy_only=False))


def _require_same_ids(columns: Sequence[tuple[Table, str]]) -> None:
    first, name = columns[0]
    for table, other in columns[1:]:
        if not table.text(other).equals(first.text(name)):
            raise InputError(
                f"{first.source} and {table.source} have different ids in the same rows. Join them with "
                f"--id {quoted(name)}, or --ignore the ids if the rows do belong side by side."
            )
