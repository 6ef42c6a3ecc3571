"""The command of the next round of a review."""

import os
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path


def next_folder(folder: Path) -> Path:
    """Other labels need another folder."""
    stem = re.sub(r"-round\d+$", "", folder.absolute().name)
    later = (folder.absolute().with_name(f"{stem}-round{number}") for number in count(2))
    free = next(path for path in later if not path.exists())
    return free if folder.is_absolute() else Path(os.path.relpath(free))


def next_round(argv: Sequence[str], sheets: Sequence[Path], out: Path) -> list[str]:
    """A search's words, with these lists as --checked too."""
    words = list(argv)
    for place, word in reversed(list(enumerate(argv))):
        flag, equals, _ = word.partition("=")
        if flag == "--out":
            words[place : place + (1 if equals else 2)] = []
    return [*words, *(word for sheet in sheets for word in ("--checked", str(sheet))), "--out", str(out)]
