"""The service opens only the listed embedders, embeds outside its commit thread, and never embeds twice."""

import asyncio
import json
import shutil
import threading

import pytest
from embedders import tiny_embedder
from inspection import file_bytes

import onebit
from onebit.agents.saving import model_file
from onebit.encoding import embedder as embedding
from onebit.service.embedders import Embedders
from onebit.service.errors import TooLarge, Unavailable

DESCRIBED = {"billing": "charges and refunds", "bugs": ["it crashes", "an error"], "sales": None}


@pytest.fixture
def folder(tmp_path):
    return str(tiny_embedder(tmp_path / "tiny"))


@pytest.fixture
def settings(folder):
    return {"kind": "classifier", "actions": DESCRIBED, "seed": 0, "embedder": folder}


@pytest.fixture
def threads(monkeypatch):
    """The name of the thread of each embedding."""
    names, embed = [], embedding.Embedder.embed

    def watched(*arguments):
        names.append(threading.current_thread().name)
        return embed(*arguments)

    monkeypatch.setattr(embedding.Embedder, "embed", watched)
    return names


@pytest.mark.parametrize("kind", ["classifier", "tagger"])
def test_each_text_is_embedded_once_and_never_on_the_commit_thread(kind, start, folder, settings, threads):
    options, answer = {"embedders": Embedders([folder])}, "bugs" if kind == "classifier" else ["bugs"]
    server = start(settings | {"kind": kind, "max_pending": 1}, **options)
    for id, context in zip(
        "pqrs", ["it crashes", {"body": "an error \ud800 here"}, None, {"n": 1}], strict=True
    ):
        server.choose("x", context, None, id)
    server.add_action("x", "LostParcel", None, ["where is it", "it never came"])
    server.add_action("x", 7)
    server.teach("x", "it hangs", answer)
    assert server.predict("x", "it hangs") == server.predict("x", "it hangs")
    assert len(server.explain("x", "it hangs")) == 5
    with pytest.raises(onebit.InputError, match=r"^context.*array"):
        server.choose("x", [1.0])
    with pytest.raises(TooLarge, match=r"^description"):
        server.add_action("x", "wordy", None, ["text"] * 1001)
    assert threads
    assert not any(name.startswith("onebit-commit") for name in threads)
    threads.clear()
    server.feedback("x", "p", False if kind == "classifier" else [])
    server.teach("x", None, answer, "q")
    live, log = server.model("x"), b"".join(server.log("x"))
    server.crash()
    assert (start(**options).model("x"), threads) == (live, [])
    assert b"embedding" not in log
    assert json.loads(log.splitlines()[0])["settings"]["embedder"] == folder


def test_a_slow_embedding_holds_up_no_other_agent(start, folder, settings, monkeypatch):
    server, embed = start(settings, embedders=Embedders([folder])), embedding.Embedder.embed
    server.create("y", settings)
    began, released = threading.Event(), threading.Event()

    def slow(self, texts):
        if texts == ["slow text"]:
            began.set()
            assert released.wait(60)
        return embed(self, texts)

    async def other():
        await asyncio.to_thread(began.wait, 60)
        decision = await server.service.choose("y", "quick text")
        released.set()
        return decision

    monkeypatch.setattr(embedding.Embedder, "embed", slow)
    assert all("action" in each for each in server.together(server.service.choose("x", "slow text"), other()))


def test_vectors_are_made_again_if_another_agent_has_taken_the_name(start, folder, settings, tmp_path):
    other = str(tiny_embedder(tmp_path / "other", seed=1))
    first, second = (start(embedders=Embedders([folder, other])) for _ in range(2))
    first.create("x", settings)
    first.committer.tick = lambda: None
    first.status("x")
    second.delete("x")
    second.create("x", settings | {"embedder": other})
    own = onebit.Classifier(DESCRIBED, seed=0, embedder=other).choose("it crashes")
    assert first.choose("x", "it crashes")["estimate"] == own.estimate


def test_nothing_but_the_listed_embedders_is_opened(start, folder, settings, tmp_path, monkeypatch):
    moved = shutil.copytree(folder, tmp_path / "moved")
    other = tiny_embedder(tmp_path / "other", seed=1)
    same, foreign = (file_bytes(onebit.Classifier(DESCRIBED, embedder=each)) for each in (moved, other))
    items = model_file.decode(file_bytes(onebit.Recommender({"a": ["red"]}, policy="ucb1")), "items")
    items.description["items"]["encoder"]["embedder"] = {"name": str(other), "digest": "0"}
    shutil.rmtree(moved)
    server, asked, locate = start(embedders=Embedders([folder])), set(), embedding._locate  # noqa: SLF001
    monkeypatch.setattr(embedding, "_locate", lambda source: asked.add(source) or locate(source))
    for given in (settings | {"embedder": str(other)},), ({}, foreign), ({}, model_file.encode(items)):
        with pytest.raises(onebit.InputError, match=rf"^embedder: .*offers {folder} .*--embedder"):
            server.create("x", *given)
    assert server.create("x", {}, same)
    assert (server.status("x")["embedder"], asked) == (folder, {folder})
    first = json.loads(next(server.log("x")))
    assert first["items"][0] == {"action": "billing", "features": ["charges and refunds"]}


def test_an_embedder_that_changed_under_the_server_is_refused(start, folder, settings):
    server = start(embedders=Embedders([folder]))
    tiny_embedder(folder, seed=1)
    with pytest.raises(onebit.InputError, match=r"^embedder: .*changed"):
        server.create("x", settings)


def test_an_agent_whose_embedder_is_not_listed_stops_no_other(start, folder, settings, tmp_path):
    server = start(settings, embedders=Embedders([folder]))
    server.create("y", settings | {"embedder": None})
    decision = server.choose("x", "it crashes")
    server.stop()
    server = start()
    for _ in range(2):
        with pytest.raises(Unavailable, match=r"^embedder: .*offers none.*--embedder"):
            server.choose("x", "it crashes")
    assert (server.choose("y", "it crashes")["action"], server.healthy) == ("bugs", True)
    moved = str(shutil.move(folder, tmp_path / "moved"))
    assert start(embedders=Embedders([moved])).choose("x", None, None, decision["id"]) == decision
