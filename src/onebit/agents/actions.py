"""Action names, and the numbered slots that hold their state."""

from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from onebit.engine.arrays import Flags, Indices, Longs
from onebit.errors import InputError, quote, suggest
from onebit.limits import MAX_ACTIONS

Name = str | int

_REMEMBERED_MASKS = 64


def check_name(name: object) -> Name:
    if isinstance(name, str):
        return str.__str__(name) if type(name) is not str else name
    if isinstance(name, Integral) and not isinstance(name, bool):
        return int(name)
    raise InputError(f"An action's name is a string or an integer, not {quote(name)}.")


def listed(names: object, argument: str) -> list[Any]:
    """Call it outside an agent's lock: a generator may call the agent."""
    if type(names) is list and len(names) <= MAX_ACTIONS:
        return names
    if isinstance(names, str | bytes) or not isinstance(names, Iterable) or getattr(names, "ndim", 1) == 0:
        raise InputError(f"{argument} must be a list of names, not {quote(names)}.")
    taken = list(islice(names, MAX_ACTIONS + 1))
    if len(taken) > MAX_ACTIONS:
        raise InputError(f"{argument} has more names than the limit of {MAX_ACTIONS:,}.")
    return taken


class Actions:
    """A removed action leaves its slot to the next new one, so no other slot ever moves."""

    may_be_empty: ClassVar[bool] = False

    def __init__(self, names: Iterable[Name]) -> None:
        self.slots: dict[Name, int] = {}
        # A set's order changes from one process to the next, and a seeded run must not.
        for name in (
            sorted(names, key=repr) if isinstance(names, set | frozenset) else listed(names, "actions")
        ):
            self.slots[self.check_new(name)] = len(self.slots)
        if not (self.slots or self.may_be_empty):
            raise InputError("actions is empty. Give at least one name.")
        self.names: list[Name] = list(self.slots)
        self.live: Flags = np.ones(len(self.names), np.bool_)
        self.added_after = np.zeros(len(self.names), np.int64)
        """For each slot, how many decisions had been made when its action came."""
        self._masks: dict[tuple[Name, ...], Flags] = {}
        self.changed_after = 0
        """The same for the latest addition or removal."""

    def check_new(self, name: object) -> Name:
        checked = check_name(name)
        if checked in self.slots:
            raise InputError(f"There is already an action {quote(checked)}.")
        if len(self.slots) >= MAX_ACTIONS:
            raise InputError(f"There are more actions than the limit of {MAX_ACTIONS:,}.")
        return checked

    def slot(self, name: object) -> int:
        slot = self.slots.get(name if type(name) is str else check_name(name))
        if slot is None:
            raise InputError(f"There is no action {quote(name)}. {suggest(name, self.slots)}")
        return slot

    def names_of(self, slots: Indices | Longs) -> list[Name]:
        names: list[Name] = np.array(self.names, object)[slots].tolist()
        return names

    def mask(self, allowed: list[Name] | None) -> Flags:
        if allowed is None:
            return self.live
        try:
            return self._masks[tuple(allowed)]
        except (KeyError, TypeError):
            slots = [self.slot(name) for name in allowed]
        if not slots:
            raise InputError("allowed is empty. Give at least one action, or None for all.")
        mask = np.zeros(len(self.live), np.bool_)
        mask[slots] = True
        # Integers are left out, since True or 1.0 would find the mask of 1.
        if len(self._masks) < _REMEMBERED_MASKS and all(type(name) is str for name in allowed):
            self._masks[tuple(allowed)] = mask
        return mask

    def still_holds(self, slot: int, decision: int) -> bool:
        """Whether a slot has the action that it had at the decision of this number."""
        return decision > self.changed_after or bool(self.live[slot] and self.added_after[slot] < decision)

    def free_slot(self) -> int:
        """The first unused slot, which may be one past the end."""
        return len(self.live) if self.live.all() else int(np.argmin(self.live))

    def add(self, name: Name, decisions: int) -> None:
        slot = self.slots[name] = self.free_slot()
        if slot == len(self.names):
            self.names.append(name)
            self.live, self.added_after = np.append(self.live, True), np.append(self.added_after, 0)
        self.names[slot], self.live[slot] = name, True
        self.added_after[slot] = self.changed_after = decisions
        self._masks.clear()

    def remove(self, name: object, decisions: int) -> int:
        slot = self.slot(name)
        if len(self.slots) == 1 and not self.may_be_empty:
            raise InputError(f"{quote(name)} is the last action. Add another before removing it.")
        del self.slots[self.names[slot]]
        self.live[slot], self.changed_after = False, decisions
        self._masks.clear()
        return slot

    def to_json(self) -> dict[str, Any]:
        return {
            "slots": list(self.slots.items()),
            "added_after": self.added_after.tolist(),
            "changed_after": self.changed_after,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        actions = cls(range(len(saved["added_after"])))
        actions.added_after[:] = saved["added_after"]
        actions.changed_after = int(saved["changed_after"])
        actions.slots, actions.live[:] = {}, False
        for name, slot in saved["slots"]:
            actions.slots[actions.check_new(name)] = range(len(actions.names)).index(slot)
            actions.names[slot], actions.live[slot] = name, True
        if len(actions.slots) != actions.live.sum() or not (actions.slots or cls.may_be_empty):
            raise ValueError("the actions do not have a slot each")
        return actions
