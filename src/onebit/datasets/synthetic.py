"""SynSep and SynNonSep (Kakade, Shalev-Shwartz and Tewari 2008): made-up documents on nine topics."""

import numpy as np
from numpy.typing import NDArray

from onebit.datasets.dataset import Dataset

_TOPICS = 9
_TOPIC_WORDS, _COMMON_WORDS = 120, 280
_DROPPED, _ADDED = 5, 20


def synthetic(name: str, *, noise: float, rows: int = 100_000, seed: int = 0) -> Dataset:
    """Each row is its topic's 20 to 40 words less five, plus 20 common words.

    A share `noise` of the rows is labelled with another topic, so no learner can err less than that.
    """
    from scipy.sparse import csr_array

    random = np.random.default_rng(seed)
    topics = random.integers(_TOPICS, size=rows)
    words = np.zeros((rows, _TOPIC_WORDS + _COMMON_WORDS), bool)
    for topic in range(_TOPICS):
        prototype = random.choice(_TOPIC_WORDS, random.integers(20, 41), replace=False)
        members = np.flatnonzero(topics == topic)
        words[np.ix_(members, prototype)] = ~_subsets(random, len(members), len(prototype), _DROPPED)
    words[:, _TOPIC_WORDS:] = _subsets(random, rows, _COMMON_WORDS, _ADDED)
    shifts = np.where(random.random(rows) < noise, random.integers(1, _TOPICS, size=rows), 0)

    labels = ((topics + shifts) % _TOPICS).astype(np.int32)
    return Dataset(csr_array(words, dtype=np.float64), labels, tuple(range(_TOPICS)), name)


def _subsets(random: np.random.Generator, rows: int, width: int, size: int) -> NDArray[np.bool_]:
    """A uniform subset for each row, by Floyd's method: one draw a member."""
    chosen = np.zeros((rows, width), bool)
    each = np.arange(rows)
    for last in range(width - size, width):
        drawn = random.integers(last + 1, size=rows)
        chosen[each, np.where(chosen[each, drawn], last, drawn)] = True
    return chosen
