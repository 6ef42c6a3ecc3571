"""How many trials, and how many folds of each, are kept in flight."""

from dataclasses import dataclass
from math import ceil

from distpml.tuning.limits import DEFAULT_TRIALS

_NARROW_TRIALS = 12
_MORE_TRIALS = 11  # in a default search, for each trial in flight beyond two


@dataclass(frozen=True)
class Capacity:
    slots: int  # folds that can run at once
    trials: int
    width: int  # folds in flight in each trial
    is_cluster: bool = False

    @classmethod
    def of(cls, slots: int, n_folds: int, is_cluster: bool) -> "Capacity":
        """Few slots run one fold of each trial at a time, which wastes nothing on a trial that is pruned.

        Each trial in flight is a process, so many slots get wider trials instead.
        An autoscaler adds nodes only for folds that wait, so on a cluster some always do.
        """
        slots = max(slots, 1)
        demand = slots + ceil(slots / 4) if is_cluster else slots
        trials = min(demand, max(_NARROW_TRIALS, ceil(2 * demand / n_folds)))
        return cls(slots, trials, ceil(demand / trials), is_cluster)

    @property
    def default_trials(self) -> int:
        """Trials that run side by side cannot learn from each other, so more slots need more of them."""
        return DEFAULT_TRIALS + _MORE_TRIALS * max(self.trials - 2, 0)
