"""How to tell others what was done: a methods paragraph, and the items of TRIPOD+AI."""

from collections.abc import Mapping, Sequence
from typing import Any

from distpml.methods.catalog import METHODS
from distpml.reporting.summary import Estimate, Noise, Summary
from distpml.reporting.wording import baseline_name, blend_shares, calibration_in_words, span
from distpml.tables.digits import digits, number
from distpml.tables.words import counted, listed, quoted
from distpml.tasks.catalog import CLASSES, NUMBERS, SURVIVAL, TASKS

Views = Sequence[Mapping[str, Any]]  # the lines of views.csv
_MOST_EXCLUDED = 20
_MOST_VIEWS = 8
_SPLITS = {
    "chance": "stratified {}",
    "groups": "{} that kept each group whole",
    "time": "{} forward in time",
    "the user": "{} on predefined folds",
}


def outcome_in_words(summary: Summary) -> str:
    """To follow "The model predicts". Empty for a run of an earlier release."""
    if not (outcome := summary.data.outcome):
        return ""
    name = listed(outcome.columns, 3) or "the target"
    if summary.task == SURVIVAL and len(outcome.columns) == 2:
        duration, event = map(quoted, outcome.columns)
        value = f" is {quoted(outcome.event)}" * bool(outcome.event)
        return f"the time ({duration}) until the event ({event}{value})"
    if outcome.event:
        return f"whether {name} is {quoted(outcome.event)}"
    if summary.task in (NUMBERS, SURVIVAL):
        return name
    outputs = counted(outcome.outputs, TASKS[summary.task].output_noun)
    return f"{outputs}: {name}" if len(outcome.columns) > 1 else f"{name}, which has {outputs}"


def methods_paragraph(summary: Summary, views: Views = ()) -> str:
    parts = (_data, _outcome, _exclusions, _preparation, _search, _final_model, _results, _importance)
    said = [part(summary) for part in parts]
    said.insert(3, _gaps(summary, views))
    return " ".join(filter(None, said))


def method_meanings(summary: Summary) -> dict[str, str]:
    """Of the built-in methods that the paragraph names."""
    return {
        line.method: METHODS[line.method].summary for line in summary.leaderboard if line.method in METHODS
    }


