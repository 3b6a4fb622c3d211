"""How long the command keeps a user waiting, with and without compiled code on disk."""

import os
import sys
from functools import partial
from tempfile import TemporaryDirectory

from support.measure import at_most, command, fastest

if __name__ == "__main__":
    print(__doc__)
    with TemporaryDirectory() as empty_cache:
        onebit = partial(command, env=os.environ | {"NUMBA_CACHE_DIR": empty_cache})
        small_run = partial(onebit, "simulate", "digits", "--policy", "auto")
        cold = small_run()
        warm, usage = fastest(small_run, partial(onebit, "--help"))
    if "Compiling" not in cold.notes or "Compiling" in warm.notes:
        sys.exit("The first run, and only the first, should say that it is compiling.")
    at_most("A first run of auto on digits", cold.seconds, 20, "s")
    at_most("The same run again", warm.seconds, 3, "s")
    at_most("--help", usage.seconds, 0.5, "s")
