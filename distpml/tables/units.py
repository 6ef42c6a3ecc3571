"""Numbers with a unit, such as ``90 min``, ``2 Seasons`` or ``1h 30m``."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from distpml.tables.numbers import NUMBER
from distpml.tables.words import plain

# Each unit's spellings, with its size in the first of its family.
_FAMILIES = {
    "minutes": {
        "min mn minute": 1,
        "ms": 1 / 60_000,
        "s sec second": 1 / 60,
        "h hr hour": 60,
        "d day": 1440,
        "wk week": 7 * 1440,
        "mo month": 30.4375 * 1440,
        "y yr year": 365.25 * 1440,
    },
    "grams": {"g gram": 1, "μg mcg": 1e-6, "mg": 1e-3, "kg kilo": 1e3, "oz": 28.3495, "lb": 453.592},
    "metres": {
        "m metre meter": 1,
        "mm": 1e-3,
        "cm": 1e-2,
        "km": 1e3,
        'in inch inches "': 0.0254,
        "ft feet '": 0.3048,
        "mi mile": 1609.344,
    },
    "": {"k": 1e3, "million": 1e6, "bn billion": 1e9},  # of a bare number
    "litres": {"l litre liter": 1, "ml": 1e-3, "cl": 1e-2, "dl": 0.1},
    "megabytes": {"mb": 1, "kb": 1e-3, "gb": 1e3, "tb": 1e6},
}
_KNOWN = {
    spelling: (family, size)
    for family, sizes in _FAMILIES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
_BESIDE_M = {"min": {"h", "hr", "s"}, "month": {"y", "yr"}, "million": {"k", "bn"}}
_TERM = r"([-+]?\d+(?:[.,]\d+)*) ?([^\d\s.,:;|+-][^\d\s,;|]{0,11})"
_CELL = re.compile(rf"{_TERM}(?: ?{_TERM}){{0,2}}")
_NUMBER = re.compile("|".join(NUMBER.values()))


class Term(NamedTuple):
    number: str  # as written
    family: str  # the unit itself, if it is not a known one; empty for a bare number
    size: float


def read_terms(cell: str, m: str = "m") -> list[Term] | None:
    """The terms that add up to the cell's value, all of one known family. ``m`` spells that unit out."""
    text = plain(cell).casefold()
    if text[-1:].isdecimal() and _NUMBER.match(text):
        return [Term(text, "", 1)]
    if not _CELL.fullmatch(text):
        return None
    pairs = [(number, _singular(unit)) for number, unit in re.findall(_TERM, text)]
    if not all(_NUMBER.match(number) for number, _ in pairs):
        return None
    pairs = [(number, m if unit == "m" else unit) for number, unit in pairs]
    terms = [Term(number, *_KNOWN.get(unit, (unit, 1))) for number, unit in pairs]
    is_sum = len({term.family for term in terms}) == 1 and terms[0].family in _FAMILIES
    return terms if len(terms) == 1 or is_sum else None


def meaning_of_m(cells: Iterable[str]) -> str:
    """Metres, unless the other units of a column say that it is minutes, months or millions."""
    units = {_singular(unit) for cell in cells for _, unit in re.findall(_TERM, plain(cell).casefold())}
    return next((meaning for meaning, beside in _BESIDE_M.items() if units & beside), "m")


def _singular(unit: str) -> str:
    unit = unit.removesuffix(".") or unit
    return unit if unit in _KNOWN or len(unit) < 3 else unit.removesuffix("s")
