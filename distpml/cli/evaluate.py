"""Score a run's model on rows whose labels or target are known, and that it has not seen."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from distpml.cli.data_options import (
    HORIZON,
    SPLITS,
    SUBGROUP,
    add_format_options,
    add_label_options,
    format_keywords,
)
from distpml.cli.on_ray import add_ray_options, blocks_on_ray, is_ray_asked
from distpml.cli.run_options import add_encoder_source, add_tracking_uri, encoder_source

if TYPE_CHECKING:
    from distpml.inference.evaluate import Evaluation

_EXAMPLES = """examples:
  distpml evaluate runs/photos-1a2b3c4d checked_photos.csv
  distpml evaluate runs/relapse blood=blood.csv scan=scan.csv outcome.csv --json"""
_ROLES = {
    "labels": "COLS",
    "target": "COL",
    "duration": "COL",
    "event": "COL[=VALUE]",
    "truth": "COLS",
    "id": "COL",
    "group": "COL",
    "weight": "COL",
    "annotator": "COL",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN DATA… [options]"
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="RUN", help="a run folder or an MLflow model URI")
    add("data", metavar="DATA", nargs="+", help="the rows, with their labels or target")
    add(
        "--test-where",
        action="append",
        default=[],
        metavar="COL=VALUE",
        help="score only these rows; repeat it",
    )
    add("--known-groups", **SPLITS.flags["--known-groups"])
    add("--subgroup", **SUBGROUP)
    add("--horizon", **HORIZON, default=[])
    add("--json", action="store_true", help="print JSON, for programs")
    add("--trust", action="store_true", help="load the model even if that may run code stored in it")
    add_ray_options(parser)
    add_tracking_uri(parser)
    add_encoder_source(parser)
    add = parser.add_argument_group(
        "what the columns are", "Needed only where they differ from the search's."
    ).add_argument
    for role, metavar in _ROLES.items():
        add(f"--{role}", metavar=metavar)
    add_label_options(add)
    add_format_options(parser)


def run(args: argparse.Namespace) -> None:
    with blocks_on_ray(args):
        _evaluate(args)


def _evaluate(args: argparse.Namespace) -> None:
    from distpml.data.assemble.held_rows import Condition
    from distpml.inference.evaluate import evaluate
    from distpml.inference.load_model import load_ensemble
    from distpml.reporting.wording import plain
    from distpml.tables.request import Request, Roles, event_and_values

    model = load_ensemble(args.model, args.tracking_uri, args.trust).at_horizons(args.horizon)
    conditions = list(map(Condition.parse, args.test_where))
    named = {role: getattr(args, role) for role in (*_ROLES, "subgroup")}
    named["target"] = named.pop("duration") or args.target
    named["event"], event_values = event_and_values(args.event)
    roles = Roles.from_keywords(test_where=[each.column for each in conditions], **named)
    labels = {name: getattr(args, name) for name in ("tag_separator", "blank", "uncertain")}
    request = Request(roles, event_values=event_values, **labels, **format_keywords(args))
    with encoder_source(args):
        found = evaluate(
            model,
            Path(args.model),
            args.data,
            request,
            conditions,
            bool(args.known_groups),
            is_ray_asked(args),
        )
    for warning in found.warnings:
        print(plain(f"Warning: {warning}"), file=sys.stderr)
    print(json.dumps(asdict(found), indent=2) if args.json else plain(_text(found)))


def _text(found: "Evaluation") -> str:
    from distpml.reporting.terminal import table
    from distpml.reporting.wording import against_trivial, by_subgroup, calibration_in_words, span
    from distpml.tables.digits import number
    from distpml.tables.words import counted

    against = {"truth": "true labels", "candidates": "given labels"}.get(found.measured_on, "target")
    rows_said = counted(found.rows, "weighted row" if found.weighted else "row")
    events = f" They have {counted(found.events or 0, 'event')}." * ("c_index" in found.metrics)
    lines = [f"Measured on {rows_said}, against their {against}.{events}", *found.notes]
    trivial = found.trivial
    if trivial is None:
        return "\n".join([*lines, "No metric is defined on the scored rows."])
    sentence, is_beaten = against_trivial(found.metric, found.metrics[found.metric].value, trivial)
    rows = [
        (
            name,
            number(each.value),
            span(each),
            number(trivial.metrics[name]) if name in trivial.metrics else "",
        )
        for name, each in found.metrics.items()
    ]
    lines += ["", table(("metric", "value", "95% interval", "trivial"), rows), ""]
    lines.insert(len(lines) if is_beaten else 0, sentence)
    if (estimate := found.estimate) and found.is_worse is not None:
        verdict = (
            "The model does worse on these rows than its estimate"
            if found.is_worse
            else "The model is not clearly worse than its estimate"
        )
        now = number(found.metrics[found.metric].value)
        lines.append(
            f"{verdict}: {found.metric} is {now} here, against {number(estimate.value)} ({span(estimate)})."
        )
        if found.estimated_on == "candidates":
            lines.append(
                "That estimate was measured on the training file's labels, wrong ones included. If these "
                "rows' labels are better, a gap may come from the labels and not from a change in the rows."
            )
    lines += map(calibration_in_words, found.calibration)
    lines += by_subgroup(found.subgroups, None)
    if route := found.route:
        lines.append(
            f"{route.rows:.0%} of these rows need no review, and {route.accuracy:.0%} of those are wholly "
            "right."
        )
    for why in dict.fromkeys(each.why_none for each in found.metrics.values() if each.why_none):
        names = ", ".join(name for name, each in found.metrics.items() if each.why_none == why)
        lines.append(f"There is no honest interval for {names}: {why}.")
    return "\n".join(lines).rstrip()
