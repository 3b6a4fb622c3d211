"""A sweep's runs on a Dask cluster."""

import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import islice
from typing import Any, cast

import cloudpickle
from distributed import Client, KilledWorker, as_completed

from onebit.errors import Error, InputError, quote
from onebit.simulation.arguments import Prepared, Scenario
from onebit.simulation.sweeping import remote
from onebit.simulation.sweeping.runs import Keep, Outcome, Run, Runner, reason_of
from onebit.simulation.threads import Stopped, in_threads, interruptibly

_CONNECT_SECONDS = 10.0
_FIRST_WORKER_SECONDS = 30.0
_NEXT_WORKER_SECONDS = 120.0
_LEAVING_SECONDS = 2.0
_POLL_SECONDS = 0.05
_MOST_SUBMITTED = 4096

cloudpickle.register_pickle_by_value(remote)


@contextmanager
def on_cluster(cluster: object, scenario: Scenario | Prepared) -> Iterator[Runner]:
    """A runner on the cluster. Dask's waits ignore Ctrl-C, so every call to it is made in the background."""
    session = Session(interruptibly(partial(_connected, cluster)), owned=isinstance(cluster, str))
    try:
        interruptibly(partial(session.open, scenario))
        yield session.run
    except BaseException:
        leaving = threading.Thread(target=session.close, name="onebit", daemon=True)
        leaving.start()
        leaving.join(_LEAVING_SECONDS)  # The scheduler may be gone.
        raise
    interruptibly(session.close)


def _connected(cluster: object) -> Any:
    dask_client: Any = Client
    if isinstance(cluster, dask_client):
        client: Any = cluster
        if client.asynchronous or client.status != "running":
            raise InputError("The cluster's Client must be open, and not asynchronous.")
        return client
    if not isinstance(cluster, str) or not cluster.strip():
        raise InputError(
            f"cluster must be a scheduler's address, such as 'tcp://127.0.0.1:8786', "
            f"or a Dask Client, not {quote(cluster)}."
        )
    try:
        return dask_client(cluster.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise InputError(
            f"No Dask scheduler answered at {quote(cluster)} within {_CONNECT_SECONDS:g} seconds. "
            "Give the address that `dask scheduler` printed, not that of its dashboard."
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot connect to {quote(cluster)}: {error}") from None


class Session:
    """One sweep's use of a client: its plugins, and its runs."""

    def __init__(self, client: Any, *, owned: bool) -> None:
        self._client, self._owned = client, owned
        self._address = client.scheduler.address
        self._name = f"onebit-sweep-{uuid.uuid4().hex}"

    def open(self, scenario: Scenario | Prepared) -> None:
        client, wanted = self._client, version("onebit")
        with self._connection_errors():
            try:
                client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            except TimeoutError:
                raise InputError(self._no_workers(_FIRST_WORKER_SECONDS)) from None
            for worker, versions in client.get_versions(packages=["onebit"])["workers"].items():
                if (found := versions["packages"]["onebit"]) != wanted:
                    raise InputError(
                        f"The worker at {worker} needs onebit {wanted}, and has {found or 'none'}. "
                        "Install the same version on every worker."
                    )
            client.register_plugin(remote.CleanupPlugin(self._name, client.id))
            client.register_plugin(
                remote.ScenarioPlugin(pickle.dumps(scenario, pickle.HIGHEST_PROTOCOL), wanted),
                name=self._name,
            )

    def close(self) -> None:
        # Whatever went wrong with the cluster has been reported, or has cost no result.
        with suppress(Exception):
            self._client.unregister_worker_plugin(self._name)
        with suppress(Exception):
            self._client.unregister_scheduler_plugin(self._name)
        if self._owned:
            with suppress(Exception):
                self._client.close()

    def run(self, runs: Sequence[Run], keep: Keep, tick: Callable[[], None]) -> None:
        in_threads([partial(self._drive, runs, keep)], tick=tick)

    def _drive(self, runs: Sequence[Run], keep: Keep, stop: threading.Event) -> None:
        client, waiting, last_worker = self._client, iter(runs), time.monotonic()
        submitted: dict[Any, Run] = {}
        completed: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]
        try:
            while not stop.is_set():
                with self._connection_errors():
                    for run in islice(waiting, min(_MOST_SUBMITTED - len(submitted), 64)):
                        future = client.submit(remote.player(self._name), pickle.dumps(run), pure=False)
                        submitted[future] = run
                        completed.add(future)
                    if not submitted:
                        return
                    if completed.has_ready() or client.nthreads():
                        last_worker = time.monotonic()
                if time.monotonic() - last_worker > _NEXT_WORKER_SECONDS:
                    raise Error(self._no_workers(_NEXT_WORKER_SECONDS))
                if not completed.has_ready():
                    stop.wait(_POLL_SECONDS)
                for future in completed.next_batch(block=False):
                    if (outcome := self._outcome(future)) is None:
                        completed.add(future)
                    else:
                        keep(submitted.pop(future), outcome)
                        future.release()
            raise Stopped
        finally:
            for future in submitted:
                future.release()

    def _outcome(self, future: Any) -> Outcome | None:
        """None if the result was lost with its worker, and Dask has yet to make it again."""
        try:
            return cast(Outcome, future.result(timeout=_CONNECT_SECONDS))
        except KilledWorker:
            return "Several workers died while playing it, perhaps for want of memory."
        except BaseException as error:
            if future.status == "error":
                raise Error(f"A worker could not take part in the sweep. {reason_of(error)}") from None
            if isinstance(error, TimeoutError):
                return None
            raise self._lost() from None

    @contextmanager
    def _connection_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise self._lost() from error
            raise

    def _lost(self) -> Error:
        return Error(f"The scheduler at {self._address} is gone, or has cancelled the sweep's runs.")

    def _no_workers(self, seconds: float) -> str:
        return (
            f"The scheduler has had no workers for {seconds:g} seconds. "
            f"Start one with: dask worker {self._address}"
        )
