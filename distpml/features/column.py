"""Input columns, and the views of the matrix that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from distpml.features.kind import PLAIN, TOKENS, Kind
from distpml.features.kinds.catalog import KINDS
from distpml.features.kinds.category import Category
from distpml.features.kinds.number import Number


@dataclass(frozen=True)
class Column:
    """Its plain features lie in ``view``. What is counted makes further views, such as ``title:words``."""

    name: str
    view: str
    kind: Kind = field(default_factory=Number)
    shares_counts: bool = False  # those further views are named after ``view``, and shared by its columns
    reason: str = field(default="", compare=False)  # why it is of this kind

    @property
    def is_number(self) -> bool:
        return isinstance(self.kind, Number)

    @property
    def is_counted(self) -> bool:
        """Or embedded: it has views of its own."""
        return PLAIN not in self.kind.features()

    @property
    def categories(self) -> tuple[str, ...]:
        return self.kind.categories if isinstance(self.kind, Category) else ()

    @property
    def feature_count(self) -> int:
        """As a user counts them. Tokens only repeat the cell."""
        return sum(len(names) for unit, names in self.kind.features().items() if unit != TOKENS)

    @property
    def width(self) -> int:
        return sum(map(len, self.kind.features().values()))

    def view_of(self, unit: str) -> str:
        return self.view if unit == PLAIN else f"{self.view if self.shares_counts else self.name}:{unit}"

    def to_dict(self) -> dict[str, Any]:
        learned = {each.name: getattr(self.kind, each.name) for each in fields(self.kind)}
        own = {"name": self.name, "view": self.view, "shares_counts": self.shares_counts}
        return own | {"kind": self.kind.name, "learned": learned}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        if "kind" not in stored:  # format 1 knew numbers and categories
            categories = tuple(stored["categories"])
            return cls(stored["name"], stored["view"], Category(categories) if categories else Number())
        kind = {kind.name: kind for kind in KINDS}[stored["kind"]]
        learned = {key: tuple(v) if isinstance(v, list) else v for key, v in stored["learned"].items()}
        return cls(stored["name"], stored["view"], kind(**learned), stored["shares_counts"])


@dataclass(frozen=True)
class View:
    """A block of the matrix."""

    name: str
    unit: str  # "plain", "words", "characters", "items", "codes", "embedding", "tokens" or "image"
    places: tuple[int, ...]  # of its columns, among all
    widths: tuple[int, ...]  # of each of them here

    @property
    def size(self) -> int:
        return sum(self.widths)


def views_of(columns: Sequence[Column]) -> tuple[View, ...]:
    """In the matrix's order."""
    widths: dict[tuple[str, str], dict[int, int]] = {}
    for place, column in enumerate(columns):
        for unit, names in column.kind.features().items():
            widths.setdefault((column.view_of(unit), unit), {})[place] = len(names)
    return tuple(View(name, unit, tuple(own), tuple(own.values())) for (name, unit), own in widths.items())
