"""One agent's `choose`, one at a time on SQLite: alone, beside a slow agent, and beside a compiling one.

The slow one is `thompson:samples=100000` on 200 actions. The compiling one is a tagger's `auto`, with an
empty cache of machine code.
"""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from support.server import Server

QUICK, SLOW, NEW = (f"/v1/agents/{name}" for name in ("quick", "slow", "new"))


def beside(server: Server, what: str, work: Callable[[], object]) -> None:
    latencies = []
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done():
            started = time.perf_counter()
            server.call("POST", f"{QUICK}/choose", {"context": "charged twice"})
            latencies.append(time.perf_counter() - started)
        working.result()
    median, tail, most = 1e3 * np.percentile(latencies, [50, 99, 100])
    print(f"  {what}, {sum(latencies):.1f} s: median {median:.1f} ms, 99% {tail:.0f}, most {most:.0f}")


if __name__ == "__main__":
    print(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = os.environ["ONEBIT_PRECOMPILED"] = folder
        with Server(Path(folder, "store.db")) as server:
            server.call("PUT", QUICK, {"kind": "classifier", "actions": ["a", "b"], "policy": "bpa"})
            slow = {"kind": "recommender", "actions": list(range(200)), "policy": "thompson:samples=100000"}
            server.call("PUT", SLOW, slow)
            for path in QUICK, SLOW:
                server.call("POST", f"{path}/choose", {})
            beside(server, "Alone", lambda: time.sleep(2))
            beside(
                server,
                "Beside 10 slow calls",
                lambda: [server.call("POST", f"{SLOW}/choose", {}) for _ in range(10)],
            )
            beside(
                server,
                "Beside a compile",
                lambda: server.call("PUT", NEW, {"kind": "tagger", "actions": ["a", "b"]}),
            )
