"""Finds a model's columns in a table of new rows, by name or by position."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from distpml.data.schema import Schema
from distpml.data.sources import Source, with_columns
from distpml.errors import InputError, suggest
from distpml.features.column import Column
from distpml.numerics.views import observed_views
from distpml.tables.request import Finder, ModelInputs, Names, Request
from distpml.tables.table import Table
from distpml.tables.words import counted, listed, quoted
from distpml.tasks.categorical import Categorical

_NARROW = 5  # a file of so few columns, none of them the model's, is taken for one of answers


@dataclass(frozen=True, eq=False)
class MatchedTable:
    """A table whose columns can be looked up by the model's names."""

    table: Table
    columns: tuple[Column, ...]  # the model's, of each view that the table has any column of


def model_request(request: Request, schema: Schema) -> Request:
    """Tells the readers which columns the model takes, and how its training data was spelled."""
    return replace(schema.spelled_as_before(request), model=_model_inputs(schema))


def _model_inputs(schema: Schema) -> ModelInputs:
    if form := schema.form:
        width = (len(form.dtypes),)
        return ModelInputs(form.named, tuple(form.dtypes), tuple(form.text_columns), width, width)
    widths = Counter(column.view for column in schema.columns)
    return ModelInputs(
        named=schema.named,
        names=_spellings(schema.columns),
        text_names=_spellings(column for column in schema.columns if not column.is_number),
        view_widths=tuple(width for view, width in widths.items() if view not in schema.added_views),
        file_widths=(len(schema.columns), *widths.values(), *map(len, schema.layouts)),
        image_names=schema.image_columns,
        predicts_number=not isinstance(schema.task, Categorical),
    )


def _spellings(columns: Iterable[Column]) -> Names:
    return tuple(name for column in columns for name in (column.name, _short_name(column), _bare(column)))


def _short_name(column: Column) -> str:
    """As the view's own file has it. The model writes ``view:name`` where views share a name."""
    return column.name.removeprefix(f"{column.view}:")


def _bare(column: Column) -> str:
    """As the item was before an annotation tool's export put ``data.`` or the like in front."""
    return re.sub(r"^(data|fields|Input)\.", "", column.name)


def find_columns(table: Table, columns: Sequence[Column]) -> dict[str, str]:
    """Maps the names of these columns to the table's spellings, for those that the table has.

    Case and spacing may differ, but ``HER2`` does not stand in for ``her2`` where the model has both.
    """
    finder = Finder(list(table.columns))
    wanted = {column.name for column in columns}
    found = {column.name: finder.named(column.name) or finder.named(_bare(column)) for column in columns}
    return {
        name: own for name, own in found.items() if own is not None and (own == name or own not in wanted)
    }


def find_id_column(table: Table, schema: Schema) -> str | None:
    return Finder(list(table.columns)).named(schema.id_column) if schema.id_column else None


def match_by_name(table: Table, schema: Schema, only_view: str | None = None) -> MatchedTable:
    found = find_columns(table, schema.columns)
    views = {column.view for column in schema.columns if column.name in found}
    if only_view:
        views &= {only_view}
    return MatchedTable(table, tuple(column for column in schema.columns if column.view in views))


def missing_columns(table: Table, columns: Iterable[Column]) -> InputError:
    names = listed((column.name for column in columns), 10)
    return InputError(
        f"{table.source}: the model needs the columns {names}, which are missing. "
        "Add them, with empty cells where a value is unknown."
    )


def named_by_position(table: Table, layouts: Sequence[Sequence[str]]) -> Table:
    """The table under the first list of names that is as long as the table is wide. "" drops a column."""
    for names in layouts:
        if len(names) == len(table.columns):
            pairs = zip(names, table.columns.values(), strict=True)
            return replace(table, columns={name: cells for name, cells in pairs if name})
    widths = " or ".join(dict.fromkeys(str(len(names)) for names in layouts))
    raise InputError(
        f"{table.source}: {counted(len(table.columns), 'column')}, taken by position, where the model takes "
        f"{widths}. Give the columns of the training data, in the same order."
    )


def with_marked_views(table: Table, columns: Sequence[Column]) -> Table:
    """Records which rows lack which view, in a table that is one matrix. A sparse one says so by one NaN."""
    absent = {}
    for view, own in groupby(columns, key=lambda column: column.view):
        names = [column.name for column in own if column.name in table.columns]
        matrices = {table.matrix_id(name) for name in names}
        if len(matrices) == 1 and None not in matrices:
            absent[view] = ~observed_views(table.numbers(names), [len(names)])[:, 0]
    return replace(table, absent=absent)


