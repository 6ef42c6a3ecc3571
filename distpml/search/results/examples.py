"""For details.json: the rows that the report quotes."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from distpml.data.review.excerpts import describe_columns, describe_rows
from distpml.encoders.pictures import thumbnail
from distpml.features.kinds.embedded import Picture
from distpml.features.kinds.text import FreeText
from distpml.numerics.arrays import dense
from distpml.reporting.page import MOST_SUSPECTS
from distpml.search.conclusion import Conclusion
from distpml.search.job import Job

_SHOWN = 4  # rows
_DRAWN = 2000  # rows
# Of a row: characters of text, or else the most important columns.
_LONGEST = 240
_COLUMNS = 4


def examples(job: Job, end: Conclusion, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """Some right and wrong answers, and excerpts of all listed rows, by their numbers in the user's file."""
    dataset = job.dataset
    answered = _answered(job, end)
    numbers = dataset.places
    lists = (tables[name] for name in ("suspects.csv", "missing.csv") if name in tables)
    listed = [row for table in lists for row in table["row"][:MOST_SUSPECTS].tolist()]
    for line in (*answered["right"], *answered["wrong"]):
        line["id"] = None if dataset.ids is None else dataset.ids[line["row"]]
        line["row"] = int(numbers[line["row"]])
        listed.append(line["row"])
    places = np.flatnonzero(np.isin(numbers, listed))
    found: dict[str, Any] = {"examples": answered if any(answered.values()) else None}
    if images := dataset.schema.image_columns:
        paths = dataset.facts.texts[images[0]]
        levels = next(c.kind.levels for c in dataset.schema.columns if isinstance(c.kind, Picture))
        found["thumbnails"] = {int(numbers[place]): thumbnail(Path(paths[place]), levels) for place in places}
    if images and len(images) == len(dataset.schema.columns):
        return found
    texts = {name: cells for name, cells in dataset.facts.texts.items() if name not in images}
    if texts and (
        any(isinstance(c.kind, FreeText) for c in dataset.schema.columns)
        or len(texts) == len(dataset.schema.columns)
    ):
        lines = describe_rows(dataset.schema, dataset.X, texts, places)
    else:
        plain = dict.fromkeys(c.name for c in dataset.schema.columns if c.is_number or c.categories)
        ranked = tables["features.csv"]["feature"] if "features.csv" in tables else ()
        names = list(dict.fromkeys([*filter(plain.__contains__, ranked), *plain]))[:_COLUMNS]
        lines = describe_columns(dataset.schema, dataset.X, names, places)
    short = (line if len(line) <= _LONGEST else line[:_LONGEST] + "…" for line in lines)
    return found | {"excerpts": dict(zip(numbers[places].tolist(), short, strict=True))}


def _answered(job: Job, end: Conclusion) -> dict[str, list[dict[str, Any]]]:
    """Random rows that the model got right and wrong. For numbers, those with the least and most error."""
    dataset = job.dataset
    sample = job.judge.sample
    if not job.judge.test:
        rows = sample.rows[sample.firsts]
        y = sample.y[sample.firsts]
        decided = end.prediction.decided[sample.firsts]
    elif end.out_of_fold:  # the test rows' texts are not kept
        rows = job.folds.rows[job.folds.everything]
        y = dataset.y[rows]
        decided = end.out_of_fold.decided
    else:
        return {"right": [], "wrong": []}
    drawn = np.random.default_rng(0).permutation(len(rows))[:_DRAWN]
    rows = rows[drawn]
    y = dense(y[drawn])
    decided = dense(decided[drawn])
    right, wrong = dataset.task.right_and_wrong(y, decided)
    words = partial(dataset.task.in_words, names=dataset.outputs)
    return {
        kind: [{"row": int(rows[k]), "given": words(y[k]), "answer": words(decided[k])} for k in own[:_SHOWN]]
        for kind, own in (("right", right), ("wrong", wrong))
    }
