"""Text files in any usual encoding, line end and compression, as UTF-8 with ``\\n``."""

import bz2
import codecs
import gzip
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from distpml.errors import InputError
from distpml.tables.limits import MAX_EXPANSION, MAX_LINE_BYTES, check_unpacked

BLOCK_BYTES = 8 << 20
FIRST_BLOCK_BYTES = 1 << 18

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_NOT_TEXT = {
    b"PK\3\4": "a zip or .xlsx",
    b"PAR1": "a Parquet",
    b"\xd0\xcf\x11\xe0": "an .xls",
    b"MATLAB ": "a .mat",
}


def read_text(path: Path) -> str:
    return b"".join(blocks(path)).decode()


def decoded(path: Path, content: bytes) -> str:
    """The same for a small file that has been read already."""
    encoding = _wide_encoding(path, content)
    if encoding and encoding != "utf-8-sig":
        content = content.decode(encoding).encode()
    return _plain(content.removeprefix(codecs.BOM_UTF8)).decode()


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    number = 1
    for block in blocks(path):
        if not block.isspace():
            numbered = enumerate(block.decode().split("\n"), number)
            yield from ((place, text) for place, line in numbered if (text := line.strip()))
        number += block.count(b"\n")


def blocks(path: Path) -> Iterator[bytes]:
    """The file in pieces of whole lines. The first is small, for a look at the layout."""
    rest = b""
    try:
        for piece in _transcoded(path):
            end = (piece.rfind(b"\n") + 1) or (piece.rfind(b"\r", 0, -1) + 1)
            if end:
                yield _plain(b"".join((rest, memoryview(piece)[:end])))
                rest = piece[end:]
            elif len(rest := rest + piece) > MAX_LINE_BYTES:
                raise InputError(
                    f"{path}: a line is past the limit of {MAX_LINE_BYTES >> 20} MiB. Check the file."
                )
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise InputError(
            f"{path}: the file is truncated or damaged ({error}). Save or copy it again."
        ) from error
    if rest:
        yield _plain(rest + b"\n")


def _plain(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in block:
        block = (
            block.replace(b"\0", "\u2400".encode()) if _splits_a_word(block) else block.replace(b"\0", b"")
        )
    if not block.isascii():
        try:
            block.decode()
        except UnicodeDecodeError:
            block = b"\n".join(map(_as_utf8, block.split(b"\n")))
    return block


def _splits_a_word(block: bytes) -> bool:
    """NULs after a cell are padding. Inside one they are damage, and must stay to be seen."""
    pieces = [piece for piece in block.split(b"\0") if piece]
    return any(piece[:1] not in b',;|\t\n "' for piece in pieces[1:])


def _as_utf8(line: bytes) -> bytes:
    try:
        line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="backslashreplace").encode()
    return line


def _transcoded(path: Path) -> Iterator[bytes]:
    decoder = None
    for number, piece in enumerate(_unpacked(path)):
        if number == 0 and (encoding := _wide_encoding(path, piece)):
            if encoding == "utf-8-sig":
                piece = piece.removeprefix(codecs.BOM_UTF8)
            else:
                decoder = codecs.getincrementaldecoder(encoding)()
        yield decoder.decode(piece).encode() if decoder else piece
    if decoder:
        decoder.decode(b"", final=True)


def _wide_encoding(path: Path, start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    for mark, kind in _NOT_TEXT.items():
        if start.startswith(mark) and b"\0" in start[:512]:
            raise InputError(
                f"{path}: this is {kind} file, not text. Give it the right ending, or export it as text."
            )
    even, odd = start[:4096:2], start[1:4096:2]
    for zeros, others, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 > others.count(0) * 4:
            return encoding
    if sum(byte < 9 or 13 < byte < 27 for byte in start[:4096]) > len(start[:4096]) / 20:
        raise InputError(f"{path}: the file holds binary data, not text. Check it, or export it as text.")
    return None


def _unpacked(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as raw:
        start = raw.read(10)
        unpack: Callable[[Any], Any] | None = None
        if start.startswith(b"\x1f\x8b"):
            unpack = gzip.open
        elif start.startswith(b"BZh") and start[4:] in (b"1AY&SY", b"\x17rE8P\x90"):
            unpack = bz2.open
        if unpack:
            # While the file swells suspiciously it is only measured, so that a bomb costs no memory.
            raw.seek(0)
            trial, total = unpack(raw), 0
            while (piece := trial.read(BLOCK_BYTES * 4 if total else BLOCK_BYTES)) and size * 4 < 1 << 30:
                check_unpacked(str(path), total := total + len(piece), size)
                if total < MAX_EXPANSION * raw.tell() and total > BLOCK_BYTES:
                    break
        raw.seek(0)
        stream, total = unpack(raw) if unpack else raw, 0
        while piece := stream.read(BLOCK_BYTES if total else FIRST_BLOCK_BYTES):
            check_unpacked(str(path), total := total + len(piece), size)
            yield piece
