"""details.json: the data of the report's charts. Its size does not grow with the number of rows."""

from collections.abc import Callable
from math import isfinite, nan
from typing import Any

import numpy as np
from scipy import sparse

from distpml.data.dataset import Dataset
from distpml.evaluation.sample import Sample
from distpml.evaluation.uncertainty import Interval, interval
from distpml.metrics.prediction import Prediction
from distpml.numerics.arrays import Array
from distpml.numerics.views import observed_views
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job
from distpml.search.results.curves import curves
from distpml.search.results.risks import of_numbers, of_survival
from distpml.tasks.categorical import Categorical
from distpml.tasks.numbers import Numbers
from distpml.tasks.survival import Survival

_MOST_POINTS = 600
_MOST_PATTERNS = 12
# Labels, labels, pairs of labels.
_MOST_COMPARED = 500
_MOST_MAPPED = 20
_MOST_PAIRS = 10
_FEWEST_CARRIERS = 5  # rarer labels coincide by chance
_FEWEST_SCORED = 10


def describe(job: Job, end: Conclusion) -> dict[str, Any]:
    """The details of the judge's rows. A row that repeated folds predict several times counts once."""
    dataset = job.dataset
    judge = job.judge
    once = judge.sample.firsts
    sample = judge.sample[once]
    prediction = end.prediction[once]
    baseline = end.baseline and end.baseline[once]
    sections: dict[str, Callable[[], Any]] = {
        "scatter": lambda: _scatter(dataset.outputs[0], sample.y, prediction.decided),
        "outputs": lambda: _outputs(judge.outputs, sample.y, prediction, baseline),
        "correlation": lambda: _correlation(dataset, _learned_correlation(end, len(dataset.outputs))),
    }
    details: dict[str, Any] = {
        "source": "holdout" if judge.is_held_out else "cross-validation",
        "measured_on": judge.against,
        "rows": len(once),
        **{name: sections[name]() for name in dataset.task.findings},
    }
    if isinstance(dataset.task, Categorical):
        details |= curves(dataset.task, judge.outputs, sample, prediction, end.model.calibration)
    if isinstance(dataset.task, Survival):
        details |= of_survival(dataset.task, sample, prediction)
    if isinstance(dataset.task, Numbers):
        details["calibration"] = of_numbers(sample, prediction)
    if len(dataset.view_sizes) > 1:
        details["missing"] = _missing(job, sample, prediction)
    return details


def _scatter(target: str, actual: Array, predicted: Array) -> dict[str, Any]:
    rows = np.sort(np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS])
    return {"target": target, "actual": actual[rows].tolist(), "predicted": predicted[rows].tolist()}


def _outputs(
    names: tuple[str, ...], y: Array, prediction: Prediction, baseline: Prediction | None
) -> list[dict[str, Any]]:
    """Precision, recall and F1 of each label or class. A ratio with nothing to count is None."""

    def count(answers: Array) -> Array:
        return answers.sum(axis=0) if y.ndim == 2 else np.bincount(answers, minlength=len(names))

    def hits(decided: Array) -> Array:
        return count((y != 0) * (decided != 0) if y.ndim == 2 else y[y == decided])

    def f1(decided: Array) -> list[float | None]:
        return _ratios(2 * hits(decided), (count(y) + count(decided)) * (count(y) > 0))

    decided = prediction.decided
    columns = {
        "name": names,
        "rows": count(y).tolist(),
        "precision": _ratios(hits(decided), count(decided)),
        "recall": _ratios(hits(decided), count(y)),
        "f1": f1(decided),
        "baseline_f1": [None] * len(names) if baseline is None else f1(baseline.decided),
    }
    if y.ndim == 1:
        mistakes = (decided[(y == index) & (decided != index)] for index in range(len(names)))
        columns["taken_for"] = [names[np.bincount(m).argmax()] if len(m) else None for m in mistakes]
    return [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)]


