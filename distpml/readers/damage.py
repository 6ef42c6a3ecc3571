"""Faults that a library finds in a binary file, as InputError."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distpml.errors import InputError
from distpml.tables.limits import check_unpacked


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise every kind of exception on damaged files, and those written in Rust panic."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit, ImportError):
        raise
    except BaseException as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(
            f"{path}: the file is truncated, damaged or not {kind} ({cause}). Save or copy it again."
        ) from error


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    check_unpacked(str(path), sum(member.file_size for member in archive.infolist()), path.stat().st_size)
