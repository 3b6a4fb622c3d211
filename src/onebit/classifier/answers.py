"""Which action an answer names, when that may have been removed while its decision waited."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from onebit.agents.actions import Actions, Name, check_name
from onebit.classifier.learner import ActionChoice

_MOST_REMOVED = 1024


class _Stay(NamedTuple):
    """An action's slot, and how many decisions had been made when it came and when it went."""

    slot: int
    added_after: int
    removed_after: int


class AnswerableActions(Actions):
    """It remembers the latest actions to be removed."""

    def __init__(self, names: Iterable[Name]) -> None:
        super().__init__(names)
        self.removed: dict[Name, _Stay] = {}

    def remove(self, name: object, decisions: int) -> int:
        slot, name = super().remove(name, decisions), check_name(name)
        if decisions > self.added_after[slot]:  # Or no decision had it on offer.
            self.removed.pop(name, None)
            self.removed[name] = _Stay(slot, int(self.added_after[slot]), decisions)
        if len(self.removed) > _MOST_REMOVED:
            del self.removed[next(iter(self.removed))]
        return slot

    def slot_of_answer(self, name: Name, decision: int = 0) -> int | None:
        """None if it has been removed since the decision of this number."""
        stay = None if name in self.slots else self.removed.get(name)
        return None if stay and stay.removed_after >= decision else self.slot(name)

    def was_played(self, name: Name, choice: ActionChoice) -> bool:
        if (stay := self.removed.get(name)) and stay.added_after < choice.number <= stay.removed_after:
            return choice.action == stay.slot
        return choice.action == self.slots.get(name) and self.still_holds(choice.action, choice.number)

    def to_json(self) -> dict[str, Any]:
        removed = [[name, *stay] for name, stay in self.removed.items()]
        return super().to_json() | ({"removed": removed} if removed else {})

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        actions = super().from_json(saved)
        for name, *stay in saved.get("removed", ()):
            actions.removed[check_name(name)] = _Stay(*map(int, stay))
        return actions
