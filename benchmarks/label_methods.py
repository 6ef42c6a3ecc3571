"""Every rival for labels at its defaults, beside ridge: accuracy, time, and how true its cost formula is.

python -m benchmarks.label_methods [SET…]

Of five folds, small sets use all, those over 1,000 rows two and those over 3,000 one, which is good to about
±.02. Sets that come without false labels get one per true label. DISTPML_DATA names the folder of benchmark
files.
"""

import sys
import time
from collections import defaultdict
from pkgutil import resolve_name

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.wpml3cp_accuracy import folds, load, predict
from distpml.methods.labels.catalog import LABEL_METHODS
from distpml.methods.labels.ridge import CandidateRidge
from distpml.methods.method import Size
from distpml.metrics.labels import average_precision
from distpml.metrics.prediction import Prediction

SETS = ("birds", "emotions", "medical", "enron", "yeast", "YeastMF", "Entertainment", "mirflickr")
BLEND = ("kernel-ridge", "logistic", "label-trees")


def fit(method, data, train):
    model, Y, extra = resolve_name(method.estimators["labels"])(), data.y[train], {}
    if method.needs_verified:
        verified = extra["verified"] = np.random.default_rng(0).permutation(len(Y)) < min(len(Y) // 10, 200)
        Y[verified] = data.truth[train][verified]
    return model.fit(data.X[train], Y, **extra)


def best_ridge(data, splits):
    """Chosen with sight of the test rows' true labels, so no tuning can beat it by much."""
    return max(
        np.mean(
            [
                average_precision(data.truth[b], predict(ridge.fit(data.X[a], data.y[a]), data.X[b]))
                for a, b in splits
            ]
        )
        for scaling in ("auto", "tf-idf")
        for ridge in (CandidateRidge(alpha, scaling=scaling, calibration_rows=0) for alpha in (0.3, 1, 3, 10))
    )


def measure(data):
    """Per table and method, the figures of each fold."""
    tables = defaultdict(lambda: defaultdict(list))
    splits = folds(data)[: 1 if len(data.y) > 3000 else 2 if len(data.y) > 1000 else 5]
    tables["average precision"]["best ridge"] = [best_ridge(data, splits)]
    for train, test in splits:
        size = Size(len(train), data.X.shape[1], data.X[train].size, data.y.shape[1], 1)
        answers, seconds = {}, {}
        for method in sorted(LABEL_METHODS, key=lambda method: method.name != "ridge"):
            started = time.process_time()
            answers[method.name] = predict(fit(method, data, train), data.X[test])
            seconds[method.name] = time.process_time() - started
            tables["time over ridge's"][method.name].append(seconds[method.name] / seconds["ridge"])
            tables["time over the formula's"][method.name].append(seconds[method.name] / method.cost(size))
        mean = np.mean([answers[name].scores for name in BLEND], axis=0)
        for name, answer in (answers | {"blend": Prediction(mean, mean > 0)}).items():
            tables["average precision"][name].append(average_precision(data.truth[test], answer))
    return tables


def main(names):
    results = [measure(load(name)) for name in names]
    for title, methods in results[0].items():
        print(f"\n{title}:", *names, "mean")
        for method in methods:
            row = [np.mean(tables[title][method]) for tables in results]
            print(f"{method:14}", *(f"{figure:8.3f}" for figure in [*row, np.mean(row)]))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or SETS)
