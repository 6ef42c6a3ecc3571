"""What a person decides on: what is predicted, how often that is right, and against what."""

from collections.abc import Mapping

from distpml.reporting.paper import outcome_in_words
from distpml.reporting.summary import Estimate, Summary
from distpml.reporting.wording import against_trivial
from distpml.tables.digits import digits
from distpml.tables.words import counted
from distpml.tasks.catalog import CLASSES, LABELS, NUMBERS, SURVIVAL


def headline(summary: Summary) -> list[str]:
    """Up to three sentences, the weightiest first."""
    estimate = summary.estimate
    if estimate is None:
        return ["The model could not be scored on the rows that were kept back."]
    trivial = estimate.trivial
    how_often = _how_often(summary, estimate)
    basis = _basis(estimate)
    if trivial and not against_trivial(summary.assessed_by, estimate.value, trivial)[1]:
        return [f"The model is not clearly better than {trivial.answer}.", " ".join(how_often), basis]
    return [*how_often[:1], " ".join(how_often[1:]), basis] if how_often[1:] else [*how_often, basis]


def what_is_predicted(summary: Summary) -> list[str]:
    return [f"The model predicts {outcome}."] if (outcome := outcome_in_words(summary)) else []


def _how_often(summary: Summary, estimate: Estimate) -> list[str]:
    """The model's figure, and then the trivial answer's. The search's own metric is the corrected one."""
    metrics = {**estimate.metrics, summary.assessed_by: estimate.value}
    trivial = estimate.trivial
    theirs = trivial.metrics if trivial else {}
    answer = trivial.answer[0].upper() + trivial.answer[1:] if trivial else ""
    outcome = summary.data.outcome
    if summary.task == SURVIVAL and "c_index" in metrics:
        return _of_pairs(metrics["c_index"], "has the event first")
    is_ranked = summary.task == CLASSES and "auc" in metrics and summary.assessed_by != "accuracy"
    if is_ranked and outcome and outcome.event:
        return _of_pairs(metrics["auc"], f"is {outcome.event!r}, where only one of the two is")
    if summary.task == NUMBERS and "mae" in metrics:
        rival = [f"{answer} is off by {digits(theirs['mae'], 3)}."] if "mae" in theirs else []
        is_flattered = bool(estimate.correction) and summary.assessed_by != "mae"
        caveat = [
            "The first figure is a little flattered, since the same rows chose the model."
        ] * is_flattered
        return [f"Its answer is off by {digits(metrics['mae'], 3)} on average.", *rival, *caveat]
    if summary.task == LABELS and (sentences := _of_labels(estimate, metrics, theirs, answer)):
        return sentences
    if "accuracy" in metrics:
        rival = [f"{answer} is right in {_of_100(theirs['accuracy'])}."] if "accuracy" in theirs else []
        return [f"It gives the right class to {_of_100(metrics['accuracy'])} rows.", *rival]
    return [f"Its {summary.assessed_by} is {digits(estimate.value, 3)}."]


def _of_pairs(share: float, which: str) -> list[str]:
    return [
        f"In {_of_100(share)} pairs of rows, it gives the higher risk to the one that {which}.",
        "A coin would do so in 50.",
    ]


def _of_labels(
    estimate: Estimate, metrics: Mapping[str, float], theirs: Mapping[str, float], answer: str
) -> list[str]:
    sentences = []
    # After a review, agreeing with the given labels says little: many are known to be wrong.
    if estimate.wholly_right is not None and estimate.measured_on != "checked rows":
        which = (
            "the labels that they were given" if estimate.measured_on == "candidates" else "their true labels"
        )
        sentences.append(f"{_of_100(estimate.wholly_right)} rows get exactly {which}.")
    if "one_error" in metrics:
        sentences.append(
            f"The label that it ranks first is right in {_of_100(1 - metrics['one_error'])} rows."
        )
        if "one_error" in theirs:
            sentences.append(f"{answer} gets that right in {_of_100(1 - theirs['one_error'])}.")
    return sentences


def _basis(estimate: Estimate) -> str:
    rows = counted(estimate.rows, "row")
    where = (
        f"{rows} that the search never saw"
        if estimate.source == "holdout"
        else f"{rows}, by cross-validation"
    )
    if estimate.measured_on == "checked rows":
        return (
            f"This is estimated for the true labels of {where}. Do not compare it with an earlier score on "
            "the given labels."
        )
    doubt = " Wrong labels count as right here." * (estimate.measured_on == "candidates")
    return f"This was measured on {where}.{doubt}"


def _of_100(share: float) -> str:
    """Only a perfect model gets 100."""
    return f"{min(round(100 * share), 100 if share >= 1 else 99)} of 100"
