"""Free text in any language: counts of its words and of its character n-grams, each a view."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

from distpml.features.cells import Cells
from distpml.features.kind import Block, Kind, UnusableError
from distpml.features.ngrams import UNITS, TermCounter, learn_terms
from distpml.tables.words import word_count

_SENTENCE = 4  # words
_SENTENCE_ENDS = ".?!。！？"


@dataclass(frozen=True)
class FreeText(Kind):
    name = "text"
    flag = "text"

    words: tuple[str, ...]
    characters: tuple[str, ...]

    @classmethod
    def recognise(cls, cells: Cells) -> str | None:
        """However often they repeat, sentences are text: a new one will share words with them."""
        if len(cells.sample) < 2:
            return None
        length = fmean(map(word_count, cells.sample))
        are_sentences = fmean(cell[-1] in _SENTENCE_ENDS for cell in cells.sample) > 0.5
        return f"about {length:.0f} words a cell" if length >= _SENTENCE - are_sentences else None

    @classmethod
    def learn(cls, cells: Cells) -> tuple[Self, dict[str, Block]]:
        texts = cells.by_row()
        # Characters make up for words that few rows have. In a large table they only cost time.
        units = UNITS if cells.table.tallies is None else ("words",)
        learned = {unit: learn_terms(texts, unit) for unit in units}
        blocks = {unit: Block(counts, cells.empty) for unit, (terms, counts) in learned.items() if terms}
        if not blocks:
            raise UnusableError("no two of its cells have anything in common")
        return cls(**{unit: learned[unit][0] if unit in learned else () for unit in UNITS}), blocks

    def encode(self, cells: Cells) -> dict[str, Block]:
        return {
            unit: Block(counter.count(cells.spellings)[cells.codes], cells.empty)
            for unit, counter in self._counters.items()
        }

    def features(self) -> dict[str, Sequence[str]]:
        by_unit = {"words": self.words, "characters": self.characters}
        return {unit: terms for unit, terms in by_unit.items() if terms}

    @cached_property
    def _counters(self) -> dict[str, TermCounter]:
        return {unit: TermCounter(unit, terms) for unit, terms in FreeText.features(self).items()}
