"""Choosing among numbers and categories alone, as runs did that began before there were other kinds.

Those runs resume only if their data is read as it was, so these rules must not change.
"""

import re

from distpml.features.cells import Cells
from distpml.features.kind import Kind, UnusableError
from distpml.features.kinds.category import FEW, Category
from distpml.features.kinds.number import Number
from distpml.features.recognition import EMPTY, ID, require_useful_numbers
from distpml.tables.categories import vocabulary
from distpml.tables.limits import MAX_CATEGORIES
from distpml.tables.words import is_id_name

_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[/.-]\d\d?[/.-](\d\d){1,2}( .*)?")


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
