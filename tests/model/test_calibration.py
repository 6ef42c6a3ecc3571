import numpy as np
import pytest
from scipy.special import expit, softmax

from distpml.model.calibration import Guesses, fit_calibration
from distpml.tasks.catalog import CLASSES, LABELS

FORMS = {"margins": lambda odds: 0.1 * odds + 3, "probabilities": lambda odds: expit(2 * odds)}


def draw(random, rows, form="margins", labels=8, signal=2.5):
    """Scores that know nothing of how common each label is, the true chances, and labels drawn by them."""
    odds = signal * random.normal(size=(rows, labels)) - 2
    chances = expit(odds + np.linspace(-1, 1, labels))
    return FORMS[form](odds), chances, random.random(chances.shape) < chances


@pytest.mark.parametrize("form", FORMS)
def test_probabilities_are_the_true_chances_whatever_the_scale_of_the_scores(form):
    random = np.random.default_rng(0)
    scores, _, labels = draw(random, 2000, form)
    new, chances, _ = draw(random, 2000, form)
    probabilities = fit_calibration(LABELS, scores, labels).probabilities(new)
    assert np.abs(probabilities - chances).mean() < 0.015
    in_order = np.take_along_axis(probabilities, new.argsort(axis=0), axis=0)
    assert (np.diff(in_order, axis=0) >= 0).all()


@pytest.mark.parametrize("rows", [150, 600])
def test_a_promised_precision_or_recall_is_kept_on_new_rows(rows):
    random = np.random.default_rng(rows)
    new, chances, _ = draw(random, 2000)
    precisions, recalls = [], []
    for _ in range(40):
        scores, _, labels = draw(random, rows)
        calibration = fit_calibration(LABELS, scores, labels)
        probabilities = calibration.probabilities(new)
        if cut := calibration.at_precision(0.8):
            precisions.append(chances[probabilities >= cut.threshold].mean())
        recalls.append(chances[probabilities >= calibration.at_recall(0.8).threshold].sum() / chances.sum())
    for kept in (np.array(precisions), np.array(recalls)):
        assert len(kept) > 30
        assert (kept >= 0.8).mean() >= 0.9
        assert kept.mean() < 0.9  # and not by refusing to answer


def test_a_precision_that_the_scores_cannot_give_is_not_promised():
    random = np.random.default_rng(0)
    for _ in range(20):
        scores, _, labels = draw(random, 300, signal=0.5)
        assert fit_calibration(LABELS, scores, labels).at_precision(0.9) is None


def test_classes_abstain_until_the_precision_holds():
    random = np.random.default_rng(0)
    chances = softmax(2 * random.normal(size=(8000, 4)), axis=1)
    classes = (chances.cumsum(axis=1) < random.random((8000, 1))).sum(axis=1)
    scores = softmax(3 * np.log(chances), axis=1)  # too sure of themselves
    cut = fit_calibration(CLASSES, scores[:4000], np.eye(4)[classes[:4000]]).at_precision(0.9)
    answered = scores[4000:].max(axis=1) >= cut.threshold
    assert 0.89 < (scores.argmax(axis=1) == classes)[4000:][answered].mean() < 0.94
    assert cut.rows == pytest.approx(answered.mean(), abs=0.03)


def test_chances_learned_from_few_rows_keep_a_wider_margin():
    scores, chances, labels = draw(np.random.default_rng(0), 3000)
    verified = np.arange(3000) < 200
    targets = np.where(verified[:, None], labels, chances)
    few = fit_calibration(LABELS, scores, targets, guesses=Guesses(verified, verified)).at_precision(0.8)
    assert few.precision > fit_calibration(LABELS, scores, chances).at_precision(0.8).precision + 0.02


@pytest.mark.parametrize("scores", [np.zeros((2, 2)), np.ones((30, 3)), np.eye(3)[np.arange(30) % 3]])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_degenerate_scores_and_labels_still_give_probabilities(scores, share):
    labels = np.random.default_rng(0).random(scores.shape) < share
    calibration = fit_calibration(LABELS, scores, labels)
    probabilities = calibration.probabilities(scores + 1)
    assert ((probabilities > 0) & (probabilities < 1)).all()
    assert np.isfinite(calibration.cuts).all()


def test_a_promise_holds_where_the_rows_of_a_group_err_together():
    """Every answer is right with a chance of 0.87, so 0.9 must hardly ever be promised."""
    groups, promised = np.repeat(np.arange(40), 20), 0
    scores = np.tile([0.87, 0.13], (800, 1))
    for seed in range(200):
        is_wrong = np.random.default_rng(seed).random(40) > 0.87
        targets = np.eye(2)[is_wrong[groups].astype(int)]
        promised += fit_calibration(CLASSES, scores, targets, groups=groups).at_precision(0.9) is not None
    assert promised <= 4
