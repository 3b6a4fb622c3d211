"""Mistakes in 100,000 rounds of SynSep and SynNonSep, against those of an independent prototype."""

from functools import cache

import pytest

import onebit

read = cache(onebit.read)

# Data, policy, greedy mistakes, played mistakes.
PROTOTYPE = [
    ("synsep", "perceptron", 20, 20),
    ("synsep", "pa:C=inf", 11, 11),
    ("synsep", "banditron:epsilon=0.014", 4100, 5300),
    ("synsep", "banditron:epsilon=0.7", 1320, 62_500),
    ("synsep", "confidit:diagonal=true,eta=1000", 62, 490),
    ("synsep", "policy-gradient:eta=0.01,lam=0.001", 190, 290),
    ("synsep", "pab:epsilon=0.7,C=1e-3,rho=0", 150, 62_100),
    ("synsep", "pab:epsilon=0.7,C=1e-3,rho=1", 1250, 62_500),
    ("synsep", "bpa:epsilon=0.4,C=inf", 84, 35_500),
    ("synsep", "bpa:epsilon=0,C=inf", 64, 64),
    ("synnonsep", "perceptron", 9800, 9800),
    ("synnonsep", "pa:C=0.01,variant=I", 5020, 5020),
    ("synnonsep", "pa:C=0.01,variant=II", 5490, 5490),
    ("synnonsep", "banditron:epsilon=0.006", 21_600, 22_100),
    ("synnonsep", "banditron:epsilon=0.65", 10_400, 61_400),
    ("synnonsep", "confidit:diagonal=true,eta=1000", 5090, 5520),
    ("synnonsep", "policy-gradient:eta=0.01,lam=0.001", 5180, 5290),
    ("synnonsep", "pab:epsilon=0.7,C=1e-5,rho=0", 10_200, 65_100),
    ("synnonsep", "pab:epsilon=0.7,C=1e-5,rho=1", 10_150, 65_100),
    ("synnonsep", "bpa:epsilon=0.8,C=0.01,variant=I", 5100, 72_200),
    ("synnonsep", "bpa:epsilon=0.8,C=inf", 5470, 72_200),
    ("synnonsep", "bpa:epsilon=0,C=0.01,variant=I", 5080, 5080),
]


@pytest.mark.parametrize(("name", "policy", "greedy", "played"), PROTOTYPE)
def test_mistakes_are_of_the_expected_size(name, policy, greedy, played):
    result = onebit.simulate(read(name), policy, rounds=100_000, shuffle=False, scale=False)
    for rate, expected in [(result.greedy_error_rate, greedy), (result.error_rate, played)]:
        # Mistakes made while learning vary far more than those owed to noise or to exploring.
        band = 3 if expected < 5000 else 2 if policy.startswith("banditron:epsilon=0.0") else 1.2
        assert expected / band <= rate * 100_000 <= expected * band
