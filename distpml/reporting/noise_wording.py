"""What a run learned about its labels, and what it could not, in plain words."""

from distpml.evaluation.uncertainty import Interval
from distpml.noise.review import FEWEST_ROWS
from distpml.reporting.summary import Noise, Outlook, Summary
from distpml.reporting.wording import against_trivial, span
from distpml.tables.digits import number
from distpml.tables.words import counted
from distpml.tasks.catalog import TASKS
from distpml.tasks.categorical import Categorical


def noise_verdict(summary: Summary) -> list[str]:
    noise = summary.noise
    task = TASKS[summary.task]
    if noise is None or not isinstance(task, Categorical):
        return []
    picks_one = task.picks_one
    lines = []
    if noise.false_share is not None:
        lines += _measured(summary, noise, noise.false_share)
    elif not noise.doubted:
        lines.append("Nothing speaks against the given classes, so they are taken as recorded.")
    elif noise.score:
        lines.append(
            f"How often the given labels are wrong is not measured yet: that takes {FEWEST_ROWS} random rows "
            "that had labels, and these came from the pool."
        )
    elif noise.verified_rows < summary.data.rows:
        lines += _unmeasured(summary, noise, "classes" if picks_one else "labels")
    if noise.outlook:
        lines.append(outlook_in_words(noise.outlook))
    estimate = summary.estimate
    if (
        estimate
        and estimate.trivial
        and not against_trivial(summary.assessed_by, estimate.value, estimate.trivial)[1]
    ):
        return lines  # always giving a very common answer is precise too
    return [*lines, *_unattended(noise, picks_one), *_stored_precision(summary, noise)]


def outlook_in_words(outlook: Outlook) -> str:
    advice = "Labelling more is worth it" if outlook.is_worth_it else "Labelling more would change little"
    rows = counted(outlook.unlabelled_rows, "unlabelled row")
    rows = f"{outlook.rows:,} of the {rows}" if outlook.rows < outlook.unlabelled_rows else f"the {rows}"
    gain = f"about {outlook.gain:.3f}" if outlook.gain >= 0.001 else "next to nothing"
    return f"{advice}: by the learning curve, {rows} should add {gain} to its {outlook.metric}."


def _measured(summary: Summary, noise: Noise, false_share: Interval) -> list[str]:
    basis = f"By {noise.checked_rows:,} checked rows, {noise.random_rows:,} of them random,"
    if noise.forgotten_share is None:
        noun = "candidates" if TASKS[summary.task].has_candidates else "given classes"
        lines = [f"{basis} {_share(false_share)} of the {noun} are wrong."]
        errors = f"wrong {noun}"
    else:
        errors = "false or forgotten labels"
        lines = [
            f"{basis} {_share(false_share)} of the given labels are false, "
            f"and {_share(noise.forgotten_share)} of the true ones were forgotten."
        ]
    if noise.score and summary.estimate and summary.estimate.measured_on != "checked rows":
        score = f"{number(noise.score.value)} ({span(noise.score)})"
        lines.append(f"Those rows alone put its {summary.assessed_by} at {score}.")
    if noise.verified_rows == summary.data.rows or not noise.doubted:
        return lines
    outlook = "looks worth it" if noise.worth_checking else "would change little"
    left = f"{noise.errors_left or 0:,.0f} {errors} are left"
    return [
        *lines,
        f"About {left}." if noise.outlook else f"More checking {outlook}: about {left}.",
    ]


def _unmeasured(summary: Summary, noise: Noise, noun: str) -> list[str]:
    lines = []
    if noise.verified_score is not None:
        lines.append(
            f"On {noise.verified_rows:,} rows marked by --verified, its {summary.assessed_by} is "
            f"{number(noise.verified_score)}. That has no interval, and may be far off: "
            "they may not be a random sample."
        )
    if noise.verified_rows and not noise.chances:
        use = "to discount the labels of the others" if noise.trained_on_chances else "only as exact rows"
        lines.append(f"The marked rows were used {use}.")
    lack = "With no rows checked at random"
    if noise.random_rows >= FEWEST_ROWS:
        lack = "With so many different labels"
    elif noise.random_rows:
        lack = f"With {noise.random_rows:,} rows checked at random, of the {FEWEST_ROWS} that it takes"
    unknown = "how many of them are wrong"
    if summary.estimate and summary.estimate.measured_on != "truth":
        unknown += ", or how good the model is on the true ones"
    kind = "are chances" if noise.chances else "only rank, and are not chances"
    return [
        *lines,
        f"{lack}, the given {noun} cannot tell {unknown}. The confidences in the lists {kind}.",
    ]


def _unattended(noise: Noise, picks_one: bool) -> list[str]:
    if noise.unattended_accuracy is None:
        return []
    right = f"{noise.unattended_accuracy:.0%} of them {'' if picks_one else 'wholly '}right"
    if noise.unattended_rows is None:
        return [f"No rows are sure enough to go without a person's check, if you need {right}."]
    verb = "classified" if picks_one else "labelled"
    return [
        f"Against {noise.precision_measured_on}, {noise.unattended_rows:.0%} of the rows can be {verb} "
        f"unattended, with at least {right}."
    ]


def _stored_precision(summary: Summary, noise: Noise) -> list[str]:
    if not (precision := summary.promised.get("precision")):
        return []
    if noise.answered_rows is None:
        return [f"No cut can promise a precision of {precision:g}, so the model keeps its own cut."]
    return [
        f"The model answers at a precision of {precision:g}, which gives {noise.answered_rows:.0%} of the "
        "rows an answer."
    ]


def _share(share: Interval) -> str:
    return f"{share.value:.0%} ({share.low:.0%} to {share.high:.0%})"
