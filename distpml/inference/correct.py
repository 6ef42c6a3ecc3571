"""Rewrites the user's table with the tags or classes that a run holds to be the true ones."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from distpml.data.assemble.stack_files import read_tables
from distpml.data.blocks.pieces import Block, NeedsAllRows, Piece
from distpml.data.blocks.runner import current_runner
from distpml.data.blocks.sample import require_plain_rows
from distpml.data.review.cells import spelled
from distpml.data.review.rewriting import AnswerColumns
from distpml.data.review.run_lists import (
    CONSENSUS,
    Lists,
    RunLists,
    decisive_lines,
    line_count,
    lines_about,
    read_lists,
    require_all_found,
)
from distpml.data.schema import Schema
from distpml.data.sources import Source
from distpml.errors import InputError, Note
from distpml.inference.in_blocks import pieces_for_ray
from distpml.inference.load_model import load_schema
from distpml.tables.parts import Packer, Part
from distpml.tables.request import CORRECTION, Finder, Names, Request
from distpml.tables.table import Table
from distpml.tables.words import listed, quoted
from distpml.tasks.catalog import CANDIDATE_CLASSES
from distpml.tasks.categorical import Categorical

_MOST_OPENED = 12  # files, to see whether they are parts of one table


@dataclass
class Changes:
    """What a correction did."""

    one_class: bool  # whether the answer is a class, and not a set of tags
    chances: bool  # false where the run's confidences are only a ranking
    counts: Counter[str] = field(default_factory=Counter)  # rows, changed, unchecked, removed, added, emptied
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Corrector:
    schema: Schema
    request: Request
    confidence: float
    chances: bool

    def corrected(self, table: Table, lists: Lists, start: int = 0) -> tuple[pd.DataFrame, Counter[str]]:
        """The table, as text, and the counts of what changed."""
        schema = self.schema
        one_class = not schema.task.has_candidates
        answers = AnswerColumns(table, self.answer_columns(table), schema.outputs, one_class, self.request)
        laid = RunLists(lists, table, _id_column(table, schema, self.request), schema.outputs, start)
        agreed = laid.answers(answers.given)
        if isinstance(schema.task, Categorical) and schema.task.picks_one:
            doubt = laid.class_doubts(agreed) if one_class else laid.candidate_doubts(agreed)
        else:
            doubt = laid.tag_doubts(agreed)
        first = laid.first_answers() & ~agreed.any(axis=1, keepdims=True)
        doubt[first] = 1
        changed = doubt >= self.confidence
        verified = laid.verified() | first.any(axis=1)
        if not self.chances:  # the other confidences are only a ranking
            changed &= verified[:, None]
        corrected = agreed ^ changed
        removed = answers.given & ~corrected
        added = corrected & ~answers.given

        cells = {name: table.text(name) for name in table.columns} | answers.rewritten(corrected)
        frame = pd.DataFrame({name: text.to_numpy(zero_copy_only=False) for name, text in cells.items()})
        for word, marks in (("removed", removed), ("added", added)):
            frame[CORRECTION + word] = [spelled(np.flatnonzero(row), schema.outputs) for row in marks]
        least = np.where(changed, doubt, np.inf).min(axis=1)
        frame[CORRECTION + "confidence"] = ["" if np.isinf(value) else f"{value:.4g}" for value in least]
        return frame, Counter(
            rows=table.rows,
            changed=int((removed | added).any(axis=1).sum()),
            unchecked=int(changed[~verified].sum()),
            removed=int(removed.sum()),
            added=int(added.sum()),
            emptied=int((answers.given.any(axis=1) & ~corrected.any(axis=1)).sum()),
        )

    def corrected_block(
        self, lists: Lists, pack: Packer, block: Block
    ) -> tuple[Part, Counter[str], Sequence[str]]:
        table = block.table
        if not self.answer_columns(table):
            raise self.no_answers([table])
        own = lines_about(lists, table, _id_column(table, self.schema, self.request), block.start)
        frame, counts = self.corrected(table, own, block.start)
        return (
            pack(frame, (block.piece, block.offset)),
            counts + Counter(lines=line_count(own)),
            table.warnings,
        )

    @property
    def as_written(self) -> Request:
        """Reads every cell as text."""
        wanted = self._wanted
        labels, target = (wanted, ()) if self.schema.task.has_candidates else ((), wanted)
        named = (self.schema.id_column or "id",)  # which helps to find the header
        roles = replace(self.request.roles, categories=("*",), labels=labels, target=target, keep=named)
        return replace(self.request, roles=roles, missing=())

    def answer_columns(self, table: Table) -> Sequence[str]:
        if marked := [name for name in table.columns if name.startswith(CORRECTION)]:
            raise InputError(
                f"{table.source}: the column {quoted(marked[0])} shows that this table was corrected before. "
                "Correct the original, or rename the column."
            )
        return Finder(list(table.columns), table.variables).find_all(self._wanted)

    def no_answers(self, tables: Sequence[Table]) -> InputError:
        files = ", ".join(table.source for table in tables)
        return InputError(
            f"{files}: there is no column {listed(self._wanted)}. Name the answers with --labels or --target."
        )

    @property
    def _wanted(self) -> Names:
        roles = self.request.roles
        if not (wanted := roles.labels or roles.target or self.schema.answer_columns):
            raise InputError(
                "This run did not record the columns of its answers. Name them with --labels or --target."
            )
        return wanted


def correct_data(
    run: Path,
    sources: Sequence[Source],
    request: Request,
    confidence: float,
    pack: Packer,
    is_ray_asked: bool = False,
) -> tuple[Iterator[Part], Changes]:
    """The table with each answer changed that the run holds to be wrong. The changes add up as it is read.

    The model is not asked: the run's lists say which answers are in doubt, so the table needs no features.

    Args:
        run: The run folder.
        sources: The data of its search. The first file that has the answers is corrected.
        request: The user's flags. What they leave unsaid is as it was in training.
        confidence: How sure the run must be that an answer is wrong, from 0 to 1.
    """
    schema = load_schema(run)
    if not isinstance(schema.task, Categorical):
        raise InputError(f"{run}: this run predicts a number, and only labels and classes can be corrected.")
    noise = json.loads((run / "summary.json").read_text()).get("noise") or {}
    chances = bool(noise.get("chances"))
    if not (chances or noise.get("checked_rows") or (run / CONSENSUS).exists()):
        raise InputError(
            f"{run}: no row has been checked, so the run cannot tell how sure a change would be, and nothing "
            f"was changed. Review some rows first: fill in the column `correct` of {run / 'to_verify.csv'} "
            "from the top, for about 200 rows, search again with --checked, and correct by that run."
        )
    corrector = _Corrector(schema, schema.spelled_as_before(request), confidence, chances)
    changes = Changes(not schema.task.has_candidates, chances)
    pieces = pieces_for_ray(sources, is_ray_asked, partial(_objection, run, sources, corrector))
    lists = read_lists(run)
    if pieces is None:
        return _at_once(corrector, lists, sources, pack, changes), changes
    return _in_blocks(corrector, decisive_lines(lists, confidence), pieces, pack, changes), changes


def _objection(run: Path, sources: Sequence[Source], corrector: _Corrector) -> str | None:
    task = corrector.schema.task
    if (run / CONSENSUS).exists() or task.key == CANDIDATE_CLASSES.key:
        return "votes and candidate classes are corrected in memory"
    heads = [next(source.read(corrector.as_written)) for source in sources[:_MOST_OPENED]]
    if len({frozenset(head.columns) for head in heads}) > 1:
        return "files with different columns are read in memory"
    try:
        require_plain_rows(heads[0], corrector.as_written)
    except NeedsAllRows as why:
        return str(why)
    return None


def _at_once(
    corrector: _Corrector, lists: Lists, sources: Sequence[Source], pack: Packer, changes: Changes
) -> Iterator[Part]:
    tables = [table for table, _ in read_tables(sources, corrector.as_written)]
    table = next(filter(corrector.answer_columns, tables), None)
    if table is None:
        raise corrector.no_answers(tables)
    frame, changes.counts = corrector.corrected(table, lists)
    changes.warnings += table.warnings
    changes.warnings += [Note(f"{other.source} is not written.") for other in tables if other is not table]
    yield pack(frame, (0, 0))


def _in_blocks(
    corrector: _Corrector, lists: Lists, pieces: Sequence[Piece], pack: Packer, changes: Changes
) -> Iterator[Part]:
    runner = current_runner()
    request = corrector.as_written
    work = partial(corrector.corrected_block, lists, pack)
    for part, counts, warnings in runner.map(runner.count(pieces, request), request, work, "Correcting"):
        changes.counts += counts
        changes.warnings += [warning for warning in warnings if warning not in changes.warnings]
        yield part
    require_all_found(lists, changes.counts["lines"])


def _id_column(table: Table, schema: Schema, request: Request) -> str | None:
    wanted = next(iter(request.roles.id), schema.id_column)
    found = Finder(list(table.columns)).find(wanted) if wanted else ()
    if request.roles.id and not found:
        raise InputError(f"{table.source}: there is no column {listed(request.roles.id)}. Check --id.")
    return found[0] if found else None
