"""The model that learns in blocks, against scikit-learn and finite differences."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, mean_squared_error

from distpml.methods.blocks.inputs import Inputs
from distpml.methods.blocks.linear import _gradient, fit_linear
from distpml.methods.blocks.losses import ASIDE, LOGISTIC, MULTINOMIAL, PARTS, SQUARED, Lesson, expected
from distpml.methods.blocks.trees import TreeRows, fit_forest

LEVELS = 200
GROUPS = np.repeat([0, 1, 2], [1, 3, LEVELS])


def lesson_of(loss, rows, seed=0, product=0.0):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows, 3)).astype(np.float32)
    terms = sparse.csr_array(np.eye(LEVELS, dtype=np.float32)[random.integers(LEVELS, size=rows)])
    inputs = Inputs(numbers, np.zeros((rows, 0), np.float32), terms)
    scores = inputs.times(
        np.random.default_rng(9).normal(0, 0.7, (len(GROUPS), 3 if loss == MULTINOMIAL else 1))
    )
    scores += product * numbers[:, :1] * numbers[:, 1:2]
    targets = {
        SQUARED: lambda: (scores + random.normal(size=scores.shape)) / 2,
        LOGISTIC: lambda: random.random(scores.shape) < expit(scores),
        MULTINOMIAL: lambda: random.multinomial(1, softmax(scores, axis=1)),
    }[loss]()
    parts = (np.arange(rows) % (PARTS + 1)).astype(np.int8)
    return Lesson(inputs, targets.astype(np.float32), np.ones((rows, 1), np.float32), parts)


def fitted(loss, lesson, order=None):
    blocks = [
        lesson[rows] for rows in np.array_split(np.arange(len(lesson.parts)) if order is None else order, 5)
    ]
    start = np.zeros(lesson.targets.shape[1])
    return fit_linear(lambda work: map(work, blocks), loss, GROUPS, start, lambda: True)


@pytest.mark.parametrize("loss", [SQUARED, LOGISTIC, MULTINOMIAL])
def test_the_gradient_is_that_of_the_loss(loss):
    lesson = lesson_of(loss, 300)
    weights, direction = np.random.default_rng(1).normal(
        size=(2, len(GROUPS), PARTS, lesson.targets.shape[1])
    )
    up, down = (_gradient(loss, weights + step * direction, lesson)[0] for step in (1e-5, -1e-5))
    assert np.vdot(_gradient(loss, weights, lesson)[1], direction) == pytest.approx((up - down) / 2e-5, 1e-5)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("loss", [SQUARED, LOGISTIC, MULTINOMIAL])
def test_it_is_as_good_as_scikit_learn_with_a_tuned_penalty(loss):
    taught, new = lesson_of(loss, 3000), lesson_of(loss, 5000, seed=1)
    X, new_X = (np.hstack([each.inputs.numbers, each.inputs.terms.toarray()]) for each in (taught, new))
    ours = expected(loss, new.inputs.times(fitted(loss, taught).final))
    if loss == SQUARED:
        theirs = RidgeCV([0.3, 1, 3, 10]).fit(X, taught.targets).predict(new_X)
        assert mean_squared_error(new.targets, ours) < 1.01 * mean_squared_error(new.targets, theirs)
        return
    y, new_y = (
        each.targets.argmax(1) if loss == MULTINOMIAL else each.targets[:, 0] for each in (taught, new)
    )
    peer = LogisticRegressionCV(Cs=[0.2, 0.5, 1.5], cv=3, scoring="neg_log_loss").fit(X, y)
    assert log_loss(new_y, ours) < 1.01 * log_loss(new_y, peer.predict_proba(new_X))


def test_a_sorted_table_gives_the_same_model():
    lesson = lesson_of(LOGISTIC, 2000)
    in_order = fitted(LOGISTIC, lesson, np.argsort(lesson.targets[:, 0]))
    np.testing.assert_allclose(in_order.final, fitted(LOGISTIC, lesson).final, atol=5e-3)


def test_rows_that_are_set_aside_teach_only_the_final_fit():
    lesson = lesson_of(LOGISTIC, 2000)
    flipped = np.where((lesson.parts == ASIDE)[:, None], 1 - lesson.targets, lesson.targets)
    one, other = (
        fitted(LOGISTIC, Lesson(lesson.inputs, y, lesson.weights, lesson.parts))
        for y in (lesson.targets, flipped)
    )
    np.testing.assert_array_equal(one.by_part, other.by_part)
    assert np.abs(one.final - other.final).max() > 0.2


def test_a_row_s_own_answer_does_not_show_in_its_unseen_score():
    lesson = lesson_of(SQUARED, 600)
    noise = np.random.default_rng(5).normal(size=(600, 1)).astype(np.float32)
    lesson = Lesson(lesson.inputs, noise, lesson.weights, lesson.parts)
    fits = fitted(SQUARED, lesson)
    seen, unseen = (
        np.corrcoef(each[:, 0], noise[:, 0])[0, 1]
        for each in (lesson.inputs.times(fits.final), fits.unseen(lesson))
    )
    assert seen > 0.3
    assert abs(unseen) < 0.15


@pytest.mark.parametrize("loss", [SQUARED, LOGISTIC])
def test_the_trees_add_what_a_linear_model_cannot_learn(loss):
    taught, stopping, new = (lesson_of(loss, 3000, seed, product=2.0) for seed in range(3))
    linear = fitted(loss, taught)
    watched = TreeRows.of(stopping, stopping.inputs.times(linear.final))
    forest = fit_forest([TreeRows.of(taught, linear.unseen(taught))], loss, {"num_threads": 1}, watched, 60)
    alone = new.inputs.times(linear.final)
    before, after = (
        mean_squared_error(new.targets, expected(loss, each))
        for each in (alone, forest.scores(new.inputs, alone))
    )
    assert after < 0.85 * before
