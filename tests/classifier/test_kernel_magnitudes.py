"""Greedy error on Pendigits and Segment, against that of an independent prototype."""

import numpy as np
import pytest

import onebit

# Policy; the prototype's error on Pendigits in [0, 1] with sigma 1, and on raw Segment with sigma 10.
PROTOTYPE = [
    ("kernel-banditron:kernel=laplace", 0.35, 0.39),
    ("kbpa:kernel=laplace,C=inf,margin=0", 0.073, 0.22),
    ("kbpa:kernel=laplace,C=inf,margin=1", 0.047, 0.13),
    ("ksgd:kernel=laplace,eta=1,lam=0.001,margin=0", 0.072, 0.18),
    ("ksgd:kernel=laplace,eta=1,lam=0.001,margin=1", 0.074, 0.13),
    ("kbpa:kernel=linear,C=inf,margin=0", 0.32, 0.65),
]


@pytest.fixture(scope="module")
def sets(shared_data):
    pendigits = onebit.read(shared_data / "pendigits_train.csv.gz", label="label")
    segment = onebit.read(shared_data / "segment.csv.gz", label="label")
    return (np.asarray(pendigits.contexts) / 100, pendigits.labels), segment


@pytest.mark.parametrize(("policy", "pendigits", "segment"), PROTOTYPE)
def test_errors_are_of_the_expected_size(sets, policy, pendigits, segment):
    for data, sigma, budget, expected in zip(sets, (1, 10), (500, 200), (pendigits, segment), strict=True):
        spec = policy + ",epsilon=0.1" + f",sigma={sigma}" * ("laplace" in policy)
        spec += f",budget={budget}" * policy.startswith("ksgd")
        errors = [onebit.simulate(data, spec, seed=seed, scale=False).greedy_error_rate for seed in (0, 1)]
        assert expected / 1.5 <= np.mean(errors) <= expected * 1.25
