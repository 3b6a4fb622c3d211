"""A file that a command is asked to write."""

import os
from collections.abc import Sequence
from pathlib import Path

from onebit.errors import InputError, quote


def checked_out(given: Path, *inputs: str, option: str = "--out", suffixes: Sequence[str] = ()) -> Path:
    """Refuse, before any work, a file that has the wrong ending, cannot be written, or is an input."""
    from onebit.reporting.destination import check_writable

    path, *sources = (Path(os.path.expanduser(each)) for each in (str(given), *inputs))  # noqa: PTH111  Path's raises on "~a".
    for source in filter(os.path.exists, sources):  # Path.exists raises on odd names.
        if os.path.exists(path) and path.samefile(source):  # noqa: PTH110
            raise InputError(f"{option} would overwrite {source}. Give it another name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{option} {quote(str(given))} must end in one of {', '.join(suffixes)}.")
    check_writable(path)
    return path
