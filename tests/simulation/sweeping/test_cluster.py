"""A real scheduler and worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from distributed import Client, LocalCluster

import onebit
from onebit.simulation.arguments import Scenario
from onebit.simulation.sweeping import cluster as driver

MARK = "only-the-data-has-this-name"
GRID = {"epsilon": [0, 0.1, 0.3, 7], "C": [0.1, 1]}

# It notes each message that carries the data, and stalls in a run for as long as a file tells it to.
WORKER = f"""
import asyncio, os, pathlib, sys, time
from distributed import Worker
from distributed.comm import tcp

address, folder, kind = sys.argv[1], pathlib.Path(sys.argv[2]), sys.argv[3]
from_frames = tcp.from_frames

async def counting(frames, *arguments, **options):
    with (folder / f"received-{{os.getpid()}}").open("a") as file:
        file.write("x" * b"".join(frames).count(b"{MARK}"))
    return await from_frames(frames, *arguments, **options)

tcp.from_frames = counting
if kind == "bare":
    import importlib.metadata as metadata
    find = metadata.distribution
    metadata.distribution = lambda name: find("no-such-package" if name == "onebit" else name)
    sys.modules["onebit"] = None
elif kind == "stalling":
    from onebit.simulation.sweeping import runs
    play = runs.play

    def stalling(task, policy, seed, *rest):
        (folder / f"playing-{{os.getpid()}}").touch()
        while (folder / "stall").exists():
            time.sleep(0.02)
        return play(task, policy, seed, *rest)

    runs.play = stalling

async def main():
    async with Worker(address, nthreads=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()

asyncio.run(main())
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=0, processes=False, scheduler_kwargs={"dashboard": False}, **options
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def start_worker(client, tmp_path):
    started = []

    def start(kind):
        started.append(
            subprocess.Popen([sys.executable, "-c", WORKER, client.scheduler.address, tmp_path, kind])
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def held(client):
    """The sweeps whose data the scheduler or a worker still holds."""
    on_workers = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    scheduler = client.cluster.scheduler
    names = [*scheduler.worker_plugins, *scheduler.plugins, *(name for each in on_workers for name in each)]
    return [name for name in names if name.startswith("onebit")]


def test_a_killed_worker_and_a_late_one_change_nothing(client, start_worker, tmp_path):
    data = replace(onebit.read("digits"), name=MARK)
    expected = onebit.sweep(data, "bpa", GRID, seeds=3)
    (tmp_path / "stall").touch()
    workers = [start_worker("stalling"), start_worker("stalling")]
    client.wait_for_workers(2, timeout=120)

    def playing():
        return all((tmp_path / f"playing-{worker.pid}").exists() for worker in workers)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(onebit.sweep, data, "bpa", GRID, seeds=3, cluster=client.scheduler.address)
        try:
            until(lambda: playing() or running.done())
            os.kill(workers[0].pid, 9)
            workers.append(start_worker("stalling"))
            until(lambda: playing() or running.done())
        finally:
            (tmp_path / "stall").unlink()
        found = running.result()
    assert found.to_frame().equals(expected.to_frame())
    assert repr(found) == repr(expected)
    assert [(tmp_path / f"received-{worker.pid}").read_text() for worker in workers] == ["x", "x", "x"]
    assert held(client) == []

    assert repr(onebit.sweep(data, "bpa", GRID, seeds=3, cluster=client)) == repr(expected)
    assert (client.status, held(client)) == ("running", [])

    with Client(client.scheduler.address, set_as_default=False) as leaving:
        driver.Session(leaving, owned=False).open(Scenario(data, ["bpa"]))
        assert held(client)
    until(lambda: not held(client))


def test_a_cluster_with_no_workers_or_one_without_onebit_is_refused(client, start_worker, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(driver, "_FIRST_WORKER_SECONDS", 0.2)
        with pytest.raises(onebit.InputError, match=r"no workers.*dask worker tcp://127"):
            onebit.sweep("digits", "bpa", GRID, cluster=client)
    start_worker("bare")
    with pytest.raises(onebit.InputError, match=r"needs onebit [\d.]+, and has none"):
        onebit.sweep("digits", "bpa", GRID, cluster=client)
    with monkeypatch.context() as patch:  # As when it joins after the workers were checked.
        patch.setattr(client, "get_versions", lambda **_: {"workers": {}})
        with pytest.raises(onebit.Error, match=r"could not take part.*and has none"):
            onebit.sweep("digits", "bpa", GRID, cluster=client)
    until(lambda: not held(client))


def test_an_address_with_no_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr(driver, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(onebit.InputError, match="No Dask scheduler answered"):
            onebit.sweep("digits", "bpa", GRID, cluster=f"127.0.0.1:{closed.getsockname()[1]}")
    for mistake in ("", 8786):
        with pytest.raises(onebit.InputError, match="scheduler's address"):
            onebit.sweep("digits", "bpa", GRID, cluster=mistake)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, driver.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(onebit.InputError, match="extra cluster"):
        onebit.sweep("digits", "bpa", GRID, cluster="")
