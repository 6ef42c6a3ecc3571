"""A run's result in plain words, for the terminal and the report alike."""

import re
from dataclasses import astuple

from distpml.reporting.summary import Baseline, Summary

_AGAINST = {
    "truth": "the true labels of",
    "verified rows": "the verified labels of",
    "candidates": "the candidate labels, false ones included, of",
    "checked rows": "",
    "target": "",
}


def plain(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def number(value: float, signed: bool = False) -> str:
    """Three decimals, or four digits where decimals would say too much or nothing."""
    digits = ".3f" if 5e-4 <= abs(value) < 100 or value == 0 else ".4g"
    return f"{value:{'+' if signed else ''}{digits}}"


def with_spread(mean: float, spread: float) -> str:
    return f"{number(mean)} ± {number(round(spread, 3) if abs(mean) >= 0.01 else spread)}"


def verdict(summary: Summary) -> list[str]:
    """What the model is, how good it is, and whether it beats the plain baseline."""
    best, estimate = summary.best, summary.estimate
    if summary.ensemble:
        parts = ", ".join(f"{member.weight:.0%} {member.method}" for member in summary.ensemble)
        lines = [f"The model is a blend of {len(summary.ensemble)} trials ({parts}), refitted on all rows."]
    elif best.number is None:
        lines = [f"No trial finished in time, so the model is {best.method} with its defaults."]
    else:
        lines = [f"The model is {best.method} (trial {best.number}), refitted on all rows."]
    if estimate is None:
        return [*lines, f"Its {summary.metric} is undefined on the rows kept back. Raise --holdout."]

    rows = f"{_AGAINST[estimate.measured_on]} {estimate.rows:,} rows".strip()
    how = "that the search never saw" if estimate.source == "holdout" else "by cross-validation"
    if estimate.correction:
        how += f", corrected by {number(estimate.correction, signed=True)} for having been chosen"
    interval = f"95% interval {number(estimate.low)} to {number(estimate.high)}"
    basis = f"measured on {rows} {how}"
    if estimate.measured_on == "checked rows":
        basis = f"on the true labels, as estimated from {rows} {how}, and the rows checked at random"
    lines.append(f"Its {summary.metric} is {number(estimate.value)} ({interval}), {basis}.")
    if baseline := estimate.baseline:
        lines.append(_comparison(summary, baseline))
    return lines


def _comparison(summary: Summary, baseline: Baseline) -> str:
    if not summary.ensemble and summary.best.method == baseline.method and baseline.tuned:
        return "That is the plain baseline: nothing else that was tried did better."
    value, low, high = astuple(baseline.difference)
    if low <= 0 <= high:
        judgement = "too close to call"
    else:
        judgement = (
            "the model is better" if (value > 0) == summary.higher_is_better else "the baseline is better"
        )
    name = f"{baseline.method}, {'tuned' if baseline.tuned else 'with its defaults'}"
    difference = f"{number(value, signed=True)} ({number(low, signed=True)} to {number(high, signed=True)})"
    score = number(baseline.score)
    return f"The plain baseline ({name}) has {score}. The difference is {difference}: {judgement}."
