"""What a search delivers for the next round of labelling: the pool's answers, the queue, and its worth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from distpml.data.dataset import Dataset
from distpml.data.new_rows.matrix import NewRows
from distpml.data.pool import with_pool_rows
from distpml.evaluation.audit import Audit
from distpml.evaluation.learning_curve import LearningCurve, measure_curve
from distpml.metrics.prediction import Prediction
from distpml.model.answers import Answerer, Form
from distpml.model.ensemble import Ensemble
from distpml.noise.listing import MOST_LISTED
from distpml.noise.queue import Queue
from distpml.numerics.arrays import Matrix
from distpml.numerics.sparse_rows import stacked
from distpml.run.beliefs import StoredBeliefs, all_rows_digest
from distpml.search.job import Job
from distpml.search.results.label_lists import sheet

_TOP = 5  # labels of a row, where they are very many
_CHUNK = 5000


def pool_table(dataset: Dataset, model: Ensemble) -> pd.DataFrame:
    """unlabelled.csv"""
    pool = dataset.pool
    assert pool
    assert pool.facts.source_rows is not None
    answerer = Answerer(model, Form(top=_TOP if dataset.task.is_sparse else None))
    table = answerer.table(NewRows(pool.X, None if answerer.lists_top else pool.facts.ids), for_csv=True)
    lines = table.pop("id").to_numpy() if answerer.lists_top else slice(None)
    if answerer.lists_top and pool.facts.ids is not None:
        table.insert(0, "id", pool.facts.ids[lines])
    table.insert(0, "row", pool.facts.source_rows[lines], allow_duplicates=True)
    return table


@dataclass(frozen=True, eq=False)
class OpenRows:
    """The labelled rows and then the pool's."""

    job: Job
    audit: Audit
    model: Ensemble
    out_of_fold: Prediction

    def stored(self) -> StoredBeliefs:
        task = self.job.folds.categorical_task
        folds = self.job.folds
        decided = [
            self.out_of_fold.decided[np.argsort(folds.rows[folds.everything])],
            *(each.decided for each in self._pool),
        ]
        answers = task.indicators(stacked(decided), len(self._rows.outputs))
        return StoredBeliefs.of(
            all_rows_digest((self.job.whole or self.job).dataset), self._rows, self._beliefs, answers
        )

    def sheet(self) -> pd.DataFrame:
        """to_verify.csv"""
        review = self.audit.review
        rows = self._rows
        is_labelled = np.arange(len(rows.y)) < len(review.verified)
        is_open = ~np.pad(review.verified, (0, int((~is_labelled).sum())))
        queue = Queue.of(rows, self._beliefs, is_labelled, is_open, self.job.folds.seed)
        listing = queue.listing(self._beliefs, is_open, MOST_LISTED, review)
        given = stacked([review.given, 0 * self._beliefs[~is_labelled]])
        table = sheet(rows, replace(review, given=given), self._beliefs, listing)
        why = table["why"].where(is_labelled[listing.rows], "unlabelled")
        return table.assign(why=why, random=np.where(listing.at_random, "yes", ""))

    @cached_property
    def curve(self) -> LearningCurve | None:
        """Only where someone is labelling."""
        dataset = self.job.dataset
        if (
            dataset.task.is_sparse
            or self.job.whole
            or not (dataset.pool or dataset.facts.checked is not None)
        ):
            return None
        believed = self.audit.beliefs if self.audit.are_chances else self.audit.review.labels
        return measure_curve(self.job.folds.categorical_task, dataset, believed)

    @cached_property
    def _rows(self) -> Dataset:
        return with_pool_rows(self.job.dataset)

    @cached_property
    def _pool(self) -> list[Prediction]:
        pool = self.job.dataset.pool
        return (
            [self.model.predict(pool.X[at : at + _CHUNK]) for at in range(0, len(pool), _CHUNK)]
            if pool
            else []
        )

    @cached_property
    def _beliefs(self) -> Matrix:
        audit = self.audit
        own = audit.beliefs if audit.is_doubted else audit.review.labels.astype(np.float32)
        return stacked([own, *(self.model.probabilities(each.scores) for each in self._pool)])
