"""A run as one HTML page, with no script and nothing to fetch."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from math import isclose, isfinite
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from distpml.reporting.advice import next_steps, what_matters
from distpml.reporting.charts import Axis, axis_over, history
from distpml.reporting.figures import Figure, bars, calibration_plot, plot
from distpml.reporting.headline import headline, what_is_predicted
from distpml.reporting.importance import importances
from distpml.reporting.noise_wording import noise_verdict
from distpml.reporting.paper import method_meanings, methods_paragraph, tripod_items
from distpml.reporting.summary import Leader, Summary
from distpml.reporting.wording import against_trivial, baseline_name, plain, span, verdict, with_spread
from distpml.tables.digits import digits, number
from distpml.tables.words import plural
from distpml.tasks.catalog import METRICS, TASKS
from distpml.tasks.categorical import Categorical

MOST_SUSPECTS = 50
_COLOURS = 6  # further methods are grey
_MOST_ERRORS = 5

Rows = Sequence[Mapping[str, Any]]
_offered: ContextVar[dict[str, str]] = ContextVar("offered")


@dataclass(frozen=True)
class StoredRun:
    """The content of a run folder's files. One that is not there is empty."""

    summary: Summary
    details: Mapping[str, Any]
    trials: Rows
    views: Rows
    suspects: Rows
    forgotten: Rows = ()
    features: Rows = ()
    features_by_output: Rows = ()
    cohort: Rows = ()
    equation: Rows = ()


def render_with_figures(run: StoredRun) -> tuple[str, dict[str, str]]:
    """The page, and the SVG of each figure that it offers for saving, by name."""
    figures: dict[str, str] = {}
    token = _offered.set(figures)
    try:
        return _render(run), figures
    finally:
        _offered.reset(token)


def _offer(figure: Figure, name: str) -> str:
    """The address from which the page saves the figure."""
    _offered.get()[name] = svg = figure.file
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _render(run: StoredRun) -> str:
    summary = run.summary
    places = {line.method: place for place, line in enumerate(summary.leaderboard)}
    scored = [line for line in summary.leaderboard if isinstance(line, Leader)]
    found = importances(run.trials, summary.higher_is_better)
    errors = Counter((trial["method"], trial["error"]) for trial in run.trials if trial["state"] == "failed")
    task = TASKS[summary.task]
    page = _templates().get_template("page.html")
    return plain(
        page.render(
            **vars(run),
            task=task,
            is_categorical=isinstance(task, Categorical),
            outputs_noun=plural(task.output_noun),
            meanings={name: metric.meaning for name, metric in METRICS.items()},
            verdict=verdict(summary),
            noise_verdict=noise_verdict(summary),
            matters=what_matters(summary),
            next_steps=next_steps(summary),
            methods=methods_paragraph(summary, run.views),
            method_meanings=method_meanings(summary),
            tripod=tripod_items(summary, run.views, run.details),
            predicted=what_is_predicted(summary),
            headline=headline(summary),
            baseline_name=baseline_name,
            is_useful=bool(
                (e := summary.estimate)
                and (not e.trivial or against_trivial(summary.assessed_by, e.value, e.trivial)[1])
            ),
            colours={method: place for method, place in places.items() if place < _COLOURS},
            board=axis_over(line.cv_score + side * line.cv_std for line in scored for side in (-1, 1)),
            history=history(run.trials, summary.higher_is_better),
            importances=sorted(found, key=lambda each: places.get(each.method, len(places))),
            errors=errors.most_common(_MOST_ERRORS),
            weights_are_losses=_weights_are_losses(run.views),
        )
    )


def _weights_are_losses(views: Rows) -> bool:
    """Whether views.csv has shares of what is lost, for want of weights of the model's own."""
    lost = [max(view["loss_without"] or 0, 0) for view in views]
    shares = [loss / sum(lost) if any(lost) else 1 / len(lost) for loss in lost]
    return all(isclose(view["weight"] or 0, share) for view, share in zip(views, shares, strict=True))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates") / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": _number, "counted": _counted, "name": _name, "setting": _setting}
    templates.globals |= {
        "axis_over": axis_over,
        "span": span,
        "plot": plot,
        "zip": lambda *columns: list(zip(*columns, strict=True)),
        "bars": bars,
        "offer": _offer,
        "calibration_plot": calibration_plot,
        "Axis": Axis,
        "unit": Axis(-0.02, 1.02),
        "with_spread": with_spread,
    }
    return templates


def _number(value: float | None, signed: bool = False) -> str:
    return number(value, signed) if value is not None and isfinite(value) else "–"


def _counted(amount: int, noun: str = "") -> str:
    return f"{amount:,} {noun}{'s' if noun and amount != 1 else ''}".strip()


def _name(text: str) -> Markup:
    """Isolated, so that a right-to-left name does not reorder the words around it."""
    return Markup("<bdi>{}</bdi>").format(text)


def _setting(value: Any) -> str:
    return digits(value, 3) if isinstance(value, float) else str(value)
