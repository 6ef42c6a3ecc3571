"""What a default search delivers, by outer cross-validation against the truth.

    python -m benchmarks.default_search [--time 300] [--folds 5] [--verified N] [--flaml] SET…

Label sets are scored by average precision beside tuned ridge, and view sets, with half their views hidden, by
accuracy. --folds says how many of the five outer folds to run. Ray starts once, before the searches' clocks.
DISTPML_DATA names the folder of benchmark files. --flaml needs flaml[automl].
"""

import argparse
import tempfile
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import gorr_accuracy, wpml3cp_accuracy
from distpml import SearchCV
from distpml.methods.labels.ridge import CandidateRidge
from distpml.metrics.labels import average_precision
from distpml.metrics.prediction import Prediction
from distpml.runtime.session import open_session


def search(data, X, y, seconds, verified=None):
    """With the command's defaults."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"holdout": 0.2, "ensemble": True, "tracking_uri": f"{scratch}/mlflow.db"}
        found = SearchCV(time=seconds, view_sizes=data.view_sizes, **settings).fit(X, y, verified=verified)
    members = [member["method"] for member in found.summary_["ensemble"]] or [found.best_method_]
    print(f"  {len(found.cv_results_['number'])} trials gave {' + '.join(members)}", flush=True)
    return found


def for_flaml(X):
    """It fills the gaps of a frame, but not those of an array."""
    return sparse.csr_matrix(X) if sparse.issparse(X) else pd.DataFrame(X).add_prefix("x")


def flaml(X, y, seconds):
    from flaml import AutoML

    model = AutoML(task="classification", time_budget=seconds, n_jobs=-1, verbose=0, seed=0)
    model.fit(for_flaml(X), y, metric="accuracy" if y.max() > 1 else "log_loss")
    return model


def flaml_per_label(X, Y, X_new, seconds):
    """FLAML has no task for sets of labels, so each label gets its share of the time."""
    X_new = for_flaml(X_new)
    scores = np.tile(Y.mean(axis=0), (X_new.shape[0], 1))
    learnable = np.flatnonzero(np.minimum(Y.sum(axis=0), (1 - Y).sum(axis=0)) >= 5)
    for label in learnable:
        scores[:, label] = flaml(X, Y[:, label], seconds / len(learnable)).predict_proba(X_new)[:, 1]
    return scores


def label_scores(data, train, test, args):
    X, Y, X_new, verified = data.X[train], data.y[train], data.X[test], None
    if args.verified:
        verified = np.random.default_rng(0).permutation(len(Y)) < args.verified
        Y[verified] = data.truth[train][verified]
    scores = {
        "distpml": search(data, X, Y, args.time, verified).decision_function(X_new),
        "tuned ridge": wpml3cp_accuracy.tune(CandidateRidge(), X, Y).fit(X, Y).decision_function(X_new),
    }
    if args.flaml:
        scores["FLAML"] = flaml_per_label(X, Y, X_new, args.time)
    return {name: average_precision(data.truth[test], Prediction(s, s > 0)) for name, s in scores.items()}


def view_scores(data, train, test, args):
    X, y, X_new = data.X[train], data.y[train], data.X[test]
    answers = {"distpml": search(data, X, y, args.time).predict(X_new)}
    if args.flaml:
        answers["FLAML"] = flaml(X, y, args.time).predict(for_flaml(X_new))
    return {name: np.mean(answer == data.y[test]) for name, answer in answers.items()}


def measure(name, args):
    if name in wpml3cp_accuracy.FILES:
        data, score = wpml3cp_accuracy.load(name), label_scores
        splits = wpml3cp_accuracy.folds(data)
    else:
        data, score = gorr_accuracy.load(name, 0), view_scores
        splits = gorr_accuracy.folds(data, 0)
    by_model = defaultdict(list)
    for train, test in splits[: args.folds]:
        for model, value in score(data, train, test, args).items():
            by_model[model].append(value)
    for model, values in by_model.items():
        print(f"{name}, {model}: {np.mean(values):.4f}, by fold {np.round(values, 3)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=[*wpml3cp_accuracy.FILES, *gorr_accuracy.FILES])
    parser.add_argument("--time", type=float, default=300)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--verified", type=int, default=0, help="training rows that get their true labels")
    parser.add_argument("--flaml", action="store_true")
    arguments = parser.parse_args()
    with open_session():
        for each in arguments.sets:
            measure(each, arguments)
