"""Accuracy on bird-song, where one of a row's candidates is true, beside ridge on the candidates.

    python -m benchmarks.candidate_classes

Five seeds, with a fifth of the rows kept back. Of the methods below, at their defaults, the best on the
candidates of one fold is refitted, as a search would. The peer is scikit-learn's ridge on standardised
features, with the penalty that suits it best by the truth. DISTPML_DATA names the folder of benchmark files.
"""

import os
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from distpml import load_dataset
from distpml.evaluation.fitting import fit_predictor
from distpml.evaluation.folds import make_folds
from distpml.evaluation.scoring import score_fold
from distpml.methods.catalog import METHODS
from distpml.model.recipe import Recipe

RECIPES = {
    name: Recipe(METHODS[name].estimators["labels"])
    for name in ("ridge", "logistic", "kernel-ridge", "label-trees")
}


def accuracies(data, seed):
    folds = make_folds(data, 5, 0.2, seed)
    train, test = folds.rows[folds.tested], folds.rows[folds.holdout]
    truth = data.truth[test].argmax(axis=1)
    best = max(RECIPES, key=lambda name: score_fold(RECIPES[name], folds, 0)[0].metrics["accuracy"])
    scores = fit_predictor(RECIPES[best], folds, folds.tested).predict(data.X[test]).scores
    peers = (make_pipeline(StandardScaler(), Ridge(alpha)) for alpha in np.logspace(-3, 3, 7))
    answers = (peer.fit(data.X[train], data.y[train]).predict(data.X[test]).argmax(axis=1) for peer in peers)
    return best, np.mean(scores.argmax(axis=1) == truth), max(np.mean(each == truth) for each in answers)


if __name__ == "__main__":
    data = load_dataset(Path(os.environ["DISTPML_DATA"], "pml/bird-song.mat"), task="classification")
    chosen, ours, ridge = zip(*(accuracies(data, seed) for seed in range(5)), strict=True)
    print(f"{', '.join(set(chosen))}: {np.mean(ours):.3f} ± {np.std(ours):.3f}")
    print(f"ridge: {np.mean(ridge):.3f} ± {np.std(ridge):.3f}")
