"""Each policy agrees with its twin in every round, on scores and on probabilities."""

from copy import deepcopy
from math import inf

import numpy as np
import pytest
import twins
from inspection import assess, scores
from problems import WIDTH, give_feedback, overlapping

import onebit

STEPS = [{"C": inf, "variant": "I"}, {"C": 0.3, "variant": "I"}, {"C": 0.3, "variant": "II"}]
BINARY_LEARNERS = [{"learner": "perceptron"}, *({"learner": "pa"} | step for step in STEPS)]
CASES = [
    ("banditron", twins.Banditron, {"epsilon": 0.3, "decay": 0}),
    ("banditron", twins.Banditron, {"epsilon": 1, "decay": 0.5}),
    ("confidit", twins.Confidit, {"eta": 2, "alpha": 1, "projection": False}),
    ("confidit", twins.Confidit, {"eta": 2, "alpha": 0.3, "projection": False}),
    ("confidit", twins.Confidit, {"eta": 2, "alpha": 1, "projection": True}),
    ("confidit", twins.Confidit, {"eta": 2, "alpha": -0.2, "projection": True}),
    ("confidit", twins.Confidit, {"norm": 3, "delta": 0.1, "alpha": 1, "projection": False}),
    ("confidit", twins.Confidit, {"norm": 3, "delta": 0.1, "alpha": 0.5, "projection": True}),
    ("confidit", twins.DiagonalConfidit, {"eta": 10, "alpha": 1, "diagonal": True}),
    ("confidit", twins.DiagonalConfidit, {"eta": 10, "alpha": 0.3, "diagonal": True}),
    ("policy-gradient", twins.PolicyGradient, {"eta": 0.2, "lam": 0.01, "reward": None, "penalty": -1}),
    # Decay this strong makes the policy fold its decay factor into the weights, more than once.
    ("policy-gradient", twins.PolicyGradient, {"eta": 0.5, "lam": 0.8, "reward": 2, "penalty": -0.5}),
    ("pab", twins.PAB, {"epsilon": 0.6, "decay": 0, "C": 0.05, "rho": 0}),
    ("pab", twins.PAB, {"epsilon": 0.6, "decay": 0, "C": 0.05, "rho": 0.7}),
    ("pab", twins.PAB, {"epsilon": 1, "decay": 0.2, "C": 0.05, "rho": 1}),
    *(("bpa", twins.BPA, {"epsilon": 0.3, "decay": 0} | step) for step in STEPS),
    ("bpa", twins.BPA, {"epsilon": 0, "decay": 0} | STEPS[1]),
    ("bpa", twins.BPA, {"epsilon": 0.8, "decay": 1} | STEPS[1]),
    ("perceptron", twins.Perceptron, {}),
    ("second-order-perceptron", twins.SecondOrderPerceptron, {"lam": 0.5}),
    *(("pa", twins.PA, step) for step in STEPS),
    *(("one-vs-all", twins.OneVsAll, learner) for learner in BINARY_LEARNERS),
    *(("all-vs-all", twins.AllVsAll, learner) for learner in BINARY_LEARNERS),
]


def spec_of(name, parameters):
    return f"{name}:" + ",".join(f"{key}={value}" for key, value in parameters.items())


def follow(name, twin_class, parameters, *, classes, rounds):
    agent = onebit.Classifier(range(classes), policy=spec_of(name, parameters), seed=1, scale=False)
    twin = twin_class(classes, WIDTH, **parameters)
    contexts, labels = overlapping(rounds, classes=classes)
    contexts[10::7, 1] = contexts[15::30] = 0
    for x, y in zip(contexts, labels, strict=True):
        expected = twin.probabilities(x)
        if twin.t > 1:  # The first context is what gives the agent its columns.
            assert np.allclose(assess(agent, x).probabilities, expected, atol=1e-5), f"round {twin.t}"
        decision = agent.choose(x)
        assert decision.probability == pytest.approx(expected[decision.action], abs=1e-5)
        give_feedback(agent, decision, x, y)
        twin = matching_successor(twin, agent, x, decision.action, y, probes=[x, contexts[0]])


def matching_successor(twin, agent, x, a, y, probes):
    actual = scores(agent, probes)
    for chance in twin.chances(x, a, y):
        successor = deepcopy(twin)
        successor.update(x, a, y, chance)
        successor.t += 1
        if all(map(successor.agrees, probes, actual)):
            return successor
    pytest.fail(f"No update that the rule allows in round {twin.t} gives the scores {actual}.")


@pytest.mark.parametrize("case", CASES, ids=lambda case: spec_of(case[0], case[2]))
def test_policy_follows_its_twin(case):
    follow(*case, classes=4, rounds=80)


@pytest.mark.parametrize("classes", [2, 7, 8, 9, 17, 32, 33, 70])
def test_scores_are_right_on_each_side_of_a_vector_width(classes):
    follow("one-vs-all", twins.OneVsAll, BINARY_LEARNERS[2], classes=classes, rounds=12)


def test_pairs_are_right_beyond_a_vector_width():
    follow("all-vs-all", twins.AllVsAll, BINARY_LEARNERS[2], classes=11, rounds=25)
