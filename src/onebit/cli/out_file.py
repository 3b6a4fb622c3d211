"""A file that a command is asked to write."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from onebit.cli.process import note
from onebit.errors import InputError, quote
from onebit.reporting.destination import check_writable, expanded


def checked_out(given: Path, *inputs: str, option: str = "--out", suffixes: Sequence[str] = ()) -> Path:
    """Refuse, before any work, a file that has the wrong ending, cannot be written, or is an input."""
    path = expanded(given)
    for source in inputs:
        if same_file(path, source):
            raise InputError(f"{option} would overwrite {expanded(source)}. Give it another name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{option} {quote(str(given))} must end in one of {', '.join(suffixes)}.")
    check_writable(path)
    return path


def same_file(first: Path, second: Path | str) -> bool:
    try:
        return expanded(first).samefile(expanded(second))
    except (OSError, ValueError):  # One is missing, or is no path at all, such as a long spec.
        return False


@contextmanager
def also_writing(path: Path | None, write: Callable[[Path], object]) -> Iterator[None]:
    """Write the file after printing, even if the reader of the output left early, as `head` does."""
    try:
        yield
    finally:
        if path is not None:
            write(path)
            note(f"Wrote {path}")
