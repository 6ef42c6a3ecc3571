"""The tags in the cells of one column, whatever stands between them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from distpml.errors import InputError, Note, Question
from distpml.tables.lists import written_list
from distpml.tables.words import folded, quoted

_SURE_SEPARATORS = ";|,\n\t；，、"
_POSSIBLE_SEPARATORS = " /+&#"
_ENCLOSED = r'\([^()]*\)|\[[^\[\]]*\]|"[^"]*"'
_BITS = {
    "1": True,
    "1.": True,
    "1.0": True,
    "true": True,
    "0": False,
    "0.": False,
    "0.0": False,
    "false": False,
}
_REMEDY = "give --tag-separator"
Sets = list[list[str]]


@dataclass(frozen=True)
class TagCells:
    sets: Sets
    warnings: list[str]
    places: int = 0  # where the cells are lists of 0 and 1: their length. The tags are then 0, 1, …


def split_tags(cells: Sequence[str], separator: str | None, where: str) -> TagCells:
    written = [_written(cell, where) if cell else None for cell in cells]
    # A tag may stand in brackets itself. Beside bare cells, only quotes or emptiness show a list.
    if separator or any(cell and items is None for cell, items in zip(cells, written, strict=True)):
        written = [
            items if re.search(r"""["']|^..$|\(0?\)$|>\s*<""", cell) else None
            for cell, items in zip(cells, written, strict=True)
        ]
    bare = [[cell] if cell and items is None else [] for cell, items in zip(cells, written, strict=True)]
    bare, warnings = (_split(bare, separator), []) if separator else _split_bare(bare, where)
    sets = [own if items is None else items for own, items in zip(bare, written, strict=True)]
    if not separator and not any(bare) and not any(re.search("""["',]""", cell) for cell in cells):
        sets, warnings = _split_bare(sets, where)  # such as [a b] and [a;b]
    return _by_position(sets, where) or TagCells(sets, warnings)


def known_tags(cell: str, known: Collection[str]) -> list[str] | None:
    """The cell as nothing but these folded tags, if it can be read so. That needs no look at other cells."""
    splits = (_split([[cell]], mark)[0] for mark in _SURE_SEPARATORS + _POSSIBLE_SEPARATORS)
    readings = chain([[cell]], splits)
    return next((tags for tags in readings if tags and all(folded(tag) in known for tag in tags)), None)


def _written(cell: str, where: str) -> list[str] | None:
    try:
        return written_list(cell)
    except ValueError:
        raise InputError(
            f'{where}: cannot tell the labels in {quoted(cell)}. Write them as a list, such as ["a", "b"].'
        ) from None


def _by_position(sets: Sets, where: str) -> TagCells | None:
    filled = [[word.lower() for word in tags] for tags in sets if tags]
    words = {word for tags in filled for word in tags}
    if any("..." in word for word in words) and all(set(word) <= set("01. ") for word in words):
        raise InputError(f"{where}: the lists are shortened with '...'. Save them in full.")
    if not words <= _BITS.keys() or max(map(len, filled), default=0) < 2:
        return None
    if len(lengths := set(map(len, filled))) > 1:
        if max(lengths) == 2:  # the tags 0 and 1
            return None
        raise InputError(
            f"{where}: the lists of 0 and 1 have from {min(lengths)} to {max(lengths)} places. "
            "Make them equally long."
        )
    tags = [[str(place) for place, word in enumerate(own) if _BITS[word.lower()]] for own in sets]
    return TagCells(tags, [], lengths.pop())


def _split_bare(sets: Sets, where: str) -> tuple[Sets, list[str]]:
    cells = [cell for own in sets for cell in own]
    if not any(re.search(";(?!#)|^#", cell) for cell in cells):  # SharePoint's separator is ;#
        sets = [[cell.replace(";#", ";") for cell in own] for own in sets]
    sure = [mark for mark in _SURE_SEPARATORS if _tags(_split(sets, mark)) != _tags(sets)]
    if sure:
        sets = _split(sets, sure[0])
    if sure[:1] == [","]:
        sets = _with_own_commas(sets)
    # Any other mark separates tags only if its pieces recur, as tags do and the words of one name do not.
    before = _tags(sets)
    options = {mark: _split(sets, mark) for mark in (sure[1:] if sure else _POSSIBLE_SEPARATORS)}
    for mark in sorted(options, key=lambda mark: len(_tags(options[mark]))):
        after = _tags(options[mark])
        if len(after) < len(before) or (after != before and all(tag.isdecimal() for tag in after)):
            return options[mark], [Note(f"Labels were split at {mark!r}. If that is wrong, {_REMEDY}.")]
    for mark in options:
        joined = [
            tag
            for tag in sorted(before)
            if len(own := _split([[tag]], mark)[0]) > 1 and (sure or before.issuperset(own))
        ]
        if doubtful := [tag for tag in joined if before.issuperset(_split([[tag]], mark)[0])]:
            question = Question(
                f"{where}: {quoted(doubtful[0])} may be one label, or several that other rows have too. "
                f"Write {(sure or [';'])[0]!r} between all labels, and name that mark in --tag-separator."
            )
            return sets, [question]
        if joined:
            note = Note(
                f"{where}: {quoted(joined[0])} is read as one label. If {mark!r} separates, {_REMEDY}."
            )
            return sets, [note]
    uses = Counter(tag for tags in sets for tag in tags)
    if sure[:1] == [","] and max(uses.values(), default=2) == 1:
        return sets, [
            f"{where}: the comma may be part of a label, but was taken to separate. If not, {_REMEDY} ';'."
        ]
    return sets, []


def _with_own_commas(sets: Sets) -> Sets:
    """A form's option may have a comma: "Phone, mobile or landline". Its parts are never apart."""
    uses = Counter(tag for tags in sets for tag in tags)
    pairs = Counter(pair for tags in sets for pair in pairwise(tags))
    tails = {b for (a, b), n in pairs.items() if n == uses[a] == uses[b] > 1 and b[0].islower()}
    if not tails or any(tag[0].islower() for tag in uses.keys() - tails):
        return sets
    joined: Sets = [[] for _ in sets]
    for own, tags in zip(joined, sets, strict=True):
        for tag in tags:
            own.append(f"{own.pop()}, {tag}" if tag in tails else tag)
    return joined


def _tags(sets: Sets) -> set[str]:
    return {tag for tags in sets for tag in tags}


def _split(sets: Sets, mark: str) -> Sets:
    """A mark inside brackets or quotes belongs to its tag."""
    piece = re.compile(rf"(?:{_ENCLOSED}|(?!{re.escape(mark)}).)+", re.DOTALL)

    def pieces(tag: str) -> list[str]:
        if mark not in tag or not re.search(r'[(\["]', tag) or len(mark) > 1:
            return tag.split(mark)
        return [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", each) for each in piece.findall(tag)]

    return [[each.strip() for tag in tags for each in pieces(tag) if each.strip()] for tags in sets]
