"""How the command behaves as a process: its notes, its exit status, Ctrl-C and closed pipes."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from onebit.errors import Error

_FAILED = 1
_MISTAKE = 2
_INTERRUPTED = 130

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run(command: Callable[[], object]) -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal shows what its encoding allows. A file or a pipe must get every label whole.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    # Searching Numba's objects for garbage, as it loads and at exit, would take a quarter of a small run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    library = logging.getLogger("onebit")
    library.setLevel(logging.INFO)
    library.addHandler(_Notes())
    try:
        command()
    except Error as error:
        _fail(str(error), _MISTAKE)
    except MemoryError:
        _fail(
            "There is not enough memory. Try fewer rows, or fewer threads with NUMBA_NUM_THREADS=1.", _FAILED
        )
    except OSError as error:  # Such as a full disk. Typer itself keeps a closed pipe quiet.
        _fail(str(error), _FAILED)


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    from onebit.text import printable

    with suppress(OSError):  # Results are still wanted when nobody reads the notes.
        print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _fail(message: str, status: int) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(status)


def _interrupt(*_: object) -> NoReturn:
    # KeyboardInterrupt can be swallowed by the compiler's callbacks, or made an ImportError by NumPy,
    # and an orderly exit can crash while another thread is compiling.
    with suppress(OSError):
        show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""  # The progress bar hides it.
        os.write(2, show_cursor + b"Interrupted.\n")
    os._exit(_INTERRUPTED)
