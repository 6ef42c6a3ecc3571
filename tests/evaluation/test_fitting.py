from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from distpml.data.assemble.from_arrays import from_arrays
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import make_folds
from distpml.evaluation.scoring import score_fold
from distpml.evaluation.splits import Split
from distpml.features.preprocessing import Preprocessor
from distpml.model.recipe import Recipe
from distpml.numerics.views import hide_views

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)


@pytest.mark.parametrize(
    "estimator",
    [
        "sklearn.svm:SVC",
        "sklearn.svm:LinearSVR",
        "sklearn.linear_model:Ridge",
        "sklearn.naive_bayes:GaussianNB",
        "sklearn.neighbors:KNeighborsClassifier",
        "sklearn.tree:DecisionTreeClassifier",
    ],
)
def test_any_estimator_ranks_labels(estimator):
    X, labels = make_multilabel_classification(200, n_classes=4, length=200, random_state=0)
    labels = np.column_stack([labels, np.zeros(200, dtype=int)])
    folds = make_folds(from_arrays(with_gaps(X), labels), 4, 0, seed=0)
    score, prediction = score_fold(Recipe(estimator, scale=True), folds, 0)
    assert score.metrics["average_precision"] > 0.7
    assert score.metrics["micro_f1"] > 0.6
    assert not prediction.decided[:, -1].any()


@pytest.mark.parametrize("estimator", ["sklearn.svm:SVC", "sklearn.linear_model:LogisticRegression"])
def test_a_class_absent_from_training_gets_no_probability(estimator):
    X, y = make_classification(120, n_informative=4, class_sep=2, random_state=0)
    folds = make_folds(from_arrays(with_gaps(X), np.where(np.arange(120) == 0, 1, 2 * y)), 4, 0, seed=0)
    prediction = fit_predictor(Recipe(estimator, scale=True), folds, np.flatnonzero(folds.y != 1)).predict(
        folds.X
    )
    assert not prediction.scores[:, 1].any()
    assert prediction.scores.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(prediction.decided, prediction.scores.argmax(axis=1))
    assert np.mean(prediction.decided == folds.y) > 0.8


def test_held_out_rows_do_not_touch_a_fit():
    X, y = make_classification(100, random_state=0)
    folds = make_folds(from_arrays(with_gaps(X), y), 5, 0.2, seed=0)
    recipe = Recipe("sklearn.linear_model:LogisticRegression", scale=True)
    for fold, split in enumerate(folds.splits):
        unseen = ~np.isin(folds.rows, folds.rows[split.train])
        changed = replace(folds, y=np.where(unseen, 1 - folds.y, folds.y), X=folds.X.copy())
        changed.X[unseen & ~np.isin(folds.rows, folds.rows[split.test])] = 1e6
        assert np.array_equal(
            score_fold(recipe, folds, fold)[1].scores, score_fold(recipe, changed, fold)[1].scores
        )


class Keeper(BaseEstimator):
    def __init__(self, view_sizes=None, random_state=None):
        self.view_sizes = view_sizes
        self.random_state = random_state

    def fit(self, X, y):
        self.X_ = X
        return self


def test_an_estimator_is_told_the_views_and_the_seed_and_gets_the_shared_rows():
    X = np.random.default_rng(0).normal(size=(50, 5))
    folds = make_folds(from_arrays(X, X[:, 0], view_sizes=[2, 3]), 5, 0.2, seed=7)
    for split in folds.splits:
        kept = fit_predictor(Recipe(Keeper()), folds, split.train).estimator
        assert (kept.view_sizes, kept.random_state) == ((2, 3), 7)
        assert np.shares_memory(kept.X_, folds.X)
    assert fit_predictor(Recipe(Keeper(random_state=1)), folds, folds.searched).estimator.random_state == 1


def test_preprocessing_agrees_with_scikit_learn():
    X = with_gaps(np.random.default_rng(1).normal(3, 5, size=(60, 4)))
    X[:, 2] = 0.1
    reference = make_pipeline(StandardScaler(), SimpleImputer(strategy="constant", fill_value=0)).fit(X[:40])
    assert Preprocessor(scale=True).fit(X[:40]).transform(X[40:]) == pytest.approx(
        reference.transform(X[40:])
    )


def test_a_missing_sparse_view_stays_missing_when_made_dense():
    X = np.arange(12.0).reshape(3, 4) % 3
    hidden = np.array([[True, False], [False, False], [False, True]])
    made_dense = Preprocessor((2, 2), fill=False, keep_sparse=False).fit_transform(
        hide_views(sparse.csr_array(X), (2, 2), hidden)
    )
    assert np.array_equal(made_dense, hide_views(X, (2, 2), hidden), equal_nan=True)


@pytest.mark.parametrize(
    ("steps", "filled"),
    [((StandardScaler(), SVC()), True), ((StandardScaler(), SimpleImputer(), SVC()), False)],
)
def test_a_pipeline_gets_missing_values_only_if_it_fills_them_itself(steps, filled):
    X, y = make_classification(60, random_state=0)
    folds = make_folds(from_arrays(with_gaps(X), y), 3, 0, seed=0)
    assert fit_predictor(Recipe(make_pipeline(*steps)), folds, folds.searched).preprocessor.fill == filled


def test_a_label_that_never_occurred_ranks_last():
    X, labels = make_multilabel_classification(80, n_classes=4, random_state=0)
    folds = make_folds(from_arrays(X, np.column_stack([np.zeros(80, dtype=int), labels])), 2, 0, seed=0)
    assert not score_fold(Recipe(SVC()), folds, 0)[1].scores.argmin(axis=1).any()


def test_class_weights_go_by_the_classes_own_names():
    X = np.random.default_rng(0).normal(size=(90, 2))
    dataset = from_arrays(X, 1 + np.arange(90) % 3, task="classification")
    recipe = Recipe("sklearn.linear_model:LogisticRegression", {"class_weight": {2: 1000}})
    decided = score_fold(recipe, make_folds(dataset, 3, 0, seed=0), 0)[1].decided
    assert {dataset.schema.outputs[code] for code in decided} == {"2"}


def test_a_split_is_any_rows_and_those_that_run_on_are_not_copied():
    X = np.random.default_rng(0).normal(size=(60, 3))
    folds = make_folds(from_arrays(X, X[:, 0]), 3, 0, 0)
    assert all(np.shares_memory(folds.features(split.train), folds.X) for split in folds.splits)

    scattered = Split(train=np.arange(0, 60, 3)[::-1], test=np.array([1, 59, 2]))
    _, prediction = score_fold(Recipe(Ridge()), replace(folds, splits=(scattered,)), 0)
    expected = (
        Ridge().fit(folds.X[scattered.train], folds.y[scattered.train]).predict(folds.X[scattered.test])
    )
    np.testing.assert_allclose(prediction.decided, expected)


@pytest.mark.parametrize("choice", [0, 1])
def test_the_final_fit_learns_on_the_scale_that_its_folds_chose(choice):
    X = np.random.default_rng(0).normal(size=(100, 2))
    folds = make_folds(from_arrays(X, np.exp(X[:, 0])), 2, 0, seed=0)
    recipe = Recipe("distpml.methods.views.mean_fill:MeanFillRegressor", settled={"logarithm": choice})

    assert fit_predictor(recipe, folds, folds.everything).estimator.settled_ == {"logarithm": choice}
    assert fit_predictor(recipe, folds, folds.splits[0].train).estimator.settled_ == {"logarithm": 1}
