"""equation.csv: the linear model, where it is as good as the best."""

import numpy as np
import pandas as pd

from distpml.data.dataset import Dataset
from distpml.features.kind import PLAIN
from distpml.model.predictor import Predictor
from distpml.numerics.arrays import Array
from distpml.numerics.equation import Equation
from distpml.tasks.survival import Survival

_MOST_CELLS = 2_000_000
_MOST_OUTPUTS = 6


def suits_an_equation(dataset: Dataset) -> bool:
    """Whether the baseline could be written down, and fitting it once more costs next to nothing."""
    schema = dataset.schema
    is_plain = isinstance(dataset.X, np.ndarray) and set(schema.view_units) == {PLAIN}
    is_small = (
        dataset.X.size <= _MOST_CELLS and dataset.task.class_count(len(dataset.outputs)) <= _MOST_OUTPUTS
    )
    return is_plain and is_small and not (dataset.task.has_candidates or dataset.population)


def equation_table(dataset: Dataset, linear: Predictor) -> pd.DataFrame | None:
    """A score is the sum of ``coefficient`` times the term, and a missing cell counts as ``if_missing``.

    ``ratio`` is of odds or hazards: for one unit more, or against the category's commonest level.
    """
    equation = linear.estimator.equation() if hasattr(linear.estimator, "equation") else None
    if equation is None or not suits_an_equation(dataset):
        return None
    tables = []
    for place, score in enumerate(_scores(dataset, linear, equation)):
        terms, base = _terms(dataset, equation.slopes[:, place], equation.fills)
        has_ratios = equation.link in ("odds", "hazard")
        terms["ratio"] = np.exp(terms["coefficient"].clip(upper=700)) if has_ratios else np.nan
        constants = pd.DataFrame({"term": "(intercept)", "coefficient": [equation.intercepts[place] + base]})
        ranked = terms.sort_values("size", ascending=False, kind="stable")
        tables.append(pd.concat([constants, _baseline_hazards(dataset, linear), ranked]).assign(score=score))
    table = pd.concat(tables, ignore_index=True)
    return table[["score", "term", "coefficient", "ratio", "against", "if_missing", "size"]]


def _terms(dataset: Dataset, slopes: Array, fills: Array) -> tuple[pd.DataFrame, float]:
    """A category's commonest level has no term. Its slope goes into the intercept, and is returned."""
    owners = dataset.schema.feature_owners
    spreads = np.ma.masked_invalid(dataset.X).std(axis=0).filled(0)
    lines = []
    intercept = 0.0
    for place, column in enumerate(dataset.schema.columns):
        own = np.flatnonzero(owners == place)
        names = (
            [column.name]
            if column.is_number
            else [f"{column.name}: {part}" for part in column.kind.features()[PLAIN]]
        )
        against, base = "one unit less", 0.0
        if column.categories:
            names = [f"{column.name} = {level}" for level in column.categories]
            commonest = int(fills[own].argmax())
            against, base = names[commonest], float(slopes[own[commonest]])
            lines.append(
                (f"{column.name} is empty or new", -base, against, max(1 - fills[own].sum(), 0), 0.0)
            )
        intercept += base
        lines += [
            (name, slopes[at] - base, against, fills[at], abs(slopes[at] - base) * spreads[at])
            for name, at in zip(names, own, strict=True)
            if name != against
        ]
    return pd.DataFrame(lines, columns=["term", "coefficient", "against", "if_missing", "size"]), intercept


def _scores(dataset: Dataset, linear: Predictor, equation: Equation) -> list[str]:
    """What each sum stands for."""
    if equation.link == "odds":
        first, *others = (
            dataset.outputs[k] for k in np.searchsorted(linear.outputs, linear.estimator.classes_)
        )
        return [f"log odds of {name} against {first}" for name in others]
    target = dataset.outputs[0]
    logged = f"log({target} + {equation.offset:g})" if equation.offset else f"log({target})"
    return [{"hazard": "log hazard ratio", "identity": target, "log": logged}[equation.link]]


def _baseline_hazards(dataset: Dataset, linear: Predictor) -> pd.DataFrame | None:
    if not isinstance(task := dataset.task, Survival):
        return None
    terms = [f"(baseline hazard by {horizon:g})" for horizon in task.horizons]
    return pd.DataFrame({"term": terms, "coefficient": linear.estimator.hazards_[0].at(task.horizons)})
