"""The code that runs on a Dask cluster.

It is pickled by value, and imports onebit only when called. The scheduler then needs no onebit, and a worker
that lacks it says so, rather than failing to start.
"""

import asyncio
import pickle
import threading
from collections.abc import Callable
from typing import Any, cast

from distributed import Reschedule, SchedulerPlugin, WorkerPlugin, get_worker
from distributed.versions import get_package_info


class ScenarioPlugin(WorkerPlugin):
    """Carries a pickled `Scenario` to each worker once, those that join later included."""

    def __init__(self, scenario: bytes, version: str) -> None:
        self.scenario, self.version = scenario, version
        self.task: Any = None

    def setup(self, worker: Any) -> None:
        self.lock, self.stop = threading.Lock(), threading.Event()

    def teardown(self, worker: Any) -> None:
        self.stop.set()

    def play(self, run: bytes) -> object:
        with self.lock:  # Not in `setup`, which would hold up the worker's heartbeat.
            if self.task is None:
                if (found := get_package_info(["onebit"])["onebit"]) != self.version:
                    raise RuntimeError(f"it needs onebit {self.version}, and has {found or 'none'}")
                self.task, self.scenario = pickle.loads(self.scenario).task(), b""
        from onebit.simulation.sweeping.runs import measure
        from onebit.simulation.threads import Stopped

        try:
            return measure(self.task, pickle.loads(run), self.stop)
        except Stopped:
            raise Reschedule from None  # A worker that is retiring leaves the run to another.


def player(plugin: str) -> Callable[[bytes], object]:
    """Plays a pickled `Run`. A closure, because in a task Dask pickles a module's functions by name."""
    return lambda run: cast("ScenarioPlugin", get_worker().plugins[plugin]).play(run)


class CleanupPlugin(SchedulerPlugin):
    """Frees the workers' copies of the data if the client goes without doing so, as when it is killed."""

    def __init__(self, name: str, owner: str) -> None:
        self.name, self.owner = name, owner

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.owner:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                self.clearing = asyncio.ensure_future(scheduler.unregister_worker_plugin(None, self.name))
