"""Puts a batch of feedback back into the order of its decisions.

A batch may come sorted, or with its noes inferred ahead of its yeses. A model that learns one reward at a
time would take a thousand yeses in a row to mean that everything is liked.
"""

from onebit.recommender.learner import Pick

SMALLEST, LARGEST = 32, 100_000
"""A batch begins after so many updates with no other call in between, and is cut off at so many."""

Update = tuple[Pick, float | None]
"""With no reward, a no is withdrawn."""


class Batch:
    def __init__(self) -> None:
        self.size = 0
        self._held: list[Update] = []

    def holds(self, pick: Pick, reward: float | None) -> bool:
        """Whether this update is to wait for the end of the batch."""
        self.size += 1
        if self.size > SMALLEST:
            self._held.append((pick, reward))
        return self.size > SMALLEST

    def end(self) -> list[Update]:
        """What it held, less the noes that it also withdrew."""
        self.size = 0
        if not self._held:
            return []
        updates, held, self._held = list[Update](), self._held, []
        for pick, reward in sorted(held, key=lambda update: update[0].number):
            if reward is None and updates and updates[-1][0].number == pick.number:
                updates.pop()
            else:
                updates.append((pick, reward))
        return updates
