"""What a run believes of each row's labels, labelled or not. `distpml review` starts from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from distpml.data.dataset import Dataset
from distpml.data.pool import with_pool_rows
from distpml.errors import InputError
from distpml.numerics.arrays import Array, Matrix
from distpml.numerics.sparse_rows import SparseRows, from_cells
from distpml.outputs import replacing
from distpml.run.fingerprint import features_digest

FORMAT = 1
_LEAST = 0.002  # a lower belief is not stored


@dataclass(frozen=True, eq=False)
class StoredBeliefs:
    data: str  # the digest of all rows' features
    places: Array  # of the rows in the user's file
    names: Array
    beliefs: SparseRows
    answers: SparseRows  # 0/1, by fits that did not see the row

    @classmethod
    def of(cls, data: str, rows: Dataset, beliefs: Matrix, answers: Matrix) -> Self:
        kept = SparseRows(beliefs * (beliefs > _LEAST), dtype=np.float32)
        return cls(data, rows.places, np.array(rows.outputs, dtype=str), kept, SparseRows(answers))

    def write(self, path: Path) -> None:
        cells = self.beliefs.tocoo()
        with replacing(path, binary=True) as file:
            np.savez(
                file,
                format=FORMAT,
                data=self.data,
                places=self.places,
                names=self.names,
                believed=np.array(cells.coords, np.int32),
                beliefs=cells.data.astype(np.float16),
                answered=np.array(self.answers.nonzero(), np.int32),
            )

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as stored:
            if stored["format"] > FORMAT:
                raise InputError(f"{path} is from a newer distpml. Upgrade to read it.")
            shape = len(stored["places"]), len(stored["names"])
            rows, columns = stored["believed"]
            beliefs = from_cells(stored["beliefs"].astype(np.float32), rows, columns, shape)
            rows, columns = stored["answered"]
            return cls(
                str(stored["data"]),
                stored["places"],
                stored["names"],
                beliefs,
                from_cells(1, rows, columns, shape),
            )

    def aligned(self, matrix: SparseRows, places: Array, names: tuple[str, ...]) -> SparseRows:
        """One of its matrices, for these rows and with a column for each of these names."""
        order = np.argsort(self.places)
        cells = matrix[order[np.searchsorted(self.places, places, sorter=order)]].tocoo()
        place_of = {name: place for place, name in enumerate(names)}
        columns = np.array([place_of.get(name, -1) for name in self.names.tolist()])[cells.col]
        kept = columns >= 0
        return from_cells(cells.data[kept], cells.row[kept], columns[kept], (len(places), len(names)))


def all_rows_digest(dataset: Dataset) -> str:
    """It stays the same as rows of the pool get their answers."""
    whole = with_pool_rows(dataset)
    return features_digest(whole.X[np.argsort(whole.places)], whole.schema)
