"""Counts the words and the character n-grams of texts, in any language.

Letter case and Unicode's compatibility forms are folded. In scripts without spaces each character is a word,
and so are emoji, ``?`` and ``!``.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

UNITS = ("words", "characters")
FEWEST_TEXTS = 2  # a term of a single text links it to no other
_CHARACTERS = (3, 4)  # the shortest and the longest n-gram
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
)
_PUNCTUATION = "?!¿¡؟%#@"  # the marks that say something of a text


def learn_terms(texts: Sequence[str], unit: str) -> tuple[tuple[str, ...], sparse.csr_array]:
    """The sorted terms that occur in at least two texts, and their counts, of shape (texts, terms)."""
    vectoriser = _vectoriser(unit)
    counts = _count(texts, unit, vectoriser, learn=True)
    if not counts.shape[1]:
        return (), counts
    kept = np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]) >= FEWEST_TEXTS)
    return tuple(vectoriser.get_feature_names_out()[kept]), _canonical(counts[:, kept])


class TermCounter:
    """Counts known terms. It indexes them once, which takes longer than counting a few texts does."""

    def __init__(self, unit: str, terms: Sequence[str]) -> None:
        self._unit = unit
        self._vectoriser = _vectoriser(unit, terms) if len(terms) else None

    def count(self, texts: Sequence[str]) -> sparse.csr_array:
        if self._vectoriser is None:
            return sparse.csr_array((len(texts), 0), dtype=np.float32)
        return _canonical(_count(texts, self._unit, self._vectoriser, learn=False))


def words(text: str) -> list[str]:
    """Runs of letters and digits. An emoji, a telling mark or an unspaced character stands alone."""
    return _word_pattern().findall(_folded(text))


def _vectoriser(unit: str, terms: Sequence[str] | None = None) -> CountVectorizer:
    if unit == "words":
        return CountVectorizer(analyzer=_words_and_pairs, vocabulary=terms, dtype=np.float32)
    if unit == "characters":
        return CountVectorizer(
            analyzer="char_wb", ngram_range=_CHARACTERS, lowercase=False, vocabulary=terms, dtype=np.float32
        )
    raise ValueError(f"the unit must be one of {UNITS}, not {unit!r}")


def _count(texts: Sequence[str], unit: str, vectoriser: CountVectorizer, learn: bool) -> sparse.csr_array:
    if not any(map(words if unit == "words" else _pieces, texts)):  # scikit-learn refuses to find nothing
        return sparse.csr_array((len(texts), 0 if learn else len(vectoriser.vocabulary)), dtype=np.float32)
    count = vectoriser.fit_transform if learn else vectoriser.transform
    if unit == "words":
        return sparse.csr_array(count(texts))
    # No n-gram crosses a space, so each distinct piece between spaces needs cutting up only once.
    pieces = CountVectorizer(analyzer=_pieces, dtype=np.float32)
    return sparse.csr_array(pieces.fit_transform(texts) @ count(pieces.get_feature_names_out()))


def _canonical(counts: sparse.csr_array) -> sparse.csr_array:
    counts.sort_indices()
    counts.indices, counts.indptr = sparse.safely_cast_index_arrays(counts, np.int32)
    return counts


def _words_and_pairs(text: str) -> list[str]:
    found = words(text)
    return found + [f"{first} {second}" for first, second in pairwise(found)]


def _pieces(text: str) -> list[str]:
    return _folded(text).split()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


@cache
def _word_pattern() -> re.Pattern[str]:
    """Python's ``\\w`` leaves out combining marks, and so would cut a Hindi word at every vowel."""
    categories = [unicodedata.category(chr(code)) for code in range(0x20000)]

    def among(*wanted: str) -> str:
        edges = np.flatnonzero(np.diff(np.isin(categories, wanted), prepend=False, append=False))
        return "".join(f"\\U{first:08x}-\\U{stop - 1:08x}" for first, stop in edges.reshape(-1, 2))

    letters, marks = f"[^\\W_{_UNSPACED}]+", f"(?:(?![ -~])[{among('Mn', 'Mc', 'Me')}]+)"
    single = f"[{_UNSPACED}{_PUNCTUATION}{among('So', 'Sc')}]"
    return re.compile(f"{letters}(?:{marks}|{letters})*|(?! ){single}{marks}?")
