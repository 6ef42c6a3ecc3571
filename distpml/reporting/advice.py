"""What matters, and what to do next."""

from distpml.methods.catalog import METHODS
from distpml.reporting.summary import Summary
from distpml.reporting.wording import against_trivial, more_time
from distpml.tables.words import listed
from distpml.tasks.catalog import TASKS

_WIDE_INTERVAL = 0.5  # of the lead over the trivial answer
_USUAL_REVIEW = 200  # rows


def what_matters(summary: Summary) -> list[str]:
    if not (found := summary.explained):
        return []
    alone = [f"On their own, these go with the answer beyond chance: {listed(found.alone, 5)}."] * bool(
        found.alone
    )
    if not found.folds and (method := METHODS.get(summary.best.method)) and method.tunes_encoder:
        return ["The features were not measured: that cannot be done for a fine-tuned encoder.", *alone]
    if not found.folds:
        later = f" `distpml refit` with --trial {summary.best.number} does so." * (
            summary.best.number is not None
        )
        return [f"The features were not measured, for lack of time or since a fit failed.{later}", *alone]
    if summary.data.features == 1 and found.clear_count == 1 and summary.encoders:
        return []  # an image is all there is
    if not found.clear and found.folds < found.planned_folds:
        measured = f"only {found.folds} of {found.planned_folds} folds"
        return [
            *alone,
            f"Time allowed measuring the features on {measured}, too few to say which the model needs.",
        ]
    if not found.clear and alone:
        return [
            *alone,
            "The model's error does not clearly rise without any one feature, so others may stand in.",
        ]
    if not found.clear and summary.splits.drawn_by == "groups":
        test = "That test counts groups, not rows, and seldom passes with few of them"
        return [f"No single feature stands out from chance. {test}; features.csv still ranks the features."]
    if not found.clear:
        suits_lasso = TASKS[summary.task].learned_as in METHODS["lasso"].estimators
        lasso = (
            " Where many share the work, --method lasso picks a few; report that as a second analysis."
            * (suits_lasso and not summary.best.method.endswith("lasso"))
        )
        return [f"No single feature stands out from chance.{lasso}"]
    more = f" and {found.clear_count - len(found.clear):,} more" * (found.clear_count > len(found.clear))
    return [f"The features that matter beyond chance: {listed(found.clear, 5)}{more}."]


def next_steps(summary: Summary) -> list[str]:
    """The most pressing first."""
    estimate = summary.estimate
    noise = summary.noise
    steps = []
    trivial = estimate and estimate.trivial
    if estimate and trivial and not against_trivial(summary.assessed_by, estimate.value, trivial)[1]:
        return ["Do not rely on this model. Try more rows, other features, or a metric for rare cases."]
    if summary.seconds_needed or (summary.best.number is None and not summary.is_of_all_rows):
        steps.append(f"Search again with more time. {more_time(summary)}".strip())
    if any("--ignore" in warning for warning in summary.data.warnings):
        steps.append("Look into the warnings on the data first: a column may give the answer away.")
    if noise and noise.outlook and noise.outlook.is_worth_it:
        steps.append(f"Label {noise.outlook.rows:,} more rows with distpml review, and search again.")
    elif noise and noise.worth_checking:
        aim = "To mend more of the labels" if noise.false_share else "To learn how many labels are wrong"
        rows = (
            f"up to {_USUAL_REVIEW} rows"
            if summary.data.rows - noise.verified_rows > _USUAL_REVIEW
            else "the rows"
        )
        steps.append(f"{aim}, check {rows} with distpml review, and search again.")
    is_vague = (
        estimate
        and trivial
        and (
            estimate.low is None
            or (estimate.high or 0) - estimate.low > _WIDE_INTERVAL * abs(trivial.difference.value)
        )
    )
    if is_vague:
        steps.append("Confirm the score on new rows, with distpml evaluate: its interval is wide.")
    if noise and noise.routed_rows:
        steps.append(
            f"Automate the sure rows with distpml predict --accuracy {noise.unattended_accuracy:g}, and have "
            "a person see the rest."
        )
    return steps[:3] or ["Score new rows with distpml predict."]
