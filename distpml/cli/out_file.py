"""What --out names, for the commands that write a table: a CSV file, or a folder of Parquet parts."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distpml.errors import InputError
from distpml.outputs import is_output, require_replaceable, writing, writing_folder

if TYPE_CHECKING:
    import pandas as pd

    from distpml.data.sources import Source
    from distpml.tables.parts import Packer, Part

OUT_HELP = (
    "the CSV file to write (default: standard output). A name that ends in .parquet or / gets a folder of "
    "Parquet parts, also at an s3:// or gs:// address"
)


def check_out(path: Path | None, command: str, data: Sequence[str], is_folder: bool = False) -> None:
    """Refuse, before any work, a file that cannot be written or whose content would be lost."""
    if path is None or _is_stream(path):
        return
    if (path.is_dir() and not is_folder) or not path.resolve().parent.is_dir():
        raise InputError(f"{path} is a folder, or lies in one that does not exist. Choose another --out.")
    places = [part for word in data for part in (word, word.partition("=")[2]) if part]
    is_named = any(_is_same(path, place) for place in places)
    is_in_folder = path.exists() and any(_is_same(path.parent, place) for place in places)
    if is_named or (is_in_folder and not is_output(path.resolve(), command)):
        raise InputError(f"{path} is one of the inputs, and would be lost. Choose another --out.")
    require_replaceable(path.resolve(), command)


def sources_beside(path: Path | None, data: Sequence[str]) -> list["Source"]:
    """The files of DATA, without the output that an earlier call left in one of its folders."""
    from distpml.data.sources import find_sources

    sources = find_sources(data)
    others = [source for source in sources if path is None or not _is_same(path, source.location)]
    if not others:
        raise InputError(f"{path} is the only input, and would be lost. Choose another --out.")
    return others


@contextmanager
def open_out(path: Path | None, command: str) -> Iterator[Any]:
    """Standard output, if there is no path. A link is followed."""
    if path is None:
        yield sys.stdout
    elif _is_stream(path):
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
    else:
        with writing(path.resolve(), command) as file:
            yield file


class OutTable:
    """A name that ends in .parquet or in a slash is a folder of parts, which may lie in a bucket."""

    def __init__(self, name: str | None, command: str, data: Sequence[str]) -> None:
        from distpml.readers.remote import as_path, is_remote

        self._command = command
        self._is_remote = is_remote(name or "")
        self.is_parquet = bool(name and name.lower().endswith((".parquet", ".pq", "/")))
        self.path = None if name is None else as_path(name)
        if not self._is_remote:
            check_out(self.path, command, data, is_folder=self.is_parquet)
        elif not self.is_parquet:
            raise InputError(
                f"Only Parquet is written to a bucket. End {name} with a slash, or with .parquet."
            )
        elif self.path and (self.path.is_file() or (self.path.is_dir() and any(self.path.iterdir()))):
            raise InputError(f"{name} exists, and would be mixed with the new parts. Choose another --out.")

    @property
    def pack(self) -> "Packer":
        from distpml.tables.parts import as_csv, as_parquet

        if self._is_remote:
            return partial(_written_by_its_worker, self.path)
        return as_parquet if self.is_parquet else as_csv

    def write(self, parts: Iterable["Part"]) -> None:
        """A local table appears only once it is whole. In a bucket, the file _SUCCESS says so."""
        parts = _with_same_columns(parts)
        if self.path and self._is_remote:
            deque(parts, maxlen=0)
            (self.path / "_SUCCESS").write_bytes(b"")
        elif self.path and self.is_parquet:
            with writing_folder(self.path.resolve(), self._command) as folder:
                for part in parts:
                    (folder / part.name).write_bytes(part.content)
        else:
            self._write_csv(parts)

    def _write_csv(self, parts: Iterable["Part"]) -> None:
        import pandas as pd

        from distpml.tables.writing import write_csv

        with open_out(self.path, self._command) as file:
            for number, part in enumerate(parts):
                if not number:
                    write_csv(pd.DataFrame(columns=list(part.columns)), file)
                file.write(part.content.decode())


def _written_by_its_worker(folder: Any, frame: "pd.DataFrame", place: tuple[int, int]) -> "Part":
    """A task that is run again writes the same file again."""
    from distpml.tables.parts import as_parquet

    part = as_parquet(frame, place)
    (folder / part.name).write_bytes(part.content)
    return replace(part, content=b"")


def _with_same_columns(parts: Iterable["Part"]) -> Iterator["Part"]:
    columns = None
    for part in parts:
        if (columns := columns or part.columns) != part.columns:
            odd = min({*columns} ^ {*part.columns}, default=None)
            cause = (
                f"Only some of the files have the column {odd!r}"
                if odd
                else "The files' columns differ in order"
            )
            raise InputError(f"{cause}. Make them alike.")
        yield part


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout or a named pipe, which is written to and never replaced."""
    return path.is_char_device() or path.is_fifo()


def _is_same(path: Path, other: str) -> bool:
    try:
        return isinstance(path, Path) and path.samefile(Path(other).expanduser())
    except (OSError, RuntimeError):  # one of them does not exist
        return False
