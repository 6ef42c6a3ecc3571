"""Lists in a cell, as Python, JSON and NumPy write them."""

import re

_LIST_ITEM = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,]+))""")


def is_bracketed(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("[]", "()", "{}")


def list_items(inside: str) -> list[str]:
    if "," not in inside and not {"'", '"'} & set(inside) and inside.replace(" ", "").isdecimal():
        return inside.split()  # as numpy prints an array
    items = (re.sub(r"""\\(["'\\])""", r"\1", "".join(parts)).strip() for parts in _LIST_ITEM.findall(inside))
    return [item for item in items if item]
