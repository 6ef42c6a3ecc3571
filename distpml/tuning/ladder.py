"""Which rungs a trial climbs before its first fold, and what it must show on each to go on.

A trial is only ever set beside its own method's, so a method that needs many rows loses nothing here.
Optuna's and Tune's halving rank all trials together, in the order in which they arrive. That would drop such
a method, and no search would repeat.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from math import inf
from statistics import median, pstdev

from distpml.evaluation.results import Trial
from distpml.model.recipe import Recipe
from distpml.tuning.plan import Rung
from distpml.tuning.space import Choice
from distpml.tuning.standing import Standing
from distpml.tuning.study import as_json

_CHEAP_FIT = 0.25  # seconds; under it, a rung saves less than it costs to send
_PACEMAKERS = 3  # a trial must do about as well as the weakest of so many contenders
_FREE_PASS = 10  # one trial in so many climbs whatever it scores
_WORTH = 10  # times the front-runner's seconds
_LEAST_WORTH = 3.0  # seconds; stopping compiled code costs a worker, and about this long
_DEAREST_RUNG = 0.55  # of the next step's time
_USUAL_GROWTH = 2.0  # of the time from one step to the next
_TIMED, _RANKED = 9, 60  # the latest trials, by which a rung's time is judged, and a score on it


def rungs_for(
    standing: Standing, recipe: Recipe, sizes: Sequence[int], fold_rows: int, patience: float | None
) -> tuple[Rung, ...]:
    """``patience`` is the most seconds for a fold. Without it no time counts, so that the search repeats."""
    if patience is not None:
        sizes = _worth_climbing(standing, sizes)
    elif standing.space.cost < _CHEAP_FIT:
        sizes = ()
    rungs: list[Rung] = []
    is_free = _has_free_pass(standing, recipe)
    above, limit = None, patience
    for rows in reversed(sizes):
        rung = Rung(
            rows,
            _shortened(standing, recipe, rows / fold_rows),
            -inf if is_free else _threshold(standing, rows),
        )
        if limit is not None:
            slowest = limit / _growth(standing, rows, above)
            # Nothing speaks for a trial on its first rung yet. One that has passed a rung may take longer.
            limit = min(limit, worth(standing, rows)) if rows == sizes[0] else limit
            rung = replace(rung, patience=limit, slowest=slowest)
        rungs.insert(0, rung)
        above = rows
    return tuple(rungs)


def worth(standing: Standing, rows: int | None) -> float:
    """The seconds past which a fit on this rung, or on a fold, is not worth waiting for."""
    times = [seconds for trial in standing.contenders if (seconds := _seconds(trial, rows))]
    return max(_WORTH * max(times[:_PACEMAKERS]), _LEAST_WORTH) if times else inf


def fold_seconds(standing: Standing, trial: Trial) -> float:
    """What a fold of this trial takes, or would."""
    if trial.folds or not trial.rungs:
        return (trial.seconds - sum(rung.seconds for rung in trial.rungs)) / max(len(trial.folds), 1)
    return max(trial.rungs[-1].seconds * _growth(standing, trial.rungs[-1].rows, None), trial.seconds)


def _has_free_pass(standing: Standing, recipe: Recipe) -> bool:
    """Some settings need many rows. So every choice gets folds, and now and then a trial whatever it is."""
    choices = [each.name for each in standing.space.parameters if isinstance(each.domain, Choice)]
    folds = [
        standing.with_folds[name, repr(as_json(recipe.params[name]))]
        for name in choices
        if name in recipe.params
    ]
    return min(folds, default=inf) <= standing.seen // (2 * _FREE_PASS) or standing.proposed % _FREE_PASS == 0


def _threshold(standing: Standing, rows: int) -> float:
    """To be in the best third, or as good as the front-runner; and not to be behind all the pacemakers.

    It is lower where the rung has told the contenders' order poorly.
    """
    pairs = standing.rung_gains(rows)
    if not pairs:
        return -inf
    doubt = pstdev(whole - part for part, whole in pairs)
    latest = islice(reversed(standing.trials.values()), _RANKED)
    gains = sorted(
        standing.sign * rung.score for trial in latest for rung in trial.rungs if rung.rows == rows
    )
    among_all = min(gains[2 * len(gains) // 3] if gains else -inf, pairs[0][0] - doubt)
    return max(among_all, min(part for part, _ in pairs[:_PACEMAKERS]) - doubt)


def _worth_climbing(standing: Standing, sizes: Sequence[int]) -> list[int]:
    """Without the rungs that have proved hardly quicker than the step above them."""
    folds = list(
        islice(filter(None, (_seconds(t, None) for t in reversed(standing.trials.values()))), _TIMED)
    )
    if len(folds) > 1 and max(folds) < _CHEAP_FIT:
        return []
    kept: list[int] = []
    for rows in reversed(sizes):
        if _growth(standing, rows, kept[0] if kept else None, fewest=3) * _DEAREST_RUNG >= 1:
            kept.insert(0, rows)
    return kept


def _growth(standing: Standing, rows: int, above: int | None, fewest: int = 1) -> float:
    """How many times longer the step above takes."""
    pairs = ((_seconds(trial, above), _seconds(trial, rows)) for trial in reversed(standing.trials.values()))
    ratios = list(islice((high / low for high, low in pairs if high and low), _TIMED))
    return median(ratios) if len(ratios) >= fewest else _USUAL_GROWTH


def _seconds(trial: Trial, rows: int | None) -> float | None:
    if rows is None:
        return trial.folds[0].seconds if trial.folds else None
    return next((rung.seconds for rung in trial.rungs if rung.rows == rows), None)


def _shortened(standing: Standing, recipe: Recipe, share: float) -> Recipe:
    """With fewer rounds, where the space names a parameter that counts them."""
    if not (name := standing.space.rounds):
        return recipe
    rounds = recipe.params.get(name, standing.space.defaults[name])
    return replace(recipe, params={**recipe.params, name: max(round(rounds * share**0.5), min(rounds, 5))})
