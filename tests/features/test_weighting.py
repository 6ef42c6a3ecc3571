import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from distpml.errors import InputError
from distpml.features.ngrams import learn_terms
from distpml.features.weighting import Weighting
from distpml.numerics.arrays import dense
from distpml.numerics.views import hide_views, observed_views

ROWS = 150
KINDS = ["words", "words", "plain"]


def table(rows=ROWS):
    """A text that tells the target, one that does not, and a number that does beside one that does not."""
    random = np.random.default_rng(0)
    drawn = random.integers(0, 40, (ROWS, 2, 6))[:rows]
    numbers = random.normal(2000, 10, (ROWS, 2))[:rows]
    texts = [[" ".join(f"w{word}" for word in row) for row in drawn[:, column]] for column in range(2)]
    blocks = [*(learn_terms(column, "words")[1] for column in texts), sparse.csr_array(numbers)]
    targets = (drawn[:, 0] < 20).sum(axis=1) + np.abs(numbers[:, 0] - 2000) / 5
    X = sparse.hstack(blocks, format="csr", dtype=np.float32)
    X.data.flags.writeable = False
    return X, [block.shape[1] for block in blocks], targets[:, None], texts[0]


def test_a_view_is_scikit_learns_tf_idf_times_one_weight():
    X, sizes, targets, texts = table()
    weighting = Weighting(sizes, KINDS, rarity=1).fit(X[:100], targets[:100])
    reference = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(texts[:100])
    found = weighting.transform(X[100:]).toarray()[:, : weighting.view_sizes_[0]]
    assert_allclose(found / weighting.weights_[0], reference.transform(texts[100:]).toarray(), atol=1e-6)


@pytest.mark.parametrize("components", [0, 5])
def test_held_out_rows_leave_no_trace(components):
    results = []
    for X, sizes, targets, _ in (table(), table(100)):
        weighting = Weighting(sizes, KINDS, components=components)
        results.append(dense(weighting.fit_transform(X[:100], targets[:100])))
    assert table()[1] != table(100)[1]
    assert_array_equal(*results)


def test_what_tells_the_target_weighs_more_and_a_number_can_bend():
    X, sizes, targets, _ = table()
    weighting = Weighting(sizes, KINDS).fit(X[:110], targets[:110])
    assert weighting.weights_[0] > 3 * weighting.weights_[weighting.view_sizes_[0]]
    model = Ridge().fit(weighting.transform(X[:110]), targets[:110])
    assert model.score(weighting.transform(X[110:]), targets[110:]) > 0.7


@pytest.mark.parametrize("components", [0, 5])
def test_missing_views_stay_missing_in_either_storage_and_once_stored(components):
    X, sizes, targets, _ = table()
    hidden = np.random.default_rng(1).random((ROWS, 3)) < 0.3
    hidden[:, 1] = np.arange(ROWS) < 100  # no training row has it
    X = hide_views(X, sizes, hidden)
    weighting = Weighting(sizes, KINDS, components=components).fit(X[:100], targets[:100])
    result = weighting.transform(X)
    assert sparse.issparse(result) == (not components)
    assert_array_equal(observed_views(result, weighting.view_sizes_), ~hidden)
    stored = skops.io.dumps(weighting)
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    full = np.where(np.repeat(hidden, sizes, axis=1), np.nan, X.toarray())
    assert_array_equal(dense(loaded.transform(full)), dense(result))


def test_awkward_plain_columns_and_constant_targets_give_finite_features():
    plain = np.column_stack([np.full(6, 7), np.zeros(6), np.full(6, np.nan), [1e30, 2, np.nan, 3, 4, 5]])
    X = sparse.csr_array(np.column_stack([np.ones(6), plain]), dtype=np.float32)
    for targets in (np.ones((6, 1)), 1e20 * np.arange(6.0)[:, None]):
        assert np.isfinite(Weighting([1, 4], ["items", "plain"]).fit_transform(X, targets).data).all()


def test_the_width_is_capped_and_a_wrong_setting_is_named():
    X, sizes, targets, _ = table()
    assert Weighting(sizes, KINDS, most_terms=10).fit(X, targets).view_sizes_[:2] == (10, 10)
    with pytest.raises(InputError, match=r"features\.components"):
        Weighting(sizes, KINDS, components=2.5).fit(X, targets)


@pytest.mark.filterwarnings("error")
def test_a_new_number_past_float32_counts_as_far_out():
    X, sizes, targets, _ = table()
    weighting = Weighting(sizes, KINDS).fit(X, targets)
    far, farther = np.tile(X[:3].toarray().astype(float), (2, 1, 1))
    far[:, -1], farther[:, -1] = 1e30, 1e100
    assert_allclose(dense(weighting.transform(farther)), dense(weighting.transform(far)))
