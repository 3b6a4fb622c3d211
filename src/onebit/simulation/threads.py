"""Work in background threads, so that the calling thread is always free to hear Ctrl-C.

`concurrent.futures` will not do: Python waits for its threads at exit, and they may be deep in a compilation.
"""

import threading
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import TypeVar

import numba

Value = TypeVar("Value")
Job = Callable[[threading.Event], Value]

# Waits are short because Polars installs a signal handler under which Ctrl-C does not end a wait.
_POLL_SECONDS = 0.1


class Stopped(Exception):
    """Raised by a job that saw the stop event: nobody is waiting for its value any more."""


def in_threads(
    jobs: Sequence[Job[Value]], *, at_once: int = 1, tick: Callable[[], None] = lambda: None
) -> list[Value]:
    """Each job's value, in order. `tick` is called on the calling thread while it waits.

    A job is handed an event that is set on Ctrl-C or when another job fails.
    """
    stop = threading.Event()
    waiting = enumerate(jobs)  # Shared: the GIL hands each job to one thread.
    ended: SimpleQueue[BaseException | None] = SimpleQueue()
    values: dict[int, Value] = {}

    def work() -> None:
        try:
            for index, job in waiting:
                if not stop.is_set():
                    values[index] = job(stop)
        except BaseException as error:
            ended.put(error)
        else:
            ended.put(None)

    workers = min(len(jobs), at_once, numba.config.NUMBA_NUM_THREADS)
    try:
        for _ in range(workers):
            threading.Thread(target=work, name="onebit", daemon=True).start()
        while workers:
            try:
                error = ended.get(timeout=_POLL_SECONDS)
            except Empty:
                tick()
                continue
            if error is not None:
                raise error
            workers -= 1
    finally:
        stop.set()
    return [values[index] for index in range(len(jobs))]


def interruptibly(function: Callable[[], Value]) -> Value:
    """The function's value. Ctrl-C returns at once, and leaves the function to end in the background."""
    return in_threads([lambda _: function()])[0]
