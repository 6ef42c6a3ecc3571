"""What people would otherwise write for a table with text, each given its best chance."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from distpml.numerics.arrays import Array, Matrix

_STRENGTHS = (0.3, 1, 3, 10, 30, 100, 300, 1000)  # C, tried upwards until the score falls
_JOINED = "all the text"


def tfidf_logistic(
    train_frame: pd.DataFrame, Y: Array, test_frame: pd.DataFrame, characters: bool = False
) -> Array:
    """Chances of shape (test rows, labels) from word 1- and 2-gram TF-IDF and one logistic model per label.

    C and the way to feed it the columns are chosen by example-based AP on a fifth of the training rows.
    The frames hold features only. ``characters`` adds their 2- to 5-grams.
    """
    numbers = list(train_frame.select_dtypes("number"))
    train, test = _as_text(train_frame, numbers), _as_text(test_frame, numbers)
    fitted, held, Y_fitted, Y_held = train_test_split(train, Y, test_size=0.2, random_state=0)
    tried = []
    for encoder in _encoders([name for name in train_frame if name not in numbers], numbers, characters):
        X_fitted, X_held, previous = encoder.fit_transform(fitted), encoder.transform(held), 0.0
        for C in _STRENGTHS:
            chances = _per_label(_logistic(C), X_fitted, Y_fitted, X_held)
            score = label_ranking_average_precision_score(Y_held, chances)
            tried.append((score, encoder, C))
            if score < previous:
                break
            previous = score
    _, encoder, C = max(tried, key=lambda attempt: attempt[0])
    return _per_label(_logistic(C), encoder.fit_transform(train), Y, encoder.transform(test))


def skrub_pipeline(train_frame: pd.DataFrame, y: Array, test_frame: pd.DataFrame, task: str) -> Array:
    """skrub's ``tabular_pipeline``: chances for "labels", else the predicted classes or numbers."""
    from skrub import tabular_pipeline

    pipeline = tabular_pipeline("regressor" if task == "regression" else "classifier")
    seeds = [name for name in pipeline.get_params() if name.endswith("random_state")]
    pipeline.set_params(**dict.fromkeys(seeds, 0))
    if task != "labels":
        return pipeline.fit(train_frame, y).predict(test_frame)
    encoder, model = pipeline[:-1], pipeline[-1]
    return _per_label(model, encoder.fit_transform(train_frame), y, encoder.transform(test_frame))


def _as_text(frame: pd.DataFrame, numbers: list[str]) -> pd.DataFrame:
    texts = frame.drop(columns=numbers).fillna("").astype(str)
    return pd.concat([texts, frame[numbers], texts.agg(" ".join, axis=1).rename(_JOINED)], axis=1)


def _encoders(texts: list[str], numbers: list[str], characters: bool) -> Iterator[ColumnTransformer]:
    """The text columns joined or apart, with or without rare terms and one-letter words, and the numbers."""
    scaled = make_pipeline(SimpleImputer(), StandardScaler())
    for columns in [[_JOINED], texts] if len(texts) > 1 else [texts]:
        for options in ({}, {"min_df": 2, "token_pattern": r"\w+"}):
            words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **options)
            pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
            steps = [(terms, name) for name in columns for terms in [words, pieces][: 1 + characters]]
            yield make_column_transformer(*steps, sparse_threshold=1)
            if numbers:
                yield make_column_transformer(*steps, (scaled, numbers), sparse_threshold=1)


def _logistic(C: float) -> LogisticRegression:
    return LogisticRegression(C=C, solver="liblinear", dual=True, tol=1e-2, random_state=0)


def _per_label(model: LogisticRegression, X: Matrix, Y: Array, X_new: Matrix) -> Array:
    chances = np.tile(Y.mean(axis=0), (X_new.shape[0], 1))  # right for a label that never varies
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for label in np.flatnonzero(Y.min(axis=0) < Y.max(axis=0)):
            chances[:, label] = clone(model).fit(X, Y[:, label]).predict_proba(X_new)[:, 1]
    return chances
