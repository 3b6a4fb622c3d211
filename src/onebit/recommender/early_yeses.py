"""Buffers early positive rewards until the negatives of the same period arrive.

Clicks come long before timeouts, and a model that learns one reward at a time would take a thousand clicks
in a row to mean that everything is liked.
"""

import heapq
from collections.abc import Iterator
from typing import Self

from onebit.agents.saving.model_file import Snapshot
from onebit.engine.state import Size
from onebit.recommender.learner import Pick

LONGEST_RUN = 20
"""This many yeses in a row are learned at once, however early."""
DENSEST_RUN = 0.8
"""Yeses on more than this share of the decisions that they span are simply good news."""
_PREFIX = "early."


class EarlyYeses:
    def __init__(self) -> None:
        self._held: list[tuple[int, Pick]] = []
        """A heap, by the decisions' numbers."""
        self._run = self._first = self._last = 0

    def in_order(
        self, pick: Pick, reward: float, oldest_waiting: float, limit: int
    ) -> Iterator[tuple[Pick, float]]:
        """What to learn now that this feedback has come. At most `limit` yeses are left waiting."""
        early = self._extends_sparse_run(pick.number, reward) and oldest_waiting < pick.number
        if early:
            heapq.heappush(self._held, (pick.number, pick))
        due = max(oldest_waiting, pick.number if reward < 1.0 else 0)
        while self._held and (self._held[0][0] < due or len(self._held) > limit):
            yield heapq.heappop(self._held)[1], 1.0
        if not early:
            yield pick, reward

    def _extends_sparse_run(self, number: int, reward: float) -> bool:
        if reward < 1.0:
            self._run = 0
            return False
        if self._run == 0:
            self._first = self._last = number
        self._run, self._first, self._last = self._run + 1, min(self._first, number), max(self._last, number)
        return LONGEST_RUN < self._run <= DENSEST_RUN * (self._last - self._first + 1)

    def snapshot(self) -> Snapshot:
        arrays = Pick.to_arrays([pick for _, pick in self._held])
        return Snapshot(
            {"run": self._run, "first": self._first, "last": self._last},
            {_PREFIX + name: array for name, array in arrays.items()},
        )

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, size: Size) -> Self:
        saved, arrays = snapshot
        yeses = cls()
        yeses._run, yeses._first, yeses._last = (int(saved[name]) for name in ("run", "first", "last"))
        own = {
            name.removeprefix(_PREFIX): array for name, array in arrays.items() if name.startswith(_PREFIX)
        }
        yeses._held = sorted({pick.number: pick for pick in Pick.from_arrays(own, size)}.items())
        return yeses
