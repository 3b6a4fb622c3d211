"""What only a real process shows."""

import os
import select
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

ONEBIT = [sys.executable, "-m", "onebit"]


def test_version(command):
    assert command("--version") == (0, f"onebit {version('onebit')}\n", "")


def test_help_imports_nothing_slow():
    arguments = [sys.executable, "-X", "importtime", "-m", "onebit", "simulate", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--report" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "polars", "matplotlib", "rich"}


def test_help_cuts_no_summary_short():
    arguments = [sys.executable, "-m", "onebit", "--help"]
    environment = os.environ | {"COLUMNS": "80"}
    done = subprocess.run(arguments, capture_output=True, text=True, check=True, env=environment)
    summaries = done.stdout.partition("Commands:\n")[2].splitlines()
    assert summaries
    assert not [line for line in summaries if line.endswith("...")]


@pytest.mark.parametrize(
    "locale", [{"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "cp1252"}]
)
def test_redirected_output_is_utf8(tmp_path, locale):
    (path := tmp_path / "teams.csv").write_text("score,team\n2,счета\n1,ошибки\n", encoding="utf-8")
    arguments = [*ONEBIT, "front", path, "--max", "score"]
    done = subprocess.run(arguments, capture_output=True, check=True, env=os.environ | locale)
    assert "счета" in done.stdout.decode()


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        done = subprocess.run([*ONEBIT, "policies", "--json"], stdout=closed, stderr=subprocess.PIPE)
    assert done.stderr == b""


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_long_work_shows_a_bar_until_ctrl_c_stops_it(pets):
    terminal, screen = os.openpty()
    endless = [*ONEBIT, "simulate", pets, "--policy", "bpa", "--rounds", str(10**12)]
    with subprocess.Popen(
        endless,
        stdout=subprocess.PIPE,
        stderr=screen,
        env=os.environ | {"TERM": "xterm"},
        # A test run in the background ignores Ctrl-C, and the command would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(screen)
        try:
            read_until(terminal, b"Simulating")
            process.send_signal(signal.SIGINT)
            ending = read_until(terminal, b"Interrupted.")
            assert (process.wait(60), process.stdout.read()) == (130, b"")
        finally:
            process.kill()
            os.close(terminal)
    assert b"\x1b[?25h" in ending, "the cursor is shown again"
    assert b"Traceback" not in ending


def read_until(terminal, word):
    shown = b""
    while word not in shown:
        assert select.select([terminal], [], [], 120)[0], shown
        more = os.read(terminal, 4096)
        assert more, shown
        shown += more
    return shown
