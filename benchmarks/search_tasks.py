"""Estimators to tune, with their spaces and data, for versus_searches.py."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import label_ranking_average_precision_score, make_scorer
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR


@dataclass
class Task:
    estimator: object
    space: dict  # a list of choices, or the two ends of a range on a log scale
    scoring: object
    rows: list  # X to search, X to test, y to search, y to test
    cheapest: dict = field(default_factory=dict)  # FLAML asks where fits cost least


def svr():
    X, y = make_friedman1(13_000, noise=1.0, random_state=0)
    space = {"C": (1e-2, 1e3), "gamma": (1e-4, 1e1), "epsilon": (1e-3, 3.0)}
    rows = train_test_split(scale(X), y, train_size=3000, shuffle=False)
    return Task(SVR(), space, "neg_root_mean_squared_error", rows, {"C": 1e-2})


def trees():
    X, y = make_classification(
        40_000, 20, n_informative=12, n_clusters_per_class=12, flip_y=0.05, random_state=0
    )
    space = {
        "learning_rate": (0.01, 0.5),
        "max_iter": (30, 300),
        "max_leaf_nodes": (4, 64),
        "min_samples_leaf": (2, 200),
        "l2_regularization": (1e-3, 1e2),
    }
    estimator = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
    rows = train_test_split(X, y, train_size=10_000, shuffle=False)
    return Task(estimator, space, "roc_auc", rows, {"max_iter": 30, "max_leaf_nodes": 4})


def text():
    folder = Path(os.environ["DISTPML_DATA"], "text")
    train, test = pd.read_csv(folder / "agnews_noisy_train.csv"), pd.read_csv(folder / "agnews_test.csv")
    estimator = Pipeline([("terms", TfidfVectorizer()), ("model", LogisticRegression(max_iter=300))])
    space = {
        "terms__ngram_range": [(1, 1), (1, 2)],
        "terms__min_df": [1, 2, 5],
        "terms__sublinear_tf": [False, True],
        "terms__stop_words": [None, "english"],
        "model__C": (1e-2, 1e3),
    }
    rows = [train.text.tolist(), test.text.tolist(), train.truth.to_numpy(str), test.topic.to_numpy(str)]
    return Task(estimator, space, "neg_log_loss", rows)


def labels():
    from distpml import load_dataset

    data = load_dataset(Path(os.environ["DISTPML_DATA"], "multilabel/mulan/yeast.arff"))
    space = {"estimator__C": (1e-2, 1e3), "estimator__gamma": (1e-4, 1.0)}
    scoring = make_scorer(label_ranking_average_precision_score, response_method="decision_function")
    rows = train_test_split(scale(data.X), data.y, train_size=1500, shuffle=False)
    return Task(OneVsRestClassifier(SVC()), space, scoring, rows, {"estimator__C": 1e-2})


TASKS = {task.__name__: task for task in (svr, trees, text, labels)}
