"""How much a file may ask for. Readers check before they allocate. See docs/how-to/data.md."""

from distpml.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000_000
MAX_CELLS = 1_000_000_000  # of a dense matrix
MAX_SHEET_CELLS = 100_000_000
MAX_LABELS = 200_000
MAX_CATEGORIES = 10_000
MAX_CELL_CHARACTERS = 131_072
MAX_VALUE = 1e150  # whose square is still finite
MAX_LINE_BYTES = 64 << 20
MAX_JSON_BYTES = 256 << 20
MAX_JSON_CELLS = 50_000_000
MAX_NESTING = 8
ALWAYS_UNPACKED_BYTES = 1 << 30
MAX_EXPANSION = 200


def check_shape(place: str, rows: int, columns: int, *, dense: bool = True) -> None:
    rows = int(rows)
    columns = int(columns)
    if rows > MAX_ROWS or columns > MAX_COLUMNS or (dense and rows * columns > MAX_CELLS):
        raise InputError(
            f"{place}: a matrix of {rows:,} × {columns:,} is past the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} dense cells. Use a part of the data."
        )


def check_labels(place: str, labels: int) -> None:
    if labels > MAX_LABELS:
        raise InputError(
            f"{place}: {labels:,} different labels are past the limit of {MAX_LABELS:,}. "
            "Remove the rarest, or check that these are the labels."
        )


def check_unpacked(place: str, unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{place}: unpacks to more than {ALWAYS_UNPACKED_BYTES >> 20:,} MiB and {MAX_EXPANSION} times "
            "its size, which is past the limit. If the file is sound, save it uncompressed or sparse."
        )
