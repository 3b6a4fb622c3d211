"""A file's bytes, unpacked, and its text as UTF-8."""

import bz2
import codecs
import gzip
import logging
import lzma
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from pathlib import Path

from onebit.errors import InputError

_log = logging.getLogger(__name__)

_BLOCK_BYTES = 2**22
_LEAST_CONFIDENCE = 0.05
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")


class File:
    """An open file, to be read once from start to end, so that pipes work too."""

    def __init__(self, path: Path, stream: BufferedIOBase) -> None:
        self.path = path
        self.name = str(path)
        self._stream = stream
        self.head = self._next_block()

    @property
    def suffix(self) -> str:
        """The ending that names the format: ".csv" for "a.CSV.gz"."""
        packed = self.path.suffix.lower() in _PACKED_SUFFIXES
        return Path(self.path.stem if packed else self.path.name).suffix.lower()

    def read(self) -> bytes:
        return b"".join(self._blocks())

    def decode(self) -> None:
        """Have `head` and `lines` give UTF-8, judging by the start of the file."""
        self.head = (
            self.head.removeprefix(codecs.BOM_UTF8) if _is_utf8(self.head, whole=False) else self.text()
        )

    def text(self) -> bytes:
        """The whole file as UTF-8, each line ending in a line feed alone."""
        data = self.read()
        if not _is_utf8(data, whole=True):
            data = self._transcode(data)
        return _unix_line_ends(data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b""))

    def lines(self) -> Iterator[bytes]:
        """The file in pieces of a few megabytes, each made of whole lines."""
        pending: list[bytes] = []
        for block in self._blocks():
            # A carriage return at the very end may be half of a Windows line end.
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            if end:
                yield _unix_line_ends(b"".join([*pending, memoryview(block)[:end]]))
                pending = []
            pending.append(block[end:])
        yield _unix_line_ends(b"".join(pending)) + b"\n"

    def _blocks(self) -> Iterator[bytes]:
        yield self.head
        yield from iter(self._next_block, b"")

    def _next_block(self) -> bytes:
        try:
            return self._stream.read(_BLOCK_BYTES)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise damaged(self.name, error) from None

    def _transcode(self, data: bytes) -> bytes:
        import chardet

        guess = chardet.detect(data, max_bytes=len(data), prefer_superset=True)
        encoding = guess["encoding"]
        if encoding is None:
            raise InputError(
                f"{self.name} is not text, Parquet or a workbook. "
                "Save it as CSV, JSON Lines, Parquet, xlsx, libsvm or ARFF."
            )
        # A table with a few accents gives the detector too little to go on.
        if guess["confidence"] < _LEAST_CONFIDENCE:
            encoding, text = "Windows-1252", data.decode("cp1252", errors="replace")
        else:
            try:
                text = data.decode(encoding)
            except UnicodeError as error:
                raise damaged(self.name, error) from None
        _log.info("Read %s as %s text. If letters look wrong, save it as UTF-8.", self.name, encoding)
        return text.encode()


@contextmanager
def open_file(path: Path) -> Iterator[File]:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the path of one file in it.")
    with ExitStack() as stack:
        stream: BufferedIOBase
        try:
            stream = raw = stack.enter_context(path.open("rb"))
            magic = raw.peek(10)
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}.") from None
        if magic.startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.open(raw))
        elif magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
            stream = stack.enter_context(bz2.open(raw))
        elif magic.startswith(b"\xfd7zXZ"):
            stream = stack.enter_context(lzma.open(raw))
        yield File(path, stream)


def damaged(name: str, cause: BaseException | str) -> InputError:
    detail = str(cause).strip().partition("\n")[0].rstrip(".")
    return InputError(f"{name} is damaged or cut short ({detail}). Export or download it again.")


def _is_utf8(data: bytes, *, whole: bool) -> bool:
    # UTF-16 without a byte-order mark, and much binary data, is valid UTF-8 but full of zero bytes.
    if 10 * data.count(b"\0", 0, 4096) > min(len(data), 4096):
        return False
    try:
        return data.isascii() or bool(codecs.getincrementaldecoder("utf-8")().decode(data, whole))
    except UnicodeDecodeError:
        return False


def _unix_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
