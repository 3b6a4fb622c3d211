"""Play one policy with one seed to the end, in stretches short enough to show progress and to stop."""

import threading
import time
from collections.abc import Iterator

from onebit.engine.policy import Policy
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import Player, Problem, Stretch, Task
from onebit.simulation.threads import Stopped

# A round costs from a fraction of a microsecond to many milliseconds, so stretches are sized by the clock.
# Their sizes have no effect on what is played.
_STRETCH_SECONDS = 0.05
_FIRST_STRETCH = 4
_GROWTH = 16
_LONGEST_STRETCH = 2**17


def play(task: Task, policy: Policy, seed: int, tally: Tally, stop: threading.Event) -> Iterator[Stretch]:
    """Yield each stretch after counting it in `tally`."""
    return play_on(task.start(policy, seed), task.problem, tally, stop)


def play_on(player: Player, problem: Problem, tally: Tally, stop: threading.Event) -> Iterator[Stretch]:
    size = _FIRST_STRETCH
    while left := problem.rounds - tally.rounds:
        if stop.is_set():
            raise Stopped
        started = time.perf_counter()
        stretch = player.play(min(size, left))
        seconds = max(time.perf_counter() - started, 1e-9)
        tally.add(stretch.measures(), seconds)
        tally.outcome = getattr(stretch, "outcome", {})
        yield stretch
        on_time = int(len(stretch) * _STRETCH_SECONDS / seconds)
        size = max(1, min(on_time, size * _GROWTH, _LONGEST_STRETCH))
