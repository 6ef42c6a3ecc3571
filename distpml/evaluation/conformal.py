"""Learns a model's intervals or sets from its errors on rows that it had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from distpml.evaluation.folds import Folds
from distpml.evaluation.splits import Split
from distpml.features.kind import PLAIN
from distpml.metrics.prediction import Prediction
from distpml.model.conformal import Conformal, Difficulty, class_surprises
from distpml.numerics.arrays import Array, Matrix, dense
from distpml.numerics.views import hide_views, observed_views
from distpml.tables.matrices import stack_rows
from distpml.tasks.classes import Classes
from distpml.tasks.numbers import Numbers

_MOST_ROWS = 4000
_HIDDEN_ROWS = 300
_MOST_HIDDEN_VIEWS = 20
_FEWEST_OF_A_KIND = 40  # rows, for a quantile of their own
_MOST_COLUMNS = 60
_PARTS = 4
_PENALTY = 100.0  # a prior standard deviation of about a tenth
_LEAST_ERROR = 0.05  # of the mean one


@dataclass(frozen=True, eq=False)
class Hidden:
    """Predictions of these stored rows by fits that did not see them, with each view hidden in turn."""

    rows: Array
    predictions: Sequence[Prediction]


def has_intervals(folds: Folds) -> bool:
    return isinstance(folds.task, Numbers | Classes) and not folds.untouched


def splits_to_hide(folds: Folds) -> Sequence[Split]:
    """Enough folds to learn what lacking a view costs, where the user's test rows may not teach it."""
    if not has_intervals(folds) or folds.view_units.count(PLAIN) < 2:
        return ()
    tested = np.cumsum([len(split.test) for split in folds.splits])
    return folds.splits[: int(np.searchsorted(tested, _HIDDEN_ROWS)) + 1]


def learn_intervals(folds: Folds, rows: Array, prediction: Prediction, hidden: Hidden | None) -> Conformal:
    """``prediction`` is of these stored rows."""
    taken = np.sort(np.random.default_rng(folds.seed).permutation(len(rows))[:_MOST_ROWS])
    rows = rows[taken]
    sizes = folds.view_sizes
    features = folds.features(rows)
    lacks = ~observed_views(features, sizes)
    sets = [(rows, features, prediction[taken])]
    seldom = (
        np.flatnonzero(lacks.sum(axis=0) < _FEWEST_OF_A_KIND) if hidden and hidden.predictions else rows[:0]
    )
    for view in seldom[:_MOST_HIDDEN_VIEWS]:
        assert hidden
        some = np.random.default_rng(folds.seed).permutation(len(hidden.rows))[: 2 * _HIDDEN_ROWS]
        marks = np.tile(np.arange(len(sizes)) == view, (len(some), 1))
        X = hide_views(folds.features(hidden.rows[some]), sizes, marks)
        sets.append((hidden.rows[some], X, hidden.predictions[view][some]))

    sources = np.concatenate([own for own, _, _ in sets])
    joined = Prediction.join([own for _, _, own in sets])
    y = folds.answers[sources]
    difficulty = None
    if isinstance(folds.task, Numbers):
        X = stack_rows([own for _, own, _ in sets])
        difficulty, surprises = _relative_errors(folds, sources, X, joined.decided)
    else:
        surprises = class_surprises(joined)[np.arange(len(y)), y]

    real, *of_views = np.split(surprises, np.cumsum([len(own) for own, _, _ in sets])[:-1])
    complete, lacking = (
        np.sort(real[kind] if kind.sum() >= _FEWEST_OF_A_KIND else real)
        for kind in (~lacks.any(axis=1), lacks.any(axis=1))
    )
    by_view = dict(zip(seldom, map(np.sort, of_views), strict=False))
    floor = 0.0 if folds.y.min() >= 0 else -np.inf
    return Conformal(
        sizes, complete, lacking, [by_view.get(v, real[:0]) for v in range(len(sizes))], difficulty, floor
    )


def _relative_errors(folds: Folds, rows: Array, X: Matrix, predicted: Array) -> tuple[Difficulty, Array]:
    """Each row's error is set against a difficulty that was learned without it."""
    from sklearn.linear_model import GammaRegressor

    errors = np.abs(folds.answers[rows] - predicted)
    columns = np.flatnonzero(np.repeat(np.array(folds.view_units) == PLAIN, folds.view_sizes))
    columns = columns if len(columns) <= _MOST_COLUMNS else columns[:0]
    values = np.ma.masked_invalid(np.column_stack([predicted, dense(X[:, columns])]))
    spreads = values.std(axis=0).filled(0)
    blank = Difficulty(
        columns, values.mean(axis=0).filled(0), np.where(spreads > 0, spreads, np.inf), errors[:0]
    )
    terms = blank.terms(X, predicted, ~observed_views(X, folds.view_sizes))
    sizes = errors + (_LEAST_ERROR * errors.mean() or 1.0)

    def fit(taught: Array) -> GammaRegressor:
        model = GammaRegressor(alpha=_PENALTY / taught.sum(), solver="newton-cholesky")
        return model.fit(terms[taught], sizes[taught])

    units = rows if folds.facts.units is None else folds.facts.units[rows]
    part_of = np.unique(units, return_inverse=True)[1]
    part_of = part_of % _PARTS if part_of.any() else np.arange(len(rows)) % _PARTS
    usual = np.empty(len(rows))
    for part in np.unique(part_of):
        usual[part_of == part] = fit(part_of != part).predict(terms[part_of == part])
    whole = fit(np.ones(len(rows), bool))
    return replace(blank, coefficients=np.append(whole.intercept_, whole.coef_)), errors / usual
