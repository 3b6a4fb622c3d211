"""A Recommender's slots. Besides the catalogue, they hold candidates and removed actions for a while."""

import copy
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from onebit.agents.actions import Actions, Name, check_name
from onebit.engine.arrays import Flags
from onebit.errors import InputError

RELEASED_AT_ONCE = 50
"""One in so many: clearing slots together costs little more than clearing one."""


class Slots(Actions):
    """Each slot is live, remembered, retired or blank. A candidate borrows a blank until it is played."""

    may_be_empty = True

    def __init__(self, names: Iterable[Name]) -> None:
        super().__init__(names)
        self.remembered: OrderedDict[Name, int] = OrderedDict()
        """Candidates that have been played, the least recent first."""
        self.retired: deque[tuple[int, int]] = deque()
        """The slots of removed actions, and after how many decisions. Their feedback may yet come."""
        self.blank: list[int] = []
        """In order, so that which is taken does not depend on how many there are."""
        self.grow(1)

    def grow(self, size: int) -> None:
        if (more := size - len(self.names)) > 0:
            self.blank += range(len(self.names), size)
            self.names += [""] * more
            self.live, self.added_after = np.pad(self.live, (0, more)), np.pad(self.added_after, (0, more))
            self._masks.clear()

    def mask(self, allowed: list[Name] | None) -> Flags:
        if not self.slots:
            raise InputError(
                "This Recommender has no actions. Give candidates, if this call takes them, or add some."
            )
        return super().mask(allowed)

    def narrowed(self, allowed: Flags) -> Self:
        """A view to read, in which these slots are the catalogue."""
        view = copy.copy(self)
        view.live, view.slots = allowed, {self.names[slot]: slot for slot in np.flatnonzero(allowed).tolist()}
        return view

    def count_new(self, names: Sequence[Name]) -> int:
        return len(names) - len(self.slots.keys() & names) - len(self.remembered.keys() & names)

    def lend(self, names: Sequence[Name], new: int) -> list[int]:
        """A slot for each, of which so many are new. There must be enough blanks."""
        slots = self.blank[:new]
        if new < len(names):
            blanks, live, remembered = iter(slots), self.slots, self.remembered
            slots = [
                live[n] if n in live else remembered[n] if n in remembered else next(blanks) for n in names
            ]
        for name, slot in zip(names, slots, strict=True):
            self.names[slot] = name
        return slots

    def remember(self, slot: int) -> None:
        """The candidate in this slot has been played."""
        if self.remembered.pop(name := self.names[slot], None) is None:
            self.blank.remove(slot)
        self.remembered[name] = slot

    def keeps(self, slot: int, decision: int) -> bool:
        """Whether a slot still has the record that it had at the decision of this number."""
        return bool(self.added_after[slot] < decision)

    def add(self, name: Name, decisions: int) -> None:
        """A candidate keeps its slot. Any other takes the first blank."""
        if (slot := self.remembered.pop(name, None)) is None:
            slot = self.blank.pop(0)
        self.slots[name], self.names[slot], self.live[slot], self.changed_after = slot, name, True, decisions
        self._masks.clear()

    def release(self, most: int, oldest_waiting: int, decisions: int) -> list[int]:
        """Blank the retired slots that no decision waits on, and the oldest past `most` that are not live."""
        retired, remembered, released = self.retired, self.remembered, []
        while retired and retired[0][1] < oldest_waiting:
            released.append(retired.popleft()[0])
        if (excess := len(retired) + len(remembered) - most) > 0:
            for _ in range(excess + most // RELEASED_AT_ONCE):
                is_candidate = len(remembered) > len(retired)
                released.append(remembered.popitem(last=False)[1] if is_candidate else retired.popleft()[0])
        if released:
            self.added_after[released] = decisions
            self.blank = sorted(self.blank + released)
        return released

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "remembered": list(self.remembered.items()),
            "retired": list(self.retired),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        slots = super().from_json(saved)
        slots.remembered.update((check_name(name), int(slot)) for name, slot in saved["remembered"])
        slots.retired.extend((int(slot), int(after)) for slot, after in saved["retired"])
        held = [*slots.slots.values(), *slots.remembered.values(), *(slot for slot, _ in slots.retired)]
        slots.blank = sorted(set(range(len(slots.names))).difference(held))
        if len(held) + len(slots.blank) != len(slots.names):
            raise ValueError("the candidates do not have a slot each")
        for name, slot in slots.remembered.items():
            slots.names[slot] = name
        return slots
