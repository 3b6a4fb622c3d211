"""A classifier's answers, handovers, rankings and silence: as in the library, and the same on a replay."""

from dataclasses import asdict, astuple
from operator import itemgetter
from types import SimpleNamespace

import numpy as np
import pytest
from embedders import tiny_embedder
from inspection import file_bytes, learner_of

import onebit
from onebit.agents.agent import restore
from onebit.logs.history import Answered, Decided, Taught
from onebit.logs.own import read_own
from onebit.service.embedders import Embedders
from onebit.service.errors import Conflict
from onebit.service.replica import Replica
from onebit.service.store import queries

DESCRIBED = {"billing": "charges and refunds", "bugs": ["it crashes", "an error"], "sales": None}
TEXTS = {"billing": "refund my charges", "bugs": "it crashes again", "sales": "a sales quote"}
ROUTER = {"kind": "classifier", "actions": DESCRIBED, "seed": 0}


fields = itemgetter("id", "action", "probability", "estimate")


def message(generator):
    truth = str(generator.choice(list(TEXTS)))
    return (TEXTS[truth] if generator.random() < 0.7 else f"hello w{generator.integers(9)}"), truth


def history(content):
    """What a log says, less where it says it."""
    read = read_own(content, "log")

    def plain(event):
        if isinstance(event, Answered):
            return "answered", event.decision.number
        if isinstance(event, Decided):
            return asdict(event) | {"place": None, "agent": None}
        return event[1:] if isinstance(event, Taught) else event

    return read.actions, read.settings, list(map(plain, read.events))


def play(servers, twin, generator, waiting, rounds):
    for _ in range(rounds):
        server, draw, (text, truth) = servers[generator.integers(2)], generator.random(), message(generator)
        id = f"d{generator.integers(2**60)}"
        if draw < 0.4 or not waiting:
            own = twin.choose(text, id=id)
            assert fields(server.choose("x", text, None, id)) == astuple(own)
            assert fields(servers[0].choose("x", None, None, id)) == astuple(own)
            waiting.append((own, truth, id))
        elif draw < 0.5:
            ranked = twin.rank(text, 3, id=id)
            assert [fields(each) for each in server.rank("x", text, 3, None, id)] == list(
                map(astuple, ranked)
            )
            waiting += [(own, truth, id) for own in ranked]
        else:
            own, truth, request = waiting.pop(generator.integers(len(waiting)))
            if draw < 0.55:
                server.cancel("x", own.id)
                twin.cancel(own)
            elif draw < 0.65:
                server.expire("x", own.id)
                twin.expire(own)
                if draw < 0.6:
                    server.feedback("x", own.id, None, truth)
                    twin.learn(own, answer=truth)
            else:
                by_answer = own.action is None or draw < 0.8
                given = (None, truth) if by_answer else (own.action == truth, None)
                for each in servers:
                    each.feedback("x", own.id, *given)
                twin.learn(own, given[0], answer=given[1])
                if given[0] is not False:
                    waiting[:] = [each for each in waiting if each[2] != request]


@pytest.mark.parametrize("embeds", [False, True])
def test_servers_give_the_librarys_decisions_model_and_log(embeds, start, learned, tmp_path):
    folder = str(tiny_embedder(tmp_path / "tiny"))
    settings = ROUTER | {"max_error": 0.2, "default_reward": True, "embedder": folder if embeds else None}
    options = {"embedders": Embedders([folder])}
    first, second = start(settings, **options), start(**options)
    (tmp_path / "model").write_bytes(first.model("x"))
    twin = onebit.load(tmp_path / "model", log=tmp_path / "own.jsonl")
    generator, waiting = np.random.default_rng(0), []
    play([first, second], twin, generator, waiting, 70)
    first.add_action("x", 7, None, "a lost parcel")
    twin.add_action(7, "a lost parcel")
    second.teach("x", "where is my parcel", 7)
    twin.teach("where is my parcel", 7)
    first.crash()
    play([first := start(**options), second], twin, generator, waiting, 50)
    second.stop()
    play([first, second := start(**options)], twin, generator, waiting, 50)
    assert first.model("x") == second.model("x") == start(**options).model("x")
    # Only the library keeps the ids that timed out in its model file.
    served, own = (learned(each) for each in (first.model("x"), file_bytes(twin)))
    assert (served[0] | {"timed_out": None}, served[1]) == (own[0] | {"timed_out": None}, own[1])
    status = first.status("x")
    assert status == second.status("x")
    assert (status["pending"], status["late"]) == (len(waiting), twin.counts.late)
    assert status["feedback"] == twin.counts.feedback + twin.counts.timeouts
    assert 0 < status["handed_over"] < status["decisions"]
    (log := tmp_path / "served.jsonl").write_bytes(b"".join(first.log("x")))
    assert history(log.read_bytes()) == history((tmp_path / "own.jsonl").read_bytes())
    assert onebit.Classifier(DESCRIBED).learn_from(log) > 0


