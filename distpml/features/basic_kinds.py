"""Choosing among numbers and categories alone, as `fill` does, and as runs begun before the other kinds did.

Those runs resume only if their data is read as it was, so these rules must not change.
"""

import re

from distpml.errors import InputError
from distpml.features.cells import Cells
from distpml.features.kind import Kind, UnusableError
from distpml.features.kinds.category import FEW, Category
from distpml.features.kinds.number import Number
from distpml.features.recognition import EMPTY, ID, require_useful_numbers
from distpml.tables.categories import vocabulary
from distpml.tables.limits import MAX_CATEGORIES
from distpml.tables.words import is_id_name, quoted

_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[/.-]\d\d?[/.-](\d\d){1,2}( .*)?")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*([^\d\s.,][^\d]{0,11})")


def choose_basic_kind(cells: Cells, wanted: bool) -> tuple[type[Kind], str]:
    """For files: ids, dates and free text are left out."""
    if not cells.flag and Number.recognise(cells):
        require_useful_numbers(cells, wanted)
        return Number, ""
    if len(cells.counts) > 10 * MAX_CATEGORIES:
        raise UnusableError(ID if cells.never_repeats else "it has too many different values")
    found = vocabulary(cells.text, exact=bool(cells.flag))
    if not found.words:
        raise UnusableError(EMPTY)
    if not cells.flag:
        _refuse_units(cells, found.words)
    if all(map(_DATE.fullmatch, found.words)):
        raise UnusableError("it holds dates, which are of use only as numbers")
    if len(found.words) == found.filled and (found.filled >= FEW / 2 or is_id_name(cells.name)):
        raise UnusableError(ID)
    if not Category.recognise(cells):
        raise UnusableError("it has too many different values, like an id or free text")
    return Category, ""


def number_or_category(cells: Cells, wanted: bool) -> tuple[type[Kind], str]:
    """For frames: nothing is left out."""
    return Category if cells.flag or not Number.recognise(cells) else Number, ""


def _refuse_units(cells: Cells, words: tuple[str, ...]) -> None:
    units = {match[1] if (match := _WITH_UNIT.fullmatch(word)) else None for word in words}
    if len(words) > 5 and len(units) == 1 and None not in units and not is_id_name(cells.name):
        raise InputError(
            f"{cells.place(words[0])}: {quoted(words[0])} is a number with a unit. "
            "Remove the unit, or name the column in --categories or --ignore."
        )
