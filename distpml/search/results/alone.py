"""Which columns go with the answer on their own, whatever a model makes of them."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from distpml.data.schema import Schema
from distpml.evaluation.folds import Folds
from distpml.features.kind import PLAIN
from distpml.numerics.arrays import Array, dense

_LEVEL = 0.05  # the chance that any column is named, where none goes with the answer
_MOST_CELLS = 3_000_000


def telling_alone(schema: Schema, folds: Folds) -> list[str]:
    """The strongest first. A score test on ranks, by independent units, with Bonferroni's correction."""
    features = np.flatnonzero(np.repeat(np.array(schema.view_units) == PLAIN, schema.view_sizes))
    if folds.task.has_candidates or not len(features):
        return []
    rows = np.random.default_rng(0).permutation(folds.searched)[: _MOST_CELLS // len(features)]
    y = folds.task.screened(folds.y[rows])
    classes = folds.task.class_count(len(folds.outputs))
    answers = (y[:, None] == np.arange(classes == 2, classes)) if classes else y[:, None]
    X = _centred_ranks(dense(folds.features(rows)[:, features]))
    units = rows if folds.facts.units is None else folds.facts.units[rows]
    strengths = np.zeros(len(features))
    for answer in _centred_ranks(answers).T:
        sums = pd.DataFrame(X * answer[:, None]).groupby(units).sum().to_numpy()
        strengths = np.maximum(
            strengths, np.abs(sums.sum(axis=0)) / np.sqrt(np.sum(sums**2, axis=0) + 1e-300)
        )
    clear = np.argsort(-strengths)[
        : np.sum(strengths > -ndtri(_LEVEL / 2 / len(features) / answers.shape[1]))
    ]
    return list(dict.fromkeys(schema.columns[place].name for place in schema.feature_owners[features[clear]]))


def _centred_ranks(values: Array) -> Array:
    ranks = pd.DataFrame(values).rank()
    return (ranks - ranks.mean()).fillna(0).to_numpy()
