import numpy as np
import pytest
from matplotlib import pyplot


@pytest.fixture(scope="session")
def blobs():
    """600 rows around three centres, with the names in uneven numbers."""
    random = np.random.default_rng(0)
    codes = random.permutation(np.repeat([0, 1, 2], [100, 300, 200]))
    contexts = 2 * np.eye(3, 4)[codes] + random.normal(size=(600, 4))
    return contexts, np.array(["ant", "bee", "cat"])[codes]


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")
