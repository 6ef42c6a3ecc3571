"""The errors that the commands show as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is wrong. The message names the file, the place, the cause and the remedy.

    >>> from distpml import InputError, load_dataset
    >>> try:
    ...     load_dataset("demo:txt")
    ... except InputError as error:
    ...     print(error)
    There is no built-in set 'demo:txt'. Did you mean 'demo:text'?
    """


class NothingToScore(InputError):
    """None of these rows has an answer that counts. In one block of a large table, that is no fault."""


class SearchError(RuntimeError):
    """The input was understood, but the work could not be done.

    >>> from sklearn.svm import SVC
    >>> from distpml import SearchCV, SearchError, load_dataset
    >>> try:
    ...     SearchCV(SVC(), {"C": [-1, -2]}, n_trials=2).fit(load_dataset("demo:wdbc"))
    ... except SearchError as error:
    ...     print("The 'C' parameter" in str(error))
    True
    """


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to ``word``, or else lists some of them."""
    by_folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else '.'}"


class Question(str):
    """A remark on the data that only the user can settle. It names the flag that answers it.

    It travels among the warnings, so that reading goes on and `require_answers` can ask all at once.
    """


class Note(str):
    """A remark that only says how the data was read, or what it is like. It is no warning."""


def without_notes(remarks: Iterable[str]) -> list[str]:
    """The remarks that are warnings or questions."""
    return [remark for remark in remarks if not isinstance(remark, Note)]


def only_notes(remarks: Iterable[str]) -> list[str]:
    return [remark for remark in remarks if isinstance(remark, Note)]


def labelled(remark: str) -> str:
    """With what kind of remark it is in front, for a terminal."""
    kind = type(remark).__name__ if isinstance(remark, Note | Question) else "Warning"
    return f"{kind}: {remark}"


def require_answers(remarks: Iterable[str]) -> None:
    """Stop with every `Question` among the remarks, if there is any."""
    questions = [remark for remark in remarks if isinstance(remark, Question)]
    if len(questions) == 1:
        raise InputError(questions[0])
    if questions:
        points = "".join(f"\n- {question}" for question in questions)
        raise InputError(f"The data raises {len(questions)} questions that only you can answer:{points}")
