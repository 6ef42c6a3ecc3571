import numpy as np
import pytest
from scipy.stats import binomtest

from distpml.evaluation.results import FoldScore, State, Trial
from distpml.evaluation.uncertainty import bootstrap, optimism
from distpml.metrics.prediction import Prediction
from distpml.tasks.catalog import METRICS

ACCURACY = METRICS["accuracy"]


def guesses(right):
    decided = (~right).astype(int)
    return Prediction(np.eye(2)[decided], decided)


@pytest.mark.parametrize("rows", [500, 60_000])
def test_the_interval_of_an_accuracy_is_the_binomial_one(rows):
    right = np.random.default_rng(0).random(rows) < 0.7
    interval = bootstrap(ACCURACY, np.zeros(rows, dtype=int), guesses(right), None)
    exact = binomtest(int(right.sum()), rows).proportion_ci()
    assert interval.value == right.mean()
    assert interval.high - interval.low == pytest.approx(exact.high - exact.low, rel=0.2)


def test_copies_within_a_group_do_not_narrow_the_interval():
    right = np.random.default_rng(0).random(100) < 0.7
    alone = bootstrap(ACCURACY, np.zeros(100, dtype=int), guesses(right), None)
    copied = bootstrap(
        ACCURACY, np.zeros(900, dtype=int), guesses(np.tile(right, 9)), np.tile(np.arange(100), 9)
    )
    assert copied.high - copied.low == pytest.approx(alone.high - alone.low)


def test_a_difference_is_paired():
    right = np.random.default_rng(0).random(400) < 0.5
    lead = bootstrap(
        ACCURACY, np.zeros(400, dtype=int), guesses(right | (np.arange(400) < 30)), None, guesses(right)
    )
    assert 0 < lead.low < lead.value < lead.high < 0.08


def trials_of(table):
    return [
        Trial(number, "m", {}, State.COMPLETE, [FoldScore({"accuracy": score}, 0, 0) for score in row], 0)
        for number, row in enumerate(table)
    ]


def test_among_equals_all_of_the_winners_lead_is_luck():
    random = np.random.default_rng(0)
    tables = 0.5 + random.normal(0, 0.05, size=(30, 100, 5))
    winners = tables.mean(axis=2).max(axis=1)
    corrected = winners - [optimism(ACCURACY, trials_of(table)) for table in tables]
    assert winners.mean() > 0.55
    assert corrected.mean() == pytest.approx(0.5, abs=0.01)


def test_a_clear_winner_has_no_luck():
    table = 0.5 + np.random.default_rng(0).normal(0, 0.02, size=(50, 5))
    table[7] += 0.3
    assert optimism(ACCURACY, trials_of(table)) == pytest.approx(0, abs=1e-6)
