"""Calibration, decision curves and conformal intervals: each claim is true as often as it says."""

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression

from distpml.data.dataset import Dataset
from distpml.data.schema import Schema
from distpml.errors import InputError
from distpml.evaluation.conformal import Hidden, learn_intervals
from distpml.evaluation.folds import make_folds
from distpml.evaluation.risk_checks import Risks
from distpml.features.column import Column
from distpml.metrics.prediction import Prediction
from distpml.numerics.survival import kaplan_meier
from distpml.search.results.alone import telling_alone
from distpml.tasks.catalog import CLASSES, NUMBERS

COLUMNS = (Column("a", "first"), Column("b", "second"))


def true_risks(random, rows=300):
    chances = expit(random.normal(-1.5, 1.2, rows))
    return Risks(chances, random.random(rows) < chances, np.ones(rows), np.arange(rows))


def censored_risks(random, rows=300):
    rates = np.exp(random.normal(-1, 0.8, rows))
    event, left = random.exponential(size=rows) / rates, random.uniform(0, 3, rows)
    y = np.column_stack([np.minimum(event, left), event <= left])
    return Risks.by_horizon(y, 1 - np.exp(-rates), 1.0, np.ones(rows), np.arange(rows)), y


def test_no_row_is_left_out_of_the_calibration_plot():
    chances = np.append(np.full(140, 0.1), np.linspace(0.6, 0.99, 13))
    risks = Risks(chances, chances > 0.62, np.ones(153), np.arange(153))

    for by_rank in (True, False):
        points = np.array(risks.calibration(by_rank))
        assert points[:, 4].sum() == 153
        assert points[:, 1] @ points[:, 4] == pytest.approx(12)


def test_the_slope_is_that_of_a_logistic_regression():
    risks = true_risks(np.random.default_rng(0))
    peer = LogisticRegression(C=1e12, tol=1e-12).fit(logit(risks.chances)[:, None], risks.happened)

    assert risks.recalibration()["slope"].value == pytest.approx(peer.coef_[0, 0], abs=1e-5)


@pytest.mark.parametrize("draw", [true_risks, lambda random: censored_risks(random)[0]])
def test_true_risks_lie_within_their_intervals(draw):
    random = np.random.default_rng(0)
    samples = [draw(random) for _ in range(200)]
    lines = [each.recalibration() for each in samples]
    points = np.vstack([each.calibration() for each in samples])

    assert np.mean([line["slope"].low < 1 < line["slope"].high for line in lines]) > 0.91
    assert np.mean([line["intercept"].low < 0 < line["intercept"].high for line in lines]) > 0.91
    assert np.mean((points[:, 2] < points[:, 0]) & (points[:, 0] < points[:, 3])) > 0.93


def test_residuals_that_cancel_do_not_shrink_an_interval_to_a_point():
    chances = np.tile([0.2, 0.8], 40)
    happened = (chances > 0.5) ^ (np.arange(80) < 16)  # each pair has one event
    found = Risks(chances, happened, np.ones(80), np.arange(80) // 2).recalibration()["intercept"]

    assert found.high == pytest.approx(1.96 / np.sqrt(80 * 0.2 * 0.8), rel=0.1)


def test_the_weighted_share_of_events_is_kaplan_meiers():
    risks, y = censored_risks(np.random.default_rng(0))

    assert risks.share == pytest.approx(1 - kaplan_meier(*y.T).at(1.0))


def test_net_benefit_and_cuts_count_the_rows_that_are_acted_on():
    risks = true_risks(np.random.default_rng(0))
    threshold, model, everyone = risks.net_benefit()[10]
    acted = risks.chances >= threshold
    odds = threshold / (1 - threshold)

    assert model == pytest.approx(
        (np.sum(acted & risks.happened) - odds * np.sum(acted & ~risks.happened)) / 300
    )
    assert everyone == pytest.approx(risks.share - odds * (1 - risks.share))
    cut = risks.cuts()[2]
    own = risks.chances[risks.happened]
    assert np.mean(own > cut["threshold"]) < 0.9 <= np.mean(own >= cut["threshold"]) == cut["sensitivity"]
    assert cut["specificity"] == np.mean(risks.chances[~risks.happened] < cut["threshold"])


def world(random, rows, task, lacking):
    """The second view carries much of the answer, and the noise grows with the first."""
    X = random.normal(size=(rows, 2))
    y = X[:, 0] + 2 * X[:, 1] + np.exp(X[:, 0] / 2) * random.normal(size=rows)
    X[random.random(rows) < lacking, 1] = np.nan
    return X, np.digitize(y, [-1, 1]) if task == CLASSES else y


def answer(X, task):
    guess = np.nansum(X * [1, 2], axis=1)
    if task == NUMBERS:
        return Prediction(guess[:, None], guess)
    chances = softmax(np.outer(guess, [-1, 0, 1]), axis=1)
    return Prediction(chances, chances.argmax(axis=1))


@pytest.mark.parametrize("task", [NUMBERS, CLASSES])
@pytest.mark.parametrize("lacking_in_training", [0.3, 0.0])
def test_intervals_hold_as_often_with_a_view_as_without(task, lacking_in_training):
    random = np.random.default_rng(0)
    names = ("y",) if task == NUMBERS else ("0", "1", "2")
    covered = []
    for _ in range(8):
        folds = make_folds(
            Dataset("d", Schema(task, COLUMNS, names), *world(random, 400, task, lacking_in_training)),
            2,
            0,
            0,
        )
        rows = folds.everything
        hidden = [answer(folds.X[rows] * mask, task) for mask in ([np.nan, 1], [1, np.nan])]
        intervals = learn_intervals(folds, rows, answer(folds.X[rows], task), Hidden(rows, hidden))
        X, y = world(random, 1000, task, 0.5)
        lacks = np.isnan(X[:, 1])
        table = intervals.table(X, answer(X, task), names, 0.9)
        if task == NUMBERS:
            holds, sizes = (table["low"] <= y) & (y <= table["high"]), table["high"] - table["low"]
            assert sizes[~lacks & (X[:, 0] > 1)].mean() > 1.3 * sizes[~lacks & (X[:, 0] < -1)].mean()
        else:
            holds = np.array([str(true) in cell for true, cell in zip(y, table["possible"], strict=True)])
            sizes = table["possible"].str.len()
        assert sizes[lacks].mean() > 1.2 * sizes[~lacks].mean()
        covered.append([holds[lacks].mean(), holds[~lacks].mean()])

    assert np.mean(covered, axis=0) == pytest.approx([0.9, 0.9], abs=0.025)
    with pytest.raises(InputError, match=r"support an interval of up to 0\.99"):
        intervals.require_rows_for(0.9999)


def test_a_column_is_seldom_said_to_go_with_the_answer_by_chance():
    random = np.random.default_rng(0)
    schema = Schema(CLASSES, tuple(Column(f"x{k}", "all") for k in range(20)), ("no", "yes"))
    named = []
    for _ in range(40):
        X, y = random.exponential(size=(120, 20)), (random.random(120) < 0.25).astype(int)
        X[:, 0] = np.where(random.random(120) < 0.9, y, 1 - y)
        named.append(telling_alone(schema, make_folds(Dataset("d", schema, X, y), 2, 0, 0)))

    assert np.mean([names[:1] == ["x0"] for names in named]) > 0.95
    assert np.mean([len(names) > 1 for names in named]) <= 0.1
