"""Score new rows with a run's model."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from distpml.cli.data_options import add_format_options, format_keywords
from distpml.cli.run_options import add_tracking_uri
from distpml.errors import InputError

_EXAMPLES = """examples:
  distpml predict runs/photos-1a2b3c4d new_photos.csv --out predictions.csv
  distpml predict models:/relapse@champion blood=blood.csv scan=scan.csv --out predictions.csv"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL", help="a run folder or an MLflow model URI")
    add("data", metavar="DATA", nargs="+", help="the new rows; they need no labels and no role flags")
    add("--out", type=Path, metavar="FILE", help="the CSV file to write (default: standard output)")
    add("--trust", action="store_true", help="load the model even if that may run code stored in it")
    add_tracking_uri(parser)
    add_format_options(parser)


def run(args: argparse.Namespace) -> None:
    from distpml.data.new_files import read_new_rows
    from distpml.tables.writing import write_csv
    from distpml.workflows.load_model import load_ensemble

    model = load_ensemble(args.model, args.tracking_uri, args.trust)
    schema, count = model.schema, 0

    def tables() -> Iterator[Any]:
        nonlocal count
        for rows in read_new_rows(args.data, schema, **format_keywords(args)):
            table = model.table(rows.X)
            if rows.ids is not None:
                table.insert(0, schema.id_column or "id", rows.ids, allow_duplicates=True)
            count += len(table)
            yield table

    with output(args.out, args.data) as file:
        write_csv(tables(), file)
    if args.out:
        print(f"Wrote {count:,} rows to {args.out}.", file=sys.stderr)


@contextmanager
def output(path: Path | None, inputs: list[str]) -> Iterator[TextIO]:
    """The file appears only once it is whole."""
    from distpml.workflows.run_folder import replacing

    if path is None:
        yield sys.stdout
        return
    sources = [Path(part) for source in inputs for part in (source, source.partition("=")[2]) if part]
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise InputError(f"{path} is one of the inputs, and would be lost. Choose another --out.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path} is a folder, or lies in one that does not exist. Choose another --out.")
    special = path.exists() and not path.is_file()  # such as /dev/stdout, which must not be replaced
    with path.open("w", encoding="utf-8", newline="") if special else replacing(path.resolve()) as file:
        yield file
