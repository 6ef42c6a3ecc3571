"""The learners for tables: their maths against something independent, and what early stopping may see."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import log_softmax
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder
from threadpoolctl import threadpool_limits

from distpml.features.ridge_scores import RidgeScores
from distpml.methods.tables import feature_machine
from distpml.methods.tables.boosting import BoostingClassifier, BoostingRegressor, shared_settings
from distpml.methods.tables.columns import Columns
from distpml.methods.tables.feature_machine import FeatureMachineRegressor
from distpml.methods.tables.hidden_copies import with_hidden_copies
from distpml.methods.tables.library import booster
from distpml.methods.tables.network import NetworkClassifier, NetworkRegressor
from distpml.methods.tables.stopping import StoppingPredictor
from distpml.methods.tables.target_means import TargetMeans
from distpml.methods.views.base import ViewRegressor
from distpml.methods.views.lasso import LassoRegressor
from distpml.noise.second_opinion import centroid_likeness
from distpml.numerics.parts import inner_parts
from distpml.numerics.perceptron import Perceptron
from distpml.numerics.views import hide_views, observed_views


@pytest.fixture
def random():
    return np.random.RandomState(0)


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_perceptrons_gradient_is_that_of_finite_differences(random, outputs):
    sizes = [4, 5, 5, outputs]
    weights = random.normal(size=len(Perceptron.drawn(sizes, np.zeros(outputs), random).weights))
    X = random.normal(0, 0.3, (7, 4))
    targets = np.eye(3)[random.randint(3, size=7)][:, :outputs]
    shares = random.random(7)

    def loss(point):
        scores = Perceptron(sizes, point).scores(X)
        losses = (scores - targets) ** 2 / 2 if outputs == 1 else -targets * log_softmax(scores, axis=1)
        return shares @ losses.sum(axis=1)

    steps = 1e-6 * np.eye(len(weights))
    expected = [(loss(weights + step) - loss(weights - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(
        Perceptron(sizes, weights).gradient(X, targets, shares, None), expected, atol=1e-5
    )


def test_target_means_are_scikit_learns(random):
    codes = random.randint(12, size=(300, 1))
    y = random.normal(codes)
    means = TargetMeans()
    means.fit_transform(codes, y, np.ones(300), None, 0, 0)
    new = np.arange(14)[:, None]
    expected = TargetEncoder(smooth=5.0, target_type="continuous").fit(codes, y[:, 0]).transform(new)
    np.testing.assert_allclose(means.transform(new) + y.mean(), expected, atol=1e-5)


def test_a_subjects_targets_never_reach_its_own_features(random):
    subjects = np.arange(400) // 4
    y = random.normal(size=(100, 1))[subjects]
    assert not TargetMeans().fit_transform(subjects[:, None], y, np.ones(400), subjects, 0, 0).any()

    X = sparse.csr_array(np.eye(100, dtype=np.float32)[subjects])
    apart, together = (RidgeScores().fit_transform(X, [100], y, own)[0][:, 0] for own in (None, subjects))
    assert abs(np.corrcoef(together, y[:, 0])[0, 1]) < 0.3 < 0.8 < np.corrcoef(apart, y[:, 0])[0, 1]


def test_target_means_find_categories_that_only_matter_together(random):
    codes = random.randint(12, size=(4000, 4))
    y = random.randint(2, size=(12, 12))[codes[:, 1], codes[:, 3]] ^ (random.random(4000) < 0.1)
    X = np.eye(12)[codes].reshape(4000, -1)
    model = BoostingClassifier(encoded_sets=4, num_leaves=2, random_state=0).fit(X[:3000], y[:3000])
    assert [1, 3] in model.means_.sets_
    assert model.score(X[3000:], y[3000:]) > 0.85


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 15), min_size=1, max_size=60), st.integers(2, 8))
def test_a_subject_lies_in_one_part(subjects, parts):
    random = np.random.RandomState(0)
    part_of = inner_parts(random.normal(size=(len(subjects), 1)), np.array(subjects), parts, random)
    assert len(set(zip(subjects, part_of, strict=True))) == len(set(subjects))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_one_hot_columns_become_a_code_again(random, form):
    codes = random.randint(3, size=50)
    numbers = random.normal(size=(50, 2))
    X = form(np.column_stack([numbers[:, 0], np.eye(3)[codes], numbers[:, 1]]))
    columns = Columns().fit(X, [5])
    assert columns.codes(X)[:, 0].tolist() == (codes + 1).tolist()
    np.testing.assert_allclose(columns.numbers(X), numbers, rtol=1e-6)


def with_gaps(random, rows):
    hidden = random.random((rows, 3)) < [0, 0.4, 0.4]
    return hide_views(random.normal(size=(rows, 6)), [2, 2, 2], hidden)


def test_copies_only_lose_views_that_may_be_missing(random):
    X = with_gaps(random, 100)
    copied, sources = with_hidden_copies(X, [2, 2, 2], 4, random)
    assert len(sources) > 150
    assert observed_views(copied, [2, 2, 2])[:, 0].all()
    assert (np.isnan(copied) | (copied == X[sources])).all()


def test_no_copy_of_a_held_subject_is_learned_from(random):
    class Watcher(ViewRegressor, StoppingPredictor):
        view_sizes, rounds, copies, random_state = [2, 2, 2], None, 4, 0

        def _learn(self, lessons, random):
            self.lessons_ = lessons
            return 1

    lessons = (
        Watcher().fit(with_gaps(random, 120), random.normal(size=120), subjects=np.arange(120) // 3).lessons_
    )
    assert len(lessons.splits) == 4
    for taught, held in lessons.splits:
        assert held.max() < 120 <= taught.max()
        assert set(lessons.subjects[taught]).isdisjoint(lessons.subjects[held])


@pytest.mark.parametrize("kind", [BoostingRegressor, NetworkRegressor])
def test_it_stops_early_on_noise_and_late_on_a_pattern(random, kind):
    X = random.normal(size=(2600, 3))
    pattern = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2])
    on_noise, on_pattern = (
        kind(random_state=0).fit(X[:1600], y[:1600]) for y in (random.normal(size=1600), pattern)
    )
    assert 2 * on_noise.settled_["rounds"] < on_pattern.settled_["rounds"]
    assert on_pattern.score(X[1600:], pattern[1600:]) > 0.75


@pytest.mark.parametrize("kind", [BoostingClassifier, NetworkClassifier])
def test_few_rows_give_a_bag_that_heeds_weights(random, kind):
    X = random.normal(size=(300, 2))
    is_heavy = np.arange(300) % 3 == 0
    y = (X[:, 0] > 0) == is_heavy
    model = kind(random_state=0).fit(X, y, row_weights=np.where(is_heavy, 20.0, 1.0))
    assert roc_auc_score(X[:, 0] > 0, model.predict_proba(X)[:, 1]) > 0.95
    assert "rounds" not in model.settled_


@pytest.mark.parametrize("limit", [1, 2])
def test_lightgbm_keeps_to_the_folds_threads(limit):
    with threadpool_limits(limit):
        assert shared_settings(0)["num_threads"] == limit


def test_a_wide_table_gets_few_bins_and_keeps_its_categories(random):
    X = random.normal(size=(600, 500))
    level = random.randint(30, size=600)
    y = X[:, 0] + level % 2
    table = np.hstack([X, np.eye(30)[level]])
    model = BoostingRegressor(rounds=80, feature_fraction=1.0, random_state=0).fit(table, y)
    splits = booster(model.models_[0]).trees_to_dataframe()
    assert 5 < splits["threshold"][splits["split_feature"] == "Column_1"].nunique() < 15
    assert np.std(model.predict(table) - y) < 0.25


def test_the_feature_machine_learns_which_directions_matter(random, monkeypatch):
    monkeypatch.setattr(feature_machine, "_LEAF_ROWS", 400)
    X = random.normal(size=(1200, 20))
    y = X[:, 0] * X[:, 1]
    plain, learned = (FeatureMachineRegressor(steps=n, random_state=0).fit(X[:800], y[:800]) for n in (0, 4))
    assert isinstance(learned.tree_, feature_machine.Fork)
    assert plain.score(X[800:], y[800:]) < 0.5 < 0.85 < learned.score(X[800:], y[800:])


def test_a_relaxed_lasso_shrinks_the_real_features_less(random):
    X = random.normal(size=(80, 500))
    y = X[:, :2] @ [1, -1] + random.normal(0, 0.3, 80)
    plain, relaxed = (LassoRegressor(penalty=0.3, relax=r).fit(X[:50], y[:50]) for r in (0, 0.8))
    assert relaxed.score(X[50:], y[50:]) > plain.score(X[50:], y[50:]) + 0.03


def test_likeness_to_a_class_leaves_the_row_out(random):
    X = random.random((12, 5))
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    given_classes = np.eye(3)[np.arange(12) % 3]
    found = centroid_likeness(sparse.csr_array(X), given_classes)
    for row in range(12):
        sums = np.delete(given_classes, row, 0).T @ np.delete(unit, row, 0)
        np.testing.assert_allclose(found[row], sums @ unit[row] / np.linalg.norm(sums, axis=1))
