"""Which rows are kept back, and which are tested together."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from distpml.data.dataset import Dataset
from distpml.errors import InputError
from distpml.evaluation.stratification import stratify
from distpml.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers. Nothing else is assumed of them: they may be any subsample, and overlap with others'."""

    train: Array
    test: Array


def draw_parts(
    dataset: Dataset, n_folds: int, holdout: float | Array, seed: int
) -> tuple[Array, list[Array]]:
    """The rows of the holdout, and of each fold. ``holdout`` is a share, or marks the rows to keep back."""
    n_rows, strata = len(dataset.y), dataset.task.strata(dataset.y)
    if dataset.verified is not None:
        strata = sparse.hstack([strata, sparse.csr_array(dataset.verified[:, None])], format="csr")
    if isinstance(holdout, np.ndarray):
        held = holdout
    else:
        _require_enough(dataset, np.arange(n_rows), n_folds + (holdout > 0), n_folds)
        shares = [1 - holdout, holdout]
        held = stratify(strata, dataset.groups, shares, seed) == 1 if holdout else np.zeros(n_rows, bool)

    searched = np.flatnonzero(~held)
    _require_enough(dataset, searched, n_folds, n_folds)
    groups = None if dataset.groups is None else dataset.groups[searched]
    fold_of_row = stratify(strata[searched], groups, [1 / n_folds] * n_folds, seed)
    folds = [searched[fold_of_row == fold] for fold in range(n_folds)]
    _require_two_classes(dataset, folds)
    return np.flatnonzero(held), folds


def _require_enough(dataset: Dataset, rows: Array, needed: int, n_folds: int) -> None:
    if dataset.groups is None:
        count, unit, needed = len(rows), "rows", 2 * needed
    else:
        count, unit = len(np.unique(dataset.groups[rows])), "groups"
    if count < needed:
        raise InputError(
            f"{dataset.name}: {count} {unit} are too few to split into {n_folds} folds. "
            "Lower --folds, pass --holdout 0, or add data."
        )


def _require_two_classes(dataset: Dataset, folds: list[Array]) -> None:
    if dataset.y.ndim > 1 or not dataset.task.has_classes:
        return
    in_fold = [set(dataset.y[rows].tolist()) for rows in folds]
    for fold in range(len(folds)):
        trained = set().union(*in_fold[:fold], *in_fold[fold + 1 :])
        if len(trained) < 2:
            raise InputError(
                f"{dataset.name}: without fold {fold + 1}, every row is of class "
                f"{dataset.outputs[trained.pop()]!r}, so nothing can be learned. "
                "A second class needs at least three rows, in different groups."
            )
