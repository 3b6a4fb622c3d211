"""What the service could not take, held in bounded memory and delivered by a thread once it can."""

import atexit
import logging
import os
import sys
import threading
import weakref
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from functools import cache
from itertools import count, islice

from onebit.client.transport import Call, Defect, Misdirected, Transport, longer
from onebit.client.wire import post
from onebit.errors import Error, Unavailable, UnknownDecision, quote

MAX_BYTES = 2**26
_LEAST_TIMEOUT = 2.0
"""Nobody is waiting for a delivery, and a service that has just started is slow."""
_TRIES_ON_DEFECT = 5
_BATCHED, _MOST_BATCHED, _BATCH_BYTES = ("/record", "/feedback", "/cancel"), 256, 2**19
_GATHER_SECONDS, _MOST_CONFIRMED = 0.1, 500
_ALWAYS_HELD = "/cancel", "/confirm"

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
        self._to_confirm: dict[str, None] = {}
        self._numbers = count()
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
            if not self.is_full or call.path in _ALWAYS_HELD:
                (self._records if call.path == "/record" else self._urgent)[id] = deque([call])
                self._bytes += len(call.body)
                self._wake()
                return
            self.lost += 1
            must_warn, self._warned_of_room = not self._warned_of_room, True
        if must_warn:
            _log.warning(
                "With %s decisions held for the service, further ones are dropped, and teach nothing. "
                "max_held sets the limit.",
                f"{len(self):,}",
            )

    def confirm_soon(self, ids: Iterable[str]) -> None:
        with self._changed:
            self._to_confirm |= dict.fromkeys(ids)
            self._wake()

    def skip_confirming(self, id: str) -> None:
        with self._changed:
            self._to_confirm.pop(id, None)

    def flush(self, stall_seconds: float) -> bool:
        """Wait until all is delivered, or nothing has been for that long."""
        with self._changed:
            self._hold_confirmations()
            while len(self):
                before = self._finished
                if not self._changed.wait_for(lambda: self._finished != before, stall_seconds):  # noqa: B023
                    return False
            return True

    def close(self) -> None:
        if not self._closed.is_set() and not self.flush(self._timeout):
            self._give_up()
        self._closed.set()

    def _give_up(self) -> None:
        with self._changed:
            self._closed.set()
            held = {**self._urgent, **self._records}
            verbs = Counter(call.path[1:] for calls in held.values() for call in calls)
            self.lost += verbs.total()
        _log.error(
            "Lost what %s has not taken: %s. The first ids are %s.",
            self._transport.address,
            ", ".join(f"{calls:,} {verb}" for verb, calls in verbs.items()),
            quote(list(islice(held, 5))),
        )

    def _wake(self) -> None:
        if not self._is_delivering:
            threading.Thread(target=self._deliver, name="onebit-backlog", daemon=True).start()
            self._is_delivering = True
            _deliver_before_a_worker_ends(os.getpid())

    def _hold_confirmations(self) -> None:
        ids, self._to_confirm = list(self._to_confirm), {}
        for start in range(0, len(ids), _MOST_CONFIRMED):
            self.hold(
                f"(confirmation {next(self._numbers)})", confirmation(ids[start : start + _MOST_CONFIRMED])
            )
            self._changed.notify_all()

    def _deliver(self) -> None:
        pause, defects, most, queue = 0.0, 0, _MOST_BATCHED, self._records
        while not self._closed.wait(pause):
            with self._changed:
                # In turns with the records, or steady traffic would keep those from ever being sent.
                if self._to_confirm and (queue is self._records or not self._records):
                    self._changed.wait_for(self.__len__, _GATHER_SECONDS)
                    self._hold_confirmations()
                if not (queue := self._urgent or self._records):
                    self._is_delivering = self._warned_of_room = False
                    return
                batch = _next_batch(queue, most)
            try:
                refusals = self._send(list(batch.values()))
            except Error as error:
                if len(batch) > 1:  # It may be too slow, or hold a call that spoils the whole.
                    pause, most = longer(pause), len(batch) // 2
                    continue
                defects += isinstance(error, Defect)
                refusals = [error]
            except RuntimeError:  # httpx's, once it is closed.
                if self._closed.is_set():
                    return
                raise
            before = self._finished
            for id, refusal in zip(batch, refusals, strict=True):
                if not isinstance(refusal, Unavailable | Misdirected) or defects >= _TRIES_ON_DEFECT:
                    self._finish(queue, id, refusal)
            if self._finished == before:
                pause = longer(pause)
            else:
                pause, defects, most = 0.0, 0, min(2 * most, _MOST_BATCHED)

    def _send(self, calls: list[Call]) -> list[Error | None]:
        if len(calls) > 1:
            return self._transport.attempt_all(calls, self._timeout)
        self._transport.attempt(calls[0], self._timeout)
        return [None]

    def _finish(self, queue: Queue, id: str, refusal: Error | None) -> None:
        if refusal:
            _log.warning("The service refused %s of %s: %s", queue[id][0].path[1:], quote(id), refusal)
        with self._changed:
            calls = queue[id]
            # If a record is refused, its id may be another decision's, which must not get this feedback.
            done = [
                calls.popleft() for _ in range(len(calls) if refusal and calls[0].path == "/record" else 1)
            ]
            self._bytes -= sum(len(call.body) for call in done)
            self.lost += refusal is not None
            if not calls:
                del queue[id]
            self._finished += 1
            self._changed.notify_all()


def confirmation(ids: list[str]) -> Call:
    return post("/confirm", {"ids": ids})


def _next_batch(queue: Queue, most: int) -> dict[str, Call]:
    """Only the first call on each decision, since the next depends on how that is answered."""
    batch, size = dict[str, Call](), 0
    for id, calls in islice(queue.items(), most):
        size += len(calls[0].body)
        if calls[0].path not in _BATCHED or size > _BATCH_BYTES:
            return batch or {id: calls[0]}
        batch[id] = calls[0]
    return batch


@atexit.register
def _deliver_before_exit() -> None:
    for backlog in list(_alive):
        backlog.close()


@cache
def _deliver_before_a_worker_ends(_process: int) -> None:
    """A process that `multiprocessing` has started may skip `atexit`."""
    if (module := sys.modules.get("multiprocessing")) and module.parent_process():
        from multiprocessing.util import Finalize

        Finalize(None, _deliver_before_exit, exitpriority=0)


if hasattr(os, "register_at_fork"):  # What is held is the parent's to deliver.
    os.register_at_fork(after_in_child=_alive.clear)
