from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.neighbors import KNeighborsClassifier

from distpml.data.assemble.from_arrays import from_arrays
from distpml.data.row_facts import RowFacts
from distpml.evaluation.blending import choose
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import make_folds
from distpml.evaluation.reviewed import learn_chances
from distpml.evaluation.row_weights import taught_rows
from distpml.methods.catalog import METHODS
from distpml.metrics.prediction import Prediction
from distpml.model.calibration import fit_calibration
from distpml.model.recipe import Recipe
from distpml.search.chances import first_model
from distpml.tasks.catalog import CLASSES, LABELS

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 4))
TARGETS = {
    "labels": (X[:, :3] + 0.3 * RANDOM.normal(size=(400, 3)) > 0).astype(int),
    "classification": np.where(X[:, 0] > 0, "up", "down"),
    "regression": np.exp(X[:, 0]),
    "survival": np.rec.fromarrays([X[:, 1] > -1, np.exp(X[:, 0])]),
}
QUICK = {"n_estimators": 5, "max_iter": 3}
OWN = [
    (KNeighborsClassifier(), "classification"),
    ("sklearn.neighbors:KNeighborsClassifier", "labels"),
    ("sklearn.linear_model:Ridge", "regression"),
]
SHIPPED = [
    (path, task)
    for method in METHODS.values()
    for task, path in method.estimators.items()
    if not method.tunes_encoder
]


def weighted_folds(y, weights, **facts):
    dataset = from_arrays(X[: len(y)], y, view_sizes=[2, 2])
    return make_folds(replace(dataset, facts=RowFacts(weights=weights, **facts)), 2, 0, seed=0)


def spoiled(folds):
    """With other features and answers in the rows of weight 0."""
    idle = folds.facts.weights == 0
    features, y = folds.X.copy(), folds.y.copy()
    features[idle], y[idle] = 100 - 5 * features[idle], np.abs(1 - y[idle])
    return replace(folds, X=features, y=y)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("estimator", "task"), [*dict.fromkeys(SHIPPED), *OWN])
def test_rows_of_weight_0_have_no_influence_on_a_fit(estimator, task):
    folds = weighted_folds(TARGETS[task][:60], np.arange(60) % 3.0, verified=np.arange(60) < 30)
    known = Recipe(estimator).build().get_params()
    recipe = Recipe(estimator, {name: value for name, value in QUICK.items() if name in known}, scale=True)
    first, second = (
        fit_predictor(recipe, each, each.everything).predict(X[60:90]) for each in (folds, spoiled(folds))
    )
    assert_array_equal(
        *(
            each.scores.toarray() if hasattr(each.scores, "toarray") else each.scores
            for each in (first, second)
        )
    )


@pytest.mark.parametrize("name", ["gorr", "late-fusion", "mean-fill"])
def test_heavy_rows_outvote_many_light_ones(name):
    is_heavy = np.arange(300) % 3 == 0
    folds = weighted_folds((X[:300, 0] > 0) == is_heavy, np.where(is_heavy, 1, 0.02))
    model = fit_predictor(Recipe(METHODS[name].estimators["classification"]), folds, folds.everything)
    assert np.mean(model.predict(X[300:]).decided == (X[300:, 0] > 0)) > 0.85


def test_rows_are_drawn_in_proportion_to_their_weights():
    weights, estimator = np.array([0, 1, 2, 5, 0.5]), KNeighborsClassifier()
    drawn = np.concatenate([taught_rows(estimator, weights, seed) for seed in range(1000)])
    assert_allclose(np.bincount(drawn) / len(drawn), weights / weights.sum(), atol=0.015)
    assert taught_rows(estimator, np.array([3.0, 0, 3, 3]), 0).tolist() == [0, 2, 3]


def test_rows_of_weight_0_shape_no_other_row_s_chances():
    y, is_checked = TARGETS["labels"][:120], np.arange(120) < 60
    given = y * (np.random.default_rng(1).random(y.shape) < 0.7)
    folds = weighted_folds(y, np.arange(120) % 3.0, verified=is_checked, checked=is_checked, given=given)
    recipe, rows = first_model(from_arrays(X[:120], y)), folds.everything
    first, second = (learn_chances(recipe, each, rows) for each in (folds, spoiled(folds)))
    assert_array_equal(first[folds.weights(rows) > 0], second[folds.weights(rows) > 0])


def test_rows_of_weight_0_have_no_influence_on_a_blend():
    folds = weighted_folds(TARGETS["labels"], np.arange(400) % 3.0)
    y, random = folds.y[folds.tested], np.random.default_rng(1)
    scores = [y + random.normal(size=y.shape) for _ in range(2)]
    trials = {number: Prediction(each, (each > 0.5).astype(np.uint8)) for number, each in enumerate(scores)}
    first, second = (choose(each, LABELS.metric(), trials).blend for each in (folds, spoiled(folds)))
    for part in ("weights", "calibrations", "cut"):
        assert_array_equal(getattr(first, part), getattr(second, part))


def test_a_calibration_counts_a_weight_as_so_many_copies():
    random = np.random.default_rng(1)
    scores, weights = random.normal(size=(6000, 3)), random.choice([0, 1, 4], 6000)
    labels = random.random(scores.shape) < expit(2 * scores + np.array([5, -2, 0, 0, 1])[weights, None])
    copies = np.repeat(np.arange(6000), weights)
    ours = fit_calibration(LABELS, scores, labels, weights=weights)
    copied = fit_calibration(LABELS, scores[copies], labels[copies])
    assert np.abs(ours.probabilities(scores) - copied.probabilities(scores)).mean() < 0.01
    assert ours.at_precision(0.8).recall == pytest.approx(copied.at_precision(0.8).recall, abs=0.03)


def test_a_promise_is_about_the_class_that_is_given_and_not_the_likeliest():
    rare = np.random.default_rng(1).beta(0.5, 9, 5000)
    classes = (np.random.default_rng(2).random(5000) < rare).astype(int)
    scores, decided = np.column_stack([1 - rare, rare]), (rare > 0.05).astype(int)
    cut = fit_calibration(CLASSES, scores, np.eye(2)[classes], decided=decided).at_precision(0.9)
    answered = scores[np.arange(5000), decided] >= cut.threshold
    assert (decided == classes)[answered].mean() >= 0.9
