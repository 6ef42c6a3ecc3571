"""What a search relies on, held to every built-in method on each of its tasks."""

import math
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import skops.io
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.utils import get_tags

from distpml.methods.catalog import METHODS
from distpml.methods.method import Size
from distpml.numerics.views import hide_views

SPACES = Path(__file__).parents[2] / "search_spaces"
VIEW_SIZES, TRAIN, TEST, OUTPUTS = [4, 3, 5], 80, 60, 4
# The number of trees changes nothing that is tested here.
QUICK = {"extra-trees": {"n_estimators": 10}, "boosted-trees": {"max_iter": 10}}
QUICK |= {name: {"rounds": 20} for name in ("boosting", "encoded-boosting", "random-boosting")}
QUICK |= {"network": {"rounds": 2}, "label-boosting": {"learning_rate": 0.5}}
QUICK |= {"survival-forest": {"n_estimators": 10}, "boosted-cox": {"learning_rate": 0.4}}

every_case = pytest.mark.parametrize(
    ("name", "task"),
    [
        (name, task)
        for name, method in METHODS.items()
        for task in method.estimators
        if not method.tunes_encoder
    ],
)


@cache
def easy_data(task):
    """Features far from unit scale, what a method may learn from, and the truth."""
    random = np.random.default_rng(0)
    classes = np.arange(TRAIN + TEST) % OUTPUTS
    truth = np.eye(OUTPUTS, dtype=np.int8)[classes]
    X = truth @ random.normal(size=(OUTPUTS, sum(VIEW_SIZES)))
    X = 100 + 20 * (X + 0.2 * random.normal(size=X.shape))
    if task == "labels":
        return X, truth | (random.random(truth.shape) < 0.15), truth
    if task == "survival":
        y = np.column_stack([2.0**classes + random.random(len(X)), random.random(len(X)) < 0.8])
        return X, y, y
    y = np.array(["a", "b", "c", "d"])[classes] if task == "classification" else 500 + 30.0 * classes
    return X, y, y


def build(name, task, **params):
    estimator = resolve_name(METHODS[name].estimators[task])()
    given = {"view_sizes": VIEW_SIZES, "random_state": 0, **QUICK.get(name, {})}
    return estimator.set_params(**{k: v for k, v in given.items() if k in estimator.get_params()} | params)


def features(estimator, task, dtype=np.float64, storage=np.array):
    """Read-only training and test rows, with views missing if the method accepts that."""
    X = storage(easy_data(task)[0].astype(dtype))
    if get_tags(estimator).input_tags.allow_nan:
        hidden = np.random.default_rng(1).random((TRAIN + TEST, len(VIEW_SIZES))) < 0.3
        hidden[hidden.all(axis=1), 0] = False
        X = hide_views(X, VIEW_SIZES, hidden)
    parts = X[:TRAIN], X[TRAIN:]
    for part in parts:
        for array in (part.data, part.indices, part.indptr) if sparse.issparse(part) else (part,):
            array.flags.writeable = False
    return parts


def fit(estimator, name, task, X):
    _, y, truth = easy_data(task)
    y, extra = y[:TRAIN].copy(), {}
    if METHODS[name].needs_verified:
        extra["verified"] = np.arange(TRAIN) < 20
        y[:20] = truth[:20]
    y.flags.writeable = False
    return estimator.fit(X, y, **extra)


def scores(model, task, X):
    if task == "survival":
        return model.predict_risk(X, np.array([1.5, 3, 5, 20]))
    method = {"labels": "decision_function", "classification": "predict_proba", "regression": "predict"}
    return getattr(model, method[task])(X)


def assert_beats_chance(model, task, X):
    truth = easy_data(task)[2][TRAIN:]
    if task == "labels":
        assert roc_auc_score(truth, model.decision_function(X), average="samples") > 0.8
    elif task == "classification":
        assert np.mean(model.predict(X) == truth) > 0.7
    elif task == "survival":
        assert np.corrcoef(truth[:, 0], model.predict(X))[0, 1] < -0.7
    else:
        assert r2_score(truth, model.predict(X)) > 0.5


@cache
def fitted(name, task):
    estimator = build(name, task)
    train, test = features(estimator, task)
    return fit(estimator, name, task, train), test


