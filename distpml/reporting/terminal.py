"""Results on stdout, as plain aligned text."""

from collections.abc import Mapping, Sequence
from typing import Any

from distpml.reporting.summary import FailedMethod, Leader, Summary
from distpml.reporting.wording import plain, with_spread
from distpml.tables.words import counted

_SCORED_ON = {
    "target": "",
    "candidates": " on the given labels",
    "verified rows": " on the checked rows",
    "likely labels": " on the labels that the checked rows make likely",
}


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [[plain(str(cell)) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def leaderboard(summary: Summary) -> str:
    """Each method's best trial."""
    against = _SCORED_ON[summary.cv_measured_on]
    counts = ", ".join(f"{count} {state}" for state, count in summary.trials.items() if count)
    folds = counted(summary.folds, "fold") + f", {summary.splits.repeats} times" * (
        summary.splits.repeats > 1
    )
    title = f"{summary.metric}{against}, over {folds} (trials: {counts or 'none'})"
    rows = [_row(line, summary) for line in summary.leaderboard]
    return f"{title}\n\n{table(('method', 'best', 'trials', 'seconds', 'parameters'), rows)}"


def _row(line: Leader | FailedMethod, summary: Summary) -> tuple[object, ...]:
    if isinstance(line, Leader):
        best = with_spread(line.cv_score, line.cv_std)
        remark = _params(line.params)
    elif line.method in summary.behind:
        best, remark = "stopped", "fell behind on its first fold"
    else:
        best = "unfinished" if line.method in summary.out_of_time else "failed"
        remark = line.error.partition("\n")[0]
    return line.method, best, line.trials, f"{line.seconds:.1f}", remark


def _params(params: Mapping[str, Any]) -> str:
    return " ".join(
        f"{name}={f'{value:.3g}' if isinstance(value, float) else value}" for name, value in params.items()
    )
