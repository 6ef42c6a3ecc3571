"""WPML³CP beside ridge by five-fold cross-validation, and the effect of each of its parts.

python -m benchmarks.wpml3cp_accuracy defaults|tuned|parts [SET…]

Tuning sees only the candidates of the training rows. Sets that come without false labels get one per
true label. DISTPML_DATA names the folder of benchmark files.
"""

import os
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.metrics import precision_recall_curve, roc_auc_score
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from distpml import WPML3CP, load_dataset
from distpml.methods.labels.label_sets import LabelSetRule
from distpml.methods.labels.ridge import CandidateRidge
from distpml.metrics.labels import average_precision, average_precision_all_rows, macro_f1, micro_f1
from distpml.metrics.prediction import Prediction
from distpml.metrics.true_count import micro_f1_true_count

FILES = {
    **{name: [f"pml/{name}.mat"] for name in ("YeastBP", "YeastCC", "YeastMF")},
    "mirflickr": ["pml/mirflickr_5000.mat"],
    "birds": ["multilabel/mulan/birds-train.arff", "multilabel/mulan/birds-test.arff"],
    **{
        name: [f"multilabel/mulan/{name}.arff"]
        for name in ("medical", "genbase", "emotions", "enron", "yeast")
    },
    "slashdot": ["multilabel/meka/SLASHDOT-F.arff"],
    "Entertainment": ["multilabel/mat/Entertainment_5000.mat"],
}
# Each stage keeps the best of the present settings and these changes to them.
STAGES = [
    [{"scaling": "tf-idf"}],
    [{"alpha": alpha} for alpha in (0.3, 0.8, 4.0, 12.0)],
    [{"selection": 0.0}, {"selection": 30.0, "alpha": 0.6}],
]
# Trials need only rankings, and the Euclidean loss orders settings alike at half the cost.
TRIAL = {"calibration_rows": 0, "loss": "euclidean"}
ADAM = {"solver": "adam", "correlation_step": 0.005, "max_iter": 20, "tol": 0}
PAPER = ADAM | {
    **{"loss": "entropic", "sharpness": 50, "contrast": 1, "prototypes": "uncentred", "correlation": 1},
    **{"selection": 0, "count_weight": 0},
}
PARTS = {
    "defaults": {},
    "entropic loss": {"loss": "entropic"},
    "uncentred prototypes": {"prototypes": "uncentred", "correlation": 1},
    "full correlation": {"correlation": 1},
    "Adam": ADAM,
    "contrast 1": {"contrast": 1},
    "no selection": {"selection": 0},
    "no count term": {"count_weight": 0},
    "standard scaling": {"scaling": "standard"},
    "Euclidean loss": {"loss": "euclidean"},
    "β₁ = 0": {"manifold": 0},
    "β₃ = 0": {"low_rank": 0},
    "β₄ = 0": {"sparsity": 0},
    "fixed C": {"correlation_step": 0},
    "RBF map": {"kernel": "rbf"},
    "the paper's form": PAPER,
}


@cache
def load(name, seed=0):
    paths = [Path(os.environ["DISTPML_DATA"], file) for file in FILES[name]]
    return load_dataset(*paths, false_labels=None if FILES[name][0].startswith("pml") else 1.0, seed=seed)


def folds(data):
    return list(KFold(5, shuffle=True, random_state=0).split(data.y))


def predict(model, X):
    margins = model.decision_function(X)
    return Prediction(margins, margins > 0)


def tune(model, X, Y):
    splits = list(KFold(5, shuffle=True, random_state=1).split(Y))[: 1 if len(Y) > 1000 else 5]

    known = model.get_params().keys()
    quick = {name: value for name, value in TRIAL.items() if name in known}

    @cache
    def score(**params):
        trial = clone(model).set_params(**quick, **params)
        return np.mean([average_precision(Y[b], predict(trial.fit(X[a], Y[a]), X[b])) for a, b in splits])

    best = {}
    for stage in STAGES:
        rivals = [best | change for change in stage if change.keys() <= known]
        best = max([best, *rivals], key=lambda params: score(**params))
    return clone(model).set_params(**best)


def cross_validate(model, data, tuned=False):
    """Means of AP on all rows and on labelled rows, micro F1 as predicted, by true counts and at the truth's
    best cut, and macro F1. Last, the AUC with which held-out scores tell true candidates from false ones.
    """
    figures, held_out = [], np.zeros(data.y.shape)
    for train, test in folds(data):
        X, Y, truth = data.X[train], data.y[train], data.truth[test]
        fitted = (tune(model, X, Y) if tuned else clone(model)).fit(X, Y)
        answer = predict(fitted, data.X[test])
        held_out[test] = answer.scores
        precision, recall, _ = precision_recall_curve(truth.ravel(), answer.scores.ravel())
        figures.append(
            [
                average_precision_all_rows(truth, answer),
                average_precision(truth, answer),
                micro_f1(truth, answer),
                micro_f1_true_count(truth, answer),
                np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)),
                macro_f1(truth, answer),
            ]
        )
    confidences = LabelSetRule().fit(held_out, data.y).confidences(held_out, data.y)
    return np.r_[np.mean(figures, axis=0), roc_auc_score(data.truth[data.y > 0], confidences[data.y > 0])]


def compare(names, tuned):
    print("set, model: AP (all rows, labelled), micro F1 (own, true count, best cut), macro F1, AUC")
    for name in names or FILES:
        for model in (WPML3CP(), CandidateRidge()):
            print(f"{name:14}{model!s:17}", *cross_validate(model, load(name), tuned).round(4), flush=True)


def parts(names):
    names = names or ("medical", "birds")
    print("AP on labelled rows:", *names)
    for title, params in PARTS.items():
        rows = [cross_validate(WPML3CP(calibration_rows=0, **params), load(name)) for name in names]
        print(f"{title:24}", *(f"{row[1]:.3f}" for row in rows), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        tables = {
            "defaults": partial(compare, tuned=False),
            "tuned": partial(compare, tuned=True),
            "parts": parts,
        }
        tables[sys.argv[1]](sys.argv[2:])
