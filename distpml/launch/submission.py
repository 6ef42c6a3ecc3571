"""Sends what a search reads to the head, and rewrites its command to run there."""

import argparse
import os
import secrets
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from distpml.data.encoders import find_encoders
from distpml.data.review.sheet import read_sheet
from distpml.data.sources import find_sources
from distpml.encoders.finding import Encoder, files_of
from distpml.errors import InputError
from distpml.features.cells import Cells
from distpml.features.kinds.embedded import Picture
from distpml.launch.credentials import SERVER_CERTIFICATE, credentials
from distpml.launch.head import Head
from distpml.launch.services import HEADS_URI
from distpml.readers.remote import is_remote
from distpml.runtime.own_code import copy_own_modules
from distpml.search.spaces import read_spaces, require_known
from distpml.tables.numbers import NumberReader
from distpml.tables.request import Finder, Request, Roles
from distpml.tracking.destination import hide_passwords

_INPUTS = "inputs"


def submit(head: Head, words: Sequence[str], search: argparse.Namespace, layout: Mapping[str, Any]) -> int:
    """``search`` is ``words`` as `distpml search` parses them, and ``layout`` its flags for files."""
    for flag in ("cpus", "address"):
        if getattr(search, flag) is not None:
            raise InputError(f"A submitted search runs on the whole cluster. Leave out --{flag}.")
    for method in search.method:
        require_known(method)
    checked = search.checked or []
    for path in checked:
        read_sheet(path)  # a wrong list is reported here
    inputs = _data_files(search.data) + (_data_files(search.test) if search.test else [])
    inputs += [_absolute(path) for path in (*search.space, *checked)]
    uri = search.tracking_uri
    certificate = os.environ.get(SERVER_CERTIFICATE)
    variables = {"MLFLOW_TRACKING_URI": hide_passwords(uri or HEADS_URI)}
    private = credentials(uri)
    for encoder in find_encoders(search.encoder).values():
        inputs += _encoder_files(encoder, variables)
    if search.encoder:
        inputs += _listed_images(search, layout)
    if uri and certificate:
        inputs.append(_absolute(certificate))
        variables[SERVER_CERTIFICATE] = _on_head(certificate)
    modules = f"modules/{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory() as scratch:
        _import_estimators(search.space)
        copy_own_modules(Path(scratch))
        head.send_contents(Path(scratch), modules)
    if inputs:
        head.send(inputs, _INPUTS)
    words = words_on_head(words, search)
    return head.do("submit", words=words, modules=modules, variables=variables, secrets=private)


def words_on_head(words: Sequence[str], search: argparse.Namespace) -> list[str]:
    """The data moves below inputs/, the run folder below runs/, and the tracking URI off the command line."""
    flags: dict[str, Callable[[str], str] | None] = {
        "--space": _on_head,
        "--checked": _on_head,
        "--test": _data_on_head,
        "--out": lambda path: f"runs/{_absolute(path).name}",
        "--encoder": lambda name: _on_head(name) if Path(name).expanduser().is_dir() else name,
        "--tracking-uri": None,
    }
    rewritten = []
    rest = iter(words)
    data = list(search.data)
    for word in rest:
        flag, joined, value = word.partition("=")
        if flag in flags:
            value = value if joined else next(rest)
            rewritten += [flag, rewrite(value)] if (rewrite := flags[flag]) else []
        elif word.startswith("--") and not joined and _takes_value(word, search):
            rewritten += [word, next(rest)]  # which may be spelt like a file
        elif word in data:
            rewritten += [_data_on_head(word)]
        else:
            rewritten += [word]
    return rewritten


def _takes_value(flag: str, search: argparse.Namespace) -> bool:
    return flag != "--" and not isinstance(getattr(search, flag[2:].replace("-", "_"), None), bool)


def _data_files(data: Sequence[str]) -> list[Path]:
    local = [word for word in data if not is_remote(_split_view(word)[1])]  # the head reads a bucket itself
    if local:
        find_sources(local)  # a wrong name is reported here, in the usual words
    paths = [_absolute(place) for _, place in map(_split_view, local) if not place.startswith("demo:")]
    arffs = [path for path in paths if ".arff" in path.name.lower()]
    return paths + [labels for arff in arffs for labels in arff.parent.glob("*.[xX][mM][lL]")]


def _encoder_files(encoder: Encoder, variables: dict[str, str]) -> list[Path]:
    """One from the hub goes with its place in the hub's cache, so that it keeps its name and revision."""
    if encoder.name == str(encoder.folder):
        return files_of(encoder.folder)
    variables |= {"HF_HUB_CACHE": _on_head(str(encoder.folder.parents[2])), "HF_HUB_OFFLINE": "1"}
    records = [encoder.folder.parents[1] / name for name in ("refs", "trees", ".no_exist")]
    return list(map(_absolute, [*files_of(encoder.folder), *filter(Path.exists, records)]))


def _listed_images(search: argparse.Namespace, layout: Mapping[str, Any]) -> list[Path]:
    """Those that the tables name."""
    request = Request(Roles.from_keywords(images=",".join(search.images or ()) or None), **layout)
    found = []
    for source in find_sources([*search.data, *(search.test or ())]):
        for table in () if source.is_demo or Path(source.location).is_dir() else source.read(request):
            named = Finder(list(table.columns)).find_all(request.roles.images)
            for name in filter(table.is_text, table.columns):
                cells = Cells(table, name, NumberReader(table, []))
                if name in named or Picture.recognise(cells):
                    found += [_beside(source.location, cell) for cell in cells.spellings if cell]
    return [path for path in dict.fromkeys(found) if os.path.isfile(path)]  # noqa: PTH113 (long names raise)


def _beside(table: str, cell: str) -> Path:
    if cell.startswith("/"):
        raise InputError(
            f"{table}: the path {cell!r} leads nowhere on the head. Write it from the table's folder."
        )
    return Path(os.path.normpath(_absolute(table).parent / cell.replace("\\", "/")))


def _import_estimators(spaces: Sequence[Path]) -> None:
    for document in read_spaces(spaces):
        if isinstance(name := document.get("estimator"), str):
            try:
                resolve_name(name)
            except Exception as error:  # importing runs the user's module, which may raise anything
                raise document.error("estimator", f"cannot import {name!r}: {error}.") from None


def _split_view(word: str) -> tuple[str, str]:
    view, sign, location = word.partition("=")
    return (view + sign, location) if sign and not (os.path.lexists(word) or is_remote(word)) else ("", word)


def _data_on_head(word: str) -> str:
    view, location = _split_view(word)
    return word if location.startswith("demo:") or is_remote(location) else view + _on_head(location)


def _on_head(path: str) -> str:
    return f"{_INPUTS}{_absolute(path)}"


def _absolute(path: str | Path) -> Path:
    """A link keeps its own name, which may be the data's."""
    given = Path(path).expanduser()
    return given.resolve() if given.name in ("", "..") else given.parent.resolve() / given.name
