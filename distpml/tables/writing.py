"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_PLAIN = re.compile(r"\w[^;\t\r\n]*")  # most cells, which need no closer look
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# A spreadsheet set to another separator starts a new cell there, even inside quotes.
_INNER_FORMULA = re.compile(r"""([;\t\r\n])(?=[ "]*[-=+@])""")
_NEEDS_QUOTES = re.compile('[,"\r\n]')
_DIALECT: dict[str, Any] = {"index": False, "lineterminator": "\n", "quoting": csv.QUOTE_MINIMAL}


def write_csv(frames: pd.DataFrame | Iterable[pd.DataFrame], file: IO[str]) -> int:
    """Write a frame, or chunks with the same columns, and return the number of rows."""
    rows = 0
    for number, frame in enumerate([frames] if isinstance(frames, pd.DataFrame) else frames):
        _safe(frame).to_csv(file, header=number == 0 and list(map(harmless, frame.columns)), **_DIALECT)
        rows += len(frame)
    return rows


def csv_lines(frame: pd.DataFrame) -> str:
    """The rows as `write_csv` gives them, several times as fast. The frame has two columns or more."""
    lines = pc.binary_join_element_wise(*(_cells(frame.iloc[:, at]) for at in range(frame.shape[1])), ",")
    return "\n".join([*lines.to_pylist(), ""])


def _cells(column: pd.Series) -> pa.Array:
    kind = getattr(column.dtype, "kind", "O")
    if kind == "b":
        return pc.if_else(pa.array(column), "True", "False").fill_null("")
    if kind in "iuf":
        cells = pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
        return pc.replace_substring_regex(cells, r"^-?\d+$", r"\0.0") if kind == "f" else cells
    cells = pa.array(column.astype("string[pyarrow]").fillna(""), pa.string())
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    is_odd = pc.match_substring_regex(cells, r'^\W|[;,"\t\r\n]')
    odd = map(harmless, cells.filter(is_odd).to_pylist())
    quoted = ['"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in odd]
    return pc.replace_with_mask(cells, is_odd, pa.array(quoted, pa.string()))


def _safe(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for place, dtype in enumerate(frame.dtypes):
        if getattr(dtype, "kind", "O") not in "biuf":
            cells = safe[place] if isinstance(dtype, pd.CategoricalDtype) else safe[place].astype(object)
            safe[place] = cells.map(harmless, na_action="ignore")
    return safe


def harmless(cell: Any) -> str:
    """Text that a spreadsheet would run gets an apostrophe in front. A signed number is left as it is."""
    text = str(cell)
    if _PLAIN.fullmatch(text) or _NUMBER.fullmatch(text):
        return text
    text = _INNER_FORMULA.sub(r"\1'", re.sub(r"\r\n?", "\n", text))
    return f"'{text}" if _FORMULA.match(text) else text
