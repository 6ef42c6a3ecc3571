import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from distpml.numerics.optimisers import LBFGS, Adam


def test_lbfgs_follows_a_curved_valley_in_short_calls_and_never_climbs():
    descent, point, values = LBFGS(), np.array([-1.2, 1, 0.5]), []
    for _ in range(40):
        point, value = descent.descend(lambda x: (rosen(x), rosen_der(x)), point, 3)
        values.append(value)
    assert values == sorted(values, reverse=True)
    assert_allclose(point, 1, atol=1e-4)


@pytest.mark.parametrize("descent", [LBFGS(), Adam(0.1)])
def test_the_objective_is_left_at_the_point_returned(descent):
    seen = []

    def objective(x):
        seen.append(x)
        return float(np.sum((x - 2) ** 2)), 2 * (x - 2)

    point, _ = descent.descend(objective, np.zeros((2, 2), np.float32), 200)
    assert point is seen[-1]
    assert point.dtype == np.float32
    assert_allclose(point, 2, atol=1e-2)


def test_lbfgs_comes_back_from_a_step_that_a_nearly_straight_slope_made_far_too_long():
    def objective(x):
        return float(np.sum(np.logaddexp(x - 40, 40 - x) + 1e-6 * x**2)), np.tanh(x - 40) + 2e-6 * x

    assert_allclose(LBFGS().descend(objective, np.zeros(1), 30)[0], 40, atol=0.01)
