"""Runs the warm-ups side by side, and leaves in the folder just the code that they need."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numba

from onebit.engine.numba_internals.cache import BUILT_WITH, SUFFIX, precompiled_folder
from onebit.engine.numba_internals.targets import Target, own_target, portable_target
from onebit.errors import Error, InputError, quote, suggest
from onebit.precompiling.warm_up import WARM_UPS
from onebit.simulation.threads import in_threads

_log = logging.getLogger(__name__)


class Precompiled(NamedTuple):
    folder: Path
    cpu: str
    size: int
    """In bytes."""


def precompile(parts: Sequence[str] = (), *, native: bool = False) -> Precompiled:
    """Compile the named parts, or all. `native` code is for this very processor, in place of its family."""
    for part in parts:
        if part not in WARM_UPS:
            raise InputError(f"There is no part {quote(part)} to compile. {suggest(part, WARM_UPS)}")
    if numba.config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, so nothing can be compiled.")
    folder, target = _writable_folder(), own_target() if native else portable_target()
    chosen = [part for part in WARM_UPS if part in parts or not parts]
    _log.info("Compiling for %s. Each part takes up to a minute: %s.", target.cpu, ", ".join(chosen))
    names = in_threads([partial(_warm_up, part, target) for part in chosen], at_once=len(chosen))
    needed = {folder / name for each in names for name in each}
    if len(chosen) == len(WARM_UPS):
        for stale in set(folder.glob(f"*.{target.cpu}{SUFFIX}")) - needed:
            stale.unlink(missing_ok=True)
        (folder / f"{target.cpu}.json").write_text(json.dumps(BUILT_WITH | {"system": target.system}))
    return Precompiled(folder, target.cpu, sum(path.stat().st_size for path in needed))


def _writable_folder() -> Path:
    folder = precompiled_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Run this as the user who installed onebit, "
            "or name another folder in ONEBIT_PRECOMPILED, both now and when onebit runs."
        ) from None
    return folder


def _warm_up(part: str, target: Target, _stop: threading.Event) -> list[str]:
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-P", "-m", "onebit.precompiling", part],
        env=os.environ | {"NUMBA_CPU_NAME": target.cpu, "NUMBA_CPU_FEATURES": target.features},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Error(f"Compiling {part} failed with status {done.returncode}.\n{done.stderr.strip()}")
    _log.info("%s is ready, after %.0f s.", part, time.perf_counter() - started)
    return done.stdout.split()
