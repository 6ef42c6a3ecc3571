"""A comparison as the tables of a paper."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from distpml.evaluation.statistics import SIGNIFICANCE, outcome, ranks
from distpml.metrics.true_count import TRUE_COUNT
from distpml.reporting.comparison import LEVELS, SIGNS, Comparison, Line, Sweep
from distpml.reporting.markup import Best, Table
from distpml.reporting.wording import with_spread

_MARKS = {1: " •", 0: "", -1: " ◦"}
_SCORED_ON = {
    "truth": "the true labels",
    "verified rows": "the checked rows",
    "candidates": "the given labels, false ones included",
    "target": "the target",
}


def protocol(comparison: Comparison) -> str:
    """How the figures came about, in a few sentences."""

    def by_data(phrases: Sequence[str]) -> str:
        groups: dict[str, dict[str, None]] = {}
        for line, phrase in zip(comparison.lines, phrases, strict=True):
            groups.setdefault(phrase, {})[line.data] = None
        return "; ".join(p if len(groups) == 1 else f"{p} ({', '.join(d)})" for p, d in groups.items())

    inner = f"by {comparison.tuned_by} on {comparison.inner_folds} inner folds"
    budgets = [
        "the defaults, untuned" if line.trials == 1 else f"the best of {line.trials} trials, {inner}"
        for line in comparison.lines
    ]
    sentences = [
        f"Mean ± standard deviation over {comparison.folds} shared folds, seed {comparison.seed}.",
        f"Scored on {by_data([_SCORED_ON[line.scored_on] for line in comparison.lines])}.",
        f"Parameters: {by_data(budgets)}.",
    ]
    if any(line.scored_on == "truth" for line in comparison.lines):
        sentences.append("Fitting and tuning see only the labels as given, false ones included.")
    if TRUE_COUNT.name in comparison.metrics:
        sentences.append(f"{TRUE_COUNT.name} {TRUE_COUNT.meaning}.")
    if len(comparison.methods) > 1:
        sentences.append(
            f"• marks where {comparison.methods[0]} is better and ◦ where it is worse, "
            f"by a paired t-test at {SIGNIFICANCE:g}."
        )
    return " ".join(sentences)


def all_tables(comparison: Comparison) -> list[Table]:
    tables = []
    if comparison.methods:
        tables += [score_table(comparison, metric) for metric in comparison.metrics]
        if len(comparison.methods) > 1:
            tables += [win_table(comparison, corrected) for corrected in (False, True)]
        tables.append(time_table(comparison))
    return tables + [sweep_table(comparison, s, m) for s in comparison.sweeps for m in comparison.metrics]


def with_arrow(metric: str) -> str:
    warning = " (uses the truth)" if metric == TRUE_COUNT.name else ""
    return f"{metric} {'↑' if SIGNS[metric] > 0 else '↓'}{warning}"


def score_table(comparison: Comparison, metric: str) -> Table:
    methods = comparison.methods
    ranking = comparison.ranking(metric)
    header = _line_header(comparison)
    rows = [_line_cells(comparison, line) for line in comparison.lines]
    if metric == "accuracy":
        header.append("majority")
        rows = [[*row, f"{line.majority:.3f}"] for row, line in zip(rows, comparison.lines, strict=True)]
    for row, line in zip(rows, comparison.lines, strict=True):
        row += _score_cells(line, methods, metric, tested=True)
    notes = []
    if len(comparison.lines) > 1 and (average := ranking.average_ranks()):
        cells = [f"{average[method]:.2f}" if method in average else "" for method in methods]
        best = f"{min(average.values()):.2f}"
        rows.append(
            ["average rank", *[""] * (len(header) - 1), *(Best(c) if c == best else c for c in cells)]
        )
        if len(ranking.data) < len(comparison.lines):
            notes.append(f"Ranks are over the lines without a gap: {len(ranking.data)} of {len(rows) - 1}.")
    if test := ranking.test():
        sets = len(set(ranking.data))
        averaged = ", each averaged over its levels" if sets < len(ranking.data) else ""
        notes.append(
            f"Friedman test over {sets} data sets{averaged}: χ² = {test.statistic:.2f}, "
            f"p = {test.p_value:.2g}. Critical difference of ranks: {test.critical_difference:.2f}."
        )
    return Table(with_arrow(metric), [*header, *methods], rows, " ".join(notes))


def tally(comparison: Comparison, rival: str, metrics: Sequence[str], corrected: bool) -> tuple[int, ...]:
    """The first method's wins, ties and losses against a rival."""
    leads = (line.lead(comparison.methods[0], rival, m) for line in comparison.lines for m in metrics)
    counts = Counter(outcome(lead, corrected) for lead in leads if lead is not None)
    return counts[1], counts[0], counts[-1]


def win_table(comparison: Comparison, corrected: bool) -> Table:
    columns = [(metric, [metric]) for metric in comparison.metrics]
    if len(columns) > 1:
        columns.append(("total", list(comparison.metrics)))
    rows = [
        [rival, *("/".join(map(str, tally(comparison, rival, each, corrected))) for _, each in columns)]
        for rival in comparison.methods[1:]
    ]
    test = "the t-test corrected for shared training rows" if corrected else "the paired t-test"
    title = f"Wins/ties/losses of {comparison.methods[0]}, by {test}"
    return Table(title, ["against", *(name for name, _ in columns)], rows)


def time_table(comparison: Comparison) -> Table:
    def cell(line: Line, method: str) -> str:
        fits = line.fits.get(method)
        if not fits or any(fit.error for fit in fits):
            return line.absence(method)
        tuning = fmean(sum(trial["seconds"] for trial in fit.trials) for fit in fits)
        return f"{fmean(fit.cpu_seconds for fit in fits):.2f}" + (f" ({tuning:.1f})" if tuning else "")

    rows = [
        [*_line_cells(comparison, line), *(cell(line, method) for method in comparison.methods)]
        for line in comparison.lines
    ]
    tuned = any(line.trials > 1 for line in comparison.lines)
    note = "In brackets: the seconds spent on tuning, for each outer fold." if tuned else ""
    return Table("CPU seconds for one fit", [*_line_header(comparison), *comparison.methods], rows, note)


def sweep_table(comparison: Comparison, sweep: Sweep, metric: str) -> Table:
    names = [sweep.name(value) for value in sweep.values]
    rows = [
        [*_line_cells(comparison, line), *_score_cells(line, names, metric, tested=False)]
        for line in comparison.lines
    ]
    title = f"{with_arrow(metric)} of {sweep.method}, by {sweep.parameter}"
    return Table(title, [*_line_header(comparison), *sweep.values], rows)


def _line_header(comparison: Comparison) -> list[str]:
    return ["data", *(LEVELS[level] for level in comparison.levels)]


def _line_cells(comparison: Comparison, line: Line) -> list[str]:
    return [line.data, *(f"{line.levels[k]:g}" if k in line.levels else "" for k in comparison.levels)]


def _score_cells(line: Line, methods: Sequence[str], metric: str, tested: bool) -> list[str]:
    gains = line.mean_gains(methods, metric)
    ranked = dict(zip(gains, ranks(np.array(list(gains.values()))), strict=True))
    cells = []
    for method in methods:
        if (scores := line.scores(method, metric)) is None:
            cells.append(line.absence(method))
            continue
        text = with_spread(scores.mean(), scores.std(ddof=1))
        if tested and (lead := line.lead(methods[0], method, metric)) is not None:
            text += _MARKS[outcome(lead)]
        cells.append(Best(text) if len(gains) > 1 and ranked[method] == min(ranked.values()) else text)
    return cells
