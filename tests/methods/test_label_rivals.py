"""The published rivals for labels, each by a property of its own; and all rivals on degenerate data."""

from pkgutil import resolve_name

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime, nnls
from sklearn.linear_model import Ridge
from sklearn.metrics import label_ranking_average_precision_score as average_precision
from sklearn.metrics import roc_auc_score

from distpml.errors import InputError
from distpml.methods.labels import binary
from distpml.methods.labels.catalog import LABEL_METHODS
from distpml.methods.labels.credible_labels import credible_labels, rebuilding_weights
from distpml.methods.labels.glc import GLC, _label_laplacian
from distpml.methods.labels.neighbours import nearest
from distpml.methods.labels.pamb import PAMB
from distpml.methods.labels.particle import ParticleMAP, ParticleVLS
from distpml.methods.labels.pml_lrs import PMLLRS
from distpml.methods.labels.pml_md import PMLMD, meta_confidences, ranking_loss
from distpml.methods.labels.pml_ni import PMLNI
from distpml.methods.labels.ridge import CandidateRidge

ONE_FIT = {"calibration_rows": 0}


def clusters(rows=200, labels=5, false_rate=0.2):
    """Features, candidates and truth, with one true label a row."""
    random = np.random.default_rng(0)
    truth = np.eye(labels, dtype=int)[np.arange(rows) % labels]
    X = truth @ random.normal(size=(labels, 12)) + 0.3 * random.normal(size=(rows, 12))
    return X, truth | (random.random(truth.shape) < false_rate), truth


def scaled(model, X):
    return model.feature_steps_[0].transform(X)


