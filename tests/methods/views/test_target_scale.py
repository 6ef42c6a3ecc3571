import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error as rmse

from distpml import GORRRegressor, InputError
from distpml.methods.catalog import METHODS
from distpml.methods.views.mean_fill import MeanFillRegressor
from distpml.model.recipe import Recipe

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3300, 3))
SIGNAL, NOISE = X @ [0.9, -0.5, 0], RANDOM.normal(size=3300)
COSTS = np.exp(5 + SIGNAL + 0.3 * NOISE)
FAR = np.array([[40.0, -40, 0], [-40, 40, 0]])


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_a_cost_is_predicted_as_well_as_by_a_log_linear_fit(storage):
    ours = MeanFillRegressor().fit(storage(X[:300]), COSTS[:300]).predict(storage(X[300:]))
    theirs = np.exp(LinearRegression().fit(X[:300], np.log(COSTS[:300])).predict(X[300:]))
    assert rmse(COSTS[300:], ours) < 1.1 * rmse(COSTS[300:], theirs)


@pytest.mark.parametrize("name", ["gorr", "late-fusion", "boosted-trees"])
def test_trees_and_kernels_follow_a_cost_beyond_their_rows(name):
    model = (
        Recipe(METHODS[name].estimators["regression"], {"random_state": 0}).build().fit(X[:200], COSTS[:200])
    )
    assert model.predict([[4, -3, 0]])[0] == pytest.approx(np.exp(5 + 3.6 + 1.5), rel=0.4)


def test_the_prediction_is_the_mean_and_not_the_median():
    y = np.exp(1.5 * SIGNAL + 0.8 * NOISE)
    model = MeanFillRegressor().fit(X, y)
    assert model.scale_.offset == 0
    assert np.median(model.predict(X) / np.exp(1.5 * SIGNAL)) == pytest.approx(np.exp(0.8**2 / 2), rel=0.15)


@pytest.mark.parametrize(
    ("features", "y"),
    [(X, 50 + SIGNAL + NOISE), (np.exp(X), np.exp(X) @ [3, 1, 0] + abs(NOISE)), (X, COSTS - 200)],
    ids=["even", "skewed but additive", "of both signs"],
)
def test_other_targets_keep_their_scale(features, y):
    assert MeanFillRegressor().fit(features[:300], y[:300]).scale_.offset is None


@pytest.mark.parametrize(
    ("y", "low", "high"),
    [
        (expit(2 * SIGNAL), 0, 1),
        (100 * expit(2 * SIGNAL), 0, 100),
        (np.round(3 + SIGNAL).clip(1, 5), 1, 5),
    ],
    ids=["share", "percentage", "rating"],
)
def test_limits_are_kept(y, low, high):
    assert MeanFillRegressor().fit(X[:300], y[:300]).predict(FAR).tolist() == [high, low]


def test_a_concentration_is_never_predicted_to_be_zero():
    X = np.random.default_rng(0).uniform(size=(25, 1))  # too few rows for a logarithm
    y = np.exp(6 * X[:, 0])

    assert MeanFillRegressor().fit(X, y).predict(X).min() == y.min()


def test_a_trend_goes_on_beyond_the_training_rows():
    predicted = MeanFillRegressor().fit(X[:300], SIGNAL[:300]).predict(FAR)
    assert predicted == pytest.approx([56, -56], rel=0.05)


@pytest.mark.parametrize(
    "name",
    [name for name, each in METHODS.items() if "regression" in each.estimators and not each.tunes_encoder],
)
def test_no_method_predicts_a_negative_count(name):
    counts = np.random.default_rng(1).poisson(np.exp(SIGNAL[:60]))
    model = Recipe(METHODS[name].estimators["regression"], {"view_sizes": [1, 2]}).build().fit(X[:60], counts)
    predicted = model.predict(np.vstack([X[60:200], FAR]))
    assert predicted.min() >= 0
    assert np.isfinite(predicted).all()


def test_a_stream_goes_on_in_the_scale_of_its_fit():
    model = GORRRegressor().fit(X[:300], COSTS[:300]).partial_fit(X[300:400], COSTS[300:400])
    assert np.median(model.predict(X[400:]) / COSTS[400:]) == pytest.approx(1, abs=0.15)
    with pytest.raises(InputError, match="logarithm"):
        model.partial_fit(X[:2], [-1, 1])
