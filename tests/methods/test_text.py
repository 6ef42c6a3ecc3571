"""Stacking, the preconditioned solvers, and the spaces for text."""

from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.utils import get_tags

from distpml.features.weighting import Weighting
from distpml.methods.catalog import METHODS
from distpml.methods.labels.logistic import CandidateLogistic
from distpml.methods.method import Size
from distpml.methods.stacking.first_level import FirstLevel
from distpml.methods.views.linear import LinearModel
from distpml.numerics.views import hide_views

SPACES = Path(__file__).parents[2] / "search_spaces" / "text"
FOR_TEXT = [name for name, method in METHODS.items() if method.text_cost]
# The others get components in place of the terms.
OF_TERMS = [name for name in FOR_TEXT if "survival" not in METHODS[name].estimators]
SIZES, KINDS, TRAIN = [510, 2], ["words", "plain"], 120


@cache
def documents():
    """Each of three classes favours ten words of its own. A few rows have no text."""
    random = np.random.default_rng(0)
    classes = np.arange(180) % 3
    counts = random.poisson(0.04 + 0.6 * (np.arange(510) // 10 == classes[:, None]))
    X = sparse.csr_array(np.hstack([counts, random.normal(size=(180, 2))]), dtype=np.float32)
    return hide_views(X, SIZES, random.random((180, 2)) < [0.04, 0]), classes


def unequal_columns(rows):
    random = np.random.default_rng(0)
    X = (random.random((rows, 30)) < 1 / np.arange(2, 32)).astype(float)
    return sparse.csr_array(X), np.eye(3)[np.argmax(X[:, :3] + random.random((rows, 3)), axis=1)]


def test_the_methods_with_a_text_cost_are_those_with_a_text_space():
    assert sorted(FOR_TEXT) == sorted(path.stem for path in SPACES.iterdir())
    for name in FOR_TEXT:
        small, large = (METHODS[name].text_cost(Size(rows, 9000, 90 * rows, 5, 2)) for rows in (100, 10**5))
        assert 0 < small < large


@pytest.mark.parametrize(("name", "task"), [(n, task) for n in OF_TERMS for task in METHODS[n].estimators])
def test_a_text_space_starts_inside_its_ranges_at_a_model_that_learns(name, task):
    space = yaml.safe_load((SPACES / f"{name}.yaml").read_text(encoding="utf-8"))
    settings = space.get("fixed", {}) | space.get("start", {})
    start = resolve_name(METHODS[name].estimators[task])().get_params() | settings
    assert all(ends["low"] <= start[key] <= ends["high"] for key, ends in space["search"].items())
    features = {key.partition(".")[2]: settings.pop(key) for key in list(settings) if "." in key}
    X, classes = documents()
    targets = classes[:, None].astype(float) if task == "regression" else np.eye(3)[classes]
    weighting = Weighting(SIZES, KINDS, **features)
    taught = weighting.fit_transform(X[:TRAIN], targets[:TRAIN])
    X, model = weighting.transform(X), resolve_name(METHODS[name].estimators[task])(**settings)
    given = {"view_sizes": weighting.view_sizes_, "random_state": 0}
    model.set_params(**{key: value for key, value in given.items() if key in model.get_params()})
    if not get_tags(model).input_tags.allow_nan:
        X.data, taught.data = np.nan_to_num(X.data), np.nan_to_num(taught.data)
    model.fit(taught, (targets if task == "labels" else classes)[:TRAIN])
    if task == "labels":
        assert roc_auc_score(targets[TRAIN:], model.decision_function(X[TRAIN:])) > 0.9
    else:
        assert r2_score(classes[TRAIN:], model.predict(X[TRAIN:])) > 0.5


@pytest.mark.parametrize(("rows", "folds", "tolerance"), [(60, 10, 1e-8), (1600, 5, 0.02)])
def test_held_out_scores_are_those_of_a_ridge_that_never_saw_the_rows(rows, folds, tolerance):
    X, Y = unequal_columns(rows)
    level = FirstLevel([10, 20], alpha=2.0, focus=0.0)
    order, scores = level.fit(X, Y, rows, np.random.RandomState(0))
    held, others, centred = order[: rows // folds], order[rows // folds :], X.toarray() - X.mean(axis=0)
    W = Ridge(2.0).fit(centred[others], Y[others]).coef_.T
    assert sorted(order) == list(range(rows))
    assert_allclose(scores[0, : len(held)], centred[held, :10] @ W[:10], atol=tolerance)
    assert_allclose(scores[1, : len(held)], centred[held, 10:] @ W[10:], atol=tolerance)
    expected = Ridge(2.0).fit(centred, Y).predict(centred)
    assert_allclose(level.scores(X).sum(axis=0) + Y.mean(axis=0), expected, atol=tolerance)


def test_preconditioning_leads_to_the_same_models():
    X, Y = unequal_columns(300)
    plain, quick = (CandidateLogistic(precondition=on, tol=0, calibration_rows=0) for on in (False, True))
    assert_allclose(quick.fit(X, Y).coef_, plain.fit(X, Y).coef_, atol=0.02)
    for targets in (Y, Y[:, :1]):
        quick, plain = LinearModel().fit_preconditioned(X, targets, 1.0), LinearModel().fit(X, targets, 1.0)
        assert_allclose(quick.weights_, plain.weights_, atol=0.03)
