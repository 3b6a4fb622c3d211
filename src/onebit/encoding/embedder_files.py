"""Finding a sentence-embedding model's files, in a folder or on Hugging Face."""

import mmap
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from onebit.errors import InputError, quote

TOKENIZER = "tokenizer.json"
GRAPHS = ("onnx/model.onnx", "model.onnx")
POOLING = "1_Pooling/config.json"
# Where a model may state its longest input: each file, and the key in it.
LENGTHS = {
    "sentence_bert_config.json": "max_seq_length",
    "tokenizer_config.json": "model_max_length",
    "config.json": "max_position_embeddings",
}
KNOWN = (POOLING, *LENGTHS, TOKENIZER, *GRAPHS)
EXAMPLE = "Xenova/all-MiniLM-L6-v2"

# How ONNX writes a tensor's file: the key, then a name after its length. This saves depending on `onnx`.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")


class EmbedderFiles(NamedTuple):
    folder: Path
    graph: Path
    weights: tuple[Path, ...]  # The graph's external data.


def in_folder(folder: Path, name: str) -> EmbedderFiles:
    graph = folder / _graph_among([file for file in KNOWN if (folder / file).is_file()], name)
    weights = tuple(graph.parent / file for file in _external_data(graph))
    for path in weights:
        if not path.is_file():
            raise InputError(f"The embedder {name} lacks {path}, which holds its weights. Put it there.")
    return EmbedderFiles(folder, graph, weights)


def on_hub(name: str) -> EmbedderFiles:
    """Asks the network only if the cache lacks the model, so that an outage cannot delay a restart."""
    from huggingface_hub import try_to_load_from_cache

    if isinstance(tokenizer := try_to_load_from_cache(name, TOKENIZER), str):
        try:
            return in_folder(Path(tokenizer).parent, name)
        except InputError:
            pass  # Only a part is there.
    try:
        folder = _download(name)
    except InputError:
        raise
    except Exception as error:  # The Hub's errors and its HTTP library's share no base.
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            raise InputError(
                f"There is no folder {quote(name)}, and Hugging Face has no such model open to you. "
                f"Check the name, such as {EXAMPLE}. For a private model, set HF_TOKEN."
            ) from None
        raise InputError(
            f"There is no folder {quote(name)}, and downloading it from Hugging Face failed ({error}). "
            "Check the connection, or give a folder that holds the model."
        ) from None
    return in_folder(folder, name)


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files

    listed = list_repo_files(name)
    graph = _graph_among(listed, name)
    # Settings come first: an interrupted download must not look like a whole model that has none.
    for file in (POOLING, *LENGTHS):
        if file in listed:
            hf_hub_download(name, file)
    for file in _external_data(Path(hf_hub_download(name, graph))):
        if (beside := (Path(graph).parent / file).as_posix()) in listed:
            hf_hub_download(name, beside)
    return Path(hf_hub_download(name, TOKENIZER)).parent


def _graph_among(files: Collection[str], name: str) -> str:
    graph = next((graph for graph in GRAPHS if graph in files), None)
    if graph is None:
        raise InputError(
            f"The embedder {name} has no ONNX file, at {' or '.join(GRAPHS)}. Choose a model that has one, "
            f"such as {EXAMPLE}, or export it with `optimum-cli export onnx` and give that folder."
        )
    if TOKENIZER not in files:
        raise InputError(
            f"The embedder {name} has no {TOKENIZER}. Choose a model that has one, such as {EXAMPLE}, "
            "or save its fast tokenizer in a folder with the ONNX file."
        )
    return graph


def _external_data(graph: Path) -> list[str]:
    if not graph.stat().st_size:  # Cannot be mapped. Loading it reports the damage.
        return []
    names = set()
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for start, varint in [(match.end(), match[1]) for match in _LOCATION.finditer(content)]:
            length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(varint))
            names.add(content[start : start + length].decode(errors="replace"))
    if outside := [name for name in names if Path(name).is_absolute() or ".." in Path(name).parts]:
        raise InputError(
            f"{graph} keeps weights outside its folder, in {quote(outside[0])}. Export the model again."
        )
    return sorted(names)
