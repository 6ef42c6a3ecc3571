"""Censored times, against scikit-survival and lifelines."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sksurv import metrics as theirs
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from distpml.metrics.prediction import Prediction
from distpml.metrics.survival import Timed, c_index
from distpml.numerics.cox import PartialLikelihood, grouped_cox, ridge_cox
from distpml.numerics.survival import breslow, greenwood_band, kaplan_meier, pseudo_values

TIMED = Timed(np.array([4.0, 9.0]), np.array([2.0, 3.0, 7.0, 12.0]))


def cohort(rows=200, tied=True, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    event, left = random.exponential(10, (2, rows)) / [np.exp(X @ [0.8, -0.4, 0]), np.full(rows, 0.5)]
    time = np.minimum(event, left)
    return X, np.ceil(time) if tied else time, event <= left


def predicted(X):
    risks = 1 - np.exp(-np.outer(np.exp(X[:, 0].round(1)), [*TIMED.horizons, *TIMED.grid]) / 10)
    return Prediction(risks, risks[:, 0])


@pytest.mark.parametrize("tied", [True, False])
def test_the_metrics_are_scikit_survivals(tied):
    X, time, event = cohort(tied=tied)
    y, records, prediction = np.column_stack([time, event]), Surv.from_arrays(event, time), predicted(X)
    risk = prediction.decided

    expected = {
        "c_index": theirs.concordance_index_censored(event, time, risk)[0],
        "ipcw_c_index": theirs.concordance_index_ipcw(records, records, risk, TIMED.grid[-1])[0],
        "integrated_brier": theirs.integrated_brier_score(
            records, records, 1 - prediction.scores[:, 2:], TIMED.grid
        ),
        "horizon_auc": theirs.cumulative_dynamic_auc(records, records, risk, TIMED.horizons)[0].mean(),
    }

    assert {m.name: m.compute(y, prediction) for m in TIMED.metrics} == pytest.approx(expected, abs=1e-6)


@given(st.integers(0, 10**6))
def test_a_weight_counts_as_so_many_copies(seed):
    X, time, event = cohort(40, seed=seed)
    y, prediction = np.column_stack([time, event]), predicted(X)
    counts = np.random.default_rng(seed).integers(0, 4, (2, 40))

    for metric in TIMED.metrics:
        copies = [
            metric.compute(y[rows], prediction[rows]) for rows in (np.repeat(range(40), c) for c in counts)
        ]
        assert_allclose(metric.compute(y, prediction, counts.astype(float)), copies, err_msg=metric.name)


def test_rows_of_different_fits_are_never_compared():
    y = np.array([[1, 1], [2, 1], [3, 1], [4, 1]])
    risk = np.array([2, 1, 9, 8])

    assert c_index(y, Prediction(risk[:, None], risk, np.array([0, 0, 1, 1]))) == 1
    assert np.isnan(c_index(y * [1, 0], Prediction(risk[:, None], risk)))


def test_kaplan_meier_and_its_band_are_scikit_survivals():
    _, time, event = cohort()
    times, free, band = kaplan_meier_estimator(event, time, conf_type="log-log")

    assert_allclose(kaplan_meier(time, event).at(times), free, atol=1e-9)
    assert_allclose(np.array(greenwood_band(time, event, times, 1.959964))[:, :-1], band[:, :-1], atol=1e-6)


@pytest.mark.parametrize("penalty", [1e-9, 20.0])
def test_cox_and_its_baseline_hazard_are_scikit_survivals(penalty):
    X, time, event = cohort()
    peer = CoxPHSurvivalAnalysis(penalty, tol=1e-13).fit(X, Surv.from_arrays(event, time))

    found = ridge_cox(PartialLikelihood(time, event), X, np.full(3, penalty))

    assert_allclose(found, peer.coef_, atol=1e-6)
    hazard = peer.cum_baseline_hazard_
    assert_allclose(breslow(time, event, X @ found).at(hazard.x), hazard.y, atol=1e-6)


def test_lifelines_agrees_too():
    lifelines = pytest.importorskip("lifelines", reason="run `pip install --no-deps lifelines`")
    X, time, event = cohort(tied=False)  # it takes ties by Efron's method
    frame = pd.DataFrame(X).add_prefix("x").assign(time=time, event=event)
    peer = lifelines.CoxPHFitter().fit(
        frame, "time", "event", fit_options={"precision": 1e-12, "r_precision": 1e-15}
    )

    found = ridge_cox(PartialLikelihood(time, event), X, np.zeros(3))

    assert_allclose(found, peer.params_, atol=1e-6)
    own = c_index(np.column_stack([time, event]), Prediction(X, X @ found))
    assert own == pytest.approx(peer.concordance_index_, abs=1e-6)


def test_pseudo_values_are_the_derivatives_of_kaplan_meier():
    _, time, event = cohort(30)
    at = np.array([3.0, 8.0])
    risk = 1 - kaplan_meier(time, event).at(at)
    nudged = 1 - kaplan_meier(time, event, 1 + 1e-7 * np.eye(30)).at(at)

    assert_allclose(pseudo_values(time, event, at), risk + 30 * (nudged - risk) / 1e-7, atol=1e-4)
    assert_allclose(pseudo_values(time, np.ones(30), at), time[:, None] <= at, atol=1e-9)


def test_a_block_of_noise_gets_a_heavier_penalty():
    X, time, event = cohort(400)
    X = np.hstack([X[:, :2], np.random.default_rng(1).normal(size=(400, 20))])
    groups = np.repeat([0, 1], [2, 20])

    variances = grouped_cox(PartialLikelihood(time, event), X, groups, np.full(2, 0.04), 1.0)[1]

    assert variances[0] > 0.04 > 3 * variances[1]
