"""The time limit of a search. Every stage asks this one clock how long it may take."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil, inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distpml.search.costs import Costs

_OVERRUN = 0.03  # of the limit, by which a fit that is nearly done may pass it
_ENCODING_SHARE = 0.5  # the most of the limit that encoding takes from the search
_EXPLAINING_SHARE = 0.12
_CHEAP_REFIT = 1.0  # seconds; falling back on the plain model takes as long
_LEAST_PATIENCE = 4.0  # seconds, in which a stopped worker can start again and do a cheap refit
_MARGIN = 1.3  # on a limit that is advised, since no two runs take the same time
_BRIEF = 15  # seconds
_LAST_LOGGING = 1.0  # seconds, for the model and the report
_LATE_LOGGING = 10  # seconds


class Budget:
    """Counts from the start of the command, so reading the data is part of it.

    Time is set aside from the end: first for writing and logging the results, then for explaining the model.
    What remains is for fitting.

    Args:
        seconds: The limit, or None.
        started: When the command began, on ``time.monotonic``.

    Attributes:
        costs: What the job's work will take. It is known once the job is open.
        logging: Tells how many seconds MLflow is behind.
    """

    costs: "Costs"

    def __init__(self, seconds: float | None, started: float) -> None:
        self.seconds = seconds or inf
        self.logging: Callable[[], float] = lambda: 0.0
        self._end = started + self.seconds
        self._started = started
        self._explaining = 0.0
        self._reserved = 0.0
        self._opening = 0.0

    @property
    def is_limited(self) -> bool:
        return self.seconds < inf

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    @property
    def overrun(self) -> float:
        return _OVERRUN * self.seconds

    @property
    def is_brief(self) -> bool:
        """So short that trials seldom get to run, and preparing for them would only slow the plain model."""
        return self.seconds < _BRIEF

    def allow_for_encoding(self) -> bool:
        """Every row must be encoded, so once that has taken its share, the end moves. Says if it did."""
        shortfall = (1 - _ENCODING_SHARE) * self.seconds - self.left if self.is_limited else 0.0
        self._end += max(shortfall, 0.0)
        return shortfall > 0

    def for_fitting(self, listed_rows: int | None = None) -> float:
        """The seconds for any fit, if the results cover so many rows, or all. MLflow works meanwhile."""
        return (
            self.left - self._reserved - max(self.costs.closing(listed_rows), self.logging() + _LAST_LOGGING)
        )

    @contextmanager
    def reserving(self, seconds: float) -> Iterator[None]:
        """Keeps so much from all that happens within."""
        self._reserved = seconds
        try:
            yield
        finally:
            self._reserved = 0.0

    def part(self, share: float) -> "Budget":
        """For a search within this one, which begins now."""
        return Budget(max(share * self.left, 1) if self.is_limited else None, time.monotonic())

    def begin_fitting(self, costs: "Costs") -> None:
        """The data is read, and the job is open."""
        self.costs = costs
        self._opening = time.monotonic() - self._started

    def limit_for(self, fitting: float) -> float:
        """The time limit that would leave so many seconds for fitting, by what the reading took."""
        needed = max(_MARGIN * (self._opening + fitting + self.costs.closing()), _MARGIN * self.seconds)
        step = 10 if needed <= 120 else 60
        return float(step * ceil(needed / step))

    def for_trials(self) -> float:
        """The seconds for trials and for refitting the best of them."""
        return self.for_fitting() - self._explaining

    def for_refitting(self) -> float:
        """The seconds that a refit may be foreseen to take."""
        return max(self.for_fitting() + self.overrun / 2, _CHEAP_REFIT)

    def patience(self, since: float) -> float:
        """How much longer to wait for a refit that began then. Giving up loses what the trials found."""
        return max(self.for_fitting() + self.overrun, since + _LEAST_PATIENCE - time.monotonic(), 0)

    def set_aside_for_explaining(self, seconds: float, at_least: float) -> None:
        """Up to its share of the limit, and nothing if that is less than ``at_least``."""
        most = _EXPLAINING_SHARE * self.seconds
        self._explaining = min(seconds, most) if at_least <= most else 0.0

    def for_explaining(self) -> float:
        return self.for_fitting() + self.overrun / 2

    @property
    def logging_deadline(self) -> float | None:
        """When to stop waiting for MLflow. A late result is still worth a few seconds more."""
        return max(self._end, time.monotonic() + _LATE_LOGGING) if self.is_limited else None
