import pytest
from offers import NAMES


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["names", "features"])
def items(request):
    """Whether the actions have features."""
    return request.param
