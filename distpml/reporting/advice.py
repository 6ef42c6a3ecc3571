"""What matters, what to do next, and how to tell others what was done."""

from collections.abc import Mapping, Sequence
from typing import Any

from distpml.methods.catalog import METHODS
from distpml.reporting.summary import Noise, Summary
from distpml.reporting.wording import against_trivial, blend_shares, more_time, span
from distpml.tables.digits import number
from distpml.tables.words import counted, listed
from distpml.tasks.catalog import TASKS

_WIDE_INTERVAL = 0.5  # of the lead over the trivial answer
_MOST_VIEWS = 8
_SPLITS = {
    "chance": "stratified {}",
    "groups": "{} that kept each group whole",
    "time": "{} forward in time",
    "the user": "{} on predefined folds",
}


def what_matters(summary: Summary) -> list[str]:
    if not (found := summary.explained):
        return []
    if not found.folds:
        later = f" `distpml refit` with --trial {summary.best.number} does so." * (
            summary.best.number is not None
        )
        return [f"The features were not measured, for lack of time or since a fit failed.{later}"]
    if summary.data.features == 1 and found.clear_count == 1 and summary.encoders:
        return []  # an image is all there is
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
        steps.append(f"{aim}, check up to 200 rows with distpml review, and search again.")
    is_vague = (
        estimate
        and trivial
        and (
            estimate.low is None
            or (estimate.high or 0) - estimate.low > _WIDE_INTERVAL * abs(trivial.difference.value)
        )
    )
    if is_vague:
        steps.append("Confirm the score on new rows, with distpml evaluate: these leave much doubt.")
    if noise and noise.routed_rows:
        steps.append(
            f"Automate the sure rows with distpml predict --accuracy {noise.unattended_accuracy:g}, and have "
            "a "
            "person see the rest."
        )
    return steps[:3] or ["Score new rows with distpml predict."]


def methods_paragraph(summary: Summary, views: Sequence[Mapping[str, Any]] = ()) -> str:
    """``views`` are the lines of views.csv."""
    data = summary.data
    estimate = summary.estimate
    splits = summary.splits
    scheme = _SPLITS[splits.drawn_by].format(f"{summary.folds}-fold cross-validation")
    scheme += f", repeated {splits.repeats} times" * (splits.repeats > 1)
    tried = ", ".join(line.method for line in summary.leaderboard) or summary.best.method
    blend = f"a weighted blend of {len(summary.ensemble)} configurations ({blend_shares(summary)})"
    said = [
        f"We used distpml {summary.versions.get('distpml', '')} on {counted(data.rows, 'row')} with "
        f"{counted(data.features, 'input column')}.",
        *_sources(views),
        *_review(summary.noise),
        *(f"Embeddings came from {name} (revision {at[:7]})." for name, at in summary.encoders.items()),
        f"{counted(sum(summary.trials.values()), 'configuration')} of {tried} were compared by "
        f"{summary.metric}, using {scheme}. Scaling, imputation and any weighting or selection of features "
        "were fitted within each training fold.",
        f"The final model was {blend if summary.ensemble else summary.best.method}"
        + (", picked by us after the search." if summary.picked else "."),
    ]
    if used := summary.all_rows:
        if used.learner:
            said[-1] = f"The final model was {used.learner}, trained on {used.trained_rows:,} rows."
        else:
            said[-1] += " It was trained on that sample alone."
        said.insert(-1, f"That comparison used a random sample of {used.sample_rows:,} rows.")
    if estimate:
        held = "predefined test rows" if splits.own_test else "rows held out from the search"
        where = (
            f"{estimate.rows:,} {held}"
            if estimate.source == "holdout"
            else f"{estimate.rows:,} rows by cross-validation"
        )
        where += ", after a correction for selecting the best configuration" * bool(estimate.correction)
        kind = "jackknife" if estimate.measured_on == "checked rows" else "Bayesian bootstrap"
        interval = f" (95% {kind} interval {span(estimate)})" * (estimate.low is not None)
        against = {
            "candidates": " against the given, unverified labels",
            "checked rows": ", as estimated for the true labels from rows checked at random",
        }
        said.append(
            f"Its {summary.assessed_by} was {number(estimate.value)}{interval} on {where}"
            f"{against.get(estimate.measured_on, '')}"
            + (
                f"; {estimate.trivial.answer} scored {number(estimate.trivial.score)}."
                if estimate.trivial
                else "."
            )
        )
    if estimate and (plain := estimate.baseline):
        gap = plain.difference
        said.append(
            f"A plain baseline ({plain.method}, {'tuned' if plain.tuned else 'untuned'}) scored "
            f"{number(plain.score)}"
            + (f"; the difference had a 95% interval of {span(gap)}." if gap.low is not None else ".")
        )
    if summary.explained and summary.explained.folds:
        said.append(
            "Feature importance was the rise in squared error on held-out rows when a column was permuted "
            f"or a word removed, over {counted(summary.explained.folds, 'fold')}, with a Bonferroni "
            "correction for all features."
        )
    return " ".join(said)


def _sources(views: Sequence[Mapping[str, Any]]) -> list[str]:
    gaps = [
        f"{each['view']} in {1 - each['observed_share']:.0%}"
        for each in views
        if each["observed_share"] < 0.995
    ]
    if not gaps:
        return []
    some = ", ".join(gaps[:_MOST_VIEWS]) + ", among others" * (len(gaps) > _MOST_VIEWS)
    return [f"The columns formed {len(views)} views, and rows that lacked some were kept (missing: {some})."]


def _review(noise: Noise | None) -> list[str]:
    if not (noise and noise.checked_rows):
        return []
    use = ", and the models were trained on each label's chance of being true, as learned from those rows"
    return [
        f"The labels of {counted(noise.checked_rows, 'row')} were checked, {noise.random_rows:,} of them "
        f"drawn at random{use * noise.trained_on_chances}."
    ]
