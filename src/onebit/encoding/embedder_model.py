"""A sentence-embedding model's two halves: text to tokens, and tokens to a vector. Needs the extra `text`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from onebit.encoding.embedder_files import EXAMPLE, LENGTHS, POOLING, TOKENIZER, EmbedderFiles
from onebit.errors import InputError

_USUAL_LIMIT = 512
_UNLIMITED = 1_000_000  # Transformers writes 1e30 for a length that it does not know.
_CHARACTERS_PER_TOKEN = 64  # Far above any real text's mean.
_INTEGERS = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}
_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")  # Best first.


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        stated = [_settings(folder / file).get(key) for file, key in LENGTHS.items()]
        trained, *most = [each if type(each) is int and 2 < each < _UNLIMITED else None for each in stated]
        with _reading(folder / TOKENIZER):
            tokenizer = tokenizers.Tokenizer.from_file(folder / TOKENIZER)
            own = tokenizer.truncation.max_length if tokenizer.truncation else None
            self.limit: int = min(filter(None, [trained or own or most[0] or _USUAL_LIMIT, *most]))
            tokenizer.truncation = tokenizers.Truncation(self.limit)
            tokenizer.padding = None
            self._compiled = tokenizer.compile()
        self._folder = folder

    def tokens(self, text: str) -> list[int]:
        # The tokenizer reads a whole text before it truncates.
        if len(text) > (most := self.limit * _CHARACTERS_PER_TOKEN):
            text = text.lstrip()[:most]
        if not text.isascii():  # It refuses lone surrogates.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        with _reading(self._folder / TOKENIZER):
            return self._compiled.encode(text).ids


class Network:
    def __init__(self, files: EmbedderFiles, name: str) -> None:
        self._name = name
        pooling = _settings(files.folder / POOLING)
        first = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") in ("cls", ["cls"])
        self.pooling = "cls" if first else "mean"
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # No pool of threads: none spins, none is lost in a fork, and callers' own threads run side by side.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Its errors are raised too.
        with _reading(files.graph):
            self._session = onnxruntime.InferenceSession(files.graph, options, ["CPUExecutionProvider"])
        self._inputs = {each.name: _INTEGERS.get(each.type, np.int64) for each in self._session.get_inputs()}
        if "input_ids" not in self._inputs or not self._inputs.keys() <= set(_INPUTS):
            raise self.unfit(f"it takes {', '.join(self._inputs)}, and not just a text's tokens")
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = next((each for each in _OUTPUTS if each in outputs), outputs[0])
        if "logits" in self._output:
            raise self.unfit(f"its output is {self._output}")

    def vectors(self, texts: Sequence[list[int]]) -> NDArray[np.float32]:
        """Unit vectors for texts with equally many tokens."""
        ids = np.array(texts)
        values = (ids, np.ones_like(ids), np.zeros_like(ids), np.indices(ids.shape)[1])
        known = dict(zip(_INPUTS, values, strict=True))
        feed = {name: known[name].astype(kind) for name, kind in self._inputs.items()}
        try:
            output = np.asarray(self._session.run([self._output], feed)[0])
        except Exception as error:  # ONNX Runtime's errors share no base.
            raise InputError(
                f"The embedder {self._name} failed on {ids.shape[1]} tokens ({error}). Check that its "
                f"{TOKENIZER} belongs to it, and that it was exported for texts of any length."
            ) from None
        shaped = output.shape[:-1] in (ids.shape, ids.shape[:1]) and output.shape[-1] > 1
        if not shaped or output.dtype.kind != "f":
            raise self.unfit(f"its output {self._output} is {output.dtype} of shape {output.shape}")
        if not np.isfinite(output).all():
            raise self.unfit(f"its output {self._output} is not finite")
        if output.ndim == 3:
            output = output[:, 0] if self.pooling == "cls" else output.mean(axis=1, dtype=np.float64)
        vectors = output.astype(np.float64)
        vectors[~vectors.any(axis=1)] = 1  # Zero has no direction.
        unit: NDArray[np.float64] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit.astype(np.float32)

    def unfit(self, reason: str) -> InputError:
        return InputError(
            f"The model {self._name} does not give an embedding: {reason}. "
            f"Choose a sentence-embedding model, such as {EXAMPLE}."
        )


def _settings(path: Path) -> dict[str, Any]:
    with _reading(path):
        return {**json.loads(path.read_bytes())} if path.is_file() else {}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each library has its own.
        raise InputError(
            f"{path} is damaged, or of a kind that cannot be used ({str(error).strip()}). Replace it. "
            "If it came from Hugging Face, fetch it again with `hf download --force-download`."
        ) from None
