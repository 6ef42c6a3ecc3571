"""One module per format.

A reader is ``read(path, request) -> Iterator[Table]``. It yields the file's rows in one chunk or several with
the same columns, and raises InputError for what it cannot read. A new one needs only its line in _READERS.
"""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from distpml.errors import InputError
from distpml.readers import redcap
from distpml.readers.image_folder import holds_images
from distpml.tables.request import Request
from distpml.tables.table import Table
from distpml.tables.tidying import tidied
from distpml.tables.words import IMAGE_SUFFIXES

_READERS = {
    "delimited": (".csv", ".tsv", ".tab", ".txt", ".data", ".dat"),
    "workbook": (".xlsx", ".xlsm"),
    "parquet": (".parquet", ".pq"),
    "arrow_files": (".arrow", ".feather"),
    "statistics_files": (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"),
    "json_records": (".json", ".jsonl", ".ndjson"),
    "arff": (".arff",),
    "svmlight": (".svm", ".svmlight", ".libsvm"),
    "matlab": (".mat",),
    "npz": (".npz",),
}
FORMATS = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes}
_PART_ENDINGS = (".train", ".test", ".valid", ".val", ".dev", ".tr", ".t", ".r", ".scale", ".binary", ".ft")


def split_suffix(path: Path) -> tuple[str, str]:
    """The file's stem and its format's suffix, without that of its compression."""
    if path.suffix.lower() in (".gz", ".bz2", ".xz"):
        path = Path(path.stem)
    return path.stem, path.suffix.lower()


def read_file(path: Path, request: Request) -> Iterator[Table]:
    suffix = ".parquet" if path.is_dir() else split_suffix(path)[1]
    if suffix in ("", *_PART_ENDINGS):  # as LIBSVM's and fastText's sets have; the content then tells
        suffix = ".txt"
    is_local = isinstance(path, Path)
    reader = "image_folder" if is_local and path.is_dir() and holds_images(path) else FORMATS.get(suffix)
    if suffix in IMAGE_SUFFIXES:
        raise InputError(f"{path} is one image. Name its folder, or a table that lists it.")
    if reader is None:
        raise InputError(
            f"{path}: {suffix} is not a format that can be read. Save it as {', '.join(FORMATS)}."
        )
    if not is_local and reader not in ("delimited", "parquet"):
        raise InputError(f"{path}: only CSV and Parquet are read from a bucket. Download the file first.")
    rows = 0
    try:
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path}: the file is empty. Save or copy it again.")
        chunks = import_module(f"{__name__}.{reader}").read(path, request)
        for table in tidied(redcap.by_record(chunks, request), request):
            rows += table.rows
            yield replace(table, is_file=not request.is_sent)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}. Check the file.") from error
    if not rows:
        raise InputError(f"{path}: the file is empty of data rows. Save or copy it again.")
