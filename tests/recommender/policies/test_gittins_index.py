"""The Gittins index against published values, full calibration and the restart problem."""

import math

import arm_twins
import numpy as np
import pytest

import onebit
from onebit.policies import Gittins
from onebit.recommender.policies.arms.gittins_index import beta_index_ceiling


@pytest.mark.parametrize(
    ("discount", "a", "c", "index"),
    [
        (0.9, 1, 1, 0.7029),
        (0.9, 1, 2, 0.5001),
        (0.9, 2, 1, 0.8001),
        (0.9, 2, 2, 0.6346),
        (0.8, 1, 1, 0.6413),
        (0.99, 1, 1, 0.8699),
    ],
)
def test_known_values(discount, a, c, index):
    assert Gittins(discount=discount).beta_index(a, c) == pytest.approx(index, abs=5e-5)


@pytest.mark.parametrize("discount", [0.01, 0.5, 0.95])
@pytest.mark.parametrize(("a", "c"), [(0.01, 0.01), (0.1, 30), (1, 200), (200, 1), (7.5, 3), (4000, 6000)])
def test_the_index_is_that_of_full_calibration_and_within_its_bounds(discount, a, c):
    index = Gittins(discount=discount).beta_index(a, c)
    assert index == pytest.approx(arm_twins.beta_index(a, c, discount), abs=1e-5)
    assert a / (a + c) <= index <= beta_index_ceiling(a, c, discount) + 1e-12


@pytest.mark.parametrize("states", [1, 2, 9])
def test_markov_indices_solve_the_restart_problem(states):
    random = np.random.default_rng(states)
    transitions, rewards = random.dirichlet([0.3] * states, states), random.normal(size=states)
    expected = [arm_twins.restart_index(transitions, rewards, 0.9, state) for state in range(states)]
    np.testing.assert_allclose(Gittins(discount=0.9).markov_indices(transitions, rewards), expected)


@pytest.mark.parametrize(
    "value", [0, -1, math.nan, math.inf, 10**400, True, None, [1]], ids=lambda v: str(v)[:9]
)
def test_a_beta_that_is_no_distribution_is_refused(value):
    with pytest.raises(onebit.InputError, match="c must be"):
        Gittins().beta_index(1, value)


@pytest.mark.parametrize(
    ("transitions", "rewards", "message"),
    [
        ([[1, 0], [0.5, 0.4]], [0, 1], "Row 1"),
        ([[2, -1], [0, 1]], [0, 1], "Row 0"),
        ([[1, 0], [1]], [0, 1], "array of numbers"),
        ([[1]], ["much"], "array of numbers"),
        ([[1]], [0, 1], "2 x 2"),
        ([[1]], [math.nan], "finite"),
        ([], [], "each state"),
    ],
)
def test_a_bad_markov_arm_is_refused(transitions, rewards, message):
    with pytest.raises(onebit.InputError, match=message):
        Gittins().markov_indices(transitions, rewards)
