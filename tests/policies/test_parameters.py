"""Specs, and the ranges that each policy declares."""

import dataclasses
import math
import pickle

import numpy as np
import pytest
from inspection import assess
from problems import AGENTS, agent_for, has_sound_probabilities, overlapping, play
from variants import POLICIES, TAGGER_POLICIES

import onebit
from onebit.engine.parameters import Number, OneOf
from onebit.engine.registry import resolve
from onebit.policies import BPA, Confidit, PolicyGradient

each_parameter = pytest.mark.parametrize(
    ("policy", "name"),
    [
        pytest.param(policy, name, id=f"{policy.job}-{policy.name}:{name}")
        for policy in POLICIES + TAGGER_POLICIES
        for name in policy.parameters()
    ],
)


def edges(domain):
    """Values just inside the domain, and just outside. An endless side is tried at a thousand."""
    if isinstance(domain, OneOf):
        return list(domain.choices), []
    assert isinstance(domain, Number), "Add this kind of domain here."
    inside, outside, step = [], [], 1 if domain.whole else 1e-6
    for end, closed, inward in [
        (domain.low, domain.ends[0] == "[", 1),
        (domain.high, domain.ends[1] == "]", -1),
    ]:
        (inside if closed else outside).append(end)
        if math.isinf(end):
            inside.append(-inward * 1000)
        else:
            inside.append(end + inward * step)
            outside.append(end - inward * step)
    return inside, outside + [True] + [inside[-1] + 0.5] * domain.whole


@each_parameter
def test_values_outside_the_range_are_refused_by_name(policy, name):
    for value in [*edges(policy.parameters()[name].domain)[1], math.nan, "nonsense", "", [1], 10**400]:
        with pytest.raises(onebit.InputError, match=f"{name} must be"):
            policy(**{name: value})


@each_parameter
def test_values_at_the_edge_of_the_range_run_and_survive_a_spec(policy, name):
    contexts, labels = overlapping(60)
    for value in edges(policy.parameters()[name].domain)[0]:
        assert policy.parameters()[name].convert(value) == value
        try:
            chosen = policy(**{name: value})
        except onebit.InputError:  # In range, but ruled out by another parameter's default.
            continue
        assert getattr(chosen, name) == value
        assert resolve(str(chosen), chosen.job) == chosen
        agent = agent_for(chosen, range(4), seed=0)
        assert all(map(has_sound_probabilities, play(agent, contexts, labels))), value
        assert np.isfinite(assess(agent, contexts[0]).scores).all(), value
        assert pickle.loads(pickle.dumps(agent)).policy == chosen


@each_parameter
def test_a_misspelt_parameter_gets_a_suggestion(policy, name):
    with pytest.raises(onebit.InputError, match=f"Did you mean '{name}'"):
        AGENTS[policy.job]([0, 1], policy=f"{policy.name}:{name}{name[-1]}=1")


@pytest.mark.parametrize("policy", POLICIES + TAGGER_POLICIES)
def test_a_misspelt_policy_gets_a_suggestion(policy):
    with pytest.raises(onebit.InputError, match=f"Did you mean '{policy.name}'"):
        AGENTS[policy.job]([0, 1], policy=policy.name + policy.name[-1])


@pytest.mark.parametrize("policy", POLICIES + TAGGER_POLICIES)
def test_a_policy_is_exported_described_and_immutable(policy):
    if policy.name != "auto" and policy.__module__.startswith("onebit."):
        assert getattr(onebit.policies, policy.__name__) is policy
    assert policy.summary()
    for name, parameter in policy.parameters().items():
        assert parameter.help
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(policy(), name, parameter.default)


def test_a_spec_equals_the_object_whatever_its_spacing():
    assert resolve(" bpa : epsilon = 0.1 , C=1e-2 ", "classifier") == BPA(epsilon=0.1, C=0.01)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("bpa:0.1", "name=value"),
        ("bpa:C=1,C=2", "twice"),
        ("bpa:C=0", "C must be"),
        ("pa:C=0", "C must be"),
        ("banditron:epsilon=0", "epsilon must be"),
        ("pab:epsilon=0", "epsilon must be"),
        ("confidit:alpha=-1", "alpha must be"),
        ("", "no classifier policy"),
        ("ucb1", "no classifier policy 'ucb1': it is for a recommender"),
        (BPA, "policy must be"),
        (None, "policy must be"),
    ],
    ids=str,
)
def test_an_unusable_policy_is_refused(policy, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.Classifier([0, 1], policy=policy)


def test_parameters_that_do_not_go_together_are_refused():
    with pytest.raises(onebit.InputError, match="no projection"):
        Confidit(diagonal=True, projection=True)
    with pytest.raises(onebit.InputError, match="below 1"):
        PolicyGradient(eta=2, lam=0.5)


@pytest.mark.parametrize("spec", ["policy-gradient:reward=1e300", "pab:rho=1e300", "bpa:C=1e-300"])
def test_a_size_that_would_overflow_the_weights_is_refused(spec):
    with pytest.raises(onebit.InputError, match="1e-15 to 1e15"):
        onebit.Classifier(["a", "b"], policy=spec)


def test_minus_zero_is_spelt_as_zero():
    """A sweep finds its runs both by policy and by spec, and the two must agree."""
    assert "epsilon=0," in resolve("bpa:epsilon=-0", "classifier").spec(with_defaults=True)
