"""Estimates from censored times. Weights may be several sets, of shape (sets, rows)."""

from dataclasses import dataclass

import numpy as np

from distpml.numerics.arrays import Array


class RiskSets:
    """The rows by their time. A row is at risk until its own time, that moment included.

    Attributes:
        times: The different times, rising.
        place: Of each row's time among them.
    """

    def __init__(self, time: Array, event: Array) -> None:
        self.times, self.place = np.unique(time, return_inverse=True)
        self.event = np.asarray(event, dtype=float)
        self._order = np.argsort(self.place, kind="stable")
        self._starts = np.searchsorted(self.place[self._order], np.arange(len(self.times)))

    def at_each(self, values: Array) -> Array:
        """The sum over the rows that end at each time, along the last axis."""
        return np.add.reduceat(values[..., self._order], self._starts, axis=-1)

    def at_risk(self, values: Array) -> Array:
        """The sum over the rows that are at risk at each time."""
        return self.at_each(values)[..., ::-1].cumsum(axis=-1)[..., ::-1]


@dataclass(frozen=True, eq=False)
class Steps:
    """A function of time that takes each value from its time on."""

    times: Array
    values: Array
    start: float = 1.0

    def at(self, times: Array | float, just_before: bool = False) -> Array:
        values = np.insert(self.values, 0, self.start, axis=-1)
        return values[..., np.searchsorted(self.times, times, side="left" if just_before else "right")]


def kaplan_meier(time: Array, event: Array, weights: Array | None = None) -> Steps:
    """The chance of having had no event."""
    sets = RiskSets(time, event)
    weights = np.ones(len(time)) if weights is None else weights
    hazards = _shares(sets.at_each(weights * sets.event), sets.at_risk(weights))
    return Steps(sets.times, (1 - hazards).cumprod(axis=-1))


def still_followed(time: Array, event: Array, weights: Array | None = None) -> Steps:
    """The chance of not having been censored. Where times tie, the events come first."""
    sets = RiskSets(time, event)
    weights = np.ones(len(time)) if weights is None else weights
    exposed = sets.at_risk(weights) - sets.at_each(weights * sets.event)
    return Steps(
        sets.times, (1 - _shares(sets.at_each(weights * (1 - sets.event)), exposed)).cumprod(axis=-1)
    )


def breslow(time: Array, event: Array, scores: Array, weights: Array | None = None) -> Steps:
    """The cumulative hazard of a row whose log hazard ratio is 0."""
    sets = RiskSets(time, event)
    weights = np.ones(len(time)) if weights is None else weights
    hazards = _shares(sets.at_each(weights * sets.event), sets.at_risk(weights * np.exp(scores)))
    return Steps(sets.times[hazards > 0], hazards[hazards > 0].cumsum(), 0.0)


def greenwood_band(time: Array, event: Array, at: Array, z: float) -> tuple[Array, Array]:
    """The ends of an interval for the Kaplan–Meier estimate, on the log-log scale."""
    sets = RiskSets(time, event)
    events, exposed = sets.at_each(sets.event), sets.at_risk(np.ones(len(time)))
    variance = Steps(sets.times, _shares(events, exposed * (exposed - events)).cumsum(), 0.0).at(at)
    free = kaplan_meier(time, event).at(at)
    spread = np.exp(z * _shares(variance**0.5, -np.log(free.clip(min=1e-300))))
    return free**spread, free ** (1 / spread)


def pseudo_values(time: Array, event: Array, at: Array) -> Array:
    """For each row and time, a number that stands for "has had the event", whether or not that is known.

    Its mean over like rows is their risk (Andersen and Perme, 2010), so a squared error against it is a fair
    score. This is the infinitesimal jackknife of the Kaplan–Meier estimate.
    """
    sets = RiskSets(time, event)
    events, exposed = sets.at_each(sets.event), sets.at_risk(np.ones(len(time)))
    step = _shares(np.ones(len(events)), exposed - events)
    expected = Steps(sets.times, (events / exposed * step).cumsum(), 0.0).at(np.minimum(time[:, None], at))
    observed = (sets.event * step[sets.place])[:, None] * (time[:, None] <= at)
    return 1 - kaplan_meier(time, event).at(at) * (1 - len(time) * (observed - expected))


def log_rank_scores(time: Array, event: Array) -> Array:
    """Each row's events, less those that its time at risk leads one to expect."""
    return event - breslow(time, event, np.zeros(len(time))).at(time)


def concordant_pairs(
    time: Array, event: Array, risk: Array, weights: Array, case_weights: Array
) -> tuple[Array, Array]:
    """The weight of the pairs whose earlier event has the higher risk, and of all that can be compared.

    Equal risks count half. It takes n log n steps, by going through the bits of the risks' ranks.
    """
    cases = np.flatnonzero(event)
    rows = np.concatenate([np.arange(len(time)), cases])
    is_case = np.arange(len(rows)) >= len(time)
    # A case is compared with the entries before it: the later times, and those censored at its own.
    order = np.lexsort((np.where(is_case, 1, 2 * event[rows]), -time[rows]))
    rows, is_case = rows[order], is_case[order]
    ranks = np.unique(risk, return_inverse=True)[1][rows]
    mass = weights[..., rows] * ~is_case
    asking = case_weights[..., rows] * is_case

    def earlier_alike(keys: Array, counts: Array | bool, asks: Array | bool) -> Array:
        order = np.argsort(keys, kind="stable")
        own = (mass * counts)[..., order]
        before = own.cumsum(axis=-1) - own
        firsts = np.searchsorted(keys[order], keys[order])
        return ((before - before[..., firsts]) * (asking * asks)[..., order]).sum(axis=-1)

    concordant = earlier_alike(ranks, True, True) / 2
    for bit in range(int(ranks.max(initial=0)).bit_length()):
        is_set = (ranks >> bit) & 1 == 1
        concordant = concordant + earlier_alike(ranks >> (bit + 1), ~is_set, is_set)
    return concordant, (mass.cumsum(axis=-1) * asking).sum(axis=-1)


def inverse(chances: Array) -> Array:
    """A weight for each chance, and none where there is no chance."""
    return _shares(np.ones(np.shape(chances)), np.where(chances > 1e-12, chances, 0))


def _shares(parts: Array, wholes: Array) -> Array:
    return np.divide(parts, wholes, out=np.zeros(np.shape(parts)), where=wholes > 0)
