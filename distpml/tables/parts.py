"""A table that is written in parts. Each is packed where it is computed, and the writer passes bytes on."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from distpml.errors import InputError
from distpml.tables.writing import csv_lines


@dataclass(frozen=True)
class Part:
    name: str  # they sort as their rows do
    columns: tuple[str, ...]
    content: bytes  # CSV lines without a header, or a Parquet file. Empty once it is written


Packer = Callable[[pd.DataFrame, tuple[int, int]], Part]  # from the rows and their place


def as_csv(frame: pd.DataFrame, place: tuple[int, int]) -> Part:
    return Part("", tuple(frame.columns), csv_lines(frame).encode())


def as_parquet(frame: pd.DataFrame, place: tuple[int, int]) -> Part:
    """Text has one type in every part, even where a part has none."""
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Parquet cannot hold two columns called {name!r}. Rename yours, or write CSV.")
    texts = [name for name, dtype in frame.dtypes.items() if getattr(dtype, "kind", "O") not in "biuf"]
    table = pa.Table.from_pandas(frame.astype(dict.fromkeys(texts, "string")), preserve_index=False)
    content = io.BytesIO()
    pyarrow.parquet.write_table(table.replace_schema_metadata(), content)
    return Part(f"part-{place[0]:06d}-{place[1]:010d}.parquet", tuple(frame.columns), content.getvalue())
