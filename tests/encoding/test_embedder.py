import gc
import json
import os
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
import tokenizers
from embedders import LIMIT, TOKENS, WIDTH, tiny_embedder, tiny_table, write_graph
from onnx.helper import make_node

from onebit import InputError
from onebit.encoding.embedder import open_embedder

MINILM = "Xenova/all-MiniLM-L6-v2"
TEXTS = ["I was charged twice", "you billed me two times", "the app crashes", "my card is lost", "ok"]
EXTERNAL = {"save_as_external_data": True, "location": "weights.bin"}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def twin(text, seed=0, limit=LIMIT, pool=np.mean):
    pieces = [f"##{each}" if at else each for word in text.lower().split() for at, each in enumerate(word)]
    tokens = ["[CLS]", *pieces[: limit - 2], "[SEP]"]
    return unit(pool(tiny_table(seed)[[TOKENS.index(token) for token in tokens]], axis=0))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def run(code, *arguments):
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, timeout=120)


@pytest.fixture
def tiny(tmp_path):
    return tiny_embedder(tmp_path / "tiny")


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """Offers `tiny` under a name of its own, and fills an empty cache as the Hub's client does."""
    cache, fetched = tmp_path / "cache" / f"models--tests--{tmp_path.name}", []

    def download(name, file):
        fetched.append(file)
        link = cache / "snapshots" / ("0" * 40) / file
        for folder in (link.parent, cache / "blobs", cache / "refs"):
            folder.mkdir(parents=True, exist_ok=True)
        (cache / "refs/main").write_text("0" * 40)
        link.unlink(missing_ok=True)
        link.symlink_to(shutil.copy(tiny / file, cache / "blobs" / str(len(fetched))))
        return str(link)

    def listing(name):
        return [path.relative_to(tiny).as_posix() for path in tiny.rglob("*")]

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache.parent))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", listing)
    return f"tests/{tmp_path.name}", fetched


def test_minilm_agrees_with_the_padded_recipe_of_its_model_card(tmp_path):
    embedder = open_embedder(MINILM)
    for file in ("tokenizer.json", "onnx/model.onnx"):
        (tmp_path / Path(file).name).symlink_to(huggingface_hub.try_to_load_from_cache(MINILM, file))
    texts = [*TEXTS, "", "where is my card " * 100]
    padded = tokenizers.Tokenizer.from_file(tmp_path / "tokenizer.json").compile().encode_batch(texts)
    ids, mask = np.array([each.ids for each in padded]), np.array([each.attention_mask for each in padded])
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    states = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed)[0]
    vectors = embedder.embed(texts)
    assert_close(vectors, unit((states * mask[..., None]).sum(axis=1)))
    assert_close(vectors, [embedder.embed([text])[0] for text in texts])
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    assert (embedder.name, embedder.width, embedder.digest) == (MINILM, 384, open_embedder(tmp_path).digest)


def test_libraries_load_on_opening_and_a_cached_model_needs_no_network():
    open_embedder(MINILM)
    code = """
import sys
from onebit.encoding.embedder import open_embedder
assert not {"onnxruntime", "tokenizers", "huggingface_hub"} & sys.modules.keys()
import os
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(1))
assert open_embedder(sys.argv[1]).width == 384
"""
    run(code, MINILM)


def test_vectors_duplicates_and_progress(tiny):
    rng, done = np.random.default_rng(0), []
    texts = ["".join(rng.choice(list("abc "), rng.integers(12))) for _ in range(500)]
    vectors = open_embedder(tiny).embed(texts, done.append)
    assert_close(vectors, [twin(text) for text in texts])
    assert (vectors.dtype, sum(done), len(done) > 1) == (np.float32, 500, True)
    assert open_embedder(tiny).embed([]).shape == (0, WIDTH)


def test_awkward_texts(tiny):
    vectors = open_embedder(tiny).embed(["ab c " * 2_000_000, " " * 100_000 + "ab", "a\ud800", "\0", "中文"])
    assert_close(vectors[:2], [twin("ab c " * 100), twin("ab")])
    assert_close(np.linalg.norm(vectors, axis=1), 1)
    put(path := tiny / "tokenizer.json", json.loads(path.read_text()) | {"post_processor": None})
    assert_close(np.linalg.norm(open_embedder(tiny).embed(["", " ", "a"]), axis=1), 1)
    for texts in ("one text", ["a", None]):
        with pytest.raises(InputError, match="list of strings"):
            open_embedder(tiny).embed(texts)


def test_settings_and_weights_shape_the_vectors_and_the_digest(tiny):
    digests = [open_embedder(tiny).digest]

    def check(**expected):
        assert_close(open_embedder(tiny).embed(TEXTS), [twin(text, **expected) for text in TEXTS])
        assert open_embedder(tiny).digest not in digests
        digests.append(open_embedder(tiny).digest)

    tiny_embedder(tiny, seed=1)
    check(seed=1)
    put(tiny / "sentence_bert_config.json", {"max_seq_length": 6})
    check(seed=1, limit=6)
    put(tiny / "1_Pooling/config.json", {"pooling_mode_cls_token": True})
    check(seed=1, pool=lambda rows, axis: rows[0])
    largest = make_node("ReduceMax", ["rows"], ["sentence_embedding"], axes=[1], keepdims=0)
    write_graph(tiny / "model.onnx", tiny_table(), "sentence_embedding", [largest], **EXTERNAL)
    check(limit=6, pool=np.max)
    (tiny / "new.bin").write_bytes(tiny_table(2).tobytes())
    (tiny / "new.bin").replace(tiny / "weights.bin")
    check(seed=2, limit=6, pool=np.max)
    (tiny / "weights.bin").unlink()
    with pytest.raises(InputError, match=r"lacks .*weights\.bin"):
        open_embedder(tiny)


