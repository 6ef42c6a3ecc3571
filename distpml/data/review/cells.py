"""Tags and classes as a spreadsheet's cell holds them: written by us, and typed by a person."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from distpml.numerics.arrays import Matrix
from distpml.tables.words import folded, plain
from distpml.tables.yes_no import say_yes_and_no, yes_or_no

Answer = frozenset[int]  # places among the labels or classes

SEPARATOR = "; "
_MARKS = ";\n|,/+ "  # what people put between tags, the surest first
NEW = "new:"  # stands before a tag or a class that the data lacks
_NEW = re.compile(r"^\s*new\s*:\s*", re.IGNORECASE)
_GUARD = re.compile(r"""(?:^|(?<=[;\t\n]))'(?=[\s"]*[-=+@＝＋－＠])""")


def spelled(answer: Iterable[int], names: Sequence[str]) -> str:
    """The answer as a cell of a run's lists holds it."""
    return SEPARATOR.join(names[place] for place in sorted(answer))


def as_cells(answers: Matrix, names: Sequence[str], separator: str = SEPARATOR) -> list[str]:
    """The same for each line of a 0/1 matrix."""
    marks = sparse.csr_array(answers != 0)
    words = np.array(names, dtype=object)[marks.indices].tolist()
    return [separator.join(words[start:stop]) for start, stop in pairwise(marks.indptr.tolist())]


def new_names(cell: str) -> list[str]:
    """Those that the cell introduces. Only a semicolon or a line break ends one."""
    pieces = re.split("[;\n]", cell)
    return [
        name for piece in pieces if _NEW.match(piece) and (name := unguarded(_NEW.sub("", piece).strip()))
    ]


def unguarded(cell: str) -> str:
    """The cell without the apostrophes that keep a spreadsheet from running it as a formula."""
    return _GUARD.sub("", cell)


def without_zeros(word: str) -> str:
    """As a spreadsheet shows a whole number: 007 and 7.0 are 7."""
    word = plain(word)
    return word.lstrip("0") or "0" if word.isdecimal() else word


class UnknownName(LookupError):
    """Its argument is the piece of a cell that names no label."""


class Names:
    """Finds labels by name. The closest spelling wins, and one that fits several finds none."""

    def __init__(self, names: Sequence[str], rename: Callable[[str], str] = str) -> None:
        self._rename = rename
        forms: list[Callable[[str], str]] = [str, plain, folded, without_zeros]
        if say_yes_and_no(names):
            forms.append(yes_or_no)
        self._lookups = [(form, _unique_places(map(form, names))) for form in forms]

    def find(self, word: str) -> int | None:
        for spelling in (word, unguarded(word), self._rename(unguarded(_NEW.sub("", word)))):
            for form, places in self._lookups:
                if (place := places.get(form(spelling))) is not None:
                    return place
        return None

    def answer(self, cell: str) -> Answer:
        """All the labels that the cell names. A name may itself hold a comma or a space."""
        return self._read(cell.strip() if self.find(cell) is not None else unguarded(cell), _MARKS)

    def _read(self, text: str, marks: str) -> Answer:
        """The text as one name, or else split at the first of the ``marks``, and its pieces at the next."""
        if (place := self.find(text)) is not None:
            return frozenset([place])
        if not marks:
            raise UnknownName(text)
        pieces = [piece.strip() for piece in text.split(marks[0]) if piece.strip()]
        try:
            return frozenset().union(*(self._read(piece, marks[1:]) for piece in pieces))
        except UnknownName:
            if marks[0] in ";\n|,":
                raise
            raise UnknownName(text) from None  # more likely one misspelt name than several


def _unique_places(keys: Iterable[str]) -> dict[str, int | None]:
    """Each key's place, or None if the key occurs twice."""
    places: dict[str, int | None] = {}
    for place, key in enumerate(keys):
        places[key] = None if key in places else place
    return places
