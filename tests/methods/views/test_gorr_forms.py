"""The joint form, and the min-max problem as printed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from distpml import GORRClassifier, GORRRegressor, InputError
from distpml.methods.views import gorr_joint
from distpml.methods.views.blocks import scaled_with_gaps
from distpml.methods.views.gorr_joint import Kernel, KernelModel
from distpml.methods.views.gorr_minmax import MinMaxForm
from distpml.methods.views.late_fusion import LateFusionClassifier
from distpml.numerics.views import hide_views, observed_views
from tests.methods.views.planted import fill_error, planted

DATA, TRAIN, TEST = planted(), slice(300), slice(300, None)
FORMS = [{"kernel": "joint"}, {"objective": "min-max"}]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [GORRClassifier, GORRRegressor])
def test_the_joint_form_passes_scikit_learns_checks(kind):
    check_estimator(kind(kernel="joint"))


def test_a_kernel_models_unseen_scores_are_those_of_fits_without_the_row():
    random = np.random.default_rng(0)
    points, targets = random.normal(size=(20, 3)), random.normal(size=(20, 2))
    points[:, -1] = 0
    centred, peer = targets - targets.mean(axis=0), KernelRidge(0.3, kernel="rbf", gamma=1 / 4)
    expected = [
        peer.fit(np.delete(points, row, 0), np.delete(centred, row, 0)).predict(points[[row]])[0]
        for row in range(5)
    ]
    assert_allclose(KernelModel(Kernel(4, 1, 0.3)).fit_unseen(points, targets, 5), expected)


def test_what_two_codes_leave_out_is_at_right_angles():
    found = Kernel(10, 1, 0.1)(np.array([[1.0, 3]]), np.array([[2.0, 3]]))
    assert_allclose(found, rbf_kernel([[1, 3, 0]], [[2, 0, 3]], gamma=0.1))


def test_the_joint_form_learns_what_only_two_views_together_show():
    random = np.random.default_rng(0)
    causes = random.normal(size=(600, 2))
    whole = np.repeat(causes, 2, axis=1) + 0.1 * random.normal(size=(600, 4))
    X, y = (
        hide_views(whole, [1] * 4, random.integers(2, size=(600, 1)) == [0, 1, 1, 0]),
        causes.prod(axis=1) > 0,
    )
    joint, late = (
        model.fit(X[:400], y[:400]).score(X[400:], y[400:])
        for model in (GORRClassifier([1] * 4, kernel="joint"), LateFusionClassifier([1] * 4))
    )
    assert late < 0.6 < 0.8 < joint


@pytest.mark.parametrize("width", [5, 300])
def test_the_joint_form_is_not_sure_of_noise(width):
    """A metric that has seen a row's class would make its leave-one-out score look good."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(450, 2 * width)), random.integers(2, size=450)
    model = GORRClassifier([width] * 2, kernel="joint", random_state=0).fit(X[:150], y[:150])
    assert log_loss(y[150:], model.predict_proba(X[150:])) < np.log(2) + 0.06


def test_the_joint_form_discounts_useless_views():
    data = planted(noises=(0.3, np.inf, 0.3, np.inf))
    model = GORRClassifier(data.sizes, kernel="joint").fit(data.X, data.classes)
    for told in (model.view_norms_, model.view_weights_):
        assert told[[1, 3]].max() < told[[0, 2]].min() / 2


def test_landmarks_lose_little(monkeypatch):
    model = GORRRegressor(DATA.sizes, kernel="joint", random_state=0)
    exact = model.fit(DATA.X[TRAIN], DATA.number[TRAIN]).score(DATA.X[TEST], DATA.number[TEST])
    monkeypatch.setattr(gorr_joint, "_EXACT_ROWS", 150)
    monkeypatch.setattr(gorr_joint, "_SCORED_ROWS", 200)
    assert (
        model.fit(DATA.X[TRAIN], DATA.number[TRAIN]).score(DATA.X[TEST], DATA.number[TEST])
        > exact - 0.02
        > 0.85
    )


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_sparse_and_dense_storage_agree(form):
    counts = np.random.default_rng(0).poisson(0.02 + 0.3 * (np.arange(90) % 3 == DATA.classes[:, None]))
    hidden, sizes = ~observed_views(DATA.X, DATA.sizes), [30] * 3
    chances = [
        GORRClassifier(sizes, random_state=0, **form).fit(X, DATA.classes).predict_proba(X)
        for X in (hide_views(kind(counts * 1.0), sizes, hidden) for kind in (sparse.csr_array, np.array))
    ]
    assert_allclose(*chances, atol=0.01)


@pytest.mark.parametrize(("form", "most_error"), [(FORMS[0], 0.6), (FORMS[1], 1.1)], ids=str)
def test_a_form_predicts_and_fills_but_takes_no_stream(form, most_error):
    model = GORRClassifier(DATA.sizes, random_state=0, **form).fit(DATA.X[TRAIN], DATA.classes[TRAIN])
    filled, known = model.transform(DATA.X[TEST]), ~np.isnan(DATA.X[TEST])
    assert_array_equal(filled[known], DATA.X[TEST][known])
    assert fill_error(filled, DATA, TEST) < most_error
    assert model.score(DATA.X[TEST], DATA.classes[TEST]) > 0.6
    assert not hasattr(model, "partial_fit")
    with pytest.raises(InputError, match="fitted in another form"):
        model.set_params(kernel="linear", objective="sum").partial_fit(DATA.X, DATA.classes)
    assert model.fit(DATA.X, DATA.classes).partial_fit(DATA.X, DATA.classes).n_iter_ > 0


def test_the_min_max_gradients_match_finite_differences():
    data, random = planted(rows=20, width=3), np.random.default_rng(0)
    targets = np.eye(3)[data.classes]
    form = MinMaxForm(data.sizes, 0.3, 0.2, 1.0, 1).fit(data.X, targets, 0)
    rows, form.maps = scaled_with_gaps(data.X, form.scalers), random.random((9, 9))
    found = (form.weights_gradient(rows, targets), *form.repository_gradients(rows, targets))
    for point, gradient in zip((form.weights, form.maps, form.view_weights), found, strict=True):
        for place in np.ndindex(point.shape):
            ends = []
            for nudge in (1e-6, -2e-6, 1e-6):
                point[place] += nudge
                ends.append(form.objective(rows, targets))
            assert gradient[place] == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "width", "message"),
    [
        ({"objective": "max"}, 2, "objective must be"),
        ({"objective": "min-max", "kernel": "rbf"}, 2, "is linear"),
        ({"objective": "min-max"}, 7001, "at most 7,000"),
        ({"kernel": "joint", "kernel_width": 0}, 2, "kernel_width"),
    ],
)
def test_bad_settings_are_named(settings, width, message):
    with pytest.raises(InputError, match=message):
        GORRClassifier(**settings).fit(np.eye(2, width), [0, 1])
