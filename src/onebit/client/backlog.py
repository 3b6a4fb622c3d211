"""What the service could not take, held in bounded memory and delivered by a thread once it can."""

import atexit
import logging
import os
import threading
import weakref
from collections import OrderedDict, deque

from onebit.client.transport import Call, Defect, Misdirected, Transport, longer
from onebit.errors import Error, Unavailable, UnknownDecision, quote

MAX_BYTES = 2**26
_LEAST_TIMEOUT = 2.0
"""Nobody is waiting for a delivery, and a service that has just started is slow."""
_TRIES_ON_DEFECT = 5

_log = logging.getLogger(__name__)
_alive: weakref.WeakSet["Backlog"] = weakref.WeakSet()

Queue = OrderedDict[str, deque[Call]]
"""From a decision's id to its calls, in order."""


class Backlog:
    """Safe to share between threads. Every call in it must be safe to repeat."""

    def __init__(self, transport: Transport, limit: int, timeout: float) -> None:
        self._transport, self._limit, self._timeout = transport, limit, max(timeout, _LEAST_TIMEOUT)
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._urgent: Queue = OrderedDict()
        """On decisions that the service has, and would time out."""
        self._records: Queue = OrderedDict()
        self._bytes = self._finished = self.lost = 0
        self._is_delivering = self._warned_of_room = False
        _alive.add(self)

    def __contains__(self, id: str) -> bool:
        return id in self._urgent or id in self._records

    def __len__(self) -> int:
        return len(self._urgent) + len(self._records)

    @property
    def is_full(self) -> bool:
        return len(self) >= self._limit or self._bytes >= MAX_BYTES

    def follow(self, id: str, call: Call) -> bool:
        """Hold a call behind others on its decision. False if there are none."""
        with self._changed:
            if (calls := self._urgent.get(id) or self._records.get(id)) is None:
                return False
            if call not in calls:
                if calls[-1].path not in ("/record", "/expire"):
                    raise UnknownDecision(f"Decision {quote(id)} already has its feedback, or was cancelled.")
                calls.append(call)
                self._bytes += len(call.body)
            return True

    def hold(self, id: str, call: Call) -> None:
        """A cancellation always has room: without it, an action that was not played would get a reward."""
        with self._changed:
            if self.follow(id, call):
                return
            if not self.is_full or call.path == "/cancel":
                (self._records if call.path == "/record" else self._urgent)[id] = deque([call])
                self._bytes += len(call.body)
                if not self._is_delivering:
                    threading.Thread(target=self._deliver, name="onebit-backlog", daemon=True).start()
                    self._is_delivering = True
                return
            self.lost += 1
            must_warn, self._warned_of_room = not self._warned_of_room, True
        if must_warn:
            _log.warning(
                "With %s decisions held for the service, further ones are dropped, and teach nothing. "
                "max_held sets the limit.",
                f"{len(self):,}",
            )

    def flush(self, stall_seconds: float) -> bool:
        """Wait until all is delivered, or nothing has been for that long."""
        with self._changed:
            while len(self):
                before = self._finished
                if not self._changed.wait_for(lambda: self._finished != before, stall_seconds):  # noqa: B023
                    return False
            return True

    def close(self) -> None:
        if not self._closed.is_set() and not self.flush(self._timeout):
            _log.error("Gave up on %s decisions that the service has not taken.", f"{len(self):,}")
        self._closed.set()

    def _deliver(self) -> None:
        pause, defects = 0.0, 0
        while not self._closed.wait(pause):
            with self._changed:
                if not (queue := self._urgent or self._records):
                    self._is_delivering = self._warned_of_room = False
                    return
                id, calls = next(iter(queue.items()))
            refusal: Error | None = None
            try:
                self._transport.attempt(calls[0], self._timeout)
            except (Unavailable, Misdirected) as error:
                defects += isinstance(error, Defect)
                if defects < _TRIES_ON_DEFECT:
                    pause = longer(pause)
                    continue
                refusal = error
            except Error as error:
                refusal = error
            except RuntimeError:  # httpx's, once it is closed.
                if not self._closed.is_set():
                    raise
                return
            if refusal:
                _log.warning("The service refused %s of %s: %s", calls[0].path[1:], quote(id), refusal)
            pause, defects = 0.0, 0
            self._finish(queue, id, is_refused=refusal is not None)

    def _finish(self, queue: Queue, id: str, *, is_refused: bool) -> None:
        with self._changed:
            calls = queue[id]
            # If a record is refused, its id may be another decision's, which must not get this feedback.
            count = len(calls) if is_refused and calls[0].path == "/record" else 1
            done = [calls.popleft() for _ in range(count)]
            self._bytes -= sum(len(call.body) for call in done)
            self.lost += is_refused
            if not calls:
                del queue[id]
            self._finished += 1
            self._changed.notify_all()


@atexit.register
def _deliver_before_exit() -> None:
    for backlog in list(_alive):
        backlog.close()


if hasattr(os, "register_at_fork"):  # What is held is the parent's to deliver.
    os.register_at_fork(after_in_child=_alive.clear)
