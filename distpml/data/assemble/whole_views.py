"""--ignore for the name of a view."""

from dataclasses import replace

from distpml.data.assemble.roles import resolve_roles
from distpml.data.assemble.stack_files import Tables
from distpml.tables.request import Finder, Roles
from distpml.tables.words import name_key


def without_ignored_views(tables: Tables, roles: Roles) -> tuple[Tables, Roles]:
    """A name that no column has may be that of a file's view, or of a --view."""
    finders = [Finder(list(table.columns), table.variables) for table, _ in tables]
    views = set(map(name_key, [*roles.views, *(view for _, view in tables if view)]))
    named = [
        name for name in roles.ignore if name_key(name) in views and not any(f.find(name) for f in finders)
    ]
    if not named:
        return tables, roles
    ignored = set(map(name_key, named))
    columns = [column for view, own in roles.views.items() if name_key(view) in ignored for column in own]
    roles = replace(
        roles,
        ignore=(*(name for name in roles.ignore if name not in named), *columns),
        views={view: own for view, own in roles.views.items() if name_key(view) not in ignored},
    )
    kept: Tables = []
    for table, view in tables:
        if view and name_key(view) in ignored:  # the file may still give ids, answers or groups
            own = resolve_roles(table, roles)
            taken = own.not_features().union(*own.views.values())
            features = [name for name in table.columns if name not in taken]
            table = replace(table, roles=replace(table.roles, ignore=(*table.roles.ignore, *features)))
        kept.append((table, view))
    return kept, roles
