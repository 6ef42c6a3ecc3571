"""Tells a cell of several lines from rows that two stray quotes have swallowed."""

from collections.abc import Sequence

from distpml.tables.numbers import is_number, is_word


def holds_rows(cells: Sequence[str], written: str, separator: str) -> bool:
    """Whether a record, ``written`` over several lines, is as many full rows if its quotes are text."""
    spaced = separator + " "
    has_spaced_cells = written.count(spaced) > sum(cell.count(spaced) for cell in cells)
    for place, cell in enumerate(cells):
        # Prose puts a space after its commas, which this table does not.
        is_prose = not has_spaced_cells and cell.count(spaced) > cell.count(separator) / 2
        if "\n" not in cell or len(cells) == 1 or (is_prose and separator != " "):
            continue
        first, *between, last = (
            line.split(separator.strip(" ") or None) or [""] for line in cell.split("\n")
        )
        between = [
            row for row in between if "".join(row).strip() and not (row[0][:1] == "#" and len(row) == 1)
        ]
        rows = [[*cells[:place], *first], *between, [*last, *cells[place + 1 :]]]
        if all(len(row) == len(cells) for row in rows) and not _has_words_for_numbers(rows, cells):
            return True
    return False


def _has_words_for_numbers(rows: Sequence[Sequence[str]], cells: Sequence[str]) -> bool:
    """Whether the quoted text has nothing but words in all the columns where the record has a number."""
    columns = [column for column, cell in zip(zip(*rows, strict=True), cells, strict=True) if is_number(cell)]
    return bool(columns) and all(sum(map(is_word, column)) == len(rows) - 1 for column in columns)
