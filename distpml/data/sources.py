"""What the user pointed at: files, folders, ``NAME=FILE`` and ``demo:`` sets."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scipy import sparse

from distpml.data.demos import read_demo
from distpml.errors import InputError, suggest
from distpml.outputs import is_output
from distpml.readers import FORMATS, read_file, split_suffix
from distpml.readers.image_folder import holds_images
from distpml.readers.parquet import partitions
from distpml.readers.remote import as_path, is_remote
from distpml.tables.request import Request
from distpml.tables.table import Table, slots
from distpml.tables.words import quoted, shared_start

PathLike = str | os.PathLike[str]
_NOTES = re.compile(r"readme|licen[cs]e|[.~]", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    location: str
    view: str | None = None

    @property
    def is_demo(self) -> bool:
        return self.location.startswith("demo:")

    @property
    def stem(self) -> str:
        return self.location.replace(":", "-") if self.is_demo else split_suffix(Path(self.location))[0]

    def read(self, request: Request) -> Iterator[Table]:
        if self.is_demo:
            return iter([read_demo(self.location)])
        return read_file(as_path(self.location), request)


def find_sources(given: Sequence[PathLike]) -> list[Source]:
    if not given:
        raise InputError("No data was given. Name a file, a folder or a built-in set such as demo:labels.")
    sources = []
    for item in given:
        if not isinstance(item, str | os.PathLike):
            raise InputError(
                f"Data is given as the name of a file or folder, not as a {type(item).__name__}. "
                "Give each file as an argument of its own."
            )
        location = os.fspath(item)
        view = None
        # Path.exists raises on long names.
        if "=" in location and not is_remote(location) and not os.path.exists(location):  # noqa: PTH110
            view, _, location = location.partition("=")
        if location.startswith("demo:"):
            sources.append(Source(location, view))
        else:
            sources += [Source(str(path), view or None) for path in _files(location)]
    places = [(Path(source.location).resolve(), source.view) for source in sources]
    counts = Counter(places)
    for source, place in zip(sources, places, strict=True):
        if counts[place] > 1:
            raise InputError(f"{source.location} is given twice. Name each file once.")
    return sources


def _files(location: str) -> list[Path]:
    if is_remote(location):
        return _remote_files(as_path(location))
    if "://" in location or not location:
        raise InputError(
            f"{quoted(location)} is not a file on this machine. Give a path, or an s3:// or gs:// address."
        )
    path = Path(os.path.expanduser(location))  # noqa: PTH111 (Path.expanduser raises on unknown users)
    try:
        if path.is_dir():
            files = [f for f in path.iterdir() if split_suffix(f)[1] in FORMATS and not _NOTES.match(f.name)]
            files = [
                f for f in files if FORMATS[split_suffix(f)[1]] != "json_records"
            ] or files  # or they are notes
            files = [file for file in files if file.stat().st_size] or files  # as Spark leaves some parts
            # Predictions that were written beside the data would give its answers away.
            files = [file for file in files if not is_output(file, "predict")] or files
            if all(f.suffix == ".json" for f in files) and (
                any(partitions(path)) or (not files and holds_images(path))
            ):
                return [path]
            if not files:
                raise InputError(
                    f"{location}: the folder has no images, and no file that ends in {', '.join(FORMATS)}."
                )
            return sorted(files, key=lambda file: ("test" in file.stem.casefold(), file.name))
        if path.is_file():
            return [path]
        if path.exists():
            raise InputError(f"{location}: not a regular file. Save the data to a file first.")
        beside = [f.name for f in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise InputError(f"{location}: cannot be opened: {error.strerror}. Check the path.") from error
    hint = suggest(path.name, beside)
    raise InputError(f"{location}: no such file. {hint if hint.startswith('Did') else 'Check the path.'}")


def _remote_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder. Check the address.")
    files = [f for f in path.iterdir() if split_suffix(f)[1] in FORMATS and not _NOTES.match(f.name)]
    files = [file for file in files if FORMATS[split_suffix(file)[1]] in ("delimited", "parquet")]
    if not files and not any(partitions(path)):
        raise InputError(f"{path}: the folder has no CSV or Parquet file.")
    return sorted(files) or [path]


def data_name(given: Sequence[PathLike], sources: Sequence[Source]) -> str:
    """A short name that is safe in a folder's name."""
    stems = [source.stem for source in sources]
    name = stems[0] if len(stems) == 1 else re.sub(r"[-_. ][^-_. ]*$", "", "".join(shared_start(stems)))
    if len(stems) > 1 and (len(name) < 3 or (len(given) == 1 and Path(given[0]).is_dir())):
        name = Path(sources[0].location).resolve().parent.name
    return re.sub(r"[^\w.-]+", "-", name)[:40].strip("-._") or "data"


def view_names(sources: Sequence[Source]) -> list[str]:
    names = [source.view or source.stem for source in sources]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two files would both be the view {quoted(name)}. Name each with NAME=FILE.")
    return names


def with_columns(table: Table, names: Sequence[str]) -> Table:
    """An open-ended table with these columns too, as zeros."""
    new = [name for name in names if name not in table.columns]
    zeros = slots(new, sparse.csr_array((table.rows, len(new))))
    return replace(table, columns={**table.columns, **zeros}) if new else table
