import numpy as np
import pytest
from scipy.special import expit

from distpml.evaluation.true_scores import TrueScores
from distpml.metrics.prediction import Prediction
from distpml.noise.shares import false_share, forgotten_share
from distpml.tasks.catalog import METRICS
from tests.noise.simulated import checked, tags


def reviewed(seed, **noise):
    """Half the checked rows are the oddest of all, and the chances are wrong."""
    given, truth, scores = tags(seed, rows=800, **noise)
    chances = 0.6 * given + 0.2 * expit(scores)
    odd = 60 + np.argsort(-np.abs(given - expit(3 * scores)).sum(axis=1)[60:])[:60]
    return checked(given, truth, np.append(np.arange(60), odd), np.arange(60)), truth, scores, chances


@pytest.mark.parametrize("noise", [{}, {"false": 0.002, "forgotten": 0.005}])
def test_the_shares_intervals_cover(noise):
    covered = []
    for seed in range(100):
        review, truth, _, chances = reviewed(seed, **noise)
        actual = 1 - truth[review.given > 0].mean(), 1 - review.given[truth > 0].mean()
        estimates = false_share(review, chances), forgotten_share(review, chances)
        covered.append(
            [
                abs(value - true) <= margin < 0.2
                for (value, margin), true in zip(estimates, actual, strict=True)
            ]
        )
    assert (np.mean(covered, axis=0) >= 0.9).all()


def test_the_interval_on_the_true_score_covers():
    metric = METRICS["micro_f1"]
    _, truth, scores = tags(1000, rows=50_000)
    actual, covered = metric.compute(truth, Prediction(scores, scores > 0.8)), []
    for seed in range(30):
        review, _, scores, chances = reviewed(seed)
        true_scores = TrueScores(review, review.labels, chances, np.arange(600, 800), None)
        interval = true_scores.interval(metric, Prediction(scores, scores > 0.8))
        covered.append(interval.low <= actual <= interval.high < interval.low + 0.3)
    assert np.mean(covered) >= 0.9
