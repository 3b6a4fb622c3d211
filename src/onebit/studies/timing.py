"""The cost of a round as a run goes on. `simulate` gives only a whole run's speed."""

import sys
import time
from collections.abc import Sequence

import numpy as np

from onebit.datasets import Dataset
from onebit.engine.arrays import Doubles
from onebit.simulation.arguments import Scenario, named_policies

BLOCK = 100
_PARTS = 4
METHOD = (
    f"A block's time is that of the fastest of its {_PARTS} parts, which leaves out the pauses in which a "
    "model's arrays are enlarged. It includes a fixed cost of calling the compiled loop."
)

# A thread's own time leaves out other programs, but on Windows it ticks only every 16 ms.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time


def microseconds(data: Dataset, spec: str, seeds: Sequence[int], blocks: int) -> Doubles:
    """The processor time of a round, seeds by blocks of rounds."""
    task = Scenario(data, rounds=blocks * BLOCK, scale=spec == "auto").task()
    [(_, policy)] = named_policies([spec], task)
    seconds = np.empty((len(seeds), blocks * _PARTS))
    for run, seed in enumerate(seeds):
        player = task.start(policy, seed)
        for part in range(blocks * _PARTS):
            started = _clock()
            chunk = player(BLOCK // _PARTS)
            seconds[run, part] = (_clock() - started) / len(chunk.measures()[0])
    return np.asarray(1e6 * seconds.reshape(len(seeds), blocks, _PARTS).min(axis=2))
