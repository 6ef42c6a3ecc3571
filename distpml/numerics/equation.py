"""A linear model in the units of its columns."""

from dataclasses import dataclass

from distpml.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Equation:
    """The score of each output is its intercept plus the features times its slopes."""

    link: str  # a score is the logarithm of "odds" or of a "hazard"; or a number's "identity" or "log"
    intercepts: Array
    slopes: Array  # (features, outputs)
    fills: Array  # what a missing feature counts as
    offset: float = 0.0  # what is added to a number before its logarithm is taken
