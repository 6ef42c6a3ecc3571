"""features.csv and features_by_output.csv, from what each fold measured."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from distpml.evaluation.folds import Folds
from distpml.evaluation.importance import Change, Subject, targets_of
from distpml.model.parts import Parts
from distpml.numerics.arrays import Array
from distpml.tasks.categorical import Categorical

_LEVEL = 0.05  # the chance that anything at all is called clear, where no feature says anything
_FEWEST_ROWS = 10
_ONE_WAY = 0.6  # of a part's effects net of the opposite ones, for it to have a direction
_SHOWN_FOR_EACH = 10
# A model may lean on these, as a sign of a long text, but they tell its reader nothing.
_FUNCTION_WORDS = {
    *("a", "an", "the", "this", "that", "it", "and", "or", "is", "are", "was", "be"),
    *("as", "at", "by", "for", "in", "of", "on", "to", "with"),
}
_COLUMNS = ["feature", "view", "importance", "direction", "output", "steadiness", "clear"]


def feature_tables(
    subject: Subject, folds: Folds, measured: Sequence[Mapping[int, Change]]
) -> dict[str, pd.DataFrame]:
    """Average the folds' measurements. A part that a fold did not measure counts as worth nothing there."""
    schema = subject.schema
    parts = Parts(subject.schema)
    variances = targets_of(folds, folds.searched, subject.outputs).var(axis=0)
    names = np.array(schema.task.output_titles(schema.outputs), dtype=object)[subject.outputs]
    overall = []
    by_output = []
    for part in sorted({part for changes in measured for part in changes}):
        if parts.is_term[part] and parts.names[part] in _FUNCTION_WORDS:
            continue
        own = [changes[part] for changes in measured if part in changes]
        by_fold = np.array([change.share * change.losses.mean(axis=0) for change in own])
        push, reach = np.sum([(change.push, change.reach) for change in own], axis=0)
        directions = np.where(np.abs(push) > _ONE_WAY * reach, np.where(push > 0, "raises", "lowers"), "")
        losses = _independent_losses(own, folds)
        named = parts.names[part], schema.view_names[parts.views[part]]
        # Of two classes, one loses what the other gains, and the second is told.
        main = len(names) - 1 if schema.task.class_count(len(names)) == 2 else by_fold.sum(axis=0).argmax()
        total = by_fold.sum(axis=1)
        worth = total.sum() / len(measured) / (variances.sum() or 1)
        steadiness = np.sum(total > 0) / len(measured)
        is_clear = _are_clear(losses.sum(axis=1, keepdims=True), len(parts.names))[0] and steadiness > 0.5
        overall.append((*named, worth, directions[main], names[main], steadiness, int(is_clear)))
        worths = by_fold.sum(axis=0) / len(measured) / np.where(variances > 0, variances, np.inf)
        steady = (by_fold > 0).sum(axis=0) / len(measured)
        clear = _are_clear(losses, len(parts.names) * len(names))
        by_output += [
            (*named, worths[k], directions[k], names[k], steady[k], int(clear[k] and steady[k] > 0.5))
            for k in np.flatnonzero(worths > 0)
        ]
    first, second = (
        pd.DataFrame(lines, columns=_COLUMNS).sort_values("importance", ascending=False, kind="stable")
        for lines in (overall, by_output)
    )
    if not isinstance(schema.task, Categorical):
        return {"features.csv": first}
    second = second.groupby("output").head(_SHOWN_FOR_EACH).sort_values("output", kind="stable")
    return {
        "features.csv": first,
        "features_by_output.csv": second[["output", *(c for c in _COLUMNS if c != "output")]],
    }


def _independent_losses(changes: Sequence[Change], folds: Folds) -> Array:
    """The losses of each row, or their mean in each group if the rows have groups."""
    rows = np.concatenate([c.rows for c in changes])
    losses = np.vstack([c.losses for c in changes])
    if folds.facts.units is None:
        return losses
    return pd.DataFrame(losses).groupby(folds.facts.units[rows]).mean().to_numpy()


def _are_clear(losses: Array, tests: int) -> Array:
    """Whether each mean loss is above 0, by a t-test with Bonferroni's correction for so many tests."""
    if len(losses) < _FEWEST_ROWS:
        return np.zeros(losses.shape[1], bool)
    error = losses.std(axis=0, ddof=1) / len(losses) ** 0.5
    return (
        losses.mean(axis=0)
        > 1e-9 * np.abs(losses).max() - stdtrit(len(losses) - 1, _LEVEL / 2 / tests) * error
    )
