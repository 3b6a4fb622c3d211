"""A log with no probabilities teaches every policy that does not declare a need for them."""

import inspect
import pickle
import sys

import polars as pl
import pytest

import onebit
from onebit.engine.registry import catalogue
from onebit.evaluation.targets.new_agents import agent_for
from onebit.logs.reading import as_log

BARE = pl.DataFrame({"segment": list("xxyy") * 10, "action": list("abab") * 10, "reward": [1, 0, 0, 1] * 10})
POLICIES = [each for each in catalogue() if each.job in ("classifier", "recommender")]


def test_the_policies_that_read_the_propensity_are_those_that_declare_it():
    reading = {
        each for each in POLICIES if "play.probability" in inspect.getsource(sys.modules[each.__module__])
    }
    assert reading == {each for each in POLICIES if each.uses_propensity}


@pytest.mark.parametrize("policy", ["banditron", "kernel-banditron", "pab", "exp3"])
def test_a_policy_that_divides_by_them_refuses(policy):
    with pytest.raises(onebit.InputError, match=f"no column 'probability'.* The policy {policy} needs"):
        agent_for(as_log(BARE), policy).learn_from(BARE)


@pytest.mark.parametrize("policy", ["bpa", "ucb1"])
def test_the_others_learn_as_they_would_with_probabilities(policy):
    bare, weighed = (agent_for(as_log(BARE), policy) for _ in range(2))
    assert bare.learn_from(BARE) == weighed.learn_from(BARE.with_columns(probability=0.2)) == 40
    assert pickle.dumps(bare) == pickle.dumps(weighed)
