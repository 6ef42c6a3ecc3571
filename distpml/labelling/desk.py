"""One review of one run: hands out rows, takes answers, and keeps count."""

import fcntl
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from distpml.data.review.cells import NEW, SEPARATOR, Answer, Names, spelled
from distpml.errors import InputError
from distpml.labelling.answer_file import AnswerFile
from distpml.labelling.cards import Cards
from distpml.labelling.learner import Learner
from distpml.labelling.rows import open_rows
from distpml.labelling.tally import Tally
from distpml.run.folder import RunFolder
from distpml.tables.words import MISSING, folded, quoted

_BATCH = 5  # answers, after which the order is renewed
_OFFERED = 9
_LONGEST_NAME = 100
_MOSTLY_TAGGED = 0.95


@dataclass(frozen=True)
class Turn:
    row: int
    is_random: bool


class Desk:
    """Its methods may be called from several threads. A tab is any word that names one window."""

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        self.name = run.path.resolve().name
        self.rows = rows = open_rows(run)
        self._claim = (run.path / ".review.lock").open("w")
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{run.path} is being reviewed already. Use that page, or stop it.") from None
        self._cards = Cards(run, rows.data)
        self._file = AnswerFile(run.checked)
        self.names = list(rows.data.outputs)
        self._in_data = set(rows.stored.names.tolist())
        self._tally = Tally()
        self._answers: dict[int, Answer] = {}
        skipped = [int(key) for key in self._file.lines if key.isdecimal()]
        self._is_closed = rows.is_answered | np.isin(rows.data.places, skipped)
        self._shown: dict[str, Turn] = {}  # by tab
        self._done: dict[str, list[Turn]] = {}
        self._lock = threading.RLock()
        self._learner = Learner(rows)
        self._order = self._learner.order({}, self._is_closed, len(self.names))
        self._unlearned = 0
        self._worker = ThreadPoolExecutor(1)
        self._learning: Future[Any] | None = None
        self._needs_a_tag = rows.one_class or rows.given[rows.had_labels].any(axis=1).mean() > _MOSTLY_TAGGED

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._claim.close()

    def state(self, tab: str) -> dict[str, Any]:
        """The row that this tab is to show, the same until it is answered, and the progress."""
        with self._lock:
            turn = self._shown.get(tab) or self._next_turn(tab)
            return {
                "run": self.name,
                "one_class": self.rows.one_class,
                "names": self.names,
                "card": turn and self._card(turn),
                "can_undo": bool(self._done.get(tab)),
                "progress": {
                    **self._tally.of(self._file.lines.values(), self.names),
                    "open": int((~self._is_closed).sum()),
                    "new": len(set(self.names) - self._in_data),
                },
            }

    def answer(self, tab: str, row: int, tags: Sequence[str] | None) -> None:
        """It is on disk when this returns. No ``tags`` skip the row."""
        with self._lock:
            turn = self._shown.get(tab)
            if turn is None or turn.row != row:
                raise InputError(
                    "This row has been answered in another window, or the review was started anew."
                )
            names = list(self.names)
            answer = None if tags is None else frozenset(self._place(tag.strip(), names) for tag in tags)
            if self.rows.one_class and answer is not None and len(answer) != 1:
                raise InputError("A row has exactly one class.")
            self._file.put(str(self.rows.data.places[row]), self._line(turn, answer, names))
            self.names = names
            self._is_closed[row] = True
            self._answers |= {} if answer is None else {row: answer}
            self._done.setdefault(tab, []).append(self._shown.pop(tab))
            self._learn_soon()

    def undo(self, tab: str) -> list[str] | None:
        """Shows the tab's last row again, and returns the answer that is taken back."""
        with self._lock:
            if not self._done.get(tab):
                raise InputError("There is nothing to undo.")
            row = self._done[tab][-1].row
            self._file.remove(str(self.rows.data.places[row]))
            self._shown[tab] = self._done[tab].pop()
            self._is_closed[row] = False
            answer = self._answers.pop(row, None)
            return None if answer is None else [self.names[place] for place in sorted(answer)]

    def reasons(self, tab: str, row: int, tags: list[str]) -> dict[str, list[str]]:
        return self._cards.reasons(row, tags) if self._shown.get(tab) == Turn(row, is_random=False) else {}

    def reorder(self) -> None:
        with self._lock:
            known = dict(self._answers), self._is_closed.copy(), len(self.names)
            self._unlearned = 0
        self._order = self._learner.order(*known)

    def _learn_soon(self) -> None:
        self._unlearned += 1
        if self._unlearned >= _BATCH and (self._learning is None or self._learning.done()):
            self._learning = self._worker.submit(self.reorder)

    def _next_turn(self, tab: str) -> Turn | None:
        """A window that was closed keeps its row only while there are others."""
        taken = {turn.row for turn in self._shown.values()}
        wants_random = self._learner.queue.is_random_turn(len(self._file.lines) + len(taken))
        turns = self._waiting(wants_random)
        if not turns and not self._is_closed.all():
            self._order = self._learner.order(self._answers, self._is_closed, len(self.names))
            turns = self._waiting(wants_random)
        if not turns:
            return None
        turn = next((turn for turn in turns if turn.row not in taken), turns[0])
        self._shown = {other: own for other, own in self._shown.items() if own.row != turn.row} | {tab: turn}
        return turn

    def _waiting(self, random_first: bool) -> list[Turn]:
        order = self._order
        drawn, picked = (
            [Turn(row, is_random) for row in rows if not self._is_closed[row]]
            for rows, is_random in ((order.drawn, True), (order.picked, False))
        )
        return drawn + picked if random_first else picked + drawn

    def _card(self, turn: Turn) -> dict[str, Any]:
        """A random row measures the model, so nothing of the model's opinion is sent with it."""
        rows = self.rows
        given = rows.given[[turn.row]].nonzero()[1].tolist()
        suggested: list[int] = []
        offered = given
        if not turn.is_random:
            place = self._order.place_of.get(turn.row)
            beliefs = rows.beliefs[[turn.row]].toarray()[0] if place is None else self._order.beliefs[place]
            best = np.argsort(-beliefs, kind="stable")
            count = 1 if rows.one_class else max(int((beliefs > 0.5).sum()), int(self._needs_a_tag))
            suggested = best[:count].tolist()
            offered = [*suggested, *given]
            offered += [each for each in best[:_OFFERED].tolist() if each not in offered][
                : max(_OFFERED - len(set(offered)), 0)
            ]
        return self._cards.content(turn.row) | {
            "row": turn.row,
            "why": self._why(turn),
            "is_random": turn.is_random,
            "given": [self.names[each] for each in given] if rows.had_labels[turn.row] else None,
            "suggested": [self.names[each] for each in suggested],
            "offered": [self.names[each] for each in dict.fromkeys(offered)],
        }

    def _why(self, turn: Turn) -> str:
        return (
            "unlabelled" if not self.rows.had_labels[turn.row] else "random" if turn.is_random else "doubtful"
        )

    def _place(self, tag: str, names: list[str]) -> int:
        """A new name is added to ``names``."""
        if tag in names:
            return names.index(tag)
        if (place := Names(names).find(tag)) is not None:
            return place
        is_reserved = folded(tag) in {*MISSING, "ok", "none", "-"} or folded(tag).startswith(NEW)
        if is_reserved or ";" in tag or not tag.isprintable() or len(tag) > _LONGEST_NAME:
            raise InputError(
                f"{quoted(tag)} cannot be a name: it is too long, has a semicolon, or means 'nothing'."
            )
        names.append(tag)
        return len(names) - 1

    def _line(self, turn: Turn, answer: Answer | None, names: Sequence[str]) -> dict[str, str]:
        data = self.rows.data
        written = [name if name in self._in_data else NEW + name for name in names]
        no_tag = "-" if "none" in map(folded, names) else "none"
        return {
            "row": str(data.places[turn.row]),
            **({} if data.ids is None else {"id": str(data.ids[turn.row])}),
            "candidates": SEPARATOR.join(names[each] for each in self.rows.given[[turn.row]].nonzero()[1]),
            "why": self._why(turn),
            "correct": "" if answer is None else spelled(answer, written) or no_tag,
            "random": "yes" * turn.is_random,
        }
