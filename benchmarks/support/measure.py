"""Timing, and printing a figure beside its target."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_ONEBIT = Path(sys.executable).with_name("onebit")

# A process inherits its parent's peak memory, so commands are started from this small one.
_LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds = time.perf_counter() - started
if done.returncode:
    sys.exit(done.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, peak, done.stderr]))
"""


@dataclass(frozen=True)
class Timed:
    """A pass over some rows. The error rate shows that it did the work."""

    seconds: float
    error_rate: float


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int
    notes: str


def timed(run: Callable[[], float]) -> Timed:
    """Time a function that returns its error rate."""
    started = time.perf_counter()
    error_rate = run()
    return Timed(time.perf_counter() - started, error_rate)


def command(*arguments: object, env: dict[str, str] | None = None) -> Finished:
    """Run `onebit` as a user would, from start-up to exit."""
    launch = [sys.executable, "-c", _LAUNCHER, _ONEBIT, *map(str, arguments)]
    return Finished(*json.loads(subprocess.run(launch, stdout=subprocess.PIPE, env=env, check=True).stdout))


def fastest(*contenders: Callable[[], Timed | Finished], repeats: int = 3) -> list:
    """Each contender's best run. They take turns, so that a busy spell of the machine falls on all alike."""
    turns = [[contender() for contender in contenders] for _ in range(repeats)]
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*turns, strict=True)]


def show_race(what: str, ours: Timed, theirs: Timed, *, rounds: int, target: float) -> None:
    sides = (
        f"{name} {1e6 * run.seconds / rounds:.2f} us a round, error {run.error_rate:.3f}"
        for name, run in (("onebit", ours), ("VW", theirs))
    )
    at_least(what, theirs.seconds / ours.seconds, target, "x", "; ".join(sides))


def at_least(what: str, figure: float, target: float, unit: str, detail: str = "") -> None:
    _show(what, f"{figure:.3g} {unit}", f"at least {target:g} {unit}", figure >= target, detail)


def at_most(what: str, figure: float, target: float, unit: str, detail: str = "") -> None:
    _show(what, f"{figure:.3g} {unit}", f"at most {target:g} {unit}", figure <= target, detail)


def _show(what: str, figure: str, target: str, met: bool, detail: str) -> None:
    print(f"  {what:<44}{figure:>9}   {target:<16}{'met' if met else 'MISSED'}", flush=True)
    if detail:
        print(f"      {detail}", flush=True)
