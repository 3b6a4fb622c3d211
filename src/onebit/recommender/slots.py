"""A Recommender's slots. Besides the catalogue, they hold candidates and removed actions for a while."""

from bisect import insort
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from onebit.agents.actions import Actions, Name, check_name
from onebit.engine.arrays import Flags
from onebit.errors import InputError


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
            raise InputError("This Recommender has no actions. Give candidates, or add some with add_action.")
        return super().mask(allowed)

    def known(self, names: Sequence[Name]) -> list[int | None]:
        slots, remembered = self.slots, self.remembered
        return [slots[name] if name in slots else remembered.get(name) for name in names]

    def lend(self, names: Sequence[Name], known: list[int | None]) -> list[int]:
        """A slot for each. There must be enough blanks."""
        blanks = iter(self.blank)
        slots = [next(blanks) if slot is None else slot for slot in known]
        for name, slot in zip(names, slots, strict=True):
            self.names[slot] = name
        return slots

    def remember(self, slot: int) -> None:
        """The candidate in this slot has been played."""
        if not self.live[slot]:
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

    def release(self, most: int, oldest_waiting: float, decisions: int) -> list[int]:
        """Blank the retired slots that no decision waits on, and any past `most` that are not live."""
        released = []
        while (is_over := len(self.retired) + len(self.remembered) > most) or (
            self.retired and self.retired[0][1] < oldest_waiting
        ):
            is_candidate = is_over and len(self.remembered) > len(self.retired)
            slot = self.remembered.popitem(last=False)[1] if is_candidate else self.retired.popleft()[0]
            self.added_after[slot] = decisions
            insort(self.blank, slot)
            released.append(slot)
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
