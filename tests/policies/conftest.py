import pickle
from functools import cache

import pytest
from problems import blobs, play
from variants import OF_EVERY_JOB, SPECS

import onebit


@pytest.fixture(params=SPECS)
def spec(request):
    return request.param


@pytest.fixture(params=OF_EVERY_JOB)
def any_policy(request):
    """For the parts of the contract that are the same in every job."""
    return OF_EVERY_JOB[request.param]


@pytest.fixture
def trained(spec):
    """An agent of its own for each test, after 600 rounds on three blobs."""
    return pickle.loads(_train(spec))


@cache
def _train(spec):
    agent = onebit.Classifier(range(3), policy=spec, seed=0)
    play(agent, *blobs(600))
    return pickle.dumps(agent)
