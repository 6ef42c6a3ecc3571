"""How much each parameter mattered, judged from the trials alone.

A method's trials are ranked by their lead over the median score of the folds that they ran. They are grouped
by a parameter's value, or into ranges of equal count, and its effect is the ε² of the ranks between groups.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from distpml.numerics.arrays import Array

FEWEST_TRIALS = 8
_MOST_RANGES = 6
_LEVEL = 0.05


@dataclass(frozen=True)
class Effect:
    parameter: str
    share: float  # of the variance of the trials' ranks, beyond what chance explains
    chance: float  # the p-value of the Kruskal–Wallis test
    best: tuple[Any, ...]  # the best value, or the two ends of the best range


@dataclass(frozen=True)
class Importance:
    method: str
    trials: int
    effects: Sequence[Effect]

    def is_clear(self, effect: Effect) -> bool:
        """The more parameters, the stricter, since one of a dozen idle ones will look good."""
        return effect.chance < _LEVEL / len(self.effects)


def importances(trials: Sequence[Mapping[str, Any]], higher_is_better: bool) -> list[Importance]:
    """For each method with enough trials. Pruned ones count, or the worst settings would go unseen."""
    by_method = defaultdict(list)
    for trial in trials:
        if trial["state"] != "failed" and trial["fold_scores"]:
            by_method[trial["method"]].append(trial)
    found = []
    for method, own in by_method.items():
        gains = _gains([trial["fold_scores"] for trial in own]) * (1 if higher_is_better else -1)
        effects = []
        for name in dict.fromkeys(name for trial in own for name in trial["params"]):
            having = [index for index, trial in enumerate(own) if name in trial["params"]]
            if effect := _effect(name, [own[index]["params"][name] for index in having], gains[having]):
                effects.append(effect)
        if effects:
            found.append(Importance(method, len(own), sorted(effects, key=lambda effect: -effect.share)))
    return found


def _gains(fold_scores: Sequence[Sequence[float]]) -> Array:
    """Each trial's lead over the usual score of the folds that it ran, since folds differ in difficulty."""
    longest = max(map(len, fold_scores))
    usual = np.median([scores for scores in fold_scores if len(scores) == longest], axis=0).cumsum()
    return np.array([(sum(scores) - usual[len(scores) - 1]) / len(scores) for scores in fold_scores])


def _effect(name: str, values: Sequence[Any], gains: Array) -> Effect | None:
    trials = len(values)
    ranges = int(np.clip(trials // 4, 2, _MOST_RANGES))
    ranged = all(isinstance(value, int | float) for value in values) and len(set(values)) > ranges
    keys = _ranks(np.array(values)) * ranges // trials if ranged else list(map(json.dumps, values))
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    freedom = len(sizes) - 1
    if trials < FEWEST_TRIALS or not 0 < freedom < trials - 1:
        return None
    ranks = _ranks(gains) - trials / 2
    means = np.bincount(groups, ranks) / sizes
    explained = float(sizes @ means**2 / (ranks @ ranks)) if ranks.any() else 0.0
    share = max(1 - (1 - explained) * (trials - 1) / (trials - 1 - freedom), 0.0)
    best = [value for value, group in zip(values, groups, strict=True) if group == means.argmax()]
    ends = (min(best), max(best)) if ranged and min(best) < max(best) else (best[0],)
    return Effect(name, share, float(chdtrc(freedom, (trials - 1) * explained)), ends)


def _ranks(values: Array) -> Array:
    """From ½ up; equal values share a rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places]
