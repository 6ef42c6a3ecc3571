"""Turns each block of the table into rows to learn from, read as the sample was."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from distpml.data.blocks.pieces import Block
from distpml.data.checks.row_signatures import view_hashes
from distpml.data.checks.seen_rows import SeenRows
from distpml.data.dataset import Dataset
from distpml.data.new_rows.novelty import Novelty
from distpml.data.new_rows.scored_files import read_scored_rows, scoring_request
from distpml.data.schema import Schema
from distpml.data.scored_rows import ScoredRows
from distpml.errors import NothingToScore
from distpml.methods.blocks.inputs import InputScale
from distpml.methods.blocks.losses import Lesson
from distpml.numerics.arrays import Array
from distpml.search.all_rows.parts import Parts
from distpml.search.all_rows.targets import Targets
from distpml.tables.request import Request
from distpml.tables.strays import Strays


@dataclass(frozen=True, eq=False)
class TaughtBlock:
    """It stays in the cluster. A block without any answer has no lesson."""

    read: int  # rows
    lesson: Lesson | None = None
    places: Array = field(default_factory=lambda: np.zeros(0, int))  # of the lesson's rows in the table
    ids: pa.Array | None = None
    seen: SeenRows | None = None
    strays: Sequence[Strays] = ()
    strange: int = 0  # rows with a class or a tag that the sample lacks
    tested: int = 0  # rows that are left out as copies of test rows


@dataclass(frozen=True, eq=False)
class Teacher:
    """All that a worker needs to read a block. It holds no true labels, and asks for none."""

    schema: Schema
    request: Request
    parts: Parts
    targets: Targets
    scale: InputScale
    seen: SeenRows  # of the sample, without its hashes
    mean_weight: float
    reviewed: Array  # the places in the table of the rows that a person checked
    reviewed_answers: Array
    test_hashes: Array  # of the user's test rows, which no fit may see a copy of

    @classmethod
    def of(cls, dataset: Dataset, parts: Parts, targets: Targets, scale: InputScale) -> Self:
        assert dataset.population
        assert dataset.source_rows is not None
        schema = dataset.schema
        request = scoring_request(dataset.population.request, schema)
        facts = dataset.facts
        reviewed = np.zeros(0, int) if facts.verified is None else np.flatnonzero(facts.verified)
        test = view_hashes(schema, dataset.test.X if dataset.test else dataset.X[:0])[:, parts.telling_views]
        return cls(
            schema,
            replace(request, roles=replace(request.roles, truth=())),
            parts,
            targets,
            scale,
            SeenRows.for_blocks(schema, dataset.X, dataset.y, facts, dataset.population.rows),
            1.0 if facts.weights is None else float(facts.weights.mean()),
            dataset.source_rows[reviewed],
            dataset.y[reviewed],
            np.setdiff1d(test.sum(axis=1), np.zeros(1, np.uint64)),
        )

    def teach(self, block: Block) -> TaughtBlock:
        novelty = Novelty(self.schema, unseen_categories=False)
        rows, hashes, strange, tested = self.read(block, novelty)
        if rows is None:
            return TaughtBlock(block.table.rows, strange=strange, tested=tested)
        assert rows.facts.source_rows is not None
        return TaughtBlock(
            block.table.rows,
            self.lesson(rows, hashes),
            rows.facts.source_rows,
            None if rows.facts.ids is None else pa.array(rows.facts.ids, pa.string()),
            self.seen.of_block(self.schema, rows.X, hashes, rows.y, rows.facts),
            novelty.tally.strays,
            strange,
            tested,
        )

    def lesson(self, rows: ScoredRows | Dataset, hashes: Array) -> Lesson:
        facts = rows.facts
        weights = np.ones(len(rows.y)) if facts.weights is None else facts.weights / self.mean_weight
        known = 1 if facts.still_unknown is None else ~facts.still_unknown
        return Lesson(
            self.scale.transform(rows.X),
            self.targets.learned(rows.y),
            (weights[:, None] * known).astype(np.float32),
            self.parts.of_rows(hashes, facts),
        )

    def read(self, block: Block, novelty: Novelty) -> tuple[ScoredRows | None, Array, int, int]:
        """The rows with an answer that the model can give, their views' hashes, and two counts of others."""
        try:
            rows = read_scored_rows([(block.table, None)], self.schema, self.request, novelty=novelty)
        except NothingToScore:
            return None, np.zeros(0), 0, 0
        assert rows.facts.source_rows is not None
        places = block.start + rows.facts.source_rows
        known = len(self.schema.outputs)
        y = rows.y
        unknown = rows.facts.unknown
        is_strange = y[:, known:].any(axis=1) if y.ndim == 2 else (y >= known) & (len(rows.outputs) > known)
        if y.ndim == 2:
            y = np.ascontiguousarray(y[:, :known])
            unknown = None if unknown is None else unknown[:, :known]
        _, here, there = np.intersect1d(places, self.reviewed, assume_unique=True, return_indices=True)
        y = y.copy()
        y[here] = self.reviewed_answers[there]
        rows = replace(rows, y=y, facts=replace(rows.facts, source_rows=places, unknown=unknown))

        hashes = view_hashes(self.schema, rows.X)
        is_test = np.isin(hashes[:, self.parts.telling_views].sum(axis=1), self.test_hashes)
        kept = np.flatnonzero(~is_test & ~(is_strange & (y.ndim == 1)))
        rows = rows if len(kept) == len(y) else rows.at(kept)
        return rows if len(kept) else None, hashes[kept], int(is_strange.sum()), int(is_test.sum())
