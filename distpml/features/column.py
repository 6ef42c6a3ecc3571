"""One input column."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    """One input column: a number, or text that becomes one 0/1 feature per category."""

    name: str
    view: str
    categories: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.categories) or 1
