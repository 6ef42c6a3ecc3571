"""What is said of new rows is true as often as it says: an accuracy, a shift, and a fall in the score."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from distpml import load_dataset
from distpml.data.new_rows.frames import encode
from distpml.data.new_rows.novelty import Novelty
from distpml.data.new_rows.shift import moments_of, profile_of, shifted_columns
from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import interval
from distpml.inference.evaluate import is_worse
from distpml.metrics.answers import precision, recall
from distpml.metrics.prediction import Prediction
from distpml.model.calibration import Guesses, fit_calibration
from distpml.tasks.catalog import CLASSES, LABELS


def draw(random, rows):
    """Some rows are hard for all their labels, so these do not err independently."""
    odds = random.normal(-2, 8, (rows, 4))
    chances = expit(odds * random.choice([0.4, 1.5], (rows, 1), p=[0.2, 0.8]))
    return odds, (random.random(odds.shape) < chances).astype(float), (odds > 0).astype(np.uint8)


def routed(calibration, new):
    scores, labels, decided = new
    confidence = calibration.confidence(calibration.probabilities(scores), decided)
    return (
        confidence,
        confidence >= calibration.routing.at_accuracy(0.9).threshold,
        (labels == decided).all(axis=1),
    )


def test_an_accuracy_holds_nineteen_times_in_twenty():
    random = np.random.default_rng(0)
    new = draw(random, 20_000)
    holds, shares = [], []
    for _ in range(60):
        scores, labels, decided = draw(random, 1000)
        confidence, passes, is_right = routed(fit_calibration(LABELS, scores, labels, decided=decided), new)
        holds.append(not passes.any() or is_right[passes].mean() >= 0.9)
        shares.append(passes.mean())
    assert np.mean(holds) >= 0.93
    assert np.median(shares) > 0.1
    assert confidence.mean() == pytest.approx(is_right.mean(), abs=0.04)


def test_guesses_that_flatter_the_model_are_found_out_by_the_checked_rows():
    random = np.random.default_rng(0)
    new = draw(random, 10_000)
    checked = np.arange(3000) < 300
    holds = []
    for _ in range(25):
        scores, labels, decided = draw(random, 3000)
        guessed = expit(3 * scores)
        targets = np.where(checked[:, None], labels, guessed)
        calibration = fit_calibration(
            LABELS, scores, targets, decided=decided, guesses=Guesses(checked, checked, guessed)
        )
        _, passes, is_right = routed(calibration, new)
        given = calibration.probabilities(new[0]) >= calibration.at_precision(0.9).threshold
        holds.append([not passes.any() or is_right[passes].mean() >= 0.9, new[1][given].mean() >= 0.9])
    assert np.mean(holds, axis=0).min() >= 0.88


def test_checked_rows_that_confirm_the_labels_leave_the_cut_nearly_as_bold():
    scores, labels, decided = draw(np.random.default_rng(0), 3000)
    checked = np.arange(3000) < 200
    trusted, confirmed = (
        fit_calibration(LABELS, scores, labels, decided=decided, guesses=guesses).at_precision(0.9)
        for guesses in (None, Guesses(checked, checked, labels))
    )
    assert confirmed.recall > trusted.recall - 0.01


@pytest.mark.parametrize("name", ["demo:text", "demo:views"])
def test_a_shift_is_told_of_other_rows_and_not_of_like_ones(name):
    data = load_dataset(name)
    random = np.random.default_rng(0)
    alarms = []
    for size in np.tile([30, 60, 200], 20):
        new, trained = np.split(random.permutation(len(data.y)), [size])
        schema = replace(data.schema, profile=profile_of(data.schema, data.X[trained]))
        alarms.append(bool(shifted_columns(schema, moments_of(schema, data.X[new]))))
    assert np.mean(alarms) <= 0.02
    news = [f"Stocks fell for a day in market {place}, as oil rose" for place in range(60)]
    other = data.X[data.y == 1][:60] if data.y.ndim == 1 else encode(schema, news, Novelty(schema))
    halves = moments_of(schema, other[:20]) + moments_of(schema, other[20:])
    assert shifted_columns(schema, halves)


def test_a_model_is_called_worse_when_it_is_and_seldom_otherwise():
    random = np.random.default_rng(0)

    def measured(accuracy, rows):
        y = random.integers(2, size=rows)
        decided = y ^ (random.random(rows) > accuracy)
        return interval(
            CLASSES.metric("accuracy"),
            Sample(CLASSES, y, np.arange(rows)),
            Prediction(np.eye(2)[decided], decided),
        )

    alarms = [[is_worse(measured(now, 200), measured(0.9, 300), 1) for _ in range(40)] for now in (0.9, 0.75)]
    assert np.mean(alarms[0]) <= 0.05 < 0.9 <= np.mean(alarms[1])


@pytest.mark.parametrize("shape", [(200,), (200, 4)])
def test_precision_and_recall_are_scikit_learn_s(shape):
    from sklearn.metrics import precision_recall_fscore_support

    random = np.random.default_rng(0)
    y, decided = random.integers(3 if len(shape) == 1 else 2, size=(2, *shape))
    weights = random.random(200)
    average = "macro" if y.ndim == 1 else "micro"
    expected = precision_recall_fscore_support(y, decided, average=average, sample_weight=weights)[:2]
    assert [each(y, Prediction(y, decided), weights) for each in (precision, recall)] == pytest.approx(
        expected
    )
