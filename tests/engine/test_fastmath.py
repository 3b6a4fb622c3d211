"""The vectorised exponential, compiled, against NumPy's."""

import numpy as np

from onebit.engine.compiler import entry
from onebit.engine.fastmath import exp_negative


@entry
def exp_negative_in_place(values):
    for i in range(len(values)):
        values[i] = exp_negative(values[i])


def test_exp_is_close_over_its_whole_range():
    values = np.linspace(0, 86, 20_001, dtype=np.float32)
    expected = np.exp(-values.astype(float))
    exp_negative_in_place(values)
    np.testing.assert_allclose(values, expected, rtol=1e-5)


def test_exp_is_exact_at_both_ends():
    values = np.array([0, 87, 1e30, np.inf] * 10, np.float32)
    exp_negative_in_place(values)
    assert values.tolist() == [1, 0, 0, 0] * 10
