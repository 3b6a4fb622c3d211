"""Writing a file that the user named, with failures put in words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onebit.errors import InputError, quote


def expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for a name like "~draft".


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with writing(path) as file:
        file.write_text(text, encoding="utf-8")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse now what `write_text` would refuse after a long run. Leaves the file as it was."""
    with writing(path) as file:
        existed = file.exists()
        file.open("a").close()
        if not existed:
            file.resolve().unlink()


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[Path]:
    file = expanded(path)
    try:
        yield file
    except FileNotFoundError:
        raise InputError(
            f"Cannot write {quote(str(file))}: there is no folder {quote(str(file.parent))}."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write {quote(str(file))}: {error.strerror}.") from None
