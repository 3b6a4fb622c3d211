"""The generator is SplitMix64, since saved runs depend on its exact stream."""

import numpy as np
import pytest

from onebit.engine.compiler import entry
from onebit.engine.random import new_generator, uniform


@entry
def draw(generator):
    return uniform(generator)


def split_mix_64(state):
    while True:
        word = state = (state + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        yield word ^ word >> 31


def test_the_reference_gives_the_known_first_word():
    assert next(split_mix_64(0)) == 0xE220A8397B1DCDAF


@pytest.mark.parametrize("state", [0, 1234567, 2**63, 2**64 - 1])
def test_draws_are_the_top_53_bits_of_split_mix_64(state):
    generator, words = np.array([state], np.uint64), split_mix_64(state)
    assert [draw(generator) for _ in range(200)] == [(next(words) >> 11) / 2**53 for _ in range(200)]


def test_neighbouring_seeds_give_unrelated_streams():
    draws = np.array([[draw(each), draw(each)] for each in map(new_generator, range(1000))])
    assert len(np.unique(draws)) == 2000
    assert abs(draws.mean() - 0.5) < 0.03
    assert abs(np.corrcoef(draws[1:, 0], draws[:-1, 0])[0, 1]) < 0.12


def test_a_seed_may_be_a_numpy_integer_or_huge():
    assert (
        new_generator(np.int32(7)).tolist() == new_generator(7).tolist() != new_generator(7 + 2**64).tolist()
    )
