import numpy as np
import pytest


@pytest.fixture(scope="session")
def blobs():
    """600 rows around three centres, with the names in uneven numbers."""
    random = np.random.default_rng(0)
    codes = random.permutation(np.repeat([0, 1, 2], [100, 300, 200]))
    contexts = 2 * np.eye(3, 4)[codes] + random.normal(size=(600, 4))
    return contexts, np.array(["ant", "bee", "cat"])[codes]
