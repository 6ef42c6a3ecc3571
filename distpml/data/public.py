"""The public face of a data set. Its ``y`` is an array, however many the labels are."""

from functools import cached_property, wraps
from typing import Any

from scipy import sparse

from distpml.data import load
from distpml.data.dataset import Dataset
from distpml.numerics.arrays import Array, Matrix


class ManyLabelsDataset:
    """A search takes the sparse labels within. They are made dense only for a program that reads them.

    >>> import pandas as pd
    >>> from distpml import load_dataset
    >>> tags = [f"tag{row}; tag{row + 1}" for row in range(4000)]
    >>> pd.DataFrame({"size": [0.5, 1.5] * 2000, "tags": tags}).to_csv("many.csv", index=False)
    >>> data = load_dataset("many.csv", labels="tags")
    >>> data.sparse_y.shape, data.sparse_y.nnz
    ((4000, 4001), 8000)
    """

    def __init__(self, within: Dataset) -> None:
        self.within = within

    @property
    def sparse_y(self) -> Matrix:
        return sparse.csr_array(self.within.y)

    @cached_property
    def _dense(self) -> Dataset:
        return self.within.with_dense_labels()

    @property
    def y(self) -> Array:
        return self._dense.y

    @property
    def truth(self) -> Array | None:
        return None if self.within.truth is None else self._dense.truth

    def __getattr__(self, name: str) -> Any:
        if name == "within":  # while it is being unpickled
            raise AttributeError(name)
        return getattr(self.within, name)


@wraps(load.load_dataset)
def load_dataset(*sources: Any, **keywords: Any) -> Any:
    dataset = load.load_dataset(*sources, **keywords)
    return ManyLabelsDataset(dataset) if dataset.task.is_sparse else dataset
