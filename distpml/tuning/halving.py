"""Successive halving: the rungs that a trial climbs before its first fold, and the score that each asks.

A trial is compared only with the earlier ones of its own method, so a method that needs many rows loses
nothing here. Tune's own halving ranks all trials together, in the order in which they arrive. That would drop
such a method, and no search would repeat.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from statistics import pstdev

from distpml.model.recipe import Recipe
from distpml.tuning.method_results import MethodResults
from distpml.tuning.plan import Rung
from distpml.tuning.rules import Rules
from distpml.tuning.space import Choice
from distpml.tuning.study import as_json

_CHEAP_FIT = 0.25  # seconds; under it, a rung saves less than it costs to send
_LEAST_GROWTH = 1.8  # of the time from a rung to the next step; a rung that saves less is skipped
_LEADING = 3  # a trial must do about as well as the weakest of so many leading ones
_FREE_PASS = 10  # one trial in so many climbs whatever it scores
_STAGES = (0.3, 0.6)  # of the steps of a fit that can go on
_RANKED = 60  # the latest trials, among which a score is ranked


def rungs_for(method: MethodResults, recipe: Recipe, rules: Rules, is_timed: bool) -> tuple[Rung, ...]:
    """Measured times count only under a time limit, so that other searches repeat."""
    if not rules.prune or (not is_timed and method.space.cost < _CHEAP_FIT):
        return ()
    if method.space.resumes:
        stages = ((share, replace(recipe, params={**recipe.params, "until": share})) for share in _STAGES)
        return tuple(Rung(int(share * rules.fold_rows), own, resumes=True) for share, own in stages)
    sizes = [rows for rows in rules.rungs if rows >= method.space.rung_rows]
    sizes = _worth_climbing(method, sizes) if is_timed else sizes
    return tuple(Rung(rows, _with_fewer_rounds(method, recipe, rows / rules.fold_rows)) for rows in sizes)


def rung_thresholds(method: MethodResults, recipe: Recipe, rungs: Sequence[Rung]) -> dict[int, float]:
    """The gain that a trial needs to go on, by the rung's rows."""
    if _has_free_pass(method, recipe):
        return {}
    return {rung.rows: _threshold(method, rung.rows) for rung in rungs}


def _has_free_pass(method: MethodResults, recipe: Recipe) -> bool:
    """Some settings need many rows. So the portfolio, every choice, and now and then any trial get folds."""
    choices = [each.name for each in method.space.parameters if isinstance(each.domain, Choice)]
    picked = [(name, repr(as_json(recipe.params[name]))) for name in choices if name in recipe.params]
    fewest_with_folds = min((method.with_folds[pick] for pick in picked), default=inf)
    if method.proposed <= len(method.space.portfolio) + 1:
        return True
    return fewest_with_folds <= method.seen // (2 * _FREE_PASS) or method.proposed % _FREE_PASS == 0


def _threshold(method: MethodResults, rows: int) -> float:
    """To be in the best third, or as good as the best trial was here; and not behind all the leading ones.

    It is lower where this rung has foretold the leading trials' scores poorly.
    """
    leading = method.rung_gains(rows)
    if not leading:
        return -inf
    doubt = pstdev(on_folds - on_rung for on_rung, on_folds in leading)
    latest = list(method.trials.values())[-_RANKED:]
    gains = sorted(method.sign * rung.score for trial in latest for rung in trial.rungs if rung.rows == rows)
    best_third = gains[2 * len(gains) // 3] if gains else -inf
    like_the_best = leading[0][0] - doubt
    like_the_weakest = min(on_rung for on_rung, _ in leading[:_LEADING]) - doubt
    return max(min(best_third, like_the_best), like_the_weakest)


def _worth_climbing(method: MethodResults, sizes: Sequence[int]) -> list[int]:
    """Without the rungs that have proved hardly quicker than the step above them."""
    folds = method.latest_fold_seconds()
    if len(folds) > 1 and max(folds) < _CHEAP_FIT:
        return []
    kept: list[int] = []
    for rows in reversed(sizes):
        if method.growth(rows, kept[0] if kept else None, fewest=3) >= _LEAST_GROWTH:
            kept.insert(0, rows)
    return kept


def _with_fewer_rounds(method: MethodResults, recipe: Recipe, share: float) -> Recipe:
    """Where the space names a parameter that counts iterations or trees."""
    name = method.space.rounds
    if not name:
        return recipe
    rounds = recipe.params.get(name, method.space.defaults[name])
    fewer = max(round(rounds * share**0.5), min(rounds, 5))
    return replace(recipe, params={**recipe.params, name: fewer})
