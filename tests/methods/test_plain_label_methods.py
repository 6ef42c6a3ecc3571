"""Kernel ridge, logistic regression, trees and ML-kNN, each against something independent."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import label_ranking_average_precision_score as average_precision
from sklearn.tree import ExtraTreeRegressor

from distpml.methods.labels.forest import Forest
from distpml.methods.labels.kernel_ridge import CandidateKernelRidge
from distpml.methods.labels.logistic import CandidateLogistic, candidate_loss
from distpml.methods.labels.ml_knn import MLkNN
from distpml.methods.labels.smoothers import ExactSmoother, LandmarkSmoother
from distpml.methods.labels.trees import CandidateTrees


def quadrants(rows, false_rate=0.2, idle_features=0, seed=0):
    """Features, candidates and truth. The first two labels are an exclusive or, which no line separates."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2 + idle_features))
    same = X[:, 0] * X[:, 1] > 0
    truth = np.column_stack([same, ~same, X[:, 0] > 0.5, X[:, 1] > 0.5]).astype(int)
    return X, truth | (random.random(truth.shape) < false_rate), truth


def raw_scores(model, X):
    return model._score(model.feature_steps_[0].transform(X))


def precision_on_new_rows(model, rows, **settings):
    X, Y, _ = quadrants(rows, **settings)
    new, _, truth = quadrants(500, **settings, seed=1)
    return average_precision(truth, model.fit(X, Y).decision_function(new))


def bordered_ridge(kernel, targets, penalty):
    ones = np.ones((len(kernel), 1))
    system = np.block([[kernel + penalty * np.eye(len(kernel)), ones], [ones.T, 0]])
    solution = np.linalg.solve(system, np.vstack([targets, np.zeros(targets.shape[1])]))
    return solution[:-1], solution[-1]


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize("exact_rows", [0, 100])
def test_plain_kernel_ridge_solves_the_textbook_system(storage, exact_rows):
    X, Y, _ = quadrants(60, idle_features=3)
    train, new, gamma = X[:40], X[40:], 1 / cdist(X[:40], X[:40], "sqeuclidean").mean()
    weights, intercept = bordered_ridge(np.exp(-gamma * cdist(train, train, "sqeuclidean")), Y[:40], 0.5)
    model = CandidateKernelRidge(
        0.5, kernel="gaussian", kernel_width=1, focus=0, cleaning=0, scaling="none", exact_rows=exact_rows
    ).fit(storage(train), Y[:40])
    expected = np.exp(-gamma * cdist(new, train, "sqeuclidean")) @ weights + intercept
    assert_allclose(raw_scores(model, storage(new)), expected, atol=1e-3)


@given(st.integers(3, 15), st.floats(0.05, 5), st.booleans())
def test_leave_one_out_scores_are_those_of_refits(rows, penalty, exact):
    X, Y, _ = quadrants(rows, idle_features=2, seed=rows)
    kernel, Y = np.exp(-cdist(X, X) / 2), Y.astype(float)
    own = kernel.copy()
    smoother = ExactSmoother(own, penalty) if exact else LandmarkSmoother(own, np.arange(rows), penalty)
    weights, intercept = bordered_ridge(kernel[1:, 1:], Y[1:], penalty)
    assert_allclose(smoother.fit(Y)[2][0], kernel[0, 1:] @ weights + intercept, atol=2e-3)


def test_a_few_landmarks_learn_what_no_line_can():
    model = CandidateKernelRidge(exact_rows=100, kernel_components=40)
    assert precision_on_new_rows(model, 400) > 0.95 > precision_on_new_rows(CandidateLogistic(), 400)
    assert model.landmarks_.shape[0] == 40


def test_cleaning_takes_weight_from_false_candidates_more_than_from_true_ones():
    X, Y, truth = quadrants(300, false_rate=0.3)
    plain, cleaned = (raw_scores(CandidateKernelRidge(cleaning=c).fit(X, Y), X) for c in (0, 1))
    assert (plain - cleaned)[truth < Y].mean() > 3 * (plain - cleaned)[truth > 0].mean()


