"""What a default search delivers, by outer cross-validation against the truth.

    python -m benchmarks.default_search [--time 300] [--folds 5] [--verified N] [--flaml] SET…

Label sets are scored by average precision beside tuned ridge, and view sets, with half their views hidden, by
accuracy beside four plain models.
--folds says how many of the five outer folds to run. Ray starts once, before the searches' clocks.
DISTPML_DATA names the folder of benchmark files. --flaml needs flaml[automl].
"""

import argparse
import tempfile
from collections import defaultdict

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import gorr_accuracy, wpml3cp_accuracy
from distpml import SearchCV
from distpml.methods.labels.ridge import CandidateRidge
from distpml.metrics.labels import average_precision
from distpml.metrics.prediction import Prediction
from distpml.runtime.session import open_session

FLAML_LEARNERS = ["lrl2", "lgbm", "xgboost", "rf", "extra_tree"]


def search(data, X, y, seconds, verified=None):
    """With the command's defaults."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"holdout": 0.2, "ensemble": True, "tracking_uri": f"{scratch}/mlflow.db"}
        found = SearchCV(time=seconds, view_sizes=data.view_sizes, **settings).fit(X, y, verified=verified)
    members = [member["method"] for member in found.summary_["ensemble"]] or [found.best_method_]
    print(f"  {len(found.cv_results_['number'])} trials gave {' + '.join(members)}", flush=True)
    return found


def prepared(X, X_new):
    """For the peers: means for the gaps, and standardised, which FLAML does not do itself."""
    steps = make_pipeline(SimpleImputer(), StandardScaler(with_mean=not sparse.issparse(X))).fit(X)
    return steps.transform(X), steps.transform(X_new)


def flaml(X, y, seconds, metric="accuracy"):
    """With logistic regression first, since its default list has only a slow one, last.

    It is told to cross-validate: with little time it would choose on a tenth of the rows, and so by luck.
    """
    from flaml import AutoML, tune

    model = AutoML(task="classification", time_budget=seconds, n_jobs=-1, verbose=0, seed=0)
    # The plain model's range of strengths.
    spaces = {"lrl2": {"C": {"domain": tune.loguniform(1e-3, 100), "init_value": 1.0}}}
    model.fit(X, y, metric=metric, estimator_list=FLAML_LEARNERS, eval_method="cv", custom_hp=spaces)
    print(f"  FLAML chose {model.best_estimator}", flush=True)
    return model


def plain_models():
    strengths = np.logspace(-3, 2, 6)
    return {
        "untuned logistic": LogisticRegression(max_iter=1000),
        "tuned logistic": GridSearchCV(LogisticRegression(max_iter=1000), {"C": strengths}, cv=3, n_jobs=-1),
        "tuned SVM": GridSearchCV(SVC(), {"C": strengths[3:]}, cv=3, n_jobs=-1),
        "extra trees": ExtraTreesClassifier(500, n_jobs=-1, random_state=0),
    }


def flaml_per_label(X, Y, X_new, seconds):
    """FLAML has no task for sets of labels, so each label gets its share of the time."""
    X, X_new = prepared(X, X_new)
    scores = np.tile(Y.mean(axis=0), (X_new.shape[0], 1))
    learnable = np.flatnonzero(np.minimum(Y.sum(axis=0), (1 - Y).sum(axis=0)) >= 5)
    for label in learnable:
        model = flaml(X, Y[:, label], seconds / len(learnable), "log_loss")  # so that labels can be ranked
        scores[:, label] = model.predict_proba(X_new)[:, 1]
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
    X, X_new = prepared(X, X_new)
    answers |= {name: model.fit(X, y).predict(X_new) for name, model in plain_models().items()}
    if args.flaml:
        answers["FLAML"] = flaml(X, y, args.time).predict(X_new)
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
