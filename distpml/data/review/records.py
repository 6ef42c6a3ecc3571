"""What a run folder records of the votes."""

import numpy as np
import pandas as pd

from distpml.data.dataset import Dataset
from distpml.data.review.cells import spelled
from distpml.data.review.run_lists import CONSENSUS


def record_tables(dataset: Dataset) -> dict[str, pd.DataFrame]:
    """By file name; none unless the data came from several annotators."""
    if dataset.annotators is None:
        return {}
    facts = dataset.facts
    agreed = dataset.task.targets(dataset.y if facts.given is None else facts.given, len(dataset.outputs))
    consensus = pd.DataFrame(
        {
            "row": np.arange(len(agreed)) if facts.source_rows is None else facts.source_rows,
            "id": facts.ids,
            "consensus": [spelled(np.flatnonzero(row), dataset.outputs) for row in agreed],
        }
    )
    return {"annotators.csv": dataset.annotators, CONSENSUS: consensus}
