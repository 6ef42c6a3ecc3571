import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import ElasticNet, LogisticRegression

from distpml.methods.views.lasso import LassoClassifier, LassoRegressor
from distpml.numerics.sparse_fit import Penalty, fit_sparse

RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=(80, 400))
Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
Y = Z[:, :4] @ [3, -2, 2, 1] + RANDOM.normal(size=80)


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_least_squares_is_scikit_learns_in_any_units(l1_ratio, storage):
    units = RANDOM.uniform(0.1, 9, 400)
    W, b = fit_sparse(
        storage(Z * units + 5),
        lambda scores: (scores - Y[:, None]) / 80,
        Y.mean(keepdims=True),
        np.zeros(400, int),
        Penalty(0.1, l1_ratio),
        tolerance=1e-14,
    )
    peer = ElasticNet(0.1 * np.abs(Z.T @ Y).max() / 80, l1_ratio=l1_ratio, tol=1e-10).fit(Z, Y)
    np.testing.assert_allclose(W[:, 0] * units, peer.coef_, atol=2e-3)
    np.testing.assert_allclose((Z * units + 5) @ W[:, 0] + b, peer.predict(Z), atol=5e-3)


def test_two_classes_are_scikit_learns_lasso():
    y = Y > 0
    C = 1 / (0.3 * np.abs(Z.T @ (y - y.mean())).max())
    peer = LogisticRegression(C=C, l1_ratio=1, solver="saga", tol=1e-6, max_iter=3000).fit(Z, y)
    ours = LassoClassifier(penalty=0.3).fit(Z, y)
    np.testing.assert_allclose(ours.predict_proba(Z), peer.predict_proba(Z), atol=0.01)


def test_a_full_penalty_uses_nothing_and_one_by_view_drops_a_whole_view():
    assert not LassoRegressor(penalty=1).fit(Z, Y).weights_.any()
    plain, grouped = (LassoRegressor([20, 380], penalty=0.06, by_view=share).fit(Z, Y) for share in (0, 0.8))
    assert plain.weights_[20:].any() and not grouped.weights_[20:].any()
    assert grouped.weights_[:4].all()
