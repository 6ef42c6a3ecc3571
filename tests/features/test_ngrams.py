import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer

from distpml.features.ngrams import UNITS, TermCounter, learn_terms, words

TEXTS = ["The cat sat on the mat", "the CAT sat", "", "a dog on a mat", "dogs and cats and a cat"]


@pytest.mark.parametrize(
    ("unit", "options"),
    [
        ("words", {"ngram_range": (1, 2), "token_pattern": r"\w+"}),
        ("characters", {"ngram_range": (3, 4), "analyzer": "char_wb"}),
    ],
)
def test_counts_are_those_of_scikit_learn(unit, options):
    reference = CountVectorizer(min_df=2, **options)
    expected = reference.fit_transform(TEXTS).toarray()
    terms, counts = learn_terms(TEXTS, unit)
    assert terms == tuple(reference.get_feature_names_out())
    assert_array_equal(counts.toarray(), expected)
    assert (counts.dtype, counts.indices.dtype, counts.has_sorted_indices) == (np.float32, np.int32, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我爱AI北京", ["我", "爱", "ai", "北", "京"]),
        ("すしが", ["す", "し", "が"]),
        ("สวัสดี", ["ส", "วั", "ส", "ดี"]),
        ("مَرْحَبًا بك", ["مَرْحَبًا", "بك"]),
        ("ＳＴＲＡßE cafe\u0301", ["strasse", "café"]),
        ("really?! 😀😀, ok.", ["really", "?", "!", "😀", "😀", "ok"]),
    ],
)
def test_words_of_any_script(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("texts", [[], ["", " "], ["abc", "xyz"]])
def test_texts_without_a_shared_term_have_no_columns(unit, texts):
    terms, counts = learn_terms(texts, unit)
    assert (terms, counts.shape) == ((), (len(texts), 0))
    assert TermCounter(unit, terms).count(["abc"]).shape == (1, 0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=12), min_size=1, max_size=4), st.sampled_from(UNITS))
def test_a_new_row_is_counted_as_it_was_in_training(texts, unit):
    terms, counts = learn_terms(texts * 2, unit)
    for row, text in enumerate(texts):
        assert_array_equal(TermCounter(unit, terms).count([text]).toarray(), counts[[row]].toarray())