def match_file(table: Table, source: Source, schema: Schema) -> MatchedTable:
    """Finds the model's columns in a file. It may have none: see ``require_features``."""
    if schema.form:  # which finds its columns itself
        return MatchedTable(table, schema.columns)
    expected = _expected_columns(source, schema)
    if table.open_ended:
        table = _with_unmentioned_columns(table, expected, schema)
    has_known_names = schema.named or not table.columns.keys().isdisjoint(_spellings(expected))
    if not (table.named and has_known_names):
        is_stored_array = table.variables or table.roles.labels or table.roles.target
        table = (_named_array if is_stored_array else _named_headerless)(table, expected, schema)
    elif _view_of(source, schema):
        table = _with_long_names(table, expected)
    return match_by_name(table, schema, source.view)


def require_view(source: Source, schema: Schema) -> None:
    """The NAME of ``NAME=FILE`` must be one of the model's views."""
    if source.view and source.view not in schema.declared_views:
        hint = suggest(source.view, schema.declared_views)
        raise InputError(f"{source.location}: the model has no view {quoted(source.view)}. {hint}")


def require_features(matched: MatchedTable, source: Source, schema: Schema) -> None:
    if not matched.columns:
        raise missing_columns(matched.table, _expected_columns(source, schema))


def has_only_answers(matched: MatchedTable, source: Source, schema: Schema) -> bool:
    """Whether this is a file of labels or outcomes, and not a view whose columns are misnamed."""
    if matched.columns or _view_of(source, schema):
        return False
    names = list(matched.table.columns)
    finder = Finder(names)
    has_answers = len(finder.find_all(schema.outputs)) > 1 or any(map(finder.named, schema.answer_columns))
    return has_answers or len(names) <= _NARROW


def _view_of(source: Source, schema: Schema) -> str | None:
    """The view that a file is given as, or is named after."""
    return source.view or (source.stem if source.stem in schema.declared_views else None)


def _expected_columns(source: Source, schema: Schema) -> list[Column]:
    if view := _view_of(source, schema):
        return [column for column in schema.columns if column.view == view]
    return [column for column in schema.columns if column.view not in schema.added_views]


def _with_unmentioned_columns(table: Table, expected: Sequence[Column], schema: Schema) -> Table:
    """An svmlight file leaves out the columns that are zero in all its rows."""
    indices = [_short_name(column) for column in expected]
    if not (schema.named and all(index.isdecimal() for index in indices)):
        raise InputError(
            f"{table.source}: svmlight gives columns by index, but the model was not trained on such a "
            "file. Give the rows in the format of the training data."
        )
    return with_columns(table, indices)


def _with_long_names(table: Table, view: Sequence[Column]) -> Table:
    """One view's file, with each column also under its ``view:name``."""
    finder = Finder(list(table.columns))
    found = {column.name: finder.named(_short_name(column)) for column in view}
    renamed = {name: table.columns[own] for name, own in found.items() if own}
    return replace(table, columns={**table.columns, **renamed})


def _named_headerless(table: Table, expected: Sequence[Column], schema: Schema) -> Table:
    """Its columns are those of a training file: all, all but the answers, or only the features."""
    names = [column.name for column in expected]
    wanted = set(names)
    layouts: list[Sequence[str]] = []
    for layout in schema.layouts:
        if wanted <= set(layout):
            layouts.append(layout)
            layouts.append([name for name in layout if name])
            layouts.append([name for name in layout if name in wanted])
    return named_by_position(table, layouts or [names])


def _named_array(table: Table, expected: Sequence[Column], schema: Schema) -> Table:
    """A file that says itself which of its columns are features, ids and views, as .mat and .npz do."""
    roles = table.roles
    taken = roles.not_features()
    features = {name: cells for name, cells in table.columns.items() if name not in taken}

    view_of = {column.name: column.view for column in expected}
    names = list(view_of)
    has_some_views = set(roles.views) < set(schema.declared_views) and set(features) < set(names)
    if has_some_views:
        names = [name for name in names if view_of[name] in roles.views] or names
    columns = dict(named_by_position(replace(table, columns=features), [names]).columns)
    if roles.id and schema.id_column:
        columns[schema.id_column] = table.columns[roles.id[0]]

    model_widths = Counter(view_of[name] for name in names)
    if table.absent and [len(own) for own in roles.views.values()] != list(model_widths.values()):
        raise InputError(f"{table.source}: its views differ in width from the model's. Check the file.")
    renamed = dict(zip(features, names, strict=True))
    absent = {view_of[renamed[roles.views[view][0]]]: rows for view, rows in table.absent.items()}
    table = replace(table, columns=columns, absent=absent)

    is_cut_by_model = table.variables and not roles.views and len(set(view_of.values())) > 1
    return with_marked_views(table, expected) if is_cut_by_model else table
