from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks import search_estimates
from benchmarks.intervals import CASES, draw, simulate
from distpml.evaluation.optimism import optimism
from distpml.evaluation.results import FoldScore, State, Trial
from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import interval
from distpml.metrics.prediction import Prediction
from distpml.tasks.catalog import CLASSES, METRICS

ACCURACY = METRICS["accuracy"]


def accuracy_interval(right, rows=None, groups=None, rival=None):
    y = np.arange(len(right)) % 2

    def guesses(right):
        decided = np.where(right, y, 1 - y)
        return Prediction(np.eye(2)[decided], decided)

    sample = Sample(CLASSES, y, np.arange(len(y)) if rows is None else rows, groups)
    return interval(ACCURACY, sample, guesses(right), None if rival is None else guesses(rival))


@pytest.mark.parametrize(("rows", "share"), [(6, 1), (30, 1), (30, 0.9), (500, 0.7), (60_000, 0.7)])
def test_the_interval_of_an_accuracy_is_clopper_and_pearsons(rows, share):
    right = np.random.default_rng(0).random(rows) < share
    found, exact = accuracy_interval(right), binomtest(int(right.sum()), rows).proportion_ci()
    assert found.value == right.mean()
    assert (found.low, found.high) == pytest.approx(exact, abs=0.1 * (exact.high - exact.low))


@pytest.mark.parametrize("tie", ["rows", "groups"])
def test_copies_of_a_row_do_not_narrow_the_interval(tie):
    right = np.random.default_rng(0).random(100) < 0.7
    alone, copied = (
        accuracy_interval(right),
        accuracy_interval(np.tile(right, 9), **{tie: np.tile(np.arange(100), 9)}),
    )
    assert copied.high - copied.low == pytest.approx(alone.high - alone.low, rel=0.06)


def test_stray_rows_beside_four_groups_earn_no_interval():
    groups = np.append(np.arange(200) % 4, [4, 5, 6])
    assert "4 groups" in accuracy_interval(np.arange(203) % 3 > 0, groups=groups).why_none


def test_a_difference_is_paired():
    right = np.random.default_rng(0).random(400) < 0.5
    lead = accuracy_interval(right | (np.arange(400) < 30), rival=right)
    assert 0 < lead.low < lead.value < lead.high < 0.08


@pytest.mark.parametrize(
    ("case", "metric", "why"),
    [
        ("1 groups, two classes", "accuracy", "1 group cannot"),
        ("4 groups, numbers", "rmse", "4 groups cannot"),
        ("a long tail, 200 rows", "macro_f1", "fewer than 5"),
    ],
)
def test_where_no_interval_is_honest_there_is_none_and_a_reason(case, metric, why):
    sample, model, _ = draw(CASES[case], np.random.default_rng(0), CASES[case].rows, CASES[case].groups)
    found = interval(METRICS[metric], sample, model)
    assert (found.low, found.high) == (None, None)
    assert why in found.why_none


@pytest.mark.parametrize(
    ("case", "metric"),
    [
        ("5 groups, two classes", "accuracy"),
        ("5 positive rows, signal 0.5", "balanced_accuracy"),
        ("5 positive rows, signal 1.2", "accuracy"),
        ("AP near .97, 15 rows", "average_precision"),
        ("accuracy near .97, 15 rows", "accuracy"),
        ("accuracy near .97, 114 rows", "accuracy"),
        ("normal errors, 15 rows", "rmse"),
        ("times, 40 rows", "c_index"),
    ],
)
def test_intervals_hold_the_true_score_in_simulation(case, metric):
    line = simulate(CASES[case], runs=100, population=20_000, only=[metric]).loc[metric]
    assert min(line["covered"], line["lead covered"]) >= 0.92


@pytest.mark.parametrize("metric", [METRICS["auc"], METRICS["pr_auc"]], ids=lambda metric: metric.name)
def test_an_areas_interval_holds_where_each_group_is_a_fold(metric):
    case, random = CASES["8 groups, two classes"], np.random.default_rng(0)
    everyone, model, _ = draw(case, random, 20_000, 20_000)
    true, held = everyone.score(metric, model), 0
    for _ in range(30):
        sample, model, _ = draw(case, random, case.rows, case.groups)
        found = interval(metric, sample, replace(model, fits=sample.groups))
        held += found.low <= true <= found.high < found.low + 0.5
    assert held >= 27


def test_on_many_rows_an_interval_is_hardly_wider_than_a_plain_bootstraps():
    lines = simulate(CASES["400 rows, two classes"], runs=10, population=2000, only=["accuracy", "auc"])
    assert (lines["ratio"] < 1.15).all()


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


def test_the_best_of_a_search_on_noise_is_corrected_to_about_chance():
    line = search_estimates.simulate(METRICS["auc"], rows=60, signal=0, repeats=1, runs=25)
    assert line["plain"] > 0.64
    assert line["corrected"] < 0.57
    assert line["covered"] >= 0.92
