import doctest
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import label_ranking_average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from distpml import WPML3CP, InputError
from distpml.methods.labels.ridge import CandidateRidge

both = pytest.mark.parametrize("method", [WPML3CP, CandidateRidge])
PAPER = {"loss": "entropic", "prototypes": "uncentred", "solver": "adam", "sharpness": 50, "contrast": 1}


def planted(rows=200, labels=5):
    """Labels 0 and 1 are nearly the same, and some rows have none."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 8))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    truth = X[:, :labels] > 0.7
    return X, (truth | (random.random(truth.shape) < 0.2)).astype(int), truth


@both
def test_scikit_learns_estimator_checks(method):
    check_estimator(method(calibration_rows=1), on_skip=None)


def test_it_works_in_a_pipeline_in_a_grid_search():
    X, Y, _ = planted()
    pipeline = make_pipeline(StandardScaler(), WPML3CP(calibration_rows=0))
    search = GridSearchCV(pipeline, {"wpml3cp__alpha": [1, 10]}, cv=2, scoring="average_precision").fit(X, Y)
    assert search.best_score_ > 0.6


def test_it_reports_false_candidates_related_labels_and_its_progress():
    X, Y, truth = planted()
    model = WPML3CP().fit(X, Y)
    assert roc_auc_score(truth[Y == 1], model.confidences_[Y == 1]) > 0.9
    assert not model.confidences_[Y == 0].any()
    C = model.label_correlation_
    assert_allclose(C, C.T)
    assert C.min() >= 0
    assert np.triu(C, 1).argmax() == 1
    assert np.all(np.diff(model.history_) < 0)
    assert (model.stop_reason_, model.n_iter_) == ("converged", len(model.history_))
    assert WPML3CP(max_iter=1).fit(X, Y).stop_reason_ == "max_iter"
    without_label = ~model.predict(X).any(axis=1)
    assert without_label.sum() > 20
    assert truth[without_label].mean() < 0.05


@pytest.mark.parametrize(
    "params",
    [PAPER, {"loss": "euclidean"}, {"manifold": 0}, {"low_rank": 0}, {"sparsity": 0}, {"kernel": "rbf"}],
)
def test_each_form_and_ablation_learns_and_differs_from_the_default(params):
    X, Y, truth = planted(100)
    scores, usual = (
        WPML3CP(calibration_rows=0, max_iter=4, **p).fit(X, Y).decision_function(X) for p in (params, {})
    )
    assert label_ranking_average_precision_score(truth, scores) > 0.9
    assert np.abs(scores - usual).max() > 1e-3


def test_without_its_special_parts_it_is_ridge_regression():
    X, Y, _ = planted()
    off = {
        "selection": 0,
        "manifold": 0,
        "low_rank": 0,
        "sparsity": 9,
        "correlation": 0,
        "correlation_step": 0,
    }
    model = WPML3CP(2.0, contrast=0.01, tol=1e-9, calibration_rows=0, **off).fit(X, Y)
    assert_allclose(model.coef_, Ridge(2.0).fit(model.feature_steps_[0].transform(X), Y).coef_, atol=0.01)


def test_the_kernel_map_learns_a_ring():
    X = np.random.default_rng(0).normal(size=(300, 2))
    Y = np.c_[np.hypot(*X.T) < 1, X[:, 0] > 0]
    linear, mapped = (WPML3CP(kernel=k, calibration_rows=0).fit(X[:150], Y[:150]) for k in ("linear", "rbf"))
    assert roc_auc_score(Y[150:, 0], linear.decision_function(X[150:])[:, 0]) < 0.7
    assert roc_auc_score(Y[150:, 0], mapped.decision_function(X[150:])[:, 0]) > 0.95


@both
def test_calibration_leaves_the_rankings_alone(method):
    X, Y, _ = planted()
    assert_array_equal(
        *(method(calibration_rows=n).fit(X, Y).decision_function(X).argsort() for n in (0, 50))
    )


@both
def test_one_label_is_learned(method):
    X, Y, truth = planted(labels=1)
    assert roc_auc_score(truth[:, 0], method().fit(X, Y).decision_function(X)[:, 0]) > 0.95


AWKWARD = {
    "a label never occurs": lambda X, Y: (X, Y * [0, 1, 1, 1, 1]),
    "a label always occurs": lambda X, Y: (X, Y | [1, 0, 0, 0, 0]),
    "no candidates": lambda X, Y: (X, 0 * Y),
    "all candidates": lambda X, Y: (X, 0 * Y + 1),
    "constant features": lambda X, Y: (0 * X + 3, Y),
    "empty sparse features": lambda X, Y: (sparse.csr_array(0 * X), Y),
    "huge features": lambda X, Y: (X * (np.finfo(X.dtype).max / 1000), Y),
    "tiny features": lambda X, Y: (X * np.finfo(X.dtype).tiny, Y),
    "duplicate rows": lambda X, Y: (X[np.arange(30) % 2], Y[np.arange(30) % 2]),
    "one row": lambda X, Y: (X[:1], Y[:1]),
    "sparse candidates": lambda X, Y: (X, sparse.csr_array(Y)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_awkward_data_gives_finite_scores(case, dtype):
    new, Y, _ = planted(30)
    X, Y = AWKWARD[case](new.astype(dtype), Y)
    for model in (WPML3CP(), WPML3CP(scaling="tf-idf", kernel="rbf"), CandidateRidge(scaling="standard")):
        model.set_params(calibration_rows=1).fit(X, Y)
        assert np.isfinite(model.decision_function(X)).all()
        assert np.isfinite(model.decision_function(new.astype(dtype))).all()
        if case in ("no candidates", "all candidates"):
            assert_array_equal(model.predict(X), Y)


def test_bad_input_names_its_cause():
    X, Y, _ = planted(20)
    with pytest.raises(InputError, match="row 0, label 0 holds -1"):
        WPML3CP().fit(X, -np.ones_like(Y))
    with pytest.raises(InputError, match="NaN"):
        WPML3CP().fit(X * np.nan, Y)
    with pytest.raises(InputError, match="alpha must be a positive number, not 0"):
        WPML3CP(0).fit(X, Y)
    with pytest.raises(InputError, match="loss must be one of 'divergence'"):
        WPML3CP(loss="emd").fit(X, Y)


def test_sparse_float32_input_is_neither_densified_nor_widened():
    random = np.random.default_rng(0)
    X = sparse.random_array((3000, 3000), density=0.002, format="csr", dtype=np.float32, rng=random)
    Y = random.random((3000, 30)) < 0.1
    tracemalloc.start()
    model = WPML3CP(max_iter=1, calibration_rows=1).fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.coef_.dtype == np.float32
    assert peak < 20e6  # X in full would take 36 MB


def test_the_rough_fits_that_place_the_cut_predict_as_full_ones_would():
    class Thorough(WPML3CP):
        _rehearse = WPML3CP._fit

    X, Y, _ = planted()
    model = WPML3CP().fit(X, Y)
    assert np.mean(model.predict(X) == Thorough().fit(X, Y).predict(X)) > 0.99
    assert model.get_params() == WPML3CP().get_params()


def test_the_example_in_the_docstring_runs():
    [example] = (each for each in doctest.DocTestFinder().find(WPML3CP, globs={}) if each.examples)
    assert doctest.DocTestRunner().run(example).failed == 0
