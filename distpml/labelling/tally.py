"""What a review has found so far, by the lines of its checked.csv."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from distpml.data.review.cells import Answer, Names, UnknownName
from distpml.tables.words import folded


class Tally:
    """It reads each different cell once, since it counts anew after every answer."""

    def __init__(self) -> None:
        self._read: dict[str, Answer] = {}

    def of(self, lines: Iterable[Mapping[str, str]], names: Sequence[str]) -> Counter[str]:
        counts = Counter[str]()
        for line in lines:
            correct = line.get("correct", "")
            counts["answered" if correct else "skipped"] += 1
            counts["random"] += bool(correct and line.get("random"))
            if correct and line.get("why") == "unlabelled":
                counts["labelled"] += 1
            elif correct:
                before = self._answer(line.get("candidates", ""), names)
                now = (
                    before
                    if folded(correct) == "ok" and correct not in names
                    else self._answer(correct, names)
                )
                counts["checked"] += 1
                counts["changed"] += now != before
                counts["false"] += len(before - now)
                counts["forgotten"] += len(now - before)
        return counts

    def _answer(self, cell: str, names: Sequence[str]) -> Answer:
        if cell not in self._read:
            try:
                self._read[cell] = Names(names).answer(cell)
            except UnknownName:  # such as "none"
                self._read[cell] = frozenset()
        return self._read[cell]
