"""Hands an event loop's requests to the committer in batches, and their outcomes back."""

import asyncio
from contextlib import suppress
from typing import Any

from onebit.service import limits
from onebit.service.committer import Committer, Request
from onebit.service.errors import Unavailable

_FULL_BATCH = 64
_QUIET_PASSES = 2
"""A request that has arrived takes this many passes of the loop to get here."""


class Batcher:
    """Collects the requests that have already arrived at one event loop. It never waits for more.

    So commits are few, and the threads do not compete for the interpreter's lock.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, committer: Committer) -> None:
        self.loop, self._committer = loop, committer
        self._group: list[Request] = []
        self._open: dict[Request, asyncio.Future[Any]] = {}
        self._watching = False

    def submit(self, request: Request) -> asyncio.Future[Any]:
        if not self._group:
            self.loop.call_soon(self._gather, 0, 0)
        if not self._watching:
            self._watching = True
            self.loop.call_later(limits.WATCH_SECONDS, self._watch)
        request.batcher = self
        self._group.append(request)
        self._open[request] = future = self.loop.create_future()
        return future

    def _gather(self, before: int, quiet: int) -> None:
        quiet = quiet + 1 if len(self._group) == before else 0
        if quiet < _QUIET_PASSES and len(self._group) < _FULL_BATCH:
            self.loop.call_soon(self._gather, len(self._group), quiet)
            return
        group, self._group = self._group, []
        self._give_up(self._committer.submit(group))

    def _watch(self) -> None:
        """Fail the open requests if the database has frozen, which gives no error of its own."""
        if stuck := self._committer.stuck():
            self._give_up([request for request in self._open if request.name in stuck])
        self._watching = bool(self._open)
        if self._watching:
            self.loop.call_later(limits.WATCH_SECONDS, self._watch)

    def _give_up(self, requests: list[Request]) -> None:
        for request in requests:
            request.abandoned = True
            if (future := self._open.pop(request, None)) and not future.done():
                future.set_exception(Unavailable("The store is not answering. Try again shortly."))

    def settle(self, requests: list[Request]) -> None:
        for request in requests:
            if (future := self._open.pop(request, None)) and not future.done():
                if request.error:
                    future.set_exception(request.error)
                else:
                    future.set_result(request.result)


def reply(requests: list[Request]) -> None:
    """Deliver outcomes from one of the committer's threads, waking each event loop once."""
    for batcher in {request.batcher for request in requests if request.batcher}:
        with suppress(RuntimeError):  # The loop has closed.
            batcher.loop.call_soon_threadsafe(batcher.settle, requests)