def _ratios(parts: Array, wholes: Array) -> list[float | None]:
    return [
        part / whole if whole else None for part, whole in zip(parts.tolist(), wholes.tolist(), strict=True)
    ]


def _learned_correlation(end: Conclusion, labels: int) -> Array | None:
    """The label correlation of the heaviest member that has learned one."""
    members = end.model.members
    for index in np.argsort(-end.choice.blend.weights) if end.choice.blend else [0]:
        matrix = np.asarray(getattr(members[index].estimator, "label_correlation_", ()))
        if matrix.shape == (labels, labels) and np.isfinite(matrix).all() and np.triu(matrix, 1).any():
            return matrix
    return None


def _correlation(dataset: Dataset, learned: Array | None) -> dict[str, Any] | None:
    """The strongest pairs, and the matrix of the labels that take part in strong pairs."""
    carriers = dataset.y.sum(axis=0)
    usable = np.flatnonzero((carriers >= _FEWEST_CARRIERS) & (carriers < len(dataset.y)))
    labels = np.sort(usable[np.argsort(-carriers[usable], kind="stable")[:_MOST_COMPARED]])
    if len(labels) < 2:
        return None
    candidates = sparse.csc_array(dataset.y)[:, labels].astype(float)
    together = (candidates.T @ candidates).toarray()
    if learned is None:
        shares = carriers[labels] / len(dataset.y)
        spread = np.sqrt(shares * (1 - shares))
        matrix = (together / len(dataset.y) - np.outer(shares, shares)) / np.outer(spread, spread)
    else:
        matrix = learned[np.ix_(labels, labels)].astype(float)
    pairs = np.column_stack(np.triu_indices(len(labels), 1))
    pairs = pairs[np.argsort(-np.abs(matrix[*pairs.T]), kind="stable")[: _MOST_MAPPED**2]]
    mapped = list(dict.fromkeys(pairs.ravel().tolist()))[:_MOST_MAPPED]
    mapped = sorted(mapped) if len(labels) <= _MOST_MAPPED else mapped
    names = [dataset.outputs[label] for label in labels]
    return {
        "source": "candidates" if learned is None else "model",
        "labels": [names[i] for i in mapped],
        "matrix": matrix[np.ix_(mapped, mapped)].round(4).tolist(),
        "pairs": [
            {"labels": [names[i], names[j]], "value": float(matrix[i, j]), "rows": int(together[i, j])}
            for i, j in pairs[:_MOST_PAIRS]
        ],
    }


def _missing(job: Job, sample: Sample, prediction: Prediction) -> dict[str, Any]:
    """The commonest sets of views that rows have, and the model's score on each."""
    observed = observed_views(job.dataset.X, job.dataset.view_sizes)
    if test := job.judge.test:
        scored_views = observed_views(test.X, job.dataset.view_sizes)
        observed = np.vstack([observed, scored_views])
    else:
        scored_views = observed[sample.rows]
    packed = np.ascontiguousarray(np.packbits(~observed, axis=1))  # bytes sort far faster than rows
    _, first, counts = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True
    )
    patterns = []
    for pattern in np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]:
        scored = (scored_views == observed[first[pattern]]).all(axis=1)
        enough = scored.sum() >= _FEWEST_SCORED
        found = (
            interval(job.assessed_by, sample[scored], prediction[scored])
            if enough
            else Interval(nan, None, None)
        )
        patterns.append(
            {
                "observed": observed[first[pattern]].tolist(),
                "rows": int(counts[pattern]),
                "scored_rows": int(scored.sum()),
                "score": found.value if isfinite(found.value) else None,
                "low": found.low,
                "high": found.high,
            }
        )
    return {
        "views": list(job.dataset.schema.view_names),
        "rows": len(observed),
        "complete_rows": int(observed.all(axis=1).sum()),
        "distinct": len(counts),
        "patterns": patterns,
    }
