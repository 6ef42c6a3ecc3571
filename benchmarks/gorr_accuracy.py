"""Accuracy with half the views hidden, at default settings.

python -m benchmarks.gorr_accuracy [gorr] [departures] [fusion] [rivals] [fill] [stream]

Each seed hides other views and cuts five other folds; --seeds says how many.
DISTPML_DATA names the folder of benchmark files.
"""

import argparse
import os
import time
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.impute import KNNImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from distpml import load_dataset
from distpml.methods.catalog import METHODS
from distpml.methods.method import Size
from distpml.methods.views.gorr import GORRClassifier

FILES = {"Handwritten": "Handwritten", "Scene-15": "Scene-15", "MSRC-v1": "MSRC_v1", "BBCSport": "BBCSport"}
MAPPED = {"wdbc": (load_breast_cancer, (60, 90)), "diabetes": (load_diabetes, (4, 6))}
SETS = ("wdbc", *FILES, "diabetes")
# These are left out where a fit would take over two seconds.
SLOW = ("nmf", "dlfm", "iterative-fill", "knn-fill", "extra-trees", "boosted-trees")
TABLES = {
    "gorr": [("gorr", {}), ("gorr", {"kernel": "rbf"}), ("gorr", {"kernel": "joint"}), ("mean-fill", {})],
    "fusion": [("late-fusion", {})],
    "departures": [
        ("gorr", changed)
        for changed in (
            {},
            {"compactness": 0},
            {"alone_weight": 0},
            {"alone_weight": 0, "padded_weight": 1},
            {"max_iter": 1},
        )
    ],
    "rivals": [
        (name, {})
        for name in "momap hdama nmf dlfm iterative-fill knn-fill extra-trees boosted-trees".split()  # noqa: SIM905
    ],
}


@cache
def load(name, seed, drop_views=0.5):
    if name in FILES:
        path = Path(os.environ["DISTPML_DATA"], "multiview", f"{FILES[name]}.mat")
        return load_dataset(path, drop_views=drop_views, seed=seed)
    loader, sizes = MAPPED[name]
    X, y = loader(return_X_y=True)
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, f"{name}.npz"), X=X, y=y + 0.5 if name == "diabetes" else y)
        return load_dataset(path, map_views=sizes, drop_views=drop_views, seed=seed)


def folds(data, seed):
    splitter = KFold if data.task == "regression" else StratifiedKFold
    return list(splitter(5, shuffle=True, random_state=seed).split(data.y, data.y))


def measure(method, settings, name, seeds):
    """Accuracy, or RMSE for regression, and the CPU seconds of one fold."""
    task = load(name, 0).task
    if task not in METHODS[method].estimators:
        return "–"
    model = resolve_name(METHODS[method].estimators[task])(load(name, 0).view_sizes, **settings)
    if method in SLOW and METHODS[method].cost(size_of(load(name, 0))) > 2:
        return "too slow"
    scores, seconds = [], 0.0
    for seed in range(seeds):
        data = load(name, seed)
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
        start, predicted = time.process_time(), np.empty_like(data.y)
        for train, test in folds(data, seed):
            predicted[test] = clone(model).fit(data.X[train], data.y[train]).predict(data.X[test])
        seconds += (time.process_time() - start) / (5 * seeds)
        scores.append(
            np.mean((predicted - data.y) ** 2) ** 0.5
            if task == "regression"
            else np.mean(predicted == data.y)
        )
    return f"{np.mean(scores):.{1 if task == 'regression' else 3}f} ({seconds:.2f} s)"


def size_of(data):
    outputs = 1 if data.task == "regression" else len(np.unique(data.y))
    return Size(
        data.X.shape[0] * 4 // 5, data.X.shape[1], data.X.size * 4 // 5, outputs, len(data.view_sizes)
    )


def table(rows, seeds):
    print("| Method |", " | ".join(SETS), "|")
    for method, settings in rows:
        cells = (measure(method, settings, name, seeds) for name in SETS)
        print(f"| {method} {settings or ''} |", " | ".join(cells), "|", flush=True)


def fill(_seeds):
    """The error of the filled-in values of one fold's test rows, in standard deviations."""
    for name in SETS[:4]:
        data, whole = load(name, 0), load(name, 0, drop_views=0).X
        train, test = folds(data, 0)[0]
        scaler, spread = StandardScaler().fit(data.X[train]), whole.std(axis=0)
        nearest = KNNImputer().fit(scaler.transform(data.X[train])).transform(scaler.transform(data.X[test]))
        model = GORRClassifier(data.view_sizes, random_state=0).fit(data.X[train], data.y[train])
        gaps = np.isnan(data.X[test]) & (spread > 0)
        guesses = {"GORR": model.transform(data.X[test]), "k-NN": scaler.inverse_transform(nearest)}
        for method, guess in guesses.items():
            errors = (guess - whole[test]) / np.where(spread > 0, spread, 1)
            print(f"{name}, {method}: {np.mean(errors[gaps] ** 2) ** 0.5:.2f}")


def stream(_seeds):
    """One pass of partial_fit in batches of 100, beside fit on the first 500 rows and on all."""
    for name in ("Handwritten", "Scene-15"):
        data, scores = load(name, 0), []
        for train, test in folds(data, 0):
            train = np.random.default_rng(0).permutation(train)
            streamed, first, whole = (GORRClassifier(data.view_sizes, random_state=0) for _ in range(3))
            for start in range(0, len(train), 100):
                rows = train[start : start + 100]
                streamed.partial_fit(data.X[rows], data.y[rows], classes=np.unique(data.y))
            first.fit(data.X[train[:500]], data.y[train[:500]])
            whole.fit(data.X[train], data.y[train])
            scores.append([model.score(data.X[test], data.y[test]) for model in (first, streamed, whole)])
        print(name, "first 500 rows {:.3f}, stream {:.3f}, fit {:.3f}".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    parts = {name: partial(table, rows) for name, rows in TABLES.items()} | {"fill": fill, "stream": stream}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.seeds)