@pytest.mark.parametrize(
    "model",
    [
        PMLNI(2.0, rank_penalty=0),
        PMLLRS(2.0, rank_penalty=0, label_rank_penalty=0, noise_penalty=10, tol=1e-5, max_iter=200),
        GLC(2.0, fidelity=100, smoothness=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_without_its_own_terms_a_method_is_ridge(model):
    X, Y, _ = clusters()
    Y = Y | (np.arange(len(Y)) % 7 == 0)[:, None]
    ridge = CandidateRidge(2.0, **ONE_FIT).fit(X, Y)
    model.set_params(**ONE_FIT).fit(X, Y)
    assert_allclose(model.coef_, ridge.coef_, atol=5e-3)
    assert_allclose(model.intercept_, ridge.intercept_, atol=5e-3)


@pytest.mark.parametrize(("noise_penalty", "has_noise_model"), [(1.0, False), (0.2, True)])
def test_pml_ni_reaches_its_optimum_and_models_noise_only_when_that_is_cheaper(
    noise_penalty, has_noise_model
):
    X, Y, _ = clusters()
    model = PMLNI(rank_penalty=0.1, noise_penalty=noise_penalty, tol=1e-6, max_iter=3000, **ONE_FIT).fit(X, Y)
    X, U, V = scaled(model, X), model.coef_.T, model.noise_coef_.T
    X = X - X.mean(axis=0)
    beta, pull = 0.1 * np.linalg.norm(X.T @ Y, 2), X.T @ (Y - X @ (U + V)) - model.alpha * (U + V)
    assert (np.abs(V).max() > 1e-3) == has_noise_model
    assert np.linalg.norm(pull, 2) <= 1.01 * beta
    assert np.abs(pull).max() <= 1.01 * noise_penalty * beta
    penalties = beta * (np.linalg.norm(U, "nuc") + noise_penalty * np.abs(V).sum())
    assert np.vdot(pull, U + V) == pytest.approx(penalties, rel=0.01)


@pytest.mark.parametrize("labels", [3, 40])
@pytest.mark.parametrize(("threshold", "has_noise_model"), [(1.02, False), (0.98, True)])
def test_pml_ni_models_noise_below_a_threshold_of_one(labels, threshold, has_noise_model):
    X, Y, _ = clusters(labels=labels)
    model = PMLNI(noise_threshold=threshold, tol=1e-5, max_iter=3000, **ONE_FIT).fit(X, Y)
    assert model.noise_coef_.any() == has_noise_model


@pytest.mark.parametrize("max_iter", [2, 50])
def test_pml_ni_models_noise_by_default(max_iter):
    X, Y, _ = clusters()
    assert PMLNI(max_iter=max_iter, **ONE_FIT).fit(X, Y).noise_coef_.any()


def test_pml_lrs_moves_false_candidates_into_the_sparse_part():
    X, Y, truth = clusters()
    believed = PMLLRS(noise_penalty=0.3, **ONE_FIT).fit(X, Y).confidences_
    assert not believed[Y == 0].any()
    assert roc_auc_score(truth[Y > 0], believed[Y > 0]) > 0.99
    assert believed[truth < Y].mean() < 0.5 < 0.9 < believed[truth > 0].mean()


def test_glc_mixes_labels_only_within_their_subspace():
    X, _, truth = clusters(labels=3)
    Y = np.repeat(truth, 4, axis=1)
    Y[0, 5] = 1  # a false candidate
    mixing = GLC(fidelity=1, **ONE_FIT).fit(X, Y).label_mixing_
    assert_allclose(mixing, np.kron(np.eye(3), np.full((4, 4), 0.25)), atol=0.1)
    assert (Y @ mixing)[0, 5] < 0.4


def test_glc_solves_its_coupled_regression():
    X, Y, _ = clusters()
    Y = np.column_stack([Y, Y[:, 0] | Y[:, 1]])
    model = GLC(2.0, smoothness=1.0, **ONE_FIT).fit(X, Y)
    X, W, laplacian = scaled(model, X), model.coef_.T, _label_laplacian(Y)
    X = X - X.mean(axis=0)
    assert laplacian[0, 5] < -0.3
    assert_allclose(X.T @ X @ (W + W @ laplacian) + 2 * W, X.T @ Y @ model.label_mixing_, atol=1e-6)


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("largest_gram", "problems"), [(0, 3), (8000, 3), (8000, 100)])
def test_batched_classifiers_are_ridge_on_their_own_rows(monkeypatch, storage, largest_gram, problems):
    monkeypatch.setattr(binary, "_LARGEST_GRAM", largest_gram)
    random = np.random.default_rng(0)
    X, targets = random.normal(size=(60, 700)) / 25, random.choice([-1, 0, 0, 1], size=(problems, 60))
    models = binary.BinaryClassifiers(storage(X), sparse.csr_array(targets), penalty=0.7)
    margins = np.vstack([batch for _, batch in models.margins(storage(X))])
    assert (models.basis is not None) == (problems == 100)
    for problem, signs in enumerate(targets[:3]):
        peer = Ridge(0.7).fit(X[signs != 0], signs[signs != 0])
        assert_allclose(margins[:, problem], peer.predict(X), atol=2e-2 if largest_gram == 0 else 1e-8)


def test_particle_rebuilds_a_row_from_other_rows_by_non_negative_least_squares():
    X = np.random.default_rng(0).normal(size=(30, 20))
    neighbours = nearest(X, 5)[1]
    assert (neighbours != np.arange(30)[:, None]).all()
    expected = [nnls(X[others].T, row)[0] for row, others in zip(X, neighbours, strict=True)]
    assert_allclose(rebuilding_weights(X, neighbours), expected, atol=1e-4)


def test_credible_labels_are_candidates_and_nearly_all_true():
    X, Y, truth = clusters(false_rate=0.3)
    Y[:3], Y[3] = 0, 1 - truth[3]
    credible = credible_labels(X, Y.astype(float), 10, 0.95, 0.9)
    assert not credible[Y == 0].any()
    assert_array_equal(credible.any(axis=1), Y.any(axis=1))
    assert truth[credible].mean() > 0.95 > 0.5 > truth[Y > 0].mean()


def test_particle_votes_once_per_pair_and_only_the_true_label_beats_the_virtual_one():
    X, Y, truth = clusters()
    Y = np.column_stack([Y, np.zeros(len(Y), int)])
    by_odds, by_votes = ParticleMAP(**ONE_FIT).fit(X, Y), ParticleVLS(**ONE_FIT).fit(X, Y)
    wins = by_odds._counts(scaled(by_odds, X))
    assert (wins.sum(axis=1) == 15).all()
    assert_array_equal(wins.argmax(axis=1), truth.argmax(axis=1))
    assert (by_odds.log_odds_[5, :5] > 0).all()
    assert (by_odds.log_odds_[:5] < 0).all()
    assert_array_equal(by_votes._score(scaled(by_votes, X))[:, :5] > 0, truth)


def test_pamb_trains_each_code_only_on_rows_that_take_one_side():
    _, Y, _ = clusters(labels=8)
    codes, targets = PAMB(code_length=5)._draw_codes(Y)
    assert len(np.unique(np.vstack([codes, -codes]), axis=0)) == 2 * 15
    assert (np.abs(codes).sum(axis=1) == round(Y.sum(axis=1).mean())).all()
    plus, minus = (codes > 0) @ Y.T > 0, (codes < 0) @ Y.T > 0
    assert_array_equal(targets.toarray(), 1 * (plus & ~minus) - 1 * (minus & ~plus))


def test_pamb_ranks_a_label_that_it_never_saw_under_the_true_one():
    X, Y, truth = clusters()
    scores = PAMB(**ONE_FIT).fit(X, np.column_stack([Y, np.zeros(len(Y), int)])).decision_function(X)
    assert_array_equal(scores.argmax(axis=1), truth.argmax(axis=1))


def test_pml_md_confidences_are_the_meta_gradient():
    random = np.random.default_rng(0)
    x, W, candidates = random.normal(size=(1, 3)), random.normal(size=(3, 5)), np.array([[1, 1, 1, 1, 0]])
    clean_X, clean_Y = random.normal(size=(9, 3)), 1.0 * (random.random((9, 5)) < 0.4)

    def clean_loss(weights):
        return ranking_loss(clean_X @ weights.reshape(3, 5), clean_Y)[0]

    def after_step(belief):
        def loss(weights):
            scores = (x @ weights.reshape(3, 5))[0]
            return np.sum((belief[:, None] - belief) * np.maximum(1 - scores[:, None] + scores, 0))

        return clean_loss(W.ravel() - approx_fprime(W.ravel(), loss, 1e-6))

    gradient = clean_X.T @ ranking_loss(clean_X @ W, clean_Y)[1]
    assert_allclose(gradient.ravel(), approx_fprime(W.ravel(), clean_loss), atol=1e-6)
    expected = candidates[0] * np.maximum(-approx_fprime(np.zeros(5), after_step, 1e-5), 0)
    assert_allclose(
        meta_confidences(x @ W, x @ gradient, candidates)[0], expected / expected.max(), atol=1e-3
    )


def test_pml_md_sees_through_false_candidates_that_follow_the_features():
    X, _, truth = clusters(300)
    Y, verified = truth | np.roll(truth, 1, axis=1), np.arange(300) < 15
    Y[(np.arange(300) // 5 % 4 == 3)[:, None] & (truth > 0)] = 0  # the false label is even the more common
    Y[verified] = truth[verified]
    model = PMLMD(max_iter=60).fit(X, Y, verified=verified)
    ridge = CandidateRidge(**ONE_FIT).fit(X, Y)
    assert average_precision(truth, model.decision_function(X)) > 0.9
    assert average_precision(truth, ridge.decision_function(X)) < 0.6


@pytest.mark.parametrize("verified", [None, np.zeros(200, bool), np.ones(3, bool), np.arange(200)])
def test_pml_md_refuses_to_run_without_a_mask_of_verified_rows(verified):
    with pytest.raises(InputError, match="verified"):
        PMLMD().fit(*clusters()[:2], verified=verified)


def degenerate_sets():
    X, Y, _ = clusters(12, labels=3)
    yield from [(X[:1], Y[:1]), (X[:2], Y[:2]), (X, Y[:, :1]), (X, 0 * Y), (X, Y | 1), (0 * X + 7, Y)]
    yield from [(sparse.csr_array(X.shape), Y), (1e30 * np.repeat(X[:3], 4, axis=0).astype(np.float32), Y)]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", LABEL_METHODS, ids=lambda method: method.name)
def test_degenerate_data_gives_finite_scores(method):
    model = resolve_name(method.estimators["labels"])()
    quick = {"n_estimators": 3, "max_iter": 10, **ONE_FIT}
    model.set_params(**{name: value for name, value in quick.items() if name in model.get_params()})
    for X, Y in degenerate_sets():
        extra = {"verified": np.arange(len(Y)) < 3} if method.needs_verified else {}
        scores = model.fit(X, Y, **extra).decision_function(X)
        assert scores.shape == Y.shape
        assert np.isfinite(scores).all()
