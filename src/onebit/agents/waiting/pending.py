"""The decisions that wait for feedback: how long each has waited, and the memory that they take."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from numbers import Real
from time import monotonic
from typing import Any, Generic, Protocol, TypeVar

from onebit.errors import InputError, UnknownDecision, quote, whole_number
from onebit.limits import MAX_PENDING_BYTES

Clock = Callable[[], float]
"""Seconds, from any origin. It never goes back."""

_BYTES_A_DECISION = 600
_LONGEST_WAIT = 1e9


class Sized(Protocol):
    def nbytes(self) -> int: ...


Choice = TypeVar("Choice", bound=Sized)


class Pending(Generic[Choice]):
    """Choices by id, oldest first. Times are whole milliseconds, which a file keeps exactly."""

    def __init__(self, limit: int, wait_seconds: float | None) -> None:
        self.limit: int = whole_number(limit, "max_pending")
        self.most_bytes: int = MAX_PENDING_BYTES
        self.choices: OrderedDict[str, Choice] = OrderedDict()
        self.timed_out: OrderedDict[str, None] = OrderedDict()
        """The latest ids that may yet get late feedback."""
        self.wait_seconds: float | None = check_wait(wait_seconds)
        self._clock: Clock = monotonic
        self._since: dict[str, int] = {}
        self._bytes: int = 0

    def add(self, id: str, choice: Choice) -> bool:
        """Whether there are now too many."""
        self.choices[id] = choice
        self._bytes += _BYTES_A_DECISION + choice.nbytes()
        if self.wait_seconds:
            self._since[id] = self._now()
        return len(self.choices) > self.limit or self._bytes > self.most_bytes

    def grow(self, more_bytes: int) -> None:
        """One of the choices now takes so many more."""
        self._bytes += more_bytes

    def remove(self, id: str) -> None:
        self._bytes -= _BYTES_A_DECISION + self.choices.pop(id).nbytes()
        if self._since:
            del self._since[id]

    def find(self, id: str) -> Choice:
        if (choice := self.choices.get(id)) is None:
            raise UnknownDecision(
                f"No decision {quote(id)} is waiting for feedback: it was never issued, is already learned, "
                "was settled with its ranking, "
                f"or was dropped to stay within max_pending={self.limit:,}."
            )
        return choice

    def check_free(self, id: str) -> None:
        if id in self.choices:
            raise InputError(f"A decision with the id {quote(id)} is already waiting.")

    def mark_timed_out(self, id: str) -> None:
        self.timed_out[id] = None
        if len(self.timed_out) > self.limit:
            self.timed_out.popitem(last=False)

    def overdue(self, grace_seconds: float = 0.0) -> Iterator[str]:
        """The oldest id, for as long as it has waited too long. The caller must remove each."""
        if self.wait_seconds:
            latest = self._now() - 1000 * (self.wait_seconds + grace_seconds)
            while self.choices and self._since[id := next(iter(self.choices))] <= latest:
                yield id

    def excess(self) -> Iterator[str]:
        """The oldest id, for as long as there are too many. The caller must remove each."""
        while len(self.choices) > self.limit or (self._bytes > self.most_bytes and len(self.choices) > 1):
            yield next(iter(self.choices))

    def ages(self) -> list[int]:
        """With no `wait_seconds` they are not timed, and are all 0."""
        now, since = self._now(), self._since
        return [now - since[id] for id in self.choices] if since else [0] * len(self.choices)

    def restart(self, ages: list[int], wait_seconds: float | None, clock: Clock | None) -> None:
        """Go on from these ages. Time that passed with the agent in a file does not count."""
        self.wait_seconds, self._clock = check_wait(wait_seconds), clock or self._clock
        now = self._now()
        if len(ages) != len(self.choices):
            raise ValueError("the pending decisions do not have an age each")
        pairs = zip(self.choices, ages, strict=True) if self.wait_seconds else ()
        self._since = {id: now - int(age) for id, age in pairs}

    def _now(self) -> int:
        return round(1000 * self._clock())


def check_wait(seconds: Any) -> float | None:
    if seconds is None:
        return None
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) <= _LONGEST_WAIT:
        raise InputError(f"wait_seconds must be above 0 and at most {_LONGEST_WAIT:g}, not {quote(seconds)}.")
    return float(seconds)
