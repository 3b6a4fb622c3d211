"""One warm-up, in a process of its own. It prints the names of the files that hold its code."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from onebit.engine.numba_internals.cache import start_precompiling
from onebit.precompiling.warm_up import WARM_UPS

if __name__ == "__main__":
    needed = start_precompiling()
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        WARM_UPS[sys.argv[1]](Path(folder))
    print(*(path.name for path in needed), sep="\n")
