"""Whether the mere absence of a view says something of the answer."""

import numpy as np

from distpml.data.dataset import Dataset
from distpml.numerics.arrays import Array
from distpml.numerics.views import observed_views
from distpml.tables.words import quoted
from distpml.tasks.categorical import Categorical
from distpml.tasks.survival import Survival

_LEVEL = 0.05  # the chance of any warning, where views are missing at random
# On either side; as a correlation.
_FEWEST_ROWS = 5
_LEAST_LINK = 0.1


def telling_gaps(dataset: Dataset) -> list[str]:
    observed = observed_views(dataset.X, dataset.view_sizes)
    task = dataset.task
    patterns: dict[bytes, int] = {}
    for view, has in enumerate(observed.T):
        if _FEWEST_ROWS <= has.sum() <= len(has) - _FEWEST_ROWS:
            patterns.setdefault(np.packbits(has).tobytes(), view)
    compare, describe = (_of_outputs, _shares) if isinstance(task, Categorical) else (_of_numbers, _medians)
    if isinstance(task, Survival):
        compare, describe = _of_events, _rates
    is_binary = task.class_count(len(dataset.outputs)) == 2  # both classes then make the same test
    warnings = []
    for view in patterns.values():
        chances, links, means = compare(dataset, ~observed[:, view])
        output = int(np.where(np.abs(links) >= _LEAST_LINK, chances, np.inf).argmin())
        tests = len(patterns) * (1 if is_binary else len(chances))
        if chances[output] * tests < _LEVEL and abs(links[output]) >= _LEAST_LINK:
            warnings.append(
                f"Lacking the view {quoted(dataset.schema.view_names[view])} itself predicts the answer: "
                f"{describe(quoted(dataset.outputs[output]), *means[:, output])}. "
                "A model may learn who was measured, and fail where that changes."
            )
    return warnings


def _shares(name: str, without: float, within: float) -> str:
    return f"the share of {name} is {without:.0%} without it, and {within:.0%} with it"


def _medians(name: str, without: float, within: float) -> str:
    return f"the median {name} is {without:,.4g} without it, and {within:,.4g} with it"


def _rates(name: str, without: float, within: float) -> str:
    return f"the rate of events without it is {without / within:.2g} times that with it"


def _of_events(dataset: Dataset, lacks: Array) -> tuple[Array, Array, Array]:
    """By the log-rank test. The last are each side's events, over those that its times lead one to expect."""
    from scipy.stats import pearsonr

    scores = dataset.task.screened(dataset.y)
    events = dataset.y[:, 1]
    test = pearsonr(lacks.astype(float), scores)
    rates = [[(events[side].sum() + 0.5) / ((events - scores)[side].sum() + 0.5)] for side in (lacks, ~lacks)]
    return np.array([test.pvalue]), np.array([test.statistic]), np.array(rates)


def _of_outputs(dataset: Dataset, lacks: Array) -> tuple[Array, Array, Array]:
    """For each output: the p-value of an exact test, the correlation, and its shares without and with."""
    from scipy.stats import hypergeom

    rows = len(lacks)
    gaps = int(lacks.sum())
    everywhere, there = (
        dataset.task.output_rows(y, len(dataset.outputs)).astype(float) for y in (dataset.y, dataset.y[lacks])
    )
    chances = 2 * np.minimum(
        hypergeom.cdf(there, rows, everywhere, gaps), hypergeom.sf(there - 1, rows, everywhere, gaps)
    )
    means = np.array([there / gaps, (everywhere - there) / (rows - gaps)])
    shares = everywhere / rows
    return chances, (means[0] - means[1]) * lacks.std() / np.sqrt(shares * (1 - shares) + 1e-12), means


def _of_numbers(dataset: Dataset, lacks: Array) -> tuple[Array, Array, Array]:
    from scipy.stats import mannwhitneyu

    numbers = dataset.task.screened(dataset.y)
    without = numbers[lacks]
    within = numbers[~lacks]
    test = mannwhitneyu(without, within)
    link = (test.statistic / len(without) / len(within) - 0.5) * 12**0.5 * lacks.std()
    return np.array([test.pvalue]), np.array([link]), np.array([[np.median(without)], [np.median(within)]])
