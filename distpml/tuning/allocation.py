"""How each method is doing, and which gets the next trial."""

import heapq
from collections.abc import Sequence
from statistics import fmean, median, stdev

from distpml.evaluation.results import State, Trial
from distpml.metrics.metric import Metric
from distpml.tuning.space import Space

_LEADERS = 6
_TRIAL_OVERHEAD = 0.1  # seconds; no trial is cheaper, however fast its fits
_MOST_FRESHNESS = 3  # times the leader's


class Standing:
    """What the results seen so far say of one method. Gains are scores turned so that higher is better."""

    def __init__(self, space: Space, metric: Metric) -> None:
        self.space, self._metric = space, metric
        self.leaders: list[list[float]] = []  # the best complete trials' gains by fold, best first
        self.proposed = self.seen = self.since_best = 0
        self.seconds = 0.0
        self.used_up = False

    @property
    def best(self) -> float | None:
        return fmean(self.leaders[0]) if self.leaders else None

    @property
    def freshness(self) -> float:
        """Falls from 1 as trials pass without a new best; more slowly in a larger space."""
        return 1 / (1 + self.since_best / (4 * len(self.space.parameters) + 2)) ** 2

    def see(self, trial: Trial) -> float | None:
        """Take in a result. Returns the trial's gain, estimated from the same folds if it was pruned."""
        self.seen += 1
        self.since_best += 1
        self.seconds += trial.seconds
        gains = [self._metric.sign * score for score in trial.scores(self._metric.name)]
        if trial.state is State.COMPLETE:
            self.leaders = heapq.nlargest(_LEADERS, [*self.leaders, gains], key=fmean)
            self.since_best *= self.leaders[0] is not gains
            return fmean(gains)
        if trial.state is State.PRUNED and self.leaders:
            return fmean(self.leaders[0]) + fmean(gains) - fmean(self.leaders[0][: len(gains)])
        return None


def by_priority(standings: Sequence[Standing], by_clock: bool) -> list[Standing]:
    """The methods that have points left, the most deserving first.

    Each starts with one trial. From then on a method's share of the budget follows its promise. Against a
    clock the budget is measured seconds. Otherwise it is trials, weighed by the root of their estimated cost,
    since a measured cost would make the search depend on the machine's load.
    """
    complete = [standing for standing in standings if standing.leaders]
    bests = [fmean(standing.leaders[0]) for standing in complete]
    top = max(bests, default=0.0)
    leader_freshness = complete[bests.index(top)].freshness if complete else 1.0
    # What tuning may add is judged by how far methods, and folds, lie apart.
    noise = median([stdev(each.leaders[0]) for each in complete if len(each.leaders[0]) > 1] or [0.0])
    reach = max(top - median(bests or [top]), noise, 1e-12)

    def promise(standing: Standing) -> float:
        if standing.best is None:
            return leader_freshness / (1 + standing.seen) ** 3
        behind = (top - standing.best) / reach * (1 + standing.seen / 4) ** 0.5
        # A leader that has stopped improving makes room for the others, but only so much.
        return min(standing.freshness, _MOST_FRESHNESS * leader_freshness) / (1 + behind**2)

    def load(standing: Standing) -> float:
        if not standing.proposed:
            return 0.0
        if not by_clock:
            cost = (standing.space.cost + _TRIAL_OVERHEAD) ** 0.5
        elif standing.seen:
            cost = standing.seconds / standing.seen + _TRIAL_OVERHEAD
        else:
            return 1e9 * standing.proposed  # its first trial is still running, and may be a very long one
        return (standing.proposed + 1) * cost / promise(standing)

    return sorted((standing for standing in standings if not standing.used_up), key=load)
