"""Agents with an embedder."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from embedders import WIDTH, tiny_embedder
from inspection import row_seen, scores
from intents import NAMES, errors, messages

import onebit
from onebit.encoding.embedder import Embedder, open_embedder
from onebit.encoding.scaling import EMBEDDING_SHARE

TEXTS = [text for text, _ in messages(20, seed=9)]


@pytest.fixture
def folder(tmp_path):
    return tiny_embedder(tmp_path / "tiny")


@pytest.fixture
def router(folder):
    agent = onebit.Classifier(NAMES, seed=0, embedder=folder)
    errors(agent, messages(100))
    return agent


@pytest.fixture
def batch_sizes(monkeypatch):
    sizes, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, texts: sizes.append(len(texts)) or embed(self, texts))
    return sizes


def test_minilm_routes_by_meaning_from_the_first_message():
    teams = {
        "billing": "charges, refunds and invoices",
        "bugs": ["it crashes", "I get an error"],
        "sales": None,
    }
    router = onebit.Classifier(teams, embedder="Xenova/all-MiniLM-L6-v2", seed=0)
    router.add_action("shipping")
    texts = [
        "you took my money twice",
        "the screen freezes",
        "a discount for 50 seats?",
        "where is my parcel",
    ]
    assert [router.choose(text).action for text in texts] == [*teams, "shipping"]


def test_a_row_has_its_words_and_the_embedding_of_its_prose(router, folder):
    row = row_seen(router, router.choose({"text": TEXTS[0], "plan": "pro", "seats": 3}))
    embedding = np.array([row[1 + place] for place in range(WIDTH)]) / np.linalg.norm(list(row.values()))
    assert embedding == pytest.approx(EMBEDDING_SHARE * open_embedder(folder).embed(TEXTS[:1])[0], abs=1e-5)
    assert not row_seen(router, router.choose({"plan": "pro"})).keys() & range(1, WIDTH + 1)


@pytest.mark.parametrize("form", [list, pl.DataFrame])
def test_many_rows_are_embedded_as_one_batch(router, form, batch_sizes):
    contexts = [{"text": text, "seats": 2} for text in [*TEXTS[:5], None, "", *TEXTS[5:]]]
    many = router.estimate_many(form(contexts)).to_dicts()
    assert batch_sizes == [len(TEXTS)]
    assert many == [pytest.approx(router.estimate(context), abs=1e-4) for context in contexts]


def test_its_log_holds_the_text_and_is_learned_in_batches(folder, tmp_path, batch_sizes):
    agent = onebit.Classifier(NAMES, seed=0, embedder=folder, log=(log := tmp_path / "log.jsonl"))
    errors(agent, messages(50))
    rebuilt = onebit.Classifier(NAMES, seed=0, embedder=folder)
    batch_sizes.clear()
    rebuilt.learn_from(log)
    assert batch_sizes == [50]
    assert scores(rebuilt, TEXTS) == pytest.approx(scores(agent, TEXTS), abs=1e-3)
    assert log.stat().st_size < 50 * 400


def test_a_model_file_takes_its_own_embedder_wherever_that_is_and_no_other(router, folder, tmp_path):
    router.save(file := tmp_path / "model")
    expected = scores(router, TEXTS)
    assert np.array_equal(scores(pickle.loads(pickle.dumps(router)), TEXTS), expected)
    moved = shutil.move(folder, tmp_path / "moved")
    with pytest.raises(onebit.ModelFileError, match="tiny"):
        onebit.load(file)
    loaded = onebit.load(file, embedder=moved)
    assert np.array_equal(scores(loaded, TEXTS), expected)
    assert loaded.embedder == str(moved)
    tiny_embedder(folder, seed=1)
    with pytest.raises(onebit.ModelFileError, match="would give other vectors"):
        onebit.load(file)
    onebit.Classifier(NAMES).save(file)
    with pytest.raises(onebit.ModelFileError, match="no embedder"):
        onebit.load(file, embedder=moved)


def test_an_array_is_refused(router):
    with pytest.raises(onebit.InputError, match="takes dicts or text"):
        router.choose(np.ones(WIDTH))


def test_with_no_embedder_none_of_its_libraries_is_loaded():
    libraries = {"onnxruntime", "tokenizers", "huggingface_hub"}
    program = f"import onebit, sys; onebit.Classifier(['a']); print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
