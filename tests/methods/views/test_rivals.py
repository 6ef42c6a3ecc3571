"""One property of each rival that is its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.sparse.csgraph import laplacian
from scipy.stats import ortho_group
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from distpml.errors import InputError
from distpml.methods.views.blocks import scaled_with_gaps
from distpml.methods.views.dlfm import DLFMRegressor
from distpml.methods.views.fillers import IterativeFillRegressor, KNNFillRegressor
from distpml.methods.views.hdama import HDAMAClassifier, class_scatters
from distpml.methods.views.late_fusion import LateFusionClassifier
from distpml.methods.views.mean_fill import MeanFillClassifier, MeanFillRegressor
from distpml.methods.views.momap import MOMAPClassifier, match
from distpml.methods.views.nmf import NMFRegressor
from distpml.methods.views.trees import BoostedTreesClassifier, ExtraTreesClassifier
from distpml.numerics.views import hide_views
from tests.methods.views.planted import fill_error, planted

DATA, TRAIN, TEST = planted(), slice(300), slice(300, None)


def completed(model, X):
    """What the model fills in, in the original units."""
    views = np.split(model._complete(scaled_with_gaps(X, model.scalers_)), len(model.scalers_), axis=1)
    return np.hstack([scaler.restore(view) for scaler, view in zip(model.scalers_, views, strict=True)])


def test_mean_fill_is_scikit_learns_imputer_and_ridge():
    filled = SimpleImputer().fit_transform(DATA.X) / np.nanstd(DATA.X, axis=0) / np.sqrt(6)
    expected = Ridge(alpha=2).fit(filled, DATA.number).predict(filled)
    assert_allclose(
        MeanFillRegressor(DATA.sizes, ridge=0.2).fit(DATA.X, DATA.number).predict(DATA.X), expected
    )


def test_knn_fill_copies_from_the_nearest_row():
    model = KNNFillRegressor(DATA.sizes, n_neighbors=1).fit(DATA.whole, DATA.number)
    assert_allclose(completed(model, DATA.X), DATA.whole)


def test_iterative_fill_links_views_that_never_occur_together():
    data = planted(noises=(0.1, 0.1, 0.1))
    apart = hide_views(data.whole, data.sizes, np.arange(400)[:, None] % 2 == [0, 2, 1])
    model = IterativeFillRegressor(data.sizes, fill_ridge=1).fit(apart, data.number)
    first_alone = hide_views(data.whole, data.sizes, np.tile([False, True, True], (400, 1)))
    assert np.corrcoef(completed(model, first_alone)[:, 12], data.whole[:, 12])[0, 1] > 0.7


def test_nmf_descends_to_non_negative_factors_that_complete_the_matrix():
    model = NMFRegressor(DATA.sizes, rank=5, random_state=0).fit(DATA.X, DATA.number)
    assert model.components_.min() >= 0
    assert np.all(np.diff(model.history_) <= 0)
    assert fill_error(completed(model, DATA.X), DATA) < 0.75


def test_dlfm_hands_guesses_on_from_layer_to_layer_within_the_observed_range():
    model = DLFMRegressor(DATA.sizes, rank=3, share=0.4, random_state=0).fit(DATA.X, DATA.number)
    holed = scaled_with_gaps(DATA.X, model.scalers_)
    assert 0 < np.isnan(model._through(holed, *model.layers_[0])).sum() < np.isnan(holed).sum()
    assert fill_error(completed(model, DATA.X), DATA) < 0.65
    guesses = np.where(np.isnan(DATA.X), completed(model, 100 * DATA.X), np.nan)
    assert not np.any(guesses > np.nanmax(DATA.X, axis=0) + 1e-9)


def test_momap_undoes_a_rotation_and_a_shift():
    goal = np.random.default_rng(0).normal(size=(50, 4)) * [8, 4, 2, 1]
    assert_allclose(match(goal @ ortho_group.rvs(4, random_state=0) + 5, goal, directions=4), goal, atol=1e-9)


def test_hdamas_class_sums_equal_the_dense_graphs():
    random = np.random.default_rng(0)
    classes = np.eye(3)[np.arange(12) % 3]
    views = [(np.arange(8), random.normal(size=(8, 2))), (np.arange(5, 12), random.normal(size=(7, 3)))]
    Z = block_diag(*(codes for _, codes in views))
    members = np.vstack([classes[rows] for rows, _ in views])
    like = members @ members.T
    for found, graph in zip(class_scatters(views, classes), (like, 1 - like), strict=True):
        assert_allclose(found, Z.T @ laplacian(graph) @ Z / graph.sum())


@pytest.mark.parametrize("kind", [HDAMAClassifier, MOMAPClassifier])
@pytest.mark.parametrize("pad", [False, True])
def test_alignment_needs_no_row_with_two_views(kind, pad):
    X = hide_views(DATA.whole, DATA.sizes, np.arange(400)[:, None] % 3 != [0, 1, 2])
    model = kind(DATA.sizes, pad=pad).fit(X[TRAIN], DATA.classes[TRAIN])
    assert model.score(X[TEST], DATA.classes[TEST]) > 0.7


@pytest.mark.parametrize("kind", [HDAMAClassifier, MOMAPClassifier])
def test_padding_with_zeros_is_the_method_on_a_table_with_zeros_for_gaps(kind):
    zeros = np.nan_to_num(DATA.X)
    padded = kind(DATA.sizes, pad="zeros", random_state=0).fit(DATA.X, DATA.classes)
    plain = kind(DATA.sizes, random_state=0).fit(zeros, DATA.classes)
    assert_allclose(padded.predict_proba(DATA.X), plain.predict_proba(zeros))


@pytest.mark.parametrize("kind", [HDAMAClassifier, MOMAPClassifier])
def test_a_misspelt_padding_is_refused(kind):
    with pytest.raises(InputError, match="not 'zero'"):
        kind(DATA.sizes, pad="zero").fit(DATA.X, DATA.classes)


@pytest.mark.parametrize(
    "model", [ExtraTreesClassifier(n_estimators=10, max_features=1.0), BoostedTreesClassifier(max_iter=20)]
)
def test_trees_learn_from_which_views_are_missing(model):
    y = np.isnan(DATA.X[:, 6])
    model.set_params(view_sizes=DATA.sizes, random_state=0).fit(DATA.X[TRAIN], y[TRAIN])
    assert model.score(DATA.X[TEST], y[TEST]) > 0.95


@pytest.mark.parametrize("max_rows", [3000, 120])
def test_late_fusion_learns_curved_classes_and_mutes_a_useless_view(max_rows):
    data = planted(noises=(0.05, np.inf, 0.05), hidden=0.2)
    y = np.abs(data.number - 7) > 2.5
    model = LateFusionClassifier(data.sizes, max_rows=max_rows, random_state=0).fit(data.X[TRAIN], y[TRAIN])
    plain = MeanFillClassifier(data.sizes).fit(data.X[TRAIN], y[TRAIN])
    assert plain.score(data.X[TEST], y[TEST]) < 0.7 < 0.85 < model.score(data.X[TEST], y[TEST])
    useless_alone = hide_views(data.whole, data.sizes, np.tile([True, False, True], (400, 1)))
    assert model.predict_proba(useless_alone)[:, 1].std() < 0.1


def test_late_fusion_is_not_sure_of_noise():
    y = np.random.default_rng(1).integers(3, size=400)
    model = LateFusionClassifier(DATA.sizes, ridge=0.005, random_state=0).fit(DATA.X[TRAIN], y[TRAIN])
    assert_array_equal(model.classes_, [0, 1, 2])
    assert log_loss(y[TEST], model.predict_proba(DATA.X[TEST])) < np.log(3) + 0.06
