"""Sentence embeddings on ONNX Runtime. The libraries of the extra `text` load when an embedder is opened."""

import hashlib
import os
import re
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from onebit.encoding.embedder_files import EXAMPLE, KNOWN, TOKENIZER, EmbedderFiles, in_folder, on_hub
from onebit.errors import InputError, quote

_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_TEXTS_AT_ONCE = 8192  # Bounds the tokens held in memory.
_BATCH_TOKENS = 512
_MOST_THREADS = 8


class Embedder:
    """Turns texts into unit vectors, from any number of threads. `open_embedder` gives one.

    `name` is the Hugging Face name or the folder's absolute path, `digest` a sha256 of all that shapes
    the vectors, and `width` their number of dimensions.
    """

    def __init__(self, name: str, files: EmbedderFiles) -> None:
        from onebit.encoding.embedder_model import Network, Tokenizer

        self.name = name
        self._tokenizer, self._network = Tokenizer(files.folder), Network(files, name)
        self.width, self._batch_tokens = self._probe()
        digest = hashlib.sha256(f"{self._network.pooling} {self._tokenizer.limit}".encode())
        for path in (files.folder / TOKENIZER, files.graph, *files.weights):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.digest = digest.hexdigest()

    def embed(
        self, texts: Sequence[str], progress: Callable[[int], None] | None = None
    ) -> NDArray[np.float32]:
        """A row of length 1 for each text. `progress` is told how many more texts are done."""
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"An embedder takes a list of strings, not {quote(texts)}.")
        rows = defaultdict(list)
        for row, text in enumerate(texts):
            rows[text].append(row)
        distinct, result = list(rows), np.empty((len(texts), self.width), np.float32)
        for start in range(0, len(distinct), _TEXTS_AT_ONCE):
            tokens = {text: self._tokenizer.tokens(text) for text in distinct[start : start + _TEXTS_AT_ONCE]}
            batches = list(self._batches(tokens))
            # The pool starts no thread unless it is used, and none outlives the call.
            pool = ThreadPoolExecutor(min(_cores(), _MOST_THREADS))
            try:
                run = pool.map if len(batches) > 1 else map
                embedded = run(self._vectors, ([tokens[text] for text in batch] for batch in batches))
                for batch, vectors in zip(batches, embedded, strict=True):
                    for text, vector in zip(batch, vectors, strict=True):
                        result[rows[text]] = vector
                    if progress is not None:
                        progress(sum(len(rows[text]) for text in batch))
            finally:
                pool.shutdown(cancel_futures=True)
        return result

    def _batches(self, tokens: dict[str, list[int]]) -> Iterator[list[str]]:
        """Texts of equal token count, which need no padding."""
        by_count = defaultdict(list)
        for text, ids in tokens.items():
            by_count[len(ids)].append(text)
        for count, texts in by_count.items():
            size = max(1, self._batch_tokens // max(1, count))
            yield from (texts[start : start + size] for start in range(0, len(texts), size))

    def _vectors(self, batch: list[list[int]]) -> NDArray[np.float32]:
        if not batch[0]:  # An empty text, under a tokenizer that adds no tokens of its own.
            return np.full((len(batch), self.width), self.width**-0.5, np.float32)
        return self._network.vectors(batch)

    def _probe(self) -> tuple[int, int]:
        """The width, and the tokens that a batch may hold."""
        tokens = self._tokenizer.tokens("Where is my card? It has not come.") or [0, 0]
        alone = self._network.vectors([tokens])
        if self._network.vectors([tokens[1:] or tokens * 2]).shape != alone.shape:
            raise self._network.unfit("the width of its output depends on the text")
        # Some graphs take one text only, and quantised ones scale each text by the others in its batch.
        try:
            together = self._network.vectors([tokens, tokens[::-1], tokens[-1:] * len(tokens)])
        except InputError:
            return alone.shape[1], 0
        return alone.shape[1], _BATCH_TOKENS if np.allclose(together[0], alone[0], atol=1e-5) else 0


# An embedder is shared for as long as anyone holds it, and the last few opened are held here.
_opened: WeakValueDictionary[str, Embedder] = WeakValueDictionary()
_recent: deque[Embedder] = deque(maxlen=4)
_stamps: WeakKeyDictionary[Embedder, dict[Path, object]] = WeakKeyDictionary()
_opening = threading.Lock()


def open_embedder(source: object) -> Embedder:
    """The process's one embedder for a Hugging Face name or a folder. A folder wins over a name."""
    name, folder = _locate(source)
    # Checked before the lock too, so that an open embedder never waits for another's download.
    if embedder := _unchanged(name):
        return embedder
    with _opening:
        return _unchanged(name) or _open(name, folder)


def _locate(source: object) -> tuple[str, Path | None]:
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    if not isinstance(text, str) or not text:
        raise InputError(
            f"An embedder is a Hugging Face name, such as {EXAMPLE}, or a folder, not {quote(source)}."
        )
    # Unlike pathlib's, these raise nothing for a strange name, and keep the links in a path.
    path = os.path.expanduser(text)  # noqa: PTH111
    if os.path.isdir(path):  # noqa: PTH112
        path = os.path.abspath(path)  # noqa: PTH100
        return path, Path(path)
    if isinstance(source, str) and _HUB_NAME.fullmatch(text) and not re.search(r"--|\.\.", text):
        return text, None
    raise InputError(
        f"There is no folder {quote(path)}. Give the folder that holds the embedder's {TOKENIZER} "
        f"and ONNX file, or a Hugging Face name, such as {EXAMPLE}."
    )


def _unchanged(name: str) -> Embedder | None:
    embedder = _opened.get(name)
    return embedder if embedder and _stamps[embedder] == _stamp(_stamps[embedder]) else None


def _open(name: str, folder: Path | None) -> Embedder:
    # Or ONNX Runtime keeps an id of the machine, and reports to Microsoft as soon as it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        # Before any download, which would be of no use without them.
        import onebit.encoding.embedder_model  # noqa: F401

        # Stamped before they are read, so that a change meanwhile is seen the next time.
        stamps = _stamp(folder / file for file in KNOWN) if folder else {}
        files = in_folder(folder, name) if folder else on_hub(name)
        stamps |= _stamp(files.weights if folder else ())
        embedder = Embedder(name, files)
    except ImportError as error:
        raise InputError(
            f"An embedder needs onebit's extra text ({error.name} is missing): pip install '.[text]'"
        ) from None
    except OSError as error:
        raise InputError(f"Could not read the embedder {name} ({error}). Check its permissions.") from None
    _stamps[embedder] = stamps
    _opened[name] = embedder
    _recent.append(embedder)
    return embedder


def _stamp(paths: Iterable[Path]) -> dict[Path, object]:
    stamps: dict[Path, object] = {}
    for path in paths:
        try:
            status = path.stat()
            stamps[path] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError:
            stamps[path] = None
    return stamps


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _unlock() -> None:
    """The thread that held the lock does not live on in a forked child."""
    global _opening
    _opening = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)
