"""What a data set's columns mean. It travels with the model, so that new rows are read the same way."""

from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, Self

from distpml.features.column import Column
from distpml.numerics.arrays import Array
from distpml.tasks.catalog import TASKS
from distpml.tasks.task import Task


@dataclass(frozen=True)
class Schema:
    task: Task
    columns: tuple[Column, ...]  # in the matrix's order; a view's columns stand together
    outputs: tuple[str, ...]  # the labels' or the classes' names; for regression, the target's
    named: bool = True  # False where the source has no column names, and columns go by position
    id_column: str | None = None
    sparse: bool = False  # whether the matrix is CSR; new rows are given the same form
    added_views: tuple[str, ...] = ()  # made by a benchmark protocol, so no file has them
    layouts: tuple[tuple[str, ...], ...] = ()  # of each file without a header: all its columns, in order

    @property
    def view_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column.view for column in self.columns))

    @property
    def view_sizes(self) -> tuple[int, ...]:
        views = groupby(self.columns, key=lambda column: column.view)
        return tuple(sum(column.width for column in columns) for _, columns in views)

    @property
    def output_values(self) -> Array:
        return self.task.output_values(self.outputs)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that survive JSON."""
        return asdict(self) | {"task": self.task.value}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            task=TASKS[stored["task"]],
            columns=tuple(Column(c["name"], c["view"], tuple(c["categories"])) for c in stored["columns"]),
            outputs=tuple(stored["outputs"]),
            named=stored["named"],
            id_column=stored["id_column"],
            sparse=stored["sparse"],
            added_views=tuple(stored["added_views"]),
            layouts=tuple(map(tuple, stored["layouts"])),
        )
