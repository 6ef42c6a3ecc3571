"""Builds report.html from the files of a run folder, and from nothing else."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from distpml.errors import InputError
from distpml.outputs import writing_folder
from distpml.reporting.page import MOST_SUSPECTS, StoredRun, render_with_figures
from distpml.reporting.summary import Summary
from distpml.run.folder import FIGURES, SEARCH, RunFolder
from distpml.tables.writing import harmless

_QUOTING = ("examples", "excerpts", "thumbnails", "scatter")
_PROTECTION = re.compile(r"""^'(?=[\t\n]|\s*[-=+@＝＋－＠])|(?<=[;\t\n])'(?=[ "]*[-=+@])""")


def write_report(folder: RunFolder, summary: Summary | None = None, examples: bool = True) -> Path:
    """``summary`` stands in for summary.json, which a search writes last."""
    run = _stored_run(folder, summary or _stored_summary(folder))
    page, figures = render_with_figures(run if examples else replace(run, details=without_rows(run.details)))
    with writing_folder(folder.path / FIGURES, SEARCH) as draft:
        for name, svg in figures.items():
            (draft / f"{name}.svg").write_text(svg, encoding="utf-8")
    with folder.writing("report.html") as file:
        file.write(page)
    return folder.path / "report.html"


def without_rows(details: Mapping[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in details.items() if name not in _QUOTING}


def _stored_summary(folder: RunFolder) -> Summary:
    if not folder.path.is_dir():
        raise InputError(f"{folder.path}: no such folder. Name a run folder.")
    if (summary := folder.read_summary()) is None:
        unfinished = (folder.path / "search.json").exists()
        remedy = "Its search has not finished: repeat its command." if unfinished else "Name a run folder."
        raise InputError(f"{folder.path} holds no summary.json. {remedy}")
    return summary


def _stored_run(folder: RunFolder, summary: Summary) -> StoredRun:
    details = folder.read("details.json") or {}
    # A name may itself begin like a protected cell, so those that are known are looked up.
    names = [output["name"] for output in details.get("outputs", ())]
    names += details.get("missing", {}).get("views", ())
    known = {harmless(name): name for name in names}

    def text(cell: str) -> str:
        return known.get(cell) or _PROTECTION.sub("", cell)

    def parsed(cell: str) -> Any:
        return json.loads(text(cell))

    trials: dict[str, Any] = {"number": int, "method": text, "state": str, "score": _number, "error": text}
    views: dict[str, Any] = dict.fromkeys(
        ("observed_share", "weight", "score_without", "loss_without"), _number
    )

    features: dict[str, Any] = {"importance": float, "steadiness": float, "clear": int, "output": text}

    def unsettled(name: str) -> list[dict[str, Any]]:
        cells = _read(folder.path / name, {"row": int, "label": text, "confidence": float}, MOST_SUSPECTS)
        return [cell for cell in cells if cell.get("verified") != "1"]

    return StoredRun(
        summary,
        details,
        _read(folder.path / "trials.csv", trials | {"params": parsed, "fold_scores": parsed}),
        _read(folder.path / "views.csv", views | {"view": text}),
        unsettled("suspects.csv"),
        unsettled("missing.csv"),
        _read(folder.path / "features.csv", features, MOST_SUSPECTS),
        _read(folder.path / "features_by_output.csv", features),
        _read(folder.path / "cohort.csv", {}),
        _read(folder.path / "equation.csv", dict.fromkeys(("coefficient", "ratio", "size"), _number)),
    )


def _read(
    path: Path, columns: Mapping[str, Callable[[str], Any]], most: int | None = None
) -> list[dict[str, Any]]:
    """The rows of a table, if it is there. Further columns are text: "NA" and "001" stay as they are."""
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, nrows=most)
        return [
            {name: _PROTECTION.sub("", cell) for name, cell in row.items() if name not in columns}
            | {name: convert(row[name]) for name, convert in columns.items()}
            for row in table.to_dict("records")
        ]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError) as error:
        cause = f"the column {error} is missing" if isinstance(error, KeyError) else str(error).strip()
        raise InputError(
            f"{path} is not as the search wrote it: {cause}. Restore it, or move it away to do without."
        ) from None


def _number(cell: str) -> float | None:
    return float(cell) if cell else None
