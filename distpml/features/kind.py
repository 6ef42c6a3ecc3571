"""What a kind of column does: recognise, learn, encode, and name its features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from distpml.features.cells import Cells
from distpml.numerics.arrays import Array, Matrix
from distpml.tables.strays import Strays

PLAIN = "plain"  # the unit of features that are used as they are
CODES = "codes"
EMBEDDING, PIXELS = VECTORS = ("embedding", "image")  # those of an encoder, for text and for images
TOKENS = "tokens"  # a text or an image, as numbers. Only fine-tuning reads these


def is_count(unit: str) -> bool:
    return unit not in (PLAIN, TOKENS, *VECTORS)


class UnusableError(Exception):
    """A column cannot serve as a feature. The message completes "Left out 'name': …"."""


class UnclearError(UnusableError):
    """A column can be read in several ways, and only the user knows which. The message names the flag."""


@dataclass(frozen=True, eq=False)
class Block:
    """A column's features of one unit. In the ``empty`` rows the column has no value."""

    X: Matrix
    empty: Array
    remarks: tuple[str, ...] = ()  # on the cells that are there, and yet count as empty
    strays: tuple[Strays, ...] = ()


@dataclass(frozen=True)
class Kind(ABC):
    """An instance holds what was learned of one column, as text and tuples of text that survive JSON.

    Nothing learned here may depend on the answers or weigh a feature, since held-out rows are among the
    cells. That belongs to the fold: see ``Weighting``.
    """

    name: ClassVar[str]
    flag: ClassVar[str] = ""  # the role by which a user settles it
    needs: ClassVar[str] = ""  # what an encoder must take, for this kind to be on offer

    @classmethod
    @abstractmethod
    def recognise(cls, cells: Cells) -> str | None:
        """Why the cells look like this kind, if they do."""

    @classmethod
    @abstractmethod
    def learn(cls, cells: Cells) -> tuple[Self, dict[str, Block]]:
        """The kind as it fits these cells, and what its ``encode`` would make of them."""

    @abstractmethod
    def encode(self, cells: Cells) -> dict[str, Block]:
        """By unit. Training rows and new rows both come this way."""

    @abstractmethod
    def features(self) -> dict[str, Sequence[str]]:
        """By unit, the name of each feature within its column."""

    def shown(self, cells: Cells) -> Sequence[str]:
        """Each row's cell, as a person is to see it."""
        return cells.by_row()

    def warnings(self, cells: Cells) -> list[str]:
        """What was assumed of the training cells."""
        return []