@pytest.mark.parametrize("method", [CandidateKernelRidge, CandidateLogistic])
def test_focus_finds_the_few_features_that_matter(method):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 200))
    Y = np.eye(3, dtype=int)[X[:, :3].argmax(axis=1)]
    plain, focused = (
        average_precision(Y[150:], method(focus=focus).fit(X[:150], Y[:150]).decision_function(X[150:]))
        for focus in (0, 1)
    )
    assert focused > plain + 0.05


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_plain_logistic_is_scikit_learns(storage):
    X, Y, _ = quadrants(120, idle_features=3)
    model = CandidateLogistic(0.5, false_share=0, focus=0, tol=0, calibration_rows=0).fit(storage(X), Y)
    scaled = model.feature_steps_[0].transform(X)
    for label in range(Y.shape[1]):
        peer = LogisticRegression(C=2, tol=1e-8).fit(scaled, Y[:, label])
        assert_allclose(raw_scores(model, X)[:, label], peer.decision_function(scaled), atol=1e-3)


def test_the_logistic_loss_is_the_likelihood_of_noisy_candidates():
    random = np.random.default_rng(0)
    scores, Y = random.normal(size=(5, 4)), random.random((5, 4)) < 0.5
    cells, chance = np.flatnonzero(Y), 0.2 + 0.8 / (1 + np.exp(-scores))

    def loss(flat):
        return candidate_loss(flat.reshape(5, 4).copy(), cells, np.full(len(cells), 0.2))

    constant = (~Y).sum() * np.log(0.8)
    assert loss(scores)[0] == pytest.approx(constant - np.log(np.where(Y, chance, 1 - chance)).sum())
    assert_allclose(loss(scores)[1].ravel(), approx_fprime(scores.ravel(), lambda s: loss(s)[0]), atol=1e-5)


@pytest.mark.parametrize("gaps_in_training", [False, True])
def test_the_stored_forest_routes_rows_as_scikit_learn_does(gaps_in_training):
    X, Y, _ = quadrants(200, idle_features=3)
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    train = gappy if gaps_in_training else X
    trees = [ExtraTreeRegressor(random_state=seed).fit(train[:100], Y[:100]) for seed in range(4)]
    forest = Forest([tree.tree_ for tree in trees])
    assert_array_equal(forest.leaves(gappy) - forest.roots, np.column_stack([t.apply(gappy) for t in trees]))


def test_trees_learn_from_the_gaps_themselves():
    missing = np.arange(200) % 2 == 0
    X = np.column_stack([np.where(missing, np.nan, np.arange(200) % 3), np.full(200, np.nan)])
    Y = np.column_stack([missing, ~missing])
    assert_array_equal(CandidateTrees(15).fit(X[:150], Y[:150]).predict(X[150:]), Y[150:])


def test_trees_find_each_of_many_labels_in_sparse_rows():
    Y = np.tile(np.eye(30, dtype=int), (6, 1))
    model = CandidateTrees(10, min_samples_leaf=1).fit(sparse.csr_array(Y.astype(float)), Y)
    assert_array_equal(model.predict(np.eye(30)), np.eye(30))


def test_ml_knn_gives_the_papers_posterior_odds():
    X, Y, _ = quadrants(41)
    model = MLkNN(5, scaling="none").fit(X[:40], Y[:40])
    order, y = cdist(X, X[:40]).argsort(axis=1), Y[:40, 0]
    counts, new = y[order[:40, 1:6]].sum(axis=1), y[order[40, :5]].sum()
    no, yes = (
        (1 + np.sum(y == side)) / 42 * (1 + np.sum(counts[y == side] == new)) / (6 + np.sum(y == side))
        for side in (0, 1)
    )
    assert raw_scores(model, X[40:])[0, 0] == pytest.approx(np.log(yes / no))
