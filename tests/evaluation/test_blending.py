import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from distpml.data.assemble.from_arrays import from_arrays
from distpml.evaluation.blending import calibrate, choose
from distpml.evaluation.folds import make_folds
from distpml.metrics.prediction import Prediction
from distpml.tasks.catalog import METRICS

RANDOM = np.random.default_rng(0)


def folds_of(y):
    return make_folds(from_arrays(np.ones((len(y), 1)), y), 5, 0, seed=0)


def noisy(y, spread, seed):
    numbers = y + np.random.default_rng(seed).normal(0, spread, y.shape)
    return Prediction(numbers[:, None], numbers)


def test_independent_errors_are_weighed_by_their_precision():
    folds = folds_of(RANDOM.normal(size=4000))
    y = folds.y[folds.searched]
    choice = choose(folds, METRICS["rmse"], {7: noisy(y, 1, 1), 3: noisy(y, 2, 2), 9: noisy(y, 30, 3)})
    assert choice.numbers == (7, 3)
    assert choice.blend.weights == pytest.approx([0.8, 0.2], abs=0.02)
    assert choice.lead == pytest.approx(1 - 0.8**0.5, abs=0.02)
    assert choice.flattery < 0.01


def test_a_blend_that_adds_nothing_is_not_delivered():
    folds = folds_of(RANDOM.normal(size=300))
    best = noisy(folds.y[folds.searched], 1, 1)
    choice = choose(folds, METRICS["rmse"], {4: best, 5: best, 6: noisy(best.decided, 0.5, 2)})
    assert (choice.numbers, choice.blend) == ((4,), None)


def test_label_scores_on_any_scale_blend_and_keep_the_members_set_size():
    folds = folds_of((RANDOM.random((600, 8)) < 0.25).astype(int))
    y = folds.y[folds.searched]
    raw = [y + np.random.default_rng(seed).normal(size=y.shape) for seed in (1, 2)]
    members = [
        Prediction(1000**k * scores - 5, (scores > 1.5).astype(np.uint8)) for k, scores in enumerate(raw)
    ]
    metric = METRICS["average_precision"]
    choice = choose(folds, metric, dict(enumerate(members)))
    blended = choice.combine([members[number] for number in choice.numbers])
    assert choice.blend.weights == pytest.approx([0.5, 0.5], abs=0.1)
    assert metric.compute(y, blended) > metric.compute(y, members[0]) + 0.04
    assert blended.decided.mean() == pytest.approx(members[0].decided.mean(), abs=0.01)


def test_calibration_agrees_with_logistic_regression():
    scores = RANDOM.normal(40, 9, size=(2000, 3))
    labels = RANDOM.random(scores.shape) < 1 / (1 + np.exp(10 - 0.2 * scores))
    reference = LogisticRegression(C=1e6).fit(scores.reshape(-1, 1), labels.ravel())
    assert calibrate(scores, labels) == pytest.approx(
        (reference.coef_[0, 0], reference.intercept_[0]), rel=0.01
    )


@pytest.mark.parametrize(
    ("metric", "false_rate", "apart"),
    [("average_precision", 0, True), ("average_precision", 0.1, False), ("hamming_loss", 0, False)],
)
def test_rare_labels_get_their_own_cuts_unless_tags_are_false_or_the_metric_loses(metric, false_rate, apart):
    random = np.random.default_rng(0)
    log_odds = 2 * random.normal(size=(4000, 10)) - np.geomspace(0.5, 7, 10)
    truth = log_odds > random.logistic(size=log_odds.shape)
    given = (truth | (random.random(truth.shape) < false_rate)).astype(int)
    folds = make_folds(from_arrays(np.arange(4000.0)[:, None], given), 5, 0, seed=0)
    rows = folds.X[folds.tested, 0].astype(int)
    scores = (log_odds + 0.5 * random.normal(size=(2, *truth.shape)))[:, rows]
    members = [Prediction(each, (each > -0.7).astype(np.uint8)) for each in scores]
    choice = choose(folds, METRICS[metric], dict(enumerate(members)))
    assert np.ndim(choice.blend.cut) == apart
    if apart:
        own = choice.combine([members[number] for number in choice.numbers])
        shared = Prediction(own.scores, own.scores > np.quantile(own.scores, 1 - own.decided.mean()))
        macro = METRICS["macro_f1"].compute
        assert macro(truth[rows], own) > macro(truth[rows], shared)


def test_a_blend_of_risks_is_as_bold_as_the_truth():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 2))
    event, left = random.exponential(size=1500) / np.exp(0.6 * X.sum(axis=1)), random.uniform(0, 4, 1500)
    y = np.column_stack([np.minimum(event, left), event < left])
    folds = make_folds(from_arrays(X, y, task="survival"), 3, 0, seed=0)
    task = folds.task

    def curves(scores):
        risks = 1 - np.exp(-np.outer(np.exp(0.6 * scores), task.times))
        return Prediction(risks, task.decide(risks, 0))

    halves = [curves(column) for column in folds.X[folds.tested].T]
    blended = choose(folds, task.metric(), dict(enumerate(halves))).combine(halves).scores
    true = curves(folds.X[folds.tested].sum(axis=1)).scores

    assert (
        np.abs(blended - true).mean() < 0.5 * np.abs((halves[0].scores + halves[1].scores) / 2 - true).mean()
    )
    assert (np.diff(blended[:, np.argsort(task.times)]) >= 0).all()
