import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from distpml.methods.scaling import SCALINGS, FeatureScaler


def mixed(seed=0):
    random = np.random.default_rng(seed)
    return np.c_[5 + random.normal(size=(40, 2)), random.poisson(0.15, size=(40, 30))]


@given(st.sampled_from([name for name in SCALINGS if name != "keep"]), st.integers(0, 99))
def test_storage_changes_nothing_and_the_total_variance_is_one(scaling, seed):
    X = mixed(seed)
    scaled = FeatureScaler(scaling).fit_transform(X)
    from_sparse = FeatureScaler(scaling).fit(sparse.csr_array(X)).transform(sparse.csr_array(X))
    assert from_sparse.nnz <= np.count_nonzero(X)
    assert_allclose(from_sparse.toarray(), scaled, atol=1e-12)
    assert scaled.var(axis=0).sum() == pytest.approx(1)


@pytest.mark.parametrize("scaling", ["auto", "standard"])
def test_the_unit_of_a_column_changes_nothing(scaling):
    X, scaler = mixed(), FeatureScaler(scaling)
    assert_allclose(scaler.fit_transform(X * np.logspace(-250, 250, 32)), scaler.fit_transform(X), atol=1e-12)


def test_standard_scaling_of_full_columns_is_scikit_learns():
    X = mixed()[:, :2]
    assert_allclose(FeatureScaler("standard").fit_transform(X), StandardScaler().fit_transform(X) / 2**0.5)


def test_a_column_that_was_constant_stays_silent():
    X = np.c_[mixed()[:, 0], np.full(40, 0.1), np.zeros(40)].astype(np.float32)
    assert not FeatureScaler().fit(X).transform(X + 7)[:, 1:].any()


def test_keep_changes_nothing():
    X = np.array([[3.0, 0.0], [100.0, 1.0]])
    scaler = FeatureScaler("keep")
    assert (scaler.fit_transform(X) == X).all()
    assert (scaler.transform(2 * X) == 2 * X).all()
