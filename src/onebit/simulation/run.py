"""Play one policy with one seed to the end, in chunks short enough to show progress and to stop."""

import threading
import time
from collections.abc import Iterator

from onebit.engine.policy import Policy
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import Chunk, Player, Task
from onebit.simulation.threads import Stopped

# A round costs from a fraction of a microsecond to many milliseconds, so chunks are sized by the clock.
# Their sizes have no effect on what is played.
_CHUNK_SECONDS = 0.05
_FIRST_CHUNK = 4
_GROWTH = 16
_LONGEST_CHUNK = 2**17


def play(task: Task, policy: Policy, seed: int, tally: Tally, stop: threading.Event) -> Iterator[Chunk]:
    """Yield each chunk after counting it in `tally`."""
    return play_on(task.start(policy, seed), tally, stop)


def play_on(player: Player, tally: Tally, stop: threading.Event) -> Iterator[Chunk]:
    size = _FIRST_CHUNK
    while left := tally.problem.rounds - tally.rounds:
        if stop.is_set():
            raise Stopped
        started = time.perf_counter()
        chunk = player(min(size, left))
        seconds = max(time.perf_counter() - started, 1e-9)
        measures = chunk.measures()
        tally.add(measures, seconds)
        tally.outcome = chunk.outcome
        yield chunk
        on_time = int(len(measures[0]) * _CHUNK_SECONDS / seconds)
        size = max(1, min(on_time, size * _GROWTH, _LONGEST_CHUNK))
