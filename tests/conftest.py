import gc
import logging
import os
import re
import signal
from collections.abc import Callable
from pathlib import Path

import pytest

# A cold run is mostly compiling. Tests that need the same machine code go to one worker, to compile it once.
_FAMILIES = {
    "experiment": r"experiment",
    "recommender": r"recommend|envs/|environments|/arms/|test_arm_|ellipsoid|gittins",
    "tagger": r"tagg|set_metrics",
    "kernels": r"kernel[-_/]|kbpa|ksgd",
    "data": r"datasets/|tests/files/|tests/engine/",
    "classifier": r"",
}

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some tests import it themselves.
gc.set_threshold(200_000, 50, 100)  # Numba makes millions of objects, which Python would keep scanning.

if (
    signal.getsignal(signal.SIGINT) == signal.SIG_IGN
):  # As in a shell's background job. Some tests press Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        family = next(name for name, pattern in _FAMILIES.items() if re.search(pattern, item.nodeid))
        item.add_marker(pytest.mark.xdist_group(family))


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """The folder of real data sets, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared/data")
    return folder


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory):
    from browsing import chromium

    with chromium(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def write(tmp_path: Path) -> Callable[..., Path]:
    def write(content: str | bytes, name: str = "data.csv") -> Path:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def notes(caplog: pytest.LogCaptureFixture, monkeypatch: pytest.MonkeyPatch) -> pytest.LogCaptureFixture:
    monkeypatch.setattr(logging.getLogger("onebit"), "propagate", True)
    caplog.set_level(logging.INFO, "onebit.datasets")
    return caplog
