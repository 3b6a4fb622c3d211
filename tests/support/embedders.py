"""A tiny embedder that needs no download. Texts that share letters get similar vectors."""

import json
import string
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, LIMIT = 32, 64
_CHARACTERS = string.ascii_lowercase + string.digits
TOKENS = ["[UNK]", "[CLS]", "[SEP]", *_CHARACTERS, *(f"##{each}" for each in _CHARACTERS)]


def tiny_table(seed=0):
    """A row for each of TOKENS."""
    return np.random.default_rng(seed).standard_normal((len(TOKENS), WIDTH)).astype(np.float32)


def tiny_embedder(folder, seed=0) -> Path:
    """Writes a model whose vector for a text is the mean of its characters' rows. Gives the folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": LIMIT, "strategy": "LongestFirst", "stride": 0},
        "padding": None,
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: index for index, token in enumerate(TOKENS)},
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    write_graph(folder / "model.onnx", tiny_table(seed))
    return folder


def write_graph(path, table, output="last_hidden_state", then=None, input="input_ids", **saving):
    """A lookup in `table`. `then` gives further nodes, which lead from "rows" to `output`."""
    nodes = [helper.make_node("Gather", ["table", input], ["rows" if then else output]), *(then or [])]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(input, TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info(output, helper.np_dtype_to_tensor_dtype(table.dtype), None)],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, str(path), **saving)
