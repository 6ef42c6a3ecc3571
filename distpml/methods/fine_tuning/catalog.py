"""The method that fine-tunes, and how long it trains."""

from math import ceil

from distpml.methods.method import Method, Size

_HERE = "distpml.methods.fine_tuning.estimators"
_STEPS_OF_FEW = (400, 125)  # rows, and the steps that suit them
STEP_GROWTH = 0.62  # the power of the rows with which the best number of steps rises
_STEP_SECONDS = 0.25  # of a small encoder on short texts. A search measures its own


def usual_steps(rows: int) -> int:
    """Of 32 rows each: ten epochs of 400 rows, three of 10,000, and under two of 40,000."""
    few, steps = _STEPS_OF_FEW
    return ceil(steps * (rows / few) ** STEP_GROWTH)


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
