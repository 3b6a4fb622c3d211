"""Waiting decisions that are older than feedback ever gets: evidence, if only one kind of it comes."""

from collections import deque
from typing import Any

from onebit.agents.waiting.pending import Pending
from onebit.agents.waiting.silence import Silence

_EXAMINED_AT_ONCE = 4
"""The most unanswered decisions that one new decision stops to learn from."""


class Unanswered:
    """A choice has an `estimate`, which is negative where there is none, and the flag `examined`."""

    def __init__(self, pending: Pending[Any], silence: Silence) -> None:
        self._pending, self._silence = pending, silence
        self._queue: deque[tuple[int, str]] = deque(maxlen=pending.limit)
        """The numbers and ids of the decisions that may yet prove to be met with silence, oldest first."""
        for id, choice in pending.choices.items():
            if choice.estimate >= 0.0 and not choice.examined:
                self.watch(id, choice)

    def watch(self, id: str, choice: Any) -> None:
        self._queue.append((choice.number, id))

    def hear(self, choice: Any, right: bool, now: int) -> None:
        """Feedback has come on a choice that has an estimate. `now` is the latest decision's number."""
        self._silence.note_delay(now - choice.number)
        if not choice.examined:
            self._silence.count(choice.estimate)
        self._silence.hear(choice.estimate, right)

    def examine(self, now: int) -> list[Any]:
        """The choices that have waited too long, once each. They go on waiting for feedback."""
        queue, waiting = self._queue, self._pending.choices
        silent: list[Any] = []
        while queue:
            number, id = queue[0]
            if (choice := waiting.get(id)) is not None and choice.number == number:
                if not 0 <= self._silence.longest_delay < now - number:
                    break
                choice.examined = True
                silent.append(choice)
            queue.popleft()
            if len(silent) == _EXAMINED_AT_ONCE:
                break
        return silent