@pytest.mark.parametrize("max_pending", [8, 1000])
def test_silence_is_learned_alike_live_and_from_any_snapshot(max_pending, start):
    """Only complaints come, some of them late, and each snapshot is encoded long after its moment."""
    settings, generator = ROUTER | {"max_error": 0.4, "max_pending": max_pending}, np.random.default_rng(1)
    server, complaints, drafts = start(settings), [], []
    for turn in range(240):
        text, truth = message(generator)
        decision = server.choose("x", text)
        if decision["action"] is None:
            server.feedback("x", decision["id"], None, truth)
        elif turn % 4 == 3:
            server.cancel("x", decision["id"])
        elif decision["action"] != truth:
            complaints.append(decision["id"])
        if complaints and turn % 11 == 0:
            server.feedback("x", complaints.pop(0), False)
            complaints.clear()
        if turn % 30 == 20:
            drafts.append(server.replicas.loaded["x"].snapshot())
    live = server.model("x")
    assert learner_of(restore(live, "x")).updates > server.status("x")["feedback"] or max_pending == 8
    server.crash()
    server = start()
    assert server.model("x") == live
    definition = SimpleNamespace(settings=settings)
    for encode in drafts:
        replica = Replica.restore(SimpleNamespace(id=1, name="x"), encode(), definition, server.embedders)
        with server.database.transaction(write=False) as connection:
            for event in queries.after(connection, queries.get(connection, "x").id, replica.seq):
                replica.replay(event)
        assert replica.agent.draft()() == live


@pytest.mark.parametrize("later", [0, 1, 2, 3], ids=lambda count: f"{count} spilled")
@pytest.mark.parametrize("place", [0, 2])
def test_a_yes_or_an_answer_settles_a_ranking_wherever_it_waits(later, place, start):
    server = start(ROUTER | {"max_pending": 3})
    for by_answer in False, True:
        ranked = server.rank("x", "it crashes", 3)
        others = [server.choose("x")["id"] for _ in range(later)]
        right = ranked[1 if by_answer else place]["action"]
        server.feedback("x", ranked[place]["id"], *((None, right) if by_answer else (True,)))
        assert server.status("x")["pending"] == later
        before = server.model("x")
        for each in ranked:
            server.feedback("x", each["id"], each["action"] == right)
            with pytest.raises(Conflict, match=r"^reward"):
                server.feedback("x", each["id"], each["action"] != right)
        server.teach("x", None, right, ranked[1]["id"])
        assert server.model("x") == before
        for id in others:
            server.cancel("x", id)
    status = server.status("x")
    assert (status["feedback"], status["recent_reward"]) == (6, pytest.approx(1 / 3))
    server.crash()
    server = start()
    assert server.status("x") == status
    assert learner_of(restore(server.model("x"), "x")).updates == 2
    assert b"".join(server.log("x")).count(b"feedback_seq") == 6


@pytest.mark.parametrize("spilled", [False, True])
@pytest.mark.parametrize("action", [None, "bugs"])
def test_a_correction_is_learned_once(spilled, action, start):
    server = start(ROUTER | {"max_pending": 1 if spilled else 9, "default_reward": True})
    for id in "taught", "answered", "timed out", "last":
        server.record("x", "a quote", action, 1.0, None, id)
    before = server.model("x")
    with pytest.raises(onebit.InputError, match=r"^answer"):
        server.teach("x", None, "absent", "taught")
    if action is None:
        with pytest.raises(onebit.InputError, match=r"^reward.*handed over"):
            server.feedback("x", "taught", False)
    assert server.model("x") == before
    server.teach("x", None, "sales", "taught")
    server.feedback("x", "answered", None, "sales")
    for id in "taught", "answered":
        server.teach("x", None, "sales", id)
        server.teach("x", "a quote", "sales", id)
        server.feedback("x", id, None, "sales")
        server.feedback("x", id, False)
        with pytest.raises(Conflict, match=r"^id"):
            server.teach("x", None, "bugs", id)
        with pytest.raises(Conflict, match=r"^answer"):
            server.feedback("x", id, None, "bugs")
    assert learner_of(restore(server.model("x"), "x")).updates == 2
    server.expire("x", "timed out")
    updates = learner_of(restore(server.model("x"), "x")).updates
    for _ in range(2):
        server.teach("x", None, "sales", "timed out")
    assert learner_of(restore(server.model("x"), "x")).updates == updates + 1
    assert server.status("x").items() >= {"pending": 1, "late": 1, "handed_over": 4 * (not action)}.items()
    assert start().model("x") == server.model("x")


@pytest.mark.parametrize("id", [None, "page"])
def test_a_ranked_decision_is_corrected_after_its_no(id, start):
    server = start(ROUTER)
    last = server.rank("x", "a quote", 2, None, id)[-1]["id"]
    server.feedback("x", last, False)
    server.teach("x", None, "sales", last)
    assert history(b"".join(server.log("x")))[2][-1] == ("a quote", "sales")
    if id:
        with pytest.raises(onebit.InputError, match=r"^id.*ranking"):
            server.teach("x", None, "sales", id)


def test_an_answer_is_learned_though_the_spilled_decisions_action_is_gone(start):
    server = start(ROUTER | {"max_pending": 1})
    for id in "pq":
        server.record("x", "a quote", "bugs", 1.0, None, id)
    server.remove_action("x", "bugs")
    server.feedback("x", "p", None, "sales")
    assert learner_of(restore(server.model("x"), "x")).updates == 1
