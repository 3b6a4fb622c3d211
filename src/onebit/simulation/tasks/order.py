"""The order in which a data set's rows are played."""

import numpy as np
from numpy.typing import NDArray

# Passes over a tiny data set are drawn many at a time, or drawing them would cost more than playing them.
_BATCH_ROUNDS = 2**14


class RowOrder:
    """Endless passes over the rows, each shuffled afresh. The order depends on the seed alone.

    With weights, a pass takes each row with a chance in proportion to its weight.
    """

    def __init__(
        self, rows: int, seed: int, *, shuffle: bool, weights: NDArray[np.float64] | None = None
    ) -> None:
        self._rows = rows
        self._random = np.random.default_rng(seed)
        self._shuffle = shuffle
        self._chances = None if weights is None else weights / weights.max()
        self._ahead = np.empty(0, np.int64)

    def take(self, most: int) -> NDArray[np.int64]:
        """The next row numbers: at least one, and at most `most`."""
        if not len(self._ahead):
            passes = np.tile(np.arange(self._rows, dtype=np.int64), (max(1, _BATCH_ROUNDS // self._rows), 1))
            if self._shuffle:
                self._random.permuted(passes, axis=1, out=passes)
            if self._chances is not None:
                passes = passes[self._random.random(passes.shape) < self._chances[passes]]
            self._ahead = passes.ravel()
        taken, self._ahead = self._ahead[:most], self._ahead[most:]
        return taken