def tripod_items(summary: Summary, views: Views, details: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """The items on methods and results, by number. A run of labels has none."""
    if summary.task not in (CLASSES, NUMBERS, SURVIVAL) or not (outcome := summary.data.outcome):
        return []
    estimate = summary.estimate
    times = ", ".join(f"{horizon:g}" for horizon in outcome.horizons)
    outputs = {CLASSES: "a probability for each class", SURVIVAL: f"the risk of the event by {times}"}
    weighs = any("class_weight_power" in trial.params for trial in (summary.best, *summary.ensemble))
    calibration = ", and calibration by a plot with its slope and intercept"
    curve = " Clinical use was judged by a decision curve." * bool(details.get("decisions"))
    by_group = estimate and estimate.groups
    subgroups = f"Scores are given for each value of {listed(summary.subgroup_columns)}."
    items = [
        (
            "5, 6",
            "Source and participants",
            "Add the source, dates, setting and eligibility: only you know them.",
        ),
        ("7", "Data preparation", _preparation(summary)),
        ("8a", "Outcome", f"{_outcome(summary)} Add how and when it was assessed."),
        ("9a", "Predictors", f"{counted(summary.data.features, 'column')} went in. {_exclusions(summary)}"),
        ("10, 21", "Sample size", f"{_data(summary)} Add how that size was arrived at."),
        ("11", "Missing data", _gaps(summary, views) or "No number or view was missing."),
        ("12a, 12c", "Model building", f"{_search(summary)} {_final_model(summary)}"),
        ("12d, 23b", "Clusters", "groups.csv has the score in each." if by_group else "None were compared."),
        ("12e", "Measures", f"Performance was measured by {summary.assessed_by}{calibration}.{curve}"),
        (
            "13",
            "Class imbalance",
            "No rows were resampled." + " Class weights moved the cut, and not the probabilities." * weighs,
        ),
        ("14", "Fairness", subgroups if summary.subgroup_columns else "Not examined: --subgroup does so."),
        ("15", "Model output", f"The model gives {outputs.get(TASKS[summary.task], 'a number')}."),
        ("20b", "Characteristics", "cohort.csv has them, where the data is a table."),
        (
            "22",
            "Model specification",
            "The folder model/ holds the model." + " equation.csv has a linear one." * summary.has_equation,
        ),
        ("23a", "Performance", _results(summary)),
    ]
    return [item for item in items if item[0] != "13" or summary.task == CLASSES]


def _data(summary: Summary) -> str:
    data = summary.data
    events = data.outcome and data.outcome.events
    return (
        f"We used distpml {summary.versions.get('distpml', '')} on {counted(data.rows, 'row')} with "
        f"{counted(data.features, 'input column')}" + (f" and {counted(events, 'event')}." if events else ".")
    )


def _outcome(summary: Summary) -> str:
    if not (outcome := summary.data.outcome):
        return ""
    said = f"The outcome was {outcome_in_words(summary)}."
    if summary.task == SURVIVAL:
        median = outcome.median_follow_up
        follow_up = (
            f", and the median follow-up was {digits(median, 4)} (reverse Kaplan–Meier)" if median else ""
        )
        said += f" {summary.data.rows - (outcome.events or 0):,} times were censored{follow_up}."
        said += f" Risks were given at {', '.join(f'{time:g}' for time in outcome.horizons)}."
        said += " Cox models handled ties by Breslow's method."
    return said


def _exclusions(summary: Summary) -> str:
    excluded = summary.data.excluded
    said = "The column {} was excluded." if len(excluded) == 1 else "The columns {} were excluded."
    return said.format(listed(excluded, _MOST_EXCLUDED)) * bool(excluded)


def _gaps(summary: Summary, views: Views) -> str:
    rows = summary.data.incomplete_rows
    kept = f"Values were missing in {counted(rows or 0, 'row')}, of which none was dropped." * bool(rows)
    return " ".join(filter(None, [kept, *_sources(views)]))


def _preparation(summary: Summary) -> str:
    said = [
        *_review(summary.noise),
        *(f"Embeddings came from {name} (revision {at[:7]})." for name, at in summary.encoders.items()),
        "Scaling, imputation and any weighting or selection of features were fitted within each training "
        "fold.",
    ]
    return " ".join(said)


def _search(summary: Summary) -> str:
    splits = summary.splits
    scheme = _SPLITS[splits.drawn_by].format(f"{summary.folds}-fold cross-validation")
    if splits.drawn_by == "groups" and summary.data.group_column:
        scheme += f" (by {quoted(summary.data.group_column)})"
    scheme += f", repeated {splits.repeats} times" * (splits.repeats > 1)
    tried = ", ".join(line.method for line in summary.leaderboard) or summary.best.method
    used = summary.all_rows
    return (
        f"{counted(sum(summary.trials.values()), 'configuration')} of {tried} were compared by "
        f"{summary.metric}, using {scheme}."
        + (f" That comparison used a random sample of {used.sample_rows:,} rows." if used else "")
    )


def _final_model(summary: Summary) -> str:
    used = summary.all_rows
    if used and used.learner:
        return f"The final model was {used.learner}, trained on {used.trained_rows:,} rows."
    blend = f"a weighted blend of {len(summary.ensemble)} configurations ({blend_shares(summary)})"
    return (
        f"The final model was {blend if summary.ensemble else summary.best.method}"
        + (", picked by us after the search." if summary.picked else ".")
        + " It was trained on that sample alone." * bool(used)
    )


def _results(summary: Summary) -> str:
    if not (estimate := summary.estimate):
        return ""
    said = [_score(summary, estimate)]
    rivals = []
    if plain := estimate.baseline:
        name = f"A plain baseline ({baseline_name(summary, plain)})"
        rivals.append((name, plain.score, plain.difference))
    if reference := summary.reference:
        name = f"A model of {listed(reference.views)} alone, searched in the same way,"
        rivals.append((name, reference.score, reference.difference))
    for name, score, gap in rivals:
        doubt = f", with a 95% interval of {span(gap)}" * (gap.low is not None)
        said.append(f"{name} scored {number(score)}; the difference was {number(gap.value, True)}{doubt}.")
    said += map(calibration_in_words, estimate.calibration)
    return " ".join(said)


def _score(summary: Summary, estimate: Estimate) -> str:
    held = "predefined test rows" if summary.splits.own_test else "rows held out from the search"
    where = f"{estimate.rows:,} {held if estimate.source == 'holdout' else 'rows by cross-validation'}"
    where += f" ({counted(estimate.events, 'event')})" if estimate.events else ""
    if estimate.correction:
        where += ", after correcting for the optimism that is expected of the best of many configurations"
    kind = "jackknife" if estimate.measured_on == "checked rows" else "Bayesian bootstrap"
    interval = f" (95% {kind} interval {span(estimate)})" * (estimate.low is not None)
    against = {
        "candidates": " against the given labels, which nobody had checked",
        "checked rows": ", as estimated for the true labels from rows checked at random",
    }
    trivial = estimate.trivial
    return (
        f"Its {summary.assessed_by} was {number(estimate.value)}{interval} on {where}"
        f"{against.get(estimate.measured_on, '')}"
        + (f"; {trivial.answer} scored {number(trivial.score)}." if trivial else ".")
    )


def _importance(summary: Summary) -> str:
    if not (summary.explained and summary.explained.folds):
        return ""
    return (
        "Feature importance was the rise in squared error on held-out rows when a column was permuted "
        f"{'or a word removed, ' * summary.data.has_text}over {counted(summary.explained.folds, 'fold')}, "
        "with a Bonferroni correction for all features."
    )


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
