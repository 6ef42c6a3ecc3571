"""--rename: new names for tags and classes. Those that get the same name are merged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from distpml.data.sources import PathLike, find_sources
from distpml.errors import InputError
from distpml.tables.request import Request, Roles
from distpml.tables.table import Table, as_text, collect
from distpml.tables.words import folded, listed, quoted

Renames = Sequence[Sequence[str]]  # pairs of an old name and its last new one
_HEADINGS = {"old", "old name", "old_name", "from"}


def read_renames(path: PathLike) -> Renames:
    """A new name may be renamed again in another line, so that one file serves all rounds."""
    request = Request(Roles(categories=("*",)), header=False)
    table = collect(find_sources([path])[0].read(request))
    if len(table.columns) != 2:
        raise InputError(f"{table.source}: --rename takes two columns, the old name and the new one.")
    olds, news = (table.text(name).fill_null("").to_pylist() for name in table.columns)
    steps: dict[str, str] = {}
    for line, (old, new) in enumerate(zip(olds, news, strict=True)):
        if not (old or new) or (not steps and folded(old) in _HEADINGS):
            continue
        if not (old and new):
            raise InputError(f"{table.place(line)}: a name is empty. Give the old name and the new one.")
        if steps.setdefault(folded(old), new) != new:
            raise InputError(f"{table.place(line)}: {quoted(old)} has two new names. Keep one.")
    return [(old, _last_name(old, steps, table.source)) for old in steps]


def _last_name(name: str, steps: dict[str, str], source: str) -> str:
    passed: list[str] = []
    while folded(name) in steps and folded(name) not in passed[-1:]:
        if folded(name) in passed:
            raise InputError(
                f"{source}: {listed(passed)} are renamed in a circle. Give one a name of its own."
            )
        passed.append(folded(name))
        name = steps[folded(name)]
    return name


def renamer(renames: Renames) -> Callable[[str], str]:
    new_names = {pair[0]: pair[1] for pair in renames}
    return (lambda name: new_names.get(folded(name), name)) if renames else str


def with_renamed_classes(table: Table, columns: Iterable[str], renames: Renames) -> Table:
    rename = renamer(renames)
    for name in columns if renames else ():
        coded = table.text(name).dictionary_encode()
        text = as_text(list(map(rename, coded.dictionary.to_pylist()))).take(coded.indices)
        table = replace(table, columns={**table.columns, name: text})
    return table


def with_renamed_flags(flags: pd.DataFrame, renames: Renames) -> pd.DataFrame:
    """A merged label is given where any of its parts is, and else unknown where any is."""
    if not renames:
        return flags
    merged = flags.fillna(0.5).T.groupby(renamer(renames), sort=False).max().T
    return merged.mask(merged == 0.5)


def unused_renames(renames: Renames, cells: Iterable[str]) -> list[str]:
    """Warns of the old names that stand in none of the answers' cells."""
    text = folded(" ".join(cells)) if renames else ""
    unused = [old for old, _ in renames if old not in text]
    return [f"--rename has no effect on {listed(unused)}: no row has such a name."] * bool(unused)
