"""Opening a file by its path: its bytes decompressed, and its text as UTF-8."""

import codecs
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from onebit.errors import InputError, quote, suggest
from onebit.files.origin import reading_log

BLOCK_BYTES = 2**22
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# One for each script. Given other Latin ones too, chardet misreads half as many Western tables again.
_CODE_PAGES = (
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
)


class File:
    """An open file, to be read once from start to end, so that pipes work too."""

    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self.path = path
        self.name = str(path)
        self._stream = stream
        self.head = self._first_block = self._next_block()
        self._encoding = "utf-8"

    @property
    def suffix(self) -> str:
        """The ending that names the format: ".csv" for "a.CSV.gz"."""
        packed = self.path.suffix.lower() in _PACKED_SUFFIXES
        return Path(self.path.stem if packed else self.path.name).suffix.lower()

    def read(self) -> bytes:
        return b"".join(self._blocks())

    def decode(self) -> None:
        """Have `head` and `lines` give UTF-8, judging by the start of the file."""
        self._encoding = self._encoding_of(self._first_block)
        self.head = self._first_block.decode(self._encoding, "ignore").encode()  # It may end mid-character.

    def text(self) -> bytes:
        """The whole file as UTF-8, each line ending in a line feed alone."""
        data = self.read()
        encoding = self._encoding_of(data)
        if encoding in _CODE_PAGES:
            reading_log.info(
                "Read %s as %s text. If letters look wrong, save it as UTF-8.", self.name, encoding
            )
        try:
            return _unix_line_ends(data.decode(encoding).encode().replace(b"\0", b""))
        except UnicodeError as error:
            raise damaged(self.name, error) from None

    def lines(self) -> Iterator[bytes]:
        """The file in pieces of a few megabytes, each made of whole lines."""
        pending: list[bytes] = []
        for block in map(str.encode, codecs.iterdecode(self._blocks(), self._encoding, "replace")):
            # A carriage return at the very end may be half of a Windows line end.
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            if end:
                yield _unix_line_ends(b"".join([*pending, memoryview(block)[:end]]))
                pending = []
            pending.append(block[end:])
        yield _unix_line_ends(b"".join(pending)) + b"\n"

    def _blocks(self) -> Iterator[bytes]:
        yield self._first_block
        yield from iter(self._next_block, b"")

    def _next_block(self) -> bytes:
        try:
            return self._stream.read(BLOCK_BYTES)
        except MemoryError:
            raise
        except Exception as error:  # Each of xopen's decompressors has an error class of its own.
            raise damaged(self.name, error) from None

    def _encoding_of(self, data: bytes) -> str:
        import chardet

        encoding = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=("ascii", *_UNICODE, *_CODE_PAGES),
            compat_names=False,
        )["encoding"]
        if encoding is None:
            raise InputError(
                f"{self.name} is not text, Parquet or a workbook. "
                "Save it as CSV, JSON Lines, Parquet, xlsx, libsvm or ARFF. "
                "If it is text, remove its control characters, such as colour codes."
            )
        # What follows a start in ASCII need not be ASCII.
        return "utf-8" if encoding == "ascii" else encoding


@contextmanager
def open_file(path: Path) -> Iterator[File]:
    from xopen import xopen

    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the path of one file in it.")
    with ExitStack() as stack:
        try:
            named = stack.enter_context(path.open("rb"))
            # Given a name, xopen would trust it, and browsers unpack a download but leave its ".gz".
            nameless = stack.enter_context(os.fdopen(named.fileno(), "rb", closefd=False))
            stream = stack.enter_context(xopen(nameless, "rb", threads=0))
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}.") from None
        yield File(path, stream)


def damaged(name: str, cause: BaseException | str) -> InputError:
    detail = str(cause).strip().partition("\n")[0].rstrip(".")
    return InputError(f"{name} is damaged or cut short ({detail}). Export or download it again.")


def _unix_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not isinstance(text := os.fspath(path), str) or not text:
        raise InputError(f"Expected the path of a file or the name of a data set, not {quote(path)}.")
    if "://" in text:
        raise InputError(f"{text} is a web address. Download the file, and give its path.")
    return Path(os.path.expanduser(text))  # noqa: PTH111  Path.expanduser raises on "~name.csv".


def existing(given: object, names: tuple[str, ...] = ()) -> Path:
    """The path, once it is known to exist. `names` are what else a user may have meant."""
    path = as_path(given)
    try:
        path.stat()
    except FileNotFoundError:
        if names and not path.suffix and len(path.parts) == 1:
            raise InputError(
                f"There is no file or data set called {quote(path.name)}. {suggest(path.name, names)}"
            ) from None
        raise InputError(f"There is no file {path}. Check its name and folder.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot open {quote(str(path))}: {getattr(error, 'strerror', error)}.") from None
    return path
