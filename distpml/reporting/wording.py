"""A run's result in plain words, for the terminal and the report alike."""

import re
from collections.abc import Sequence

from distpml.evaluation.risk_checks import CalibrationLine
from distpml.evaluation.subgroups import SubgroupScore
from distpml.evaluation.uncertainty import Interval
from distpml.reporting.summary import AllRows, Baseline, Estimate, GroupScore, Reference, Summary, Trivial
from distpml.tables.digits import number
from distpml.tables.words import counted, listed, quoted
from distpml.tasks.catalog import METRICS, TASKS

_MOST_GROUPS = 10  # that are each named
_ROUNDING = 1e-9
_AGAINST = {
    "truth": "the true labels of",
    "verified rows": "the checked labels of",
    "candidates": "the given labels, false ones included, of",
    "checked rows": "",
    "target": "",
}


def plain(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def with_spread(mean: float, spread: float) -> str:
    return f"{number(mean)} ± {number(round(spread, 3) if abs(mean) >= 0.01 else spread)}"


def span(found: Interval | Estimate | SubgroupScore, signed: bool = False) -> str:
    if found.low is None or found.high is None:
        return "no interval"
    return f"{number(found.low, signed)} to {number(found.high, signed)}"


def verdict(summary: Summary) -> list[str]:
    """What the model is, how good it is, and whether it beats the trivial answer and the plain baseline."""
    estimate = summary.estimate
    metric = summary.assessed_by
    if estimate is None:
        remedy = "Choose another --metric." if summary.splits.own_test else "Raise --holdout."
        return [model_in_words(summary), f"Its {metric} is undefined on the rows kept back. {remedy}"]
    lines = [model_in_words(summary), _score(summary, estimate)]
    if summary.picked and estimate.source == "holdout":
        lines.append("If you compare several refits on these rows, the best one's figures will be too good.")
    if summary.splits.too_small:
        why = "has too few events" if summary.splits.few_events else "is too small"
        lines.append(
            f"The data {why} for a holdout to say much, so all rows were used. For one, give --holdout."
        )
    if estimate.groups:
        lines.append(_groups(estimate.groups))
    lines += by_subgroup(estimate.subgroups)
    lines += [calibration_in_words(line) for line in estimate.calibration if line.is_clearly_off]
    if trivial := estimate.trivial:
        line, is_beaten = against_trivial(metric, estimate.value, trivial)
        lines.insert(len(lines) if is_beaten else 0, line)
    if baseline := estimate.baseline:
        lines.append(_comparison(summary, baseline))
    if (
        summary.out_of_time
        and summary.best.number is not None
        and not summary.is_of_all_rows
        and "no time for" not in lines[-1]
    ):
        lines.append(f"Time ran out before {', '.join(summary.out_of_time)} had a complete trial.")
    if summary.has_equation:
        is_own = not summary.ensemble and summary.best.method == TASKS[summary.task].baseline
        which = "The model is linear" if is_own else "That linear model is within noise of the best"
        lines.append(f"{which}, and equation.csv gives it as an equation.")
    if summary.reference:
        lines.append(_gain(summary, summary.reference))
    if summary.kept_rows:
        lines.append(f"{summary.kept_rows} Share it only with those who may see the data.")
    return lines


def against_trivial(metric: str, score: float, trivial: Trivial) -> tuple[str, bool]:
    """A sentence, and whether the model beats the trivial answer."""
    lead = trivial.difference
    sign = METRICS[metric].sign
    is_ahead = sign * lead.value > _ROUNDING and number(score) != number(trivial.score)
    if is_ahead and not _may_be_zero(lead):
        doubt = "; without an interval, the lead over it may be chance" * (lead.low is None)
        return f"The trivial answer ({trivial.answer}) has {number(trivial.score)}{doubt}.", True
    doubt = " by more than chance" * is_ahead
    return (
        f"The model does not beat the trivial answer{doubt}: its {metric} is {number(score)}, and "
        f"{trivial.answer} has {number(trivial.score)}."
    ), False


def _may_be_zero(difference: Interval) -> bool:
    return (
        difference.low is not None and difference.high is not None and difference.low <= 0 <= difference.high
    )


def blend_shares(summary: Summary) -> str:
    """By method, since several trials may be of one."""
    weights: dict[str, float] = {}
    for member in summary.ensemble:
        weights[member.method] = weights.get(member.method, 0) + member.weight
    shares = {name: int(100 * weight) for name, weight in weights.items()}
    by_remainder = sorted(shares, key=lambda name: shares[name] - 100 * weights[name])
    for name in by_remainder[: 100 - sum(shares.values())]:  # so that they add up to 100
        shares[name] += 1
    return ", ".join(f"{shares[name]}% {name}" for name in sorted(weights, key=lambda n: -weights[n]))


def model_in_words(summary: Summary) -> str:
    words = _of_all_rows(summary, summary.all_rows) if summary.all_rows else _of_trials(summary)
    return f"{words} {more_time(summary)}".strip()


def more_time(summary: Summary) -> str:
    if not (seconds := summary.seconds_needed):
        return ""
    limit = f"{seconds:.0f}s" if seconds <= 120 else f"{seconds / 60:.0f}m"
    aim = "a full fit to all rows" if summary.all_rows else "a cross-validated model of all rows"
    return f"By what this run measured, {aim} takes --time {limit}."


def _of_trials(summary: Summary) -> str:
    best = summary.best
    rows = "all rows but the test rows" if summary.splits.own_test else "all rows"
    if summary.all_rows:
        rows = f"a random sample of {summary.all_rows.sample_rows:,} of the {summary.data.rows:,} rows"
    if summary.ensemble:
        count = len(summary.ensemble)
        return f"The model is a blend of {count} trials ({blend_shares(summary)}), refitted on {rows}."
    if best.number is None:
        settings = "the settings of an unfinished trial" if best.params else "its defaults"
        start = (
            f"Time was too short for a cross-validated model, so the model is {best.method} with {settings}."
        )
        if not (part := summary.subsample):
            return f"{start} It was fitted to {rows}." if summary.all_rows else start
        has_fewer = part.judging_rows and part.judging_rows < part.trained_rows / 2
        judging = (
            f", to {part.judging_rows:,} rows, so it is likely better than its score" if has_fewer else ""
        )
        listed = summary.all_rows.read_rows if summary.all_rows else part.listed_rows
        return (
            f"{start} It was fitted to {part.trained_rows:,} of the {summary.data.rows:,} rows, and is "
            f"judged by one fit alone{judging}. Any lists cover {listed:,} rows."
        )
    trial = f"trial {best.number}" + ", as picked" * summary.picked
    return f"The model is {best.method} ({trial}), refitted on {rows}."


def _of_all_rows(summary: Summary, used: AllRows) -> str:
    if not used.learner:
        why = (
            f"A model of {used.read_rows:,} rows did worse."
            if used.was_compared
            else "It cannot learn in blocks."
        )
        return f"{_of_trials(summary)} {why}"
    total = summary.data.rows
    rows = (
        f"all {total:,} rows"
        if used.trained_rows == total
        else f"{used.trained_rows:,} of the {total:,} rows"
    )
    trees = f", and its trees on {used.tree_rows:,} of them" * (0 < used.tree_rows < used.trained_rows)
    return (
        f"The model is {used.learner}, trained in blocks on {rows}{trees}. The trials and the baseline used "
        f"a random sample of {used.sample_rows:,}."
    )


def _score(summary: Summary, estimate: Estimate) -> str:
    splits = summary.splits
    by_time = summary.splits.drawn_by == "time"
    noun = " ".join(["weighted"] * estimate.weighted + ["test"] * splits.own_test + ["rows"])
    rows = f"{_AGAINST[estimate.measured_on]} {estimate.rows:,} {noun}".strip()
    if estimate.source == "holdout":
        how = "that the search never saw" + ", the latest ones" * (by_time and not splits.own_test)
    elif summary.subsample:
        how = "of one fold"
    else:
        how = "by cross-validation" + " forward in time" * by_time
        how += f", repeated {splits.repeats} times" if splits.repeats > 1 else ""
    if estimate.correction:
        how += f", corrected by {number(estimate.correction, signed=True)} for having been chosen"
    basis = f"measured on {rows} {how}"
    if estimate.measured_on == "checked rows":
        basis = f"on the true labels, as estimated from {rows} {how}, and the rows checked at random"
    start = f"Its {summary.assessed_by} is {number(estimate.value)}"
    if estimate.why_none:
        return f"{start}, {basis}. There is no honest interval: {estimate.why_none}."
    return f"{start} (95% interval {span(estimate)}), {basis}."


def _groups(groups: Sequence[GroupScore]) -> str:
    def said(group: GroupScore) -> str:
        score = "undefined" if group.score is None else number(group.score)
        return f"{quoted(group.name)} {score} ({counted(group.rows, 'row')})"

    scored = sorted(
        (group for group in groups if group.score is not None), key=lambda group: group.score or 0
    )
    if len(groups) <= _MOST_GROUPS or not scored:
        return f"By group: {', '.join(map(said, groups[:_MOST_GROUPS]))}."
    return f"The {len(groups)} groups range from {said(scored[0])} to {said(scored[-1])}."


def calibration_in_words(line: CalibrationLine) -> str:
    slope, intercept = (f"{number(each.value)} ({span(each)})" for each in (line.slope, line.intercept))
    start = "are not well calibrated: they have" if line.is_clearly_off else "have"
    return (
        f"The risks of {line.of} {start} a calibration slope of {slope} and an intercept of {intercept}, "
        "where 1 and 0 are ideal."
    )


def by_subgroup(scores: Sequence[SubgroupScore], most: int | None = _MOST_GROUPS) -> list[str]:
    """A sentence for each column."""

    def said(line: SubgroupScore) -> str:
        score = "undefined" if line.score is None else f"{number(line.score)} ({span(line)})"
        return f"{quoted(line.value)} {score}"

    lines = []
    for column in dict.fromkeys(line.column for line in scores):
        own = [line for line in scores if line.column == column]
        more = f", and {len(own) - most} more in subgroups.csv" if most and len(own) > most else ""
        lines.append(f"By {quoted(column)}: {', '.join(map(said, own[:most]))}{more}.")
    return lines


def _gain(summary: Summary, reference: Reference) -> str:
    lead = reference.difference
    start = f"A model of {listed(reference.views)} alone has {number(reference.score)}. "
    start += f"The difference is {number(lead.value, True)}"
    if lead.low is None:
        return f"{start}, without an interval: {lead.why_none}."
    helps = lead.value * METRICS[summary.assessed_by].sign > 0
    judgement = (
        "no gain is shown"
        if _may_be_zero(lead)
        else f"the other features {'add to it' if helps else 'do harm'}"
    )
    return f"{start} ({span(lead, True)}): {judgement}."


def baseline_name(summary: Summary, baseline: Baseline) -> str:
    """A method's first trial has its defaults."""
    trials = sum(line.trials for line in summary.leaderboard if line.method == baseline.method)
    return f"{baseline.method}, {'tuned' if baseline.tuned and trials > 1 else 'with its defaults'}"


def _comparison(summary: Summary, baseline: Baseline) -> str:
    if (
        not summary.ensemble
        and not summary.is_of_all_rows
        and summary.best.method == baseline.method
        and baseline.tuned
        and not summary.picked
    ):
        late = [name for name in (*summary.out_of_time, *summary.too_costly) if name != baseline.method]
        if late:
            return (
                f"That is the plain baseline. There was no time for {', '.join(late)}, which may do better."
            )
        return "That is the plain baseline: nothing else that was tried did better."
    lead = baseline.difference
    name = baseline_name(summary, baseline)
    own = baseline.metrics.get(summary.assessed_by, baseline.score)
    corrected = ", corrected in the same way" * (number(own) != number(baseline.score))
    start = f"The plain baseline ({name}) has {number(baseline.score)}{corrected}."
    start += f" The difference is {number(lead.value, True)}"
    if summary.estimate and summary.estimate.correction:
        start += " after that correction"
    if lead.low is None:
        return f"{start}, which may be chance."
    is_better = lead.value * METRICS[summary.assessed_by].sign > 0
    judgement = f"the {'model' if is_better else 'baseline'} is better"
    return f"{start} ({span(lead, True)}): {'too close to call' if _may_be_zero(lead) else judgement}."
