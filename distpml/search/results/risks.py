"""For details.json: calibration, decision curves, cuts and Kaplan–Meier curves."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from distpml.evaluation.risk_checks import Risks, Z, risks_by_horizon, sandwich, weights_and_units
from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import Interval
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.numerics.survival import greenwood_band, kaplan_meier
from distpml.reporting.charts import Axis
from distpml.tasks.survival import Survival

_RISK_GROUPS = ("Lowest third", "Middle third", "Highest third")
_CURVE_POINTS = 100
_ROWS_PER_BIN = 30
_BINS = 10


def calibration_line(risks: Risks) -> dict[str, Any] | None:
    found = risks.recalibration()
    return found and {name: asdict(each) for name, each in found.items()}


def decisions(risks: Risks, of: str) -> dict[str, Any]:
    return {"of": of, "share": risks.share, "net_benefit": risks.net_benefit(), "cuts": risks.cuts()}


def of_survival(task: Survival, sample: Sample, prediction: Prediction) -> dict[str, Any]:
    weights = weights_and_units(sample)[0]
    by_horizon = risks_by_horizon(task, sample, prediction)
    calibration = [
        {"horizon": horizon, "points": risks.calibration(), "line": calibration_line(risks)}
        for horizon, risks in by_horizon.items()
    ]
    return {
        "survival": {"calibration": calibration, **_risk_groups(task, sample, prediction, weights)},
        "decisions": [decisions(risks, f"the event by {horizon:g}") for horizon, risks in by_horizon.items()],
    }


def _risk_groups(task: Survival, sample: Sample, prediction: Prediction, weights: Array) -> dict[str, Any]:
    end = float(max(task.grid[-1], task.horizons.max()))
    ticks = [place / 100 * end for place, _ in Axis(0, end).ticks]
    times = np.linspace(0, end, _CURVE_POINTS)
    thirds = np.searchsorted(np.quantile(prediction.decided, [1 / 3, 2 / 3]), prediction.decided)
    groups = []
    for third, name in enumerate(_RISK_GROUPS):
        if not weights[rows := thirds == third].any():
            continue
        time, event = sample.y[rows].T
        free = kaplan_meier(time, event, weights[rows])
        low, high = greenwood_band(time, event, task.horizons, Z)
        predicted = np.average(prediction.scores[rows], axis=0, weights=weights[rows])
        risks = np.column_stack(
            [task.horizons, predicted[: len(low)], 1 - free.at(task.horizons), 1 - high, 1 - low]
        )
        groups.append(
            {
                "name": name,
                "rows": len(time),
                "events": int(event.sum()),
                "curve": np.column_stack([times, free.at(times)])[times <= time.max()].round(6).tolist(),
                "at_risk": [int(np.sum(time >= tick * (1 - 1e-3))) for tick in ticks],
                "risks": risks[task.horizons <= time.max()].tolist(),
            }
        )
    return {"end": end, "groups": groups}


def of_numbers(sample: Sample, prediction: Prediction) -> dict[str, Any] | None:
    """The mean target in bins of the prediction, the slope of one on the other, and the mean error."""
    y, predicted = sample.y.astype(float), prediction.decided
    weights, units = weights_and_units(sample)
    order = np.flatnonzero(weights)[np.argsort(predicted[weights > 0], kind="stable")]
    centred = predicted - np.average(predicted, weights=weights)
    if len(order) < _ROWS_PER_BIN or not centred[order].std() > 1e-9 * np.abs(predicted).max():
        return None

    def last_coefficient(X: Array, values: Array, rows: Array) -> Interval:
        weighted = X[rows] * weights[rows, None]
        information = weighted.T @ X[rows]
        found = np.linalg.solve(information, values[rows] @ weighted)
        return sandwich(found, information, weighted * (values - X @ found)[rows, None], units[rows])

    ones = np.ones((len(y), 1))
    points = []
    count = int(np.clip(len(order) // _ROWS_PER_BIN, 3, _BINS))
    for start, stop in pairwise(np.arange(count + 1) * len(order) // count):
        rows = order[start:stop]
        mean = last_coefficient(ones, y, rows)
        band = [mean.value if end is None else end for end in (mean.low, mean.high)]
        points.append(
            [float(np.average(predicted[rows], weights=weights[rows])), mean.value, *band, len(rows)]
        )
    slope = last_coefficient(np.column_stack([ones, centred]), y, order)
    intercept = last_coefficient(ones, y - predicted, order)
    return {"points": points, "line": {"slope": asdict(slope), "intercept": asdict(intercept)}}
