"""The method that fine-tunes, and how long it trains."""

from math import ceil

from distpml.encoders.tokens import BATCH
from distpml.methods.method import Method, Size

_HERE = "distpml.methods.fine_tuning.estimators"
_EXTRA_STEPS = 80  # in which a new head finds its feet, however few the rows
_STEP_SECONDS = 0.25  # of a small encoder on short texts. A search measures its own


def usual_steps(rows: int) -> int:
    """Little more than one epoch. A row that it sees often is learned by heart, with its wrong labels."""
    return ceil(rows / BATCH) + _EXTRA_STEPS


def _cost(size: Size) -> float:
    return 5 + _STEP_SECONDS * usual_steps(size.rows)


FINE_TUNE = Method(
    "fine-tune",
    "Trains the text's encoder itself, under a linear head; needs --encoder",
    {
        "labels": f"{_HERE}:FineTunedLabels",
        "classification": f"{_HERE}:FineTunedClassifier",
        "regression": f"{_HERE}:FineTunedRegressor",
    },
    _cost,
    text_cost=_cost,
    tunes_encoder=True,
)
