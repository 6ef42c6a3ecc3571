"""RUN/checked.csv. It is written whole for each answer, so that no crash can leave half a line."""

import csv
from collections.abc import Mapping
from pathlib import Path

from distpml.data.review.cells import unguarded
from distpml.data.review.sheet import read_sheet
from distpml.errors import InputError
from distpml.outputs import replacing
from distpml.tables.writing import harmless


class AnswerFile:
    """A line without an answer is of a row that was skipped. The user's own columns are kept.

    Attributes:
        lines: By the cell ``row``.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[str, Mapping[str, str]] = {}
        self._state = self._state_on_disk()
        if path.exists():
            table = read_sheet(path).table
            columns = {name: table.text(name).fill_null("").to_pylist() for name in table.columns}
            for number, cells in enumerate(zip(*columns.values(), strict=True)):
                line = dict(zip(columns, map(unguarded, cells), strict=True))
                key = line.get("row", "")
                self.lines[key if key and key not in self.lines else f"line {number}"] = line

    def put(self, key: str, line: Mapping[str, str]) -> None:
        self._write({**self.lines, key: {**self.lines.get(key, {}), **line}})

    def remove(self, key: str) -> None:
        self._write({other: line for other, line in self.lines.items() if other != key})

    def _write(self, lines: dict[str, Mapping[str, str]]) -> None:
        if self._state != self._state_on_disk():
            raise InputError(f"{self.path} was changed by another program. Start `distpml review` again.")
        if lines:
            columns = list(dict.fromkeys(name for line in lines.values() for name in line))
            with replacing(self.path) as file:
                writer = csv.writer(file, lineterminator="\n")
                writer.writerow(map(harmless, columns))
                writer.writerows(
                    [harmless(line.get(name, "")) for name in columns] for line in lines.values()
                )
        else:
            self.path.unlink(missing_ok=True)
        self.lines = lines
        self._state = self._state_on_disk()

    def _state_on_disk(self) -> tuple[int, int] | None:
        return (self.path.stat().st_mtime_ns, self.path.stat().st_size) if self.path.exists() else None
