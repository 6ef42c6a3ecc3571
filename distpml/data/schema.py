"""What a data set's columns mean. It travels with the model, so that new rows are read the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from distpml.data.raw_rows import Form
from distpml.features.column import Column, View, views_of
from distpml.features.kind import is_count
from distpml.features.kinds.embedded import Embedded, Picture
from distpml.numerics.arrays import Array
from distpml.tables.conventions import Conventions
from distpml.tables.request import Request
from distpml.tasks.catalog import TASKS
from distpml.tasks.task import Task

SPELLINGS = ("missing", "blank", "uncertain", "tag_separator", "renames", "event_values")


@dataclass(frozen=True)
class Schema:
    task: Task
    columns: tuple[Column, ...]  # a declared view's columns stand together
    outputs: tuple[str, ...]  # the labels' or the classes' names; for regression, the target's; or times
    named: bool = True  # False where the source has no column names, and columns go by position
    id_column: str | None = None
    sparse: bool = False  # whether the matrix is CSR; new rows are given the same form
    added_views: tuple[str, ...] = ()  # made by a benchmark protocol, so no file has them
    layouts: tuple[tuple[str, ...], ...] = ()  # of each source that goes by position: all its columns
    answer_columns: tuple[str, ...] = ()  # where the labels or the target stood; none in the first format
    group_column: str | None = None
    weight_column: str | None = None
    form: Form | None = None  # set where the model takes its rows untouched: ``columns`` only describe them
    spellings: Mapping[str, Any] = field(default_factory=dict)  # SPELLINGS, as given or found
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)  # of the columns of numbers
    typical: Mapping[str, Sequence[float]] | None = None  # the means of the columns that explanations weigh
    comma_columns: tuple[str, ...] | None = None  # with decimal commas; None before the third format
    separators: tuple[str, ...] = ()  # between the cells of the training files
    encoding: str | None = None  # of the training files, if it had to be named
    profile: Sequence[Sequence[float]] = ()  # of the training rows: see `new_rows/shift.py`
    follow_up: Sequence[float] = ()  # for a time to an event, that of the first event and the longest

    def spelled_as_before(self, request: Request) -> Request:
        """What the request for new rows leaves unsaid is as it was in training."""
        unsaid = {name: value for name, value in self.spellings.items() if not getattr(request, name)}
        unsaid["missing"] = (*self.spellings.get("missing", ()), *request.missing)
        return replace(request, **unsaid, conventions=self.conventions)

    @cached_property
    def conventions(self) -> Conventions:
        words = [*self.outputs, *self.answer_columns, self.id_column or ""]
        for column in self.columns:
            words += chain([column.name], *column.kind.features().values())
        letters = frozenset(letter for letter in set("".join(words).lower()) if not letter.isascii())
        comma_columns = None if self.comma_columns is None else frozenset(self.comma_columns)
        return Conventions(comma_columns, self.separators, self.ranges, self.encoding, letters)

    @cached_property
    def views(self) -> tuple[View, ...]:
        return views_of(self.columns)

    @property
    def view_names(self) -> tuple[str, ...]:
        return tuple(view.name for view in self.views)

    @property
    def view_sizes(self) -> tuple[int, ...]:
        return tuple(view.size for view in self.views)

    @property
    def view_units(self) -> tuple[str, ...]:
        return tuple(view.unit for view in self.views)

    @property
    def has_counts(self) -> bool:
        return any(map(is_count, self.view_units))

    @property
    def encoders(self) -> dict[str, str]:
        """The revision of each, by name."""
        return {c.kind.encoder: c.kind.revision for c in self.columns if isinstance(c.kind, Embedded)}

    @property
    def image_columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if isinstance(column.kind, Picture))

    @property
    def declared_views(self) -> tuple[str, ...]:
        """As the files and flags have them: what a view's text makes is part of it."""
        return tuple(dict.fromkeys(column.view for column in self.columns))

    @property
    def feature_owners(self) -> Array:
        """For each column of the matrix, the place of the input column that it comes from."""
        return np.concatenate([np.repeat(view.places, view.widths) for view in self.views])

    @property
    def output_values(self) -> Array:
        return self.task.output_values(self.outputs)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that survive JSON."""
        stored = {each.name: getattr(self, each.name) for each in fields(self)}
        stored["form"] = self.form and asdict(self.form)
        return stored | {"task": self.task.key, "columns": [column.to_dict() for column in self.columns]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        commas = stored.get("comma_columns")
        return cls(
            task=TASKS[stored["task"]].with_outputs(stored["outputs"]),
            follow_up=tuple(stored.get("follow_up", ())),
            columns=tuple(map(Column.from_dict, stored["columns"])),
            outputs=tuple(stored["outputs"]),
            answer_columns=tuple(stored.get("answer_columns", ())),
            group_column=stored.get("group_column"),
            weight_column=stored.get("weight_column"),
            form=Form(**stored["form"]) if stored.get("form") else None,
            spellings=stored.get("spellings", {}),
            ranges=stored.get("ranges", {}),
            typical=stored.get("typical"),
            comma_columns=None if commas is None else tuple(commas),
            separators=tuple(stored.get("separators", ())),
            encoding=stored.get("encoding"),
            profile=stored.get("profile") or (),
            named=stored["named"],
            id_column=stored["id_column"],
            sparse=stored["sparse"],
            added_views=tuple(stored["added_views"]),
            layouts=tuple(map(tuple, stored["layouts"])),
        )