def test_a_graph_that_mixes_its_batch_gets_one_text_at_a_time(tiny):
    nodes = [make_node("ReduceMean", ["rows"], ["mean"], axes=[0]), make_node("Add", ["rows", "mean"], ["y"])]
    write_graph(tiny / "model.onnx", tiny_table(), "y", nodes)
    assert_close(open_embedder(tiny).embed(["ab", "cd"]), [twin("ab"), twin("cd")])


def test_one_instance_is_shared_and_few_are_kept(tiny, monkeypatch):
    monkeypatch.setenv("HOME", str(tiny.parent))
    monkeypatch.chdir(tiny.parent)
    with ThreadPoolExecutor(4) as pool:
        (embedder,) = set(pool.map(open_embedder, [tiny, str(tiny), "~/tiny", "tiny"] * 2))
        for vectors in pool.map(embedder.embed, [TEXTS] * 8):
            assert_close(vectors, [twin(text) for text in TEXTS])
    others = [weakref.ref(open_embedder(tiny_embedder(f"other{each}"))) for each in range(8)]
    gc.collect()
    assert (embedder.name, open_embedder(tiny), others[0]()) == (str(tiny), embedder, None)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_opens(tiny, tmp_path):
    code = """
import os, signal, sys, threading
from onebit.encoding.embedder import open_embedder
texts = ["a", "bc", "def"]
before = open_embedder(sys.argv[1]).embed(texts)
inside, parent = threading.Event(), os.getpid()
def stall(event, arguments):
    if event == "mmap.__new__" and os.getpid() == parent:
        inside.set()
        threading.Event().wait()
sys.addaudithook(stall)
threading.Thread(target=open_embedder, args=[sys.argv[2]], daemon=True).start()
inside.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(any((open_embedder(folder).embed(texts) != before).any() for folder in sys.argv[1:]))
assert os.wait()[1] == 0
"""
    run(code, tiny, tiny_embedder(tmp_path / "second"))


def test_only_the_needed_files_are_downloaded(tiny, hub):
    name, fetched = hub
    put(tiny / "1_Pooling/config.json", {"pooling_mode": "cls"})
    put(tiny / "onnx/model_quantized.onnx", 0)
    write_graph(tiny / "onnx/model.onnx", tiny_table(), **EXTERNAL)
    huggingface_hub.hf_hub_download(name, "tokenizer.json")  # A part in the cache is not the model.
    assert open_embedder(name).digest == open_embedder(tiny).digest
    assert fetched[1:] == ["1_Pooling/config.json", "onnx/model.onnx", "onnx/weights.bin", "tokenizer.json"]


@pytest.mark.parametrize(("status", "message"), [(404, "no such model.*HF_TOKEN"), (503, "the connection")])
def test_a_failed_download(hub, monkeypatch, status, message):
    def fail(name):
        error = OSError("refused")
        error.response = type("Response", (), {"status_code": status})
        raise error

    monkeypatch.setattr(huggingface_hub, "list_repo_files", fail)
    with pytest.raises(InputError, match=message):
        open_embedder(hub[0])


@pytest.mark.parametrize("source", [None, 3, b"x", "", "./absent", Path("a/b"), "a b", "a\0", "a" * 300])
def test_what_is_no_source(source):
    with pytest.raises(InputError, match="Hugging Face name"):
        open_embedder(source)


@pytest.mark.parametrize(("file", "message"), [("model.onnx", "no ONNX"), ("tokenizer.json", "no tokenizer")])
def test_a_missing_file(tiny, hub, file, message):
    (tiny / file).unlink()
    for source in (tiny, hub[0]):
        with pytest.raises(InputError, match=message):
            open_embedder(source)
    assert not hub[1]


@pytest.mark.parametrize("content", ["", "[1]"])
@pytest.mark.parametrize("file", ["model.onnx", "tokenizer.json", "config.json"])
def test_a_damaged_file(tiny, file, content):
    (tiny / file).write_text(content)
    with pytest.raises(InputError, match=f"{file} is damaged"):
        open_embedder(tiny)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output": "logits"}, "not give an embedding.*logits"),
        ({"input": "pixel_values"}, "not give an embedding.*pixel_values"),
        ({"table": tiny_table()[:, 0]}, "not give an embedding.*width"),
        ({"table": tiny_table().astype(np.int64)}, "not give an embedding.*int64"),
        ({"table": tiny_table() * np.nan}, "not give an embedding.*finite"),
        ({"table": tiny_table()[:3]}, "tokenizer.json belongs"),
    ],
)
def test_a_model_of_another_kind(tiny, changes, message):
    write_graph(tiny / "model.onnx", **{"table": tiny_table()} | changes)
    with pytest.raises(InputError, match=message):
        open_embedder(tiny)


def test_a_missing_extra(tiny, monkeypatch):
    monkeypatch.delitem(sys.modules, "onebit.encoding.embedder_model", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"onnxruntime is missing.*pip install '\.\[text\]'"):
        open_embedder(tiny)


def test_onnx_runtime_is_told_to_send_no_telemetry_before_it_is_imported(tmp_path):
    program = """
import os, sys
from onebit.encoding.embedder import open_embedder

class Watch:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watch())
open_embedder(sys.argv[1])
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", program, tiny_embedder(tmp_path)]
    assert subprocess.run(command, env=environment, capture_output=True, text=True).stdout == "1\n"
