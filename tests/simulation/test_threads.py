import threading

import numba
import pytest

from onebit.simulation.arguments import Scenario
from onebit.simulation.comparison import play_all
from onebit.simulation.threads import in_threads

PATIENCE = 60  # Only a failing test waits this long.


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)


def press_ctrl_c(*_):
    raise KeyboardInterrupt


def test_jobs_run_together_and_their_values_keep_their_order():
    second_ran = threading.Event()
    jobs = [lambda _: second_ran.wait(PATIENCE), lambda _: second_ran.set(), lambda _: "third"]
    assert in_threads(jobs, at_once=2) == [True, None, "third"]


def test_a_failure_is_raised_and_stops_the_other_jobs():
    started, stopped = threading.Event(), threading.Event()

    def long_job(stop):
        started.set()
        if stop.wait(PATIENCE):
            stopped.set()

    with pytest.raises(ZeroDivisionError):
        in_threads([long_job, lambda _: started.wait(PATIENCE) / 0], at_once=2)
    assert stopped.wait(PATIENCE)


def test_ctrl_c_does_not_wait_for_a_job_that_cannot_stop():
    release, finished = threading.Event(), threading.Event()
    with pytest.raises(KeyboardInterrupt):
        in_threads([lambda _: (release.wait(PATIENCE), finished.set())], tick=press_ctrl_c)
    assert not finished.is_set()
    release.set()


def test_ctrl_c_ends_the_threads_of_a_long_comparison(blobs):
    task = Scenario(blobs, rounds=10**12).task()
    with pytest.raises(KeyboardInterrupt):
        play_all(task, ["bpa"], range(3), progress=press_ctrl_c)
    for thread in threading.enumerate():
        if thread.name == "onebit":
            thread.join(PATIENCE)
            assert not thread.is_alive()
