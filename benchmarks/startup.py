"""How long a first answer keeps a user waiting, from source and with precompiled code.

Each time is a new process's, import included. The precompiled code is what `make wheel` puts in a wheel.
"""

import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from support.measure import Finished, Timed, at_most, command, fastest

PRECOMPILED = str(Path(__file__).resolve().parents[1] / "build" / "precompiled")
FIRST_DECISIONS = {
    "Classifier": "onebit.Classifier(['billing', 'bugs']).choose('I was charged twice')",
    "Tagger": "onebit.Tagger(['tax', 'law']).choose('a new tax law')",
    "Recommender": "onebit.Recommender(['tea', 'coffee']).choose({'hour': 9})",
    "Experiment": "onebit.Experiment(['old', 'new'], {'bought': 'max'}).choose()",
}
ROUNDS = """
import onebit
results = [onebit.simulate("digits", seed=seed) for seed in range(30)]
print(1 / max(each.rounds_per_second for each in results), sum(each.error_rate for each in results) / 30)
"""


def python(code: str, env: dict[str, str]) -> Finished:
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code], env=env, stdout=subprocess.PIPE, text=True, check=True
    )
    return Finished(time.perf_counter() - started, 0, done.stdout)


def a_round(env: dict[str, str]) -> Timed:
    return Timed(*map(float, python(ROUNDS, env).notes.split()))


def with_folders(cache: str, precompiled: str) -> dict[str, str]:
    return os.environ | {"NUMBA_CACHE_DIR": cache, "ONEBIT_PRECOMPILED": precompiled}


if __name__ == "__main__":
    print(__doc__)
    with TemporaryDirectory() as folder:
        wheel, source = with_folders(f"{folder}/wheel", PRECOMPILED), with_folders(f"{folder}/source", folder)
        command("compile", env=wheel)
        for agent, decision in FIRST_DECISIONS.items():
            first = partial(python, f"import onebit; {decision}")
            at_most(
                f"{agent}'s first decision, precompiled", fastest(partial(first, wheel))[0].seconds, 2, "s"
            )
            at_most("  from source", first(with_folders(f"{folder}/{agent}", folder)).seconds, 15, "s")
        small_run = partial(command, "simulate", "digits", "--policy", "auto")
        cold = small_run(env=source)
        warm, ready, usage = fastest(
            partial(small_run, env=source), partial(small_run, env=wheel), partial(command, "--help")
        )
        portable, native = fastest(partial(a_round, wheel), partial(a_round, source))
    notice = re.search(r"Compiling.*about (\d+) s", cold.notes)
    if not notice or "Compiling" in warm.notes + ready.notes:
        sys.exit("The first run from source, and only that, should say that it is compiling.")
    at_most(
        "A first run of auto on digits, from source", cold.seconds, 15, "s", f"it announced {notice[1]} s"
    )
    at_most("  the same run again", warm.seconds, 3, "s")
    at_most("  precompiled", ready.seconds, 3, "s")
    sides = (f"{1e6 * run.seconds:.1f} us, error {run.error_rate:.4f}" for run in (portable, native))
    ratio = portable.seconds / native.seconds
    at_most("A precompiled round's time, to one compiled here", ratio, 1.1, "x", "; ".join(sides))
    at_most("--help", usage.seconds, 0.5, "s")
