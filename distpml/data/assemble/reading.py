"""The steps from the files to a Dataset and its test rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distpml.data.answers.renaming import unused_renames
from distpml.data.assemble.from_files import assemble
from distpml.data.assemble.held_rows import (
    PART,
    Condition,
    Parted,
    has_published_split,
    hold_listed,
    hold_where,
    lists_ids,
    names_a_part,
    without_test_files,
)
from distpml.data.assemble.roles import check_patterns, read_part
from distpml.data.assemble.stack_files import Tables, read_tables
from distpml.data.assemble.whole_views import without_ignored_views
from distpml.data.blocks.pieces import NeedsAllRows
from distpml.data.blocks.sample import Sample, draw_sample
from distpml.data.checks.copies import with_copies
from distpml.data.checks.follow_up import half_outcomes, outcomes_among
from distpml.data.checks.giveaways.asking import with_giveaways
from distpml.data.checks.giveaways.outcomes import beside_the_answers
from distpml.data.checks.subjects import with_subjects
from distpml.data.checks.unseen_rows import with_unseen_test
from distpml.data.corruption import corrupt
from distpml.data.dataset import Dataset
from distpml.data.new_rows.scored_files import read_scored_rows, scoring_request
from distpml.data.review.checked import with_checked_rows
from distpml.data.review.sheet import Sheet, read_sheet
from distpml.data.review.votes import read_voted_parts, with_votes
from distpml.data.sources import PathLike, Source, data_name, find_sources
from distpml.errors import InputError, Note
from distpml.numerics.arrays import Array
from distpml.tables.request import Request

_PUBLISHED = Note(
    f"The data has a published split, which is not used. To test on it, give --test-where {PART}=test."
)


@dataclass(frozen=True)
class Reading:
    sources: Sequence[PathLike]
    request: Request
    checked: Sequence[PathLike]
    test_files: Sequence[PathLike]
    conditions: Sequence[Condition]
    protocols: Mapping[str, Any]
    known_groups: bool
    sample: int | None = None  # rows

    def read(self) -> Dataset:
        found = find_sources(self.sources)
        tests = find_sources(self.test_files) if self.test_files else []
        name = data_name(self.sources, found)
        trained = without_test_files(found, tests)
        sample = self._draw(trained or found) if self.sample else None
        tables = sample.tables if sample else read_tables(trained or found, self.request)
        tables, roles = without_ignored_views(tables, self.request.roles)
        return replace(self, request=replace(self.request, roles=roles))._read(
            name, tables, tests, sample, not trained
        )

    def _read(
        self, name: str, tables: Tables, tests: Sequence[Source], sample: Sample | None, same_files: bool
    ) -> Dataset:
        self._check(tables)
        parted = self._parted(tables, tests, same_files)
        if parted and (emptied := [table.source for table, _ in parted.kept if not table.rows]):
            raise InputError(f"{emptied[0]}: every row would be a test row, and none is left to learn from.")
        dataset = self._assembled(name, parted.kept if parted else tables)
        if sample:
            if tests and dataset.groups is not None:
                raise NeedsAllRows("the test rows' groups must be looked for among all rows")
            dataset = sample.placed(dataset)
        if parted:
            dataset = _in_file_numbers(dataset, np.flatnonzero(~parted.is_held))
        elif not tests and has_published_split(tables):
            dataset = replace(dataset, warnings=(*dataset.warnings, _PUBLISHED))
        untested = dataset
        dataset = corrupt(self._with_test(dataset, parted, tests), **self.protocols)
        on_test = set(dataset.remarks) - set(untested.remarks)
        sheets = [read_sheet(path, dataset.schema) for path in self.checked]
        unused = unused_renames(self.request.renames, _answer_cells(tables, dataset, sheets))
        dataset = replace(dataset, warnings=(*dataset.warnings, *unused))
        if not sheets:
            return dataset
        checked = with_checked_rows(dataset, sheets)
        if checked.y.shape == dataset.y.shape and checked.outputs == dataset.outputs:
            return checked
        remarks = tuple(remark for remark in checked.remarks if remark not in on_test)
        return self._with_test(replace(checked, notes=(), warnings=remarks), parted, tests)

    def _with_test(self, dataset: Dataset, parted: Parted | None, tests: Sequence[Source]) -> Dataset:
        request = scoring_request(self.request, dataset.schema)
        if parted:
            test = read_scored_rows(parted.held, dataset.schema, request)
            places = np.flatnonzero(parted.is_held)[test.facts.source_rows]
            test = replace(test, facts=replace(test.facts, source_rows=places))
        elif tests:
            test = read_scored_rows(read_tables(tests, request), dataset.schema, request, tests)
        else:
            return dataset
        test = replace(test, is_truth=test.is_truth or bool(self.protocols["false_labels"]))
        return with_unseen_test(dataset, test, self.known_groups)

    def _draw(self, sources: Sequence[Source]) -> Sample | None:
        assert self.sample
        roles = self.request.roles
        flags = {
            "--test-where": self.conditions,
            "--fold-column": roles.fold_column,
            "--annotator": roles.annotator,
            "--encoder": self.request.encoders,
            "--orientation columns": self.request.orientation == "columns",
            "a flag for benchmarks": any(value for name, value in self.protocols.items() if name != "seed"),
        }
        for flag, is_given in flags.items():
            if is_given:
                raise NeedsAllRows(f"{flag} needs all rows at once")
        if self.test_files and lists_ids(find_sources(self.test_files), self.request):
            raise NeedsAllRows("a list of test ids needs all rows at once")
        return draw_sample(sources, self.request, self.sample, list(map(read_sheet, self.checked)))

    def _check(self, tables: Tables) -> None:
        request = self.request
        columns = tuple(column for column in request.roles.test_where if not names_a_part(tables, column))
        check_patterns([table for table, _ in tables], replace(request.roles, test_where=columns))
        has_arrays = any(table.variables for table, _ in tables)
        if (request.features or request.mask) and not has_arrays:
            raise InputError(
                "--features and --mask are for the arrays in .mat and .npz files. "
                "Choose the columns of a table with --view and --ignore."
            )

    def _parted(self, tables: Tables, tests: Sequence[Source], same_files: bool) -> Parted | None:
        if same_files and not (has_published_split(tables) and names_a_part(tables, PART)):
            raise InputError(
                "--test names the very data to learn from. For some of its rows, give --test-where."
            )
        if conditions := [Condition(PART, "test")] if same_files else self.conditions:
            return hold_where(tables, self.request.roles, conditions)
        return hold_listed(tables, self.request, tests) if tests else None

    def _assembled(self, name: str, tables: Tables) -> Dataset:
        roles, remarks = with_subjects([table for table, _ in tables], self.request.roles)
        request = replace(self.request, roles=roles)
        if roles.annotator or any(table.roles.annotator for table, _ in tables):
            parts, agreed = read_voted_parts(tables, request)
            dataset = with_votes(assemble(name, parts, request), agreed)
        else:
            parts = [read_part(table, view, request) for table, view in tables]
            dataset = assemble(name, parts, request)
        halves = [] if roles.event else half_outcomes(parts, request.task is not None)
        outcomes = outcomes_among({column.name for column in dataset.schema.columns}, parts)
        dataset = replace(dataset, warnings=(*dataset.warnings, *remarks, *halves, *outcomes))
        if halves and request.task is None:
            return dataset  # the leaks follow from that question
        dataset = with_copies(dataset)
        kept = {name for part in parts for name in part.roles.keep}
        return with_giveaways(dataset, kept, beside_the_answers(parts))


def _in_file_numbers(dataset: Dataset, kept: Array) -> Dataset:
    """Rows keep the numbers that they had before the test rows were parted from them."""
    pool = dataset.pool
    return replace(
        dataset,
        facts=replace(dataset.facts, source_rows=kept[dataset.places]),
        pool=pool and replace(pool, facts=replace(pool.facts, source_rows=kept[pool.facts.source_rows])),
    )


def _answer_cells(tables: Tables, dataset: Dataset, sheets: Sequence[Sheet]) -> Iterator[str]:
    """All that may name a tag or a class."""
    for table, _ in tables:
        for name in filter(table.columns.__contains__, dataset.schema.answer_columns):
            yield from (name, *table.text(name).unique().drop_null().to_pylist())
    for sheet in sheets:
        yield from sheet.cells["correct"]