def space(name):
    return yaml.safe_load((SPACES / f"{name}.yaml").read_text(encoding="utf-8"))


def bounds(dimension):
    # YAML reads 1e-3 as text.
    return [float(end) if isinstance(end, str) else end for end in (dimension["low"], dimension["high"])]


def corners(search):
    """Points that between them take every range to both ends, and every choice."""
    values = {key: dimension.get("choices") or bounds(dimension) for key, dimension in search.items()}
    for turn in range(max(map(len, values.values()), default=0)):
        yield {key: options[turn % len(options)] for key, options in values.items()}
    yield {key: options[-(place % 2)] for place, (key, options) in enumerate(values.items())}


@every_case
def test_defaults_beat_chance_on_easy_data(name, task):
    model, test = fitted(name, task)
    assert_beats_chance(model, task, test)


@every_case
def test_outputs_have_the_form_of_their_task(name, task):
    model, test = fitted(name, task)
    predicted, scored = model.predict(test), scores(model, task, test)
    assert np.isfinite(scored).all()
    assert scored.shape == ((TEST,) if task == "regression" else (TEST, OUTPUTS))
    if task == "labels":
        assert predicted.shape == scored.shape
        assert set(np.unique(predicted)) == {0, 1}
    if task == "classification":
        assert_allclose(scored.sum(axis=1), 1)
        assert_array_equal(predicted, model.classes_[scored.argmax(axis=1)])
    if task == "survival":
        assert (np.diff(scored, prepend=0, append=1) >= -1e-12).all()
    if hasattr(model, "history_"):
        assert model.history_.ndim == 1
        assert np.isfinite(model.history_).all()


@every_case
def test_a_clone_with_the_same_seed_gives_the_same_scores(name, task):
    model, test = fitted(name, task)
    twin = clone(model)
    assert twin.get_params() == build(name, task).get_params()
    fit(twin, name, task, features(twin, task)[0])
    assert_array_equal(scores(twin, task, test), scores(model, task, test))


@every_case
def test_a_row_is_scored_the_same_in_any_company(name, task):
    model, test = fitted(name, task)
    together = scores(model, task, test)
    for rows in ([0], [7], [31, 2, 2, 18]):
        assert_allclose(scores(model, task, test[rows]), together[rows], rtol=1e-5, atol=1e-6)


@every_case
def test_a_model_survives_skops_with_only_known_types(name, task):
    model, test = fitted(name, task)
    stored = skops.io.dumps(model)
    types = skops.io.get_untrusted_types(data=stored)
    assert [kind for kind in types if not kind.startswith(("distpml.", "sklearn.", "scipy.", "numpy."))] == []
    assert_allclose(scores(skops.io.loads(stored, trusted=types), task, test), scores(model, task, test))


@every_case
def test_float32_works_and_so_does_sparse_input_where_it_is_claimed(name, task):
    estimator = build(name, task)
    storage = sparse.csr_array if get_tags(estimator).input_tags.sparse else np.array
    train, test = features(estimator, task, np.float32, storage)
    assert_beats_chance(fit(estimator, name, task, train), task, test)


@every_case
def test_the_corners_of_the_space_give_finite_scores(name, task):
    for corner in corners(space(name)["search"]):
        estimator = build(name, task, **space(name).get("fixed", {}) | corner)
        train, test = features(estimator, task, np.float32)
        assert np.isfinite(scores(fit(estimator, name, task, train), task, test)).all(), corner


@every_case
def test_the_space_is_the_methods_own_and_holds_its_defaults(name, task):
    written = space(name)
    assert (written["name"], written["method"]) == (name, name)
    defaults = resolve_name(METHODS[name].estimators[task])().get_params()
    for key, dimension in written["search"].items():
        if "choices" in dimension:
            assert defaults[key] in dimension["choices"], key
        else:
            low, high = bounds(dimension)
            assert low <= defaults[key] <= high, key


@pytest.mark.parametrize("name", METHODS)
def test_cost_is_positive_and_grows_with_the_rows(name):
    small, large = (METHODS[name].cost(Size(rows, 50, 50 * rows, 5, 3)) for rows in (100, 100_000))
    assert 0 < small < large < math.inf
