"""What a first run costs, and what it shows."""

import gc
import io
import logging
import re
import sys

import numba
import numpy as np
import pytest
from numba.core import event

from onebit.classifier.auto.policy import Auto
from onebit.engine import compile_notice, compiler
from onebit.engine.compiler import entry, kernel, routine
from onebit.policies import BPA

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="needs the compiler")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@kernel
def halve(x):
    return x / 2


@routine
def quarter(x):
    return halve(halve(x))


@kernel
def eighth(x):
    return quarter(halve(x))


def test_a_kernel_is_compiled_once_whoever_calls_it():
    @kernel
    def halve(x):  # Its own, since other tests may have compiled the module's.
        return x / 2

    @routine
    def quarter(x):
        return halve(halve(x))

    @kernel
    def eighth(x):
        return quarter(halve(x))

    @entry
    def run(x):
        return halve(x) + quarter(x) + eighth(x)

    with event.install_recorder("numba:compile") as recorder:
        assert run(8.0) == 7.0
    names = [each.data["dispatcher"].py_func.__name__ for _, each in recorder.buffer if each.is_start]
    assert sorted(names) == ["eighth", "halve", "quarter", "run"]


def test_plain_numba_code_can_call_kernels():
    assert numba.njit(lambda x: eighth(x) + quarter(x))(np.float32(8)) == 3.0


def test_variables_keep_their_values_across_branches_and_loops():
    def walk(values, limit):
        first, total = values[0], 0
        for value in values:
            if value > limit:
                found = value + first
                break
            if value % 2:
                odd = value
            total += odd
        else:
            found = -first
        return found, total

    values, compiled = np.array([3, 4, 5, 8, 11]), entry(walk)
    for limit in (0, 4, 9, 20):
        assert compiled(values, limit) == walk(values, limit)


@pytest.mark.parametrize(
    ("terminal", "level", "printed", "logged"),
    [(True, logging.WARNING, 1, 0), (False, logging.WARNING, 0, 0), (True, logging.INFO, 0, 1)],
)
def test_the_wait_is_announced_once(terminal, level, printed, logged, monkeypatch, caplog):
    stderr = io.StringIO()
    stderr.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(compiler._while_compiling, "_translated", set())
    monkeypatch.setattr(compile_notice, "_pace", lambda: 1.0)
    caplog.set_level(level, "onebit")

    def nothing():
        pass

    nothing.__module__ = "onebit.engine"
    thresholds = gc.get_threshold()
    gc.set_threshold(700)
    try:
        numba.njit(nothing)()
        numba.njit(nothing)()
        assert gc.get_threshold()[0] == 700
    finally:
        gc.set_threshold(*thresholds)
    assert len(stderr.getvalue().splitlines()) == printed
    assert caplog.text.count("Compiling") == logged


def test_the_notice_grows_with_the_code_and_with_the_machines_slowness(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "onebit")

    def seconds(pace, *recipe):
        monkeypatch.setattr(compile_notice, "_pace", lambda: pace)
        compile_notice.WhileCompiling()._announce(lambda: recipe)
        return int(re.search(r"about (\d+) s", caplog.messages[-1])[1])

    linear, default = (policy.recipe().update for policy in (BPA(), Auto()))
    assert 2 * seconds(1, linear) < seconds(1, default) < seconds(3, default) / 2
