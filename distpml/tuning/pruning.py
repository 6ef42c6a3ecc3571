"""A trial races the best one of its method over the same folds, and stops once it is too far behind.

Folds differ far more than good trials do, so only differences on the same fold say anything.
"""

from collections.abc import Sequence

import numpy as np

_MARGIN = 1.28  # standard errors: a trial stops when its chance to catch up is under one in ten
_PRIOR_WEIGHT = 0.25


def thresholds(leaders: Sequence[Sequence[float]]) -> tuple[float, ...]:
    """The mean gain needed after each fold but the last, given the best complete trials' gains."""
    if not leaders or len(leaders[0]) < 2:
        return ()
    best, *others = np.array(leaders)
    # Until there are runners-up to say how much a difference varies, the folds' own spread stands in.
    variances = [_PRIOR_WEIGHT * best.var(ddof=1), *((other - best).var(ddof=1) for other in others)]
    spread = np.sqrt(sum(variances) / (_PRIOR_WEIGHT + len(others)))
    done = np.arange(1, len(best))
    slack = _MARGIN * spread * np.sqrt(1 / done - 1 / len(best)) + 1e-12 * np.abs(best).max()
    return tuple((best.cumsum()[:-1] / done - slack).tolist())
