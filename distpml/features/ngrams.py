"""Counts the words and the character n-grams of texts, in any language.

Letter case and Unicode's compatibility forms are folded. In scripts without spaces each character is a word,
and so are emoji, ``?`` and ``!``.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from distpml.numerics.arrays import Array

UNITS = ("words", "characters")
FEWEST_TEXTS = 2  # a term of a single text links it to no other
_CHARACTERS = (3, 4)  # the lengths of the n-grams
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
)
_PUNCTUATION = "?!¿¡؟%#@"  # the marks that say something of a text


def learn_terms(texts: Sequence[str], unit: str) -> tuple[tuple[str, ...], sparse.csr_array]:
    """The sorted terms that occur in at least two texts, and their counts, of shape (texts, terms)."""
    terms, counts = _count(texts, unit)
    kept = np.flatnonzero(np.diff(counts.indptr) >= FEWEST_TEXTS)
    kept = kept[pc.sort_indices(terms.take(kept)).to_numpy()]
    return tuple(terms.take(kept).to_pylist()), _by_text(counts[kept])


class TermCounter:
    """Counts known terms. It indexes them once, which takes longer than counting a few texts does."""

    def __init__(self, unit: str, terms: Sequence[str]) -> None:
        self._unit = unit
        self._terms = terms

    def count(self, texts: Sequence[str]) -> sparse.csr_array:
        """The counts, of shape (texts, known terms)."""
        terms, counts = _count(texts, self._unit)
        if len(terms) > len(self._terms) / 4:  # Arrow is quicker, but indexes the known terms each time
            places = pc.index_in(terms, self._array).fill_null(-1).to_numpy()
        else:
            places = np.array([self._places.get(term, -1) for term in terms.to_pylist()], dtype=int)
        known = np.flatnonzero(places >= 0)
        picking = _tally(places[known], known, (len(self._terms), len(terms)))
        return _by_text(picking @ counts)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self._terms)}

    @cached_property
    def _array(self) -> pa.Array:
        return pa.array(self._terms, pa.large_string())


def words(text: str) -> list[str]:
    """Runs of letters and digits. An emoji, a telling mark or an unspaced character stands alone."""
    return _word_pattern().findall(_folded(text))


def _count(texts: Sequence[str], unit: str) -> tuple[pa.Array, sparse.csr_array]:
    """Every term of the texts, in no order, and the counts, of shape (terms, texts).

    No word and no character n-gram crosses a space, so each distinct piece between spaces is cut up once.
    """
    if unit not in UNITS:
        raise ValueError(f"the unit must be one of {UNITS}, not {unit!r}")
    pieces, text_of_piece = _flattened(
        pc.utf8_split_whitespace(pa.array(map(_folded, texts), pa.large_string()))
    )
    pieces = pieces.dictionary_encode()
    distinct = pieces.dictionary.to_pylist()
    if unit == "characters":
        terms, in_pieces = _count_strings(
            *_flattened(_lists(map(_character_ngrams, distinct))), len(distinct)
        )
        return terms, in_pieces @ _tally(
            pieces.indices.to_numpy(), text_of_piece, (len(distinct), len(texts))
        )

    found, piece_of_word = _flattened(_lists(map(_word_pattern().findall, distinct)).take(pieces.indices))
    text_of_word = text_of_piece[piece_of_word]
    firsts = np.flatnonzero(text_of_word[:-1] == text_of_word[1:])
    space = pa.scalar(" ", found.type)
    pairs = pc.binary_join_element_wise(found.take(firsts), found.take(firsts + 1), space)
    text_of_term = np.concatenate([text_of_word, text_of_word[firsts]])
    return _count_strings(pa.concat_arrays([found, pairs]), text_of_term, len(texts))


def _character_ngrams(piece: str) -> list[str]:
    """A space on either side marks the n-grams that begin or end a piece."""
    padded = f" {piece} "
    return [padded[start : start + n] for n in _CHARACTERS for start in range(len(padded) - n + 1)]


def _lists(lists: Iterable[list[str]]) -> pa.Array:
    return pa.array(lists, pa.large_list(pa.large_string()))


def _flattened(lists: pa.Array) -> tuple[pa.Array, Array]:
    """The strings of all the lists, and the number of the list that each is from."""
    return lists.flatten(), lists.value_parent_indices().to_numpy()


def _count_strings(strings: pa.Array, owners: Array, owner_count: int) -> tuple[pa.Array, sparse.csr_array]:
    """The distinct strings, and how often each owner has each, of shape (distinct strings, owners)."""
    coded = strings.dictionary_encode()
    return coded.dictionary, _tally(coded.indices.to_numpy(), owners, (len(coded.dictionary), owner_count))


def _tally(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each pair of a row and a column occurs."""
    index = sparse.get_index_dtype(maxval=max(shape))
    ones = np.ones(len(rows), dtype=np.float32)
    return sparse.csr_array((ones, (rows.astype(index), columns.astype(index))), shape)


def _by_text(counts: sparse.csr_array) -> sparse.csr_array:
    """The transpose. Converting it sorts its indices."""
    counts = counts.T.tocsr()
    counts.indices, counts.indptr = sparse.safely_cast_index_arrays(counts, np.int32)
    return counts


def _folded(text: str) -> str:
    return (
        text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    )


@cache
def _word_pattern() -> re.Pattern[str]:
    """Python's ``\\w`` leaves out combining marks, and so would cut a Hindi word at every vowel."""
    categories = [unicodedata.category(chr(code)) for code in range(0x20000)]

    def among(*wanted: str) -> str:
        edges = np.flatnonzero(np.diff(np.isin(categories, wanted), prepend=False, append=False))
        return "".join(f"\\U{first:08x}-\\U{stop - 1:08x}" for first, stop in edges.reshape(-1, 2))

    letters = f"[^\\W_{_UNSPACED}]+"
    marks = f"(?:(?![ -~])[{among('Mn', 'Mc', 'Me')}]+)"
    single = f"[{_UNSPACED}{_PUNCTUATION}{among('So', 'Sc')}]"
    return re.compile(f"{letters}(?:{marks}|{letters})*|(?! ){single}{marks}?")
