"""Writes results so that nothing of the user's is lost.

Beside each output ``NAME`` lies the hidden record ``.NAME.distpml``, which holds the command that wrote it
and a digest of its content. Only what still matches its record is ever replaced. Anything else is refused
before the work, where the user named the file, or else set aside under another name.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, Any

from distpml.errors import InputError

_log = logging.getLogger(__name__)


def is_output(path: Path, command: str) -> bool:
    """Whether this command wrote the file or folder, and nobody has changed it since."""
    try:
        record = json.loads(_record_of(path).read_bytes())
        return record["command"] == command and _digest(path) in record["sha256"]
    except (OSError, ValueError, KeyError, TypeError):
        return False


def require_replaceable(path: Path, command: str) -> None:
    """Refuse a file that the user named as this command's output, if its content would be lost."""
    if not _is_replaceable(path, command):
        raise InputError(
            f"{path} exists, and would be lost: `distpml {command}` did not write it, or it has been "
            "changed since. Name another file, or delete this one first."
        )


@contextmanager
def writing(path: Path, command: str, binary: bool = False) -> Iterator[IO[Any]]:
    """Write an output of this command. It appears only once it is whole."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with replacing(draft, binary) as file:
            yield file
        put(draft, path, command)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_folder(path: Path, command: str) -> Iterator[Path]:
    """Yields a folder to fill, which takes that place once it is whole."""
    draft = path.with_name(f".{path.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)  # a crash may have left one
    try:
        draft.mkdir()
        yield draft
        if path.is_file() and _is_replaceable(path, command):
            path.unlink()
        put(draft, path, command)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def put(draft: Path, path: Path, command: str) -> None:
    """Move a finished file or folder to its place, as an output of this command."""
    digests = {_digest(draft)}
    if path.exists():
        present = _digest(path)
        if present in digests or _is_replaceable(path, command):
            digests.add(present)  # so that a crash between the record and the move leaves a known file
            shutil.copymode(path, draft)
        else:
            set_aside(path)
    with replacing(_record_of(path)) as file:
        json.dump({"command": command, "sha256": sorted(digests)}, file)
    if path.is_dir():
        old = path.with_name(f".{path.name}.old")
        shutil.rmtree(old, ignore_errors=True)  # a crash may have left one
        path.rename(old)
        draft.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    else:
        draft.replace(path)


def remove(path: Path, command: str) -> None:
    """Take away a file that this command no longer writes."""
    if _is_replaceable(path, command):
        path.unlink(missing_ok=True)
    else:
        set_aside(path)
    _record_of(path).unlink(missing_ok=True)


def set_aside(path: Path) -> None:
    """Rename ``suspects.csv`` to ``suspects.kept-1.csv``, or the next free number, and say so."""
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    _log.warning("%s may hold work of yours, so it is kept as %s.", path, kept.name)


@contextmanager
def replacing(path: Path, binary: bool = False) -> Iterator[IO[Any]]:
    """Write a file so that it is, at any moment, either the old one or the whole new one.

    This alone suits distpml's own working files. For anything that a user reads, use `writing`.
    """
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("wb") if binary else draft.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_replaceable(path: Path, command: str) -> bool:
    """An empty file or folder, such as `mktemp` makes, holds nothing to lose."""
    if not path.exists() or (
        not any(path.iterdir()) if path.is_dir() else path.is_file() and not path.stat().st_size
    ):
        return True
    return is_output(path, command)


def _record_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.distpml")


def _digest(path: Path) -> str:
    if path.is_dir():
        parts = [(part.name, _digest(part)) for part in sorted(path.iterdir()) if part.exists()]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
