"""Scores the blocks of a large table on Ray. Only answers and scores come back, and no features."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
import pandas as pd

from distpml.data.assemble.fact_columns import group_codes
from distpml.data.assemble.roles import check_patterns
from distpml.data.blocks.pieces import Block, Piece
from distpml.data.blocks.runner import current_runner
from distpml.data.blocks.sample import require_plain_rows
from distpml.data.checks.seen_rows import Overlap
from distpml.data.new_rows.novelty import Novelty, Tally
from distpml.data.new_rows.scored_files import read_scored_rows, scoring_request
from distpml.data.row_facts import RowFacts
from distpml.data.scored_rows import ScoredRows
from distpml.errors import Note, NothingToScore, Question
from distpml.metrics.prediction import Prediction
from distpml.model.ensemble import Ensemble
from distpml.numerics.arrays import Array
from distpml.tables.request import Request
from distpml.tables.words import counted, listed


@dataclass(frozen=True, eq=False)
class _Scored:
    read: int  # rows
    rows: ScoredRows
    prediction: Prediction
    overlap: Overlap
    tally: Tally


def score_blocks(
    model: Ensemble, pieces: Sequence[Piece], asked: Request
) -> tuple[ScoredRows, Prediction, Overlap]:
    """The rows that have an answer, the model's prediction of them, and which of them it has seen."""
    schema = model.schema
    request = scoring_request(asked, schema)
    results = list(current_runner().map(pieces, request, partial(_score, model, asked, request), "Scoring"))
    blocks = [result for result in results if isinstance(result, _Scored)]
    refused = [result for result in results if not isinstance(result, _Scored)]
    if not blocks:
        raise NothingToScore(refused[0][1])
    novelty = Novelty(schema)
    for block in blocks:
        novelty.add(block.tally)
    rows = _joined([block.rows for block in blocks], len(schema.outputs))

    remarks = [remark for block in blocks for remark in block.rows.warnings if isinstance(remark, Question)]
    warnings = [*remarks, *novelty.remarks()]
    if request.roles.weight and rows.facts.weights is None:
        warnings.append(f"Without the column {listed(request.roles.weight)}, rows count alike.")
    if left_out := sum(block.read for block in blocks) + sum(count for count, _ in refused) - len(rows.y):
        warnings.append(Note(f"Left out {counted(left_out, 'row')} with no answer that can be scored."))
    if new := rows.outputs[len(schema.outputs) :]:
        warnings.append(
            f"The model never saw the {schema.task.output_noun} {listed(new)}. It counts as missed."
        )
    marks = (
        np.concatenate([getattr(block.overlap, each.name) for block in blocks]) for each in fields(Overlap)
    )
    prediction = Prediction.join([block.prediction for block in blocks])
    return replace(rows, warnings=tuple(dict.fromkeys(warnings))), prediction, Overlap(*marks)


def _score(model: Ensemble, asked: Request, request: Request, block: Block) -> _Scored | tuple[int, str]:
    assert model.seen
    check_patterns([block.table], asked.roles)
    require_plain_rows(block.table, request)
    novelty = Novelty(model.schema, unseen_categories=False)
    try:
        rows = read_scored_rows([(block.table, None)], model.schema, request, novelty=novelty)
    except NothingToScore as why:
        return block.table.rows, str(why)
    overlap = model.seen.among(model.schema, rows.X, rows.y, rows.facts)
    bare = replace(rows, X=np.zeros((len(rows.y), 0)))
    return _Scored(block.table.rows, bare, model.predict(rows.X), overlap, novelty.tally)


def _joined(parts: Sequence[ScoredRows], known: int) -> ScoredRows:
    """Each block numbers the labels or classes that the model lacks in its own way."""
    outputs = pd.Index(dict.fromkeys(name for part in parts for name in part.outputs))

    def widened(part: ScoredRows, cells: Array | None) -> Array:
        wide = np.zeros((len(part.y), len(outputs)), bool if cells is None else cells.dtype)
        wide[:, outputs.get_indexer(pd.Index(part.outputs))] = 0 if cells is None else cells
        return wide

    def answers(part: ScoredRows) -> Array:
        if part.y.ndim == 2:
            return widened(part, part.y)
        return part.y if len(outputs) == known else outputs.get_indexer(pd.Index(part.outputs))[part.y]

    def fact(name: str, otherwise: object) -> Array | None:
        own = [getattr(part.facts, name) for part in parts]
        if all(each is None for each in own):
            return None
        return np.concatenate(
            [
                np.full(len(part.y), otherwise) if each is None else each
                for part, each in zip(parts, own, strict=True)
            ]
        )

    y = np.concatenate(list(map(answers, parts)))
    names = fact("group_names", "")
    has_unknown = any(part.facts.unknown is not None for part in parts)
    facts = RowFacts(
        ids=fact("ids", ""),
        weights=fact("weights", 1.0),
        group_names=names,
        groups=None if names is None else group_codes(pd.Series(names).mask(names == ""), exact=False),
        unknown=np.concatenate([widened(part, part.facts.unknown) for part in parts])
        if has_unknown
        else None,
    )
    return ScoredRows(np.zeros((len(y), 0)), y, tuple(outputs), parts[0].is_truth, facts)
