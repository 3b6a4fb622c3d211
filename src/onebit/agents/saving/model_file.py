"""The model file: safetensors, with a format version and a checksum of the whole file.

The header's one metadata entry reads `"onebit": "format=N sha256=HEX"`. The digest is of the file with HEX
set to zeros. The tensor `description` holds JSON; the others are the state arrays.
"""

import hashlib
import json
import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from onebit.agents.saving.migrations import from_format_1, from_format_2, from_format_3
from onebit.engine.state import State
from onebit.errors import InputError, ModelFileError, quote
from onebit.files.private import OWNER_ONLY, create_private

FORMAT = 5

_BLANK = "0" * 64
_STAMP = re.compile(rb'"onebit":"format=(\d{1,9}) sha256=([0-9a-f]{64})"')
_STAMP_WITHIN = 256


class Snapshot(NamedTuple):
    description: dict[str, Any]
    arrays: State


class MissingModelFile(ModelFileError, FileNotFoundError):
    """Also a FileNotFoundError, so that "load it, or else start afresh" need not swallow damage too."""


def encode(snapshot: Snapshot) -> bytes:
    content = safetensors.numpy.save(*_unstamped(snapshot))
    return content.replace(_BLANK.encode(), hashlib.sha256(content).hexdigest().encode(), 1)


def _unstamped(snapshot: Snapshot) -> tuple[State, dict[str, str]]:
    """The tensors and the metadata, with zeros for the digest."""
    description = np.frombuffer(json.dumps(snapshot.description, allow_nan=False).encode(), np.uint8)
    return snapshot.arrays | {"description": description}, {"onebit": f"format={FORMAT} sha256={_BLANK}"}


def decode(content: bytes, source: str) -> Snapshot:
    if not content:
        raise ModelFileError(f"{source} is empty.")
    stamp = _STAMP.search(content, 0, _STAMP_WITHIN)
    if stamp is None:
        raise ModelFileError(f"{source} is not a onebit model file, or its start is damaged or cut short.")
    if int(stamp[1]) > FORMAT:
        raise ModelFileError(
            f"{source} is in the newer format {int(stamp[1])}; "
            f"this onebit reads up to {FORMAT}. Upgrade onebit."
        )
    digest = hashlib.sha256(content[: stamp.start(2)] + _BLANK.encode())
    digest.update(memoryview(content)[stamp.end(2) :])
    if digest.hexdigest().encode() != stamp[2]:
        raise ModelFileError(f"{source} is damaged or cut short: its checksum does not match.")
    try:
        arrays = safetensors.numpy.load(content)
        snapshot = Snapshot(json.loads(arrays.pop("description").tobytes()), arrays)
        if int(stamp[1]) < 2:
            from_format_1(*snapshot)
        if int(stamp[1]) < 3:
            from_format_2(*snapshot)
        if int(stamp[1]) < 4:
            from_format_3(*snapshot)
        return snapshot
    except (
        safetensors.SafetensorError,
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        RecursionError,
    ) as error:
        raise ModelFileError(f"{source} is damaged: {error}") from error


def read(path: str | os.PathLike[str]) -> bytes:
    try:
        return _checked(path).read_bytes()
    except FileNotFoundError:
        raise MissingModelFile(f"There is no model file {path}.") from None
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror}.") from error


def write(path: str | os.PathLike[str], snapshot: Snapshot) -> None:
    """Replace the file in one step, so that a crash leaves either the old model or the new."""
    target = _checked(path).resolve()
    draft = target.parent / f".onebit-{secrets.token_hex(8)}.tmp"
    try:
        create_private(draft)
        _fill(draft, snapshot)
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise ModelFileError(f"Cannot write {path}: {error.strerror}.") from error
    except safetensors.SafetensorError as error:
        raise ModelFileError(f"Cannot write {path}: {error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
    with suppress(OSError):  # Windows cannot open a folder.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _fill(path: Path, snapshot: Snapshot) -> None:
    """Writes the bytes that `encode` gives straight from the arrays, without its copies in memory."""
    tensors, metadata = _unstamped(snapshot)
    safetensors.numpy.save_file(tensors, path, metadata)
    path.chmod(OWNER_ONLY)  # safetensors may have put a file of its own there.
    with path.open("r+b") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        file.seek(file.read(_STAMP_WITHIN).index(_BLANK.encode()))
        file.write(digest.encode())
        file.flush()
        os.fsync(file.fileno())


def _checked(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"A model file's path is a string or a Path, not {quote(path)}.")
    return Path(path)
