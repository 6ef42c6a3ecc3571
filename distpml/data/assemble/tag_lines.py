"""Labels as a database keeps them: a line for each id and tag."""

import json
from dataclasses import replace

import pandas as pd

from distpml.data.answers.labels import tag_cells
from distpml.data.assemble.roles import resolve_roles
from distpml.errors import InputError, Note
from distpml.tables.lines import one_row_per_id
from distpml.tables.request import Request
from distpml.tables.table import Table, as_text
from distpml.tables.words import is_id_name, listed, quoted


def one_line_per_id(table: Table, request: Request) -> Table:
    """The table as it is, unless ids repeat, and their lines differ in nothing but the tags."""
    if not request.roles.labels:
        return table
    roles = resolve_roles(table, request.roles)
    may_guess = table.named and not (roles.id or request.roles.id or roles.group)
    id_columns = roles.id or [name for name in list(table.columns)[:3] if may_guess and is_id_name(name)]
    if roles.annotator or len(roles.labels) != 1 or not id_columns or table.text(id_columns[0]).null_count:
        return table
    rows, ids = pd.factorize(table.text(id_columns[0]).to_numpy(zero_copy_only=False))
    if len(ids) == table.rows:
        return table
    name = roles.labels[0]
    merged, differing = one_row_per_id(table, rows, {name})
    _, codes, found = tag_cells(table, name, request)
    features = [column for column in differing if column not in roles.ignore]
    if features and roles.id and max(map(len, found.sets)) == 1:
        raise InputError(
            f"{table.place(differing[features[0]], features[0])}: the id is repeated, and its lines differ "
            f"in {listed(features)}. If they are a line for each label, name those columns in --ignore, or "
            "the one that says who gave the label in --annotator. If they are rows of their own, give "
            f"--group {quoted(id_columns[0])} in place of --id."
        )
    if features or found.places:
        return table
    tags: list[dict[str, None]] = [{} for _ in ids]
    for row, code in zip(rows.tolist(), codes.tolist(), strict=True):
        tags[row] |= dict.fromkeys(found.sets[code])
    columns = {**merged.columns, **dict.fromkeys(differing, as_text([None] * len(ids)))}
    columns[name] = as_text([json.dumps(list(own)) for own in tags])
    note = Note(f"{table.source}: its {table.rows:,} lines were joined to the labels of {len(ids):,} ids.")
    return replace(
        merged,
        roles=replace(table.roles, id=(id_columns[0],)),
        columns={n: columns[n] for n in table.columns},
        warnings=(*table.warnings, *found.warnings, note),
    )
