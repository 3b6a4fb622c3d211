"""Arrays declared by their axes are sized, grown and reset by those axes."""

import numpy as np

from onebit.engine.choice import softmax
from onebit.engine.compiler import entry
from onebit.engine.state import ACTIONS, FEATURES, Array, Size, allocate, bytes_needed

LAYOUT = {
    "matrices": Array((ACTIONS, FEATURES, FEATURES), np.float64, start=2, diagonal=True),
    "pairs": Array((ACTIONS, ACTIONS), start=1),
    "totals": Array((3,), np.int64),
}


def test_the_estimate_of_memory_is_what_gets_allocated():
    size = Size(features=5, actions=3)
    assert bytes_needed(LAYOUT, size) == sum(array.nbytes for array in allocate(LAYOUT, size, {}).values())


def test_growing_keeps_what_is_known_and_starts_the_rest_afresh():
    grown = allocate(LAYOUT, Size(features=2, actions=2), {"matrices": np.full((1, 1, 1), 9.0)})
    assert grown["matrices"].tolist() == [[[9, 0], [0, 2]], [[2, 0], [0, 2]]]


def test_resetting_an_action_clears_it_along_every_action_axis_and_nothing_else():
    state = allocate(LAYOUT, Size(features=2, actions=2), {})
    for name, array in LAYOUT.items():
        state[name][...] = 9
        array.reset_actions(state[name], np.array([1]))
    assert state["matrices"].tolist() == [[[9, 9], [9, 9]], [[2, 0], [0, 2]]]
    assert state["pairs"].tolist() == [[9, 1], [1, 1]]
    assert state["totals"].tolist() == [9, 9, 9]


def test_a_sum_does_not_depend_on_where_the_arrays_were_allocated():
    @entry
    def fill(scores, probabilities):
        softmax(scores, probabilities)

    arrays = [Array((ACTIONS,), np.float64).new(Size(1, 5)) for _ in range(200)]
    for scores in np.random.default_rng(0).normal(size=(20, 5)):
        results = set()
        for source, result in zip(arrays[::2], arrays[1::2], strict=True):
            source[:] = scores
            fill(source, result)
            results.add(result.tobytes())
        assert len(results) == 1
