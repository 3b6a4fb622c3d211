import gc
import logging
import signal
import sys
from typing import NamedTuple

import pytest

from onebit.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `onebit` in this process, in an empty folder, without its process-wide settings."""
    library = logging.getLogger("onebit")
    level = library.level
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(gc, "set_threshold", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    # Whether a command has to compile depends on what ran before it.
    monkeypatch.setattr(logging.getLogger("onebit.engine.compile_notice"), "disabled", True)

    def run(*arguments):
        monkeypatch.setattr(library, "handlers", [])
        monkeypatch.setattr(sys, "argv", ["onebit", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Outcome(exit.value.code, *capsys.readouterr())

    yield run
    library.setLevel(level)


@pytest.fixture
def pets(tmp_path):
    rows = (f"{row % 3 + row / 100},{row % 7},{['cat', 'dog', 'dog'][row % 3]}\n" for row in range(90))
    (path := tmp_path / "pets.csv").write_text("weight,age,kind\n" + "".join(rows))
    return path
