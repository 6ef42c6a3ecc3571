import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from distpml.numerics.evidence import prior_variances


def test_planted_variances_are_found():
    random = np.random.default_rng(0)
    views = [random.normal(size=(300, width)).astype(np.float32) for width in (20, 6, 30)]
    planted = np.repeat([0.05, 2.0, 0.1, 0.5], [20, 3, 3, 30])
    weights = np.sqrt(planted)[:, None] * random.normal(size=(56, 100))
    targets = 7 * (np.hstack(views) @ weights + random.normal(size=(300, 100))) + 100
    groups = [None, np.repeat([0, 1], 3), None]
    assert_allclose(prior_variances([*map(sparse.csr_array, views)], groups, targets), planted, rtol=0.25)
