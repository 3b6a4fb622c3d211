"""No outage and no limit on memory makes up a reward or loses one."""

import json
import time
from types import SimpleNamespace

import pytest
from inspection import file_bytes, lineage_of
from polling import scalar
from sqlalchemy import exc, func, select

import onebit
from onebit.agents.agent import restore
from onebit.agents.hosts import base
from onebit.evaluation.targets.new_agents import agent_like
from onebit.logs.own import read_own
from onebit.service import calls, committer, maintenance
from onebit.service.errors import Conflict, NotFound, Unavailable
from onebit.service.store import queries, schema
from onebit.service.waiting import WaitingClock

NAMES = ["a", "b", "c"]
JOBS = {
    "classifier": {"policy": "bpa", "default_reward": 0},
    "tagger": {"policy": "bpas", "default_reward": []},
    "recommender": {"policy": "ucb1", "default_reward": 0},
    "experiment": {"policy": "uniform", "default_reward": 0, "objectives": {"x": "max"}, "budget": 99},
}
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def settings(kind="classifier", **changes):
    return {"kind": kind, "actions": NAMES, "seed": 0, **JOBS[kind], **changes}


def context(kind, number):
    return None if kind == "experiment" else {"word": f"w{number % 3}"}


def yes(kind, decision):
    return decision["action"] if kind == "tagger" else 1


def counts(server, *names):
    return [server.status("x")[name] for name in names]


def rows(server):
    lines = map(json.loads, b"".join(server.log("x")).splitlines())
    return {line["id"]: line for line in lines if "probability" in line}


@pytest.fixture
def day(monkeypatch):
    """The servers' time of day, which only the test moves. They do their maintenance only when it says."""

    class Day:
        now = time.time()

        def tick(self, *servers):
            for server in servers:
                try:
                    server.service.maintenance.tick()
                except Unavailable as error:
                    server.service.committer.note_fault(error)
                server.service.committer.wait_until_idle()

        def serve(self, seconds, *servers):
            self.tick(*servers)
            for _ in range(seconds):
                self.now += 1
                self.tick(*servers)

    day, begin = Day(), committer.Committer.start
    clocks = SimpleNamespace(**vars(time) | {"time": lambda: day.now})
    for module in committer, maintenance:
        monkeypatch.setattr(module, "time", clocks)
    monkeypatch.setattr(committer.Committer, "start", lambda self, reply, _: begin(self, reply, lambda: None))
    return day


def test_the_clock_stops_while_no_server_runs_and_a_grace_period_follows(start, day):
    server = start(settings(wait_seconds=5))
    held, silent = server.choose("x")["id"], server.choose("x")["id"]
    day.serve(4, server)
    server.crash()
    day.now += 1000
    day.serve(4, server := start())
    server.feedback("x", held, 1)
    assert counts(server, "pending", "timeouts", "late") == [1, 0, 0]
    day.serve(1, server)
    assert counts(server, "pending", "timeouts") == [0, 1]
    assert [rows(server)[id].get("timeout") for id in (held, silent)] == [None, True]


@on_sqlite
def test_the_clock_stops_while_the_store_is_full(start, day, monkeypatch):
    def refuse(*_):
        raise exc.OperationalError("INSERT", None, OSError("database or disk is full"))

    server = start(settings(wait_seconds=5))
    id = server.choose("x")["id"]
    with monkeypatch.context() as patch:
        for write in "append", "probe":  # The clock's own row could still be written.
            patch.setattr(queries, write, refuse)
        with pytest.raises(Unavailable):
            server.feedback("x", id, 1)
        server.status("x")
        day.serve(20, server)
    day.serve(4, server)
    server.feedback("x", id, 1)
    assert counts(server, "feedback", "timeouts") == [1, 0]


def test_with_two_servers_the_clock_runs_once_and_while_either_does(start, day):
    first, second = start(settings(wait_seconds=8)), start()
    second.status("x")
    first.choose("x")
    day.serve(5, first, second)
    second.crash()
    day.serve(2, first, second := start())
    assert counts(first, "timeouts") == [0]
    day.serve(1, first, second)
    assert counts(first, "timeouts") == counts(second, "timeouts") == [1]
    assert first.model("x") == second.model("x")


@on_sqlite
def test_the_clock_stops_while_a_server_keeps_feedback_waiting_for_a_load(start, day, monkeypatch):
    serving, loading = start(), start()
    serving.create("x", settings(wait_seconds=3))
    serving.choose("x")
    loading.service.committer.awaiting_load.add("x")
    day.serve(10, loading, serving)
    assert counts(serving, "timeouts") == [0]
    day.serve(6, serving)
    assert counts(serving, "timeouts") == [1]


@on_sqlite
def test_frequent_restarts_put_a_timeout_off_by_one_grace_period_at_most(start, day):
    server = start(settings(wait_seconds=3))
    server.choose("x")
    for _ in range(3):
        server.crash()
        server = start()
        assert counts(server, "timeouts") == [0]
        day.serve(2, server)
    assert counts(server, "timeouts") == [1]


def test_a_stall_is_a_break_and_a_clock_set_back_counts_nothing():
    clock = WaitingClock()
    assert [clock.advance(0.0, 0.0, now, 0) for now in (100.0, 101.0, 50.0)] == [0, 1, 0]
    assert clock.grace(1.0, 600) == 0
    assert clock.advance(1.0, 50.0, 5000.0, 1) < 2
    assert [clock.grace(reading, 600) for reading in (2.0, 61.0)] == [60, 0]


@on_sqlite
def test_a_server_that_is_stopping_times_nothing_out(start, day):
    server = start(settings(wait_seconds=2))
    server.choose("x")
    server.drain()
    day.serve(10, server)
    assert counts(server, "timeouts") == [0]


def test_late_feedback_is_counted_and_logged_but_not_learned(start, learned):
    server = start(settings())
    id = server.choose("x", "text")["id"]
    for _ in range(2):
        server.expire("x", id)
    arrays = learned(server.model("x"))[1]
    with pytest.raises(onebit.InputError, match=r"^reward"):
        server.feedback("x", id, 7)
    for _ in range(2):
        server.feedback("x", id, 1)
    with pytest.raises(Conflict):
        server.feedback("x", id, 0)
    server.crash()
    server = start()
    assert counts(server, "timeouts", "late") == [1, 1]
    assert learned(server.model("x"))[1] == arrays
    assert rows(server)[id].items() >= {"reward": 1, "timeout": True, "late": True}.items()


@pytest.mark.parametrize("kind", JOBS)
def test_decisions_past_max_pending_wait_in_the_store(kind, start, day):
    server = start(settings(kind, max_pending=2, wait_seconds=5))
    made = [server.choose("x", context(kind, number)) for number in range(8)]
    assert counts(server, "pending", "timeouts", "dropped") == [8, 0, 0]
    assert restore(server.model("x"), "x").pending == 2
    before = server.model("x")
    with pytest.raises(onebit.InputError, match=r"^reward"):
        server.feedback("x", made[0]["id"], ["z"])
    assert server.model("x") == before
    for _ in range(2):
        server.feedback("x", made[0]["id"], yes(kind, made[0]))
        server.cancel("x", made[1]["id"])
    server.stop()
    server = start()
    server.remove_action("x", "a")
    server.add_action("x", "d")
    for decision in made[2:5]:
        server.feedback("x", decision["id"], yes(kind, decision))
    day.serve(10, server)
    assert counts(server, "decisions", "pending", "feedback", "timeouts") == [7, 0, 7, 3]
    assert start().model("x") == server.model("x")
    assert scalar(server, func.count(schema.pending.c.key)) == 0


@on_sqlite
def test_the_limit_on_bytes_loses_nothing_with_no_default_reward_or_within_one_commit(start, monkeypatch):
    monkeypatch.setattr(base, "MAX_PENDING_BYTES", 2000)
    server = start(settings("recommender", default_reward=None))
    service, ids = server.service, [f"{page}:{place}" for page in range(5) for place in (1, 2)]
    server.rank("x", None, 2, None, "0")
    calls = [service.rank("x", None, 2, None, str(page)) for page in range(1, 5)]
    replies = server.together(
        *calls, service.choose("x", id="0:2"), *(service.feedback("x", id, 1) for id in ids)
    )
    assert (type(replies[4]), replies[5:]) == (Conflict, [None] * 10)
    assert restore(server.model("x"), "x").counts.feedback == 10


def test_pruning_spares_a_decision_that_waits_in_the_store(start, day):
    server = start(settings(max_pending=1), retention_seconds=1e-3)
    day.now -= 100
    oldest, answered, _ = (server.choose("x", "text")["id"] for _ in range(3))
    server.feedback("x", answered, 1)
    server.service.replicas.save_all()
    with server.database.transaction(write=True) as connection:
        queries.prune(connection, queries.all_agents(connection)[0], 4)
    server.feedback("x", oldest, 1)
    assert counts(start(), "pending", "feedback") == [1, 2]


@on_sqlite
def test_clients_ids_and_the_settings_of_waiting_go_with_the_model(start, day):
    server = start()
    server.create("old", settings(wait_seconds=600, max_pending=3))
    for id in "pqr":
        server.choose("old", "text", None, id)
    server.create("x", {"wait_seconds": 4}, server.model("old"))
    assert counts(server, "wait_seconds", "default_reward", "pending") == [4, False, 3]
    new = [
        server.choose("x")["id"] for _ in range(2)
    ]  # The store lacks the older three, so these leave memory.
    server.stop()
    (server := start()).teach("x", None, "a", "p")
    for id in "q", new[0]:
        server.feedback("x", id, 1)
    with pytest.raises(onebit.InputError, match=r"^context.*feedback"):
        server.teach("x", None, "a", "q")
    day.serve(8, server)
    assert counts(server, "decisions", "feedback", "timeouts") == [5, 5, 2]


@on_sqlite
@pytest.mark.parametrize("kind", ["classifier", "tagger"])
def test_teach_with_a_decisions_id_corrects_it(kind, start):
    server = start(settings(kind))
    twin, answer = restore(server.model("x"), "twin"), "c" if kind == "classifier" else ["c"]
    server.choose("x", "ticket", None, "ticket")
    for _ in range(2):
        server.teach("x", None, answer, "ticket")
    own = twin.choose("ticket", id="other")
    if kind == "classifier":
        twin.learn(own, answer=answer)
    else:
        twin.teach("ticket", answer)
        twin.learn(own, {"c"} & set(own.action))
    server.crash()
    assert start().model("x") == file_bytes(twin)


@on_sqlite
def test_a_client_cannot_take_an_id_that_is_yet_to_be_issued(start):
    server = start(settings())
    taken = server.choose("x", id=server.choose("x")["id"].removesuffix("1") + "3")["id"]
    assert server.choose("x")["id"] != taken


@on_sqlite
@pytest.mark.parametrize("kind", JOBS)
def test_an_agent_of_any_job_is_rebuilt_from_its_export(kind, start, tmp_path, learned):
    server = start(settings(kind))
    twin, action = restore(server.model("x"), "twin"), ["b"] if kind == "tagger" else "b"
    made = [server.choose("x", context(kind, number)) for number in range(9)]
    recorded = [server.record("x", context(kind, 1), action, None, None, "own") for _ in range(2)]
    assert recorded[0] == recorded[1]
    assert recorded[0].items() >= {"id": "own", "action": action, "probability": None}.items()
    server.cancel("x", made[0]["id"])
    with pytest.raises(NotFound, match="cancelled"):
        server.feedback("x", made[0]["id"], yes(kind, made[0]))
    server.expire("x", made[1]["id"])
    server.add_action("x", "d")
    for decision in recorded[0], *made[:1:-1]:
        server.feedback("x", decision["id"], yes(kind, decision))
    if kind in ("classifier", "tagger"):
        server.teach("x", "text", action)
    (path := tmp_path / "log.jsonl").write_bytes(b"".join(server.log("x")))
    twin.learn_from(path)
    rebuilt, live = learned(file_bytes(twin))[1], learned(server.model("x"))[1]
    assert {name for name in live if live[name] != rebuilt[name]} <= {"marks"}
    assert json.loads(path.read_bytes().splitlines()[0])["agent"] == lineage_of(twin) is not None
    trained = agent_like(read_own(path.read_bytes(), "log"), JOBS[kind]["policy"], seed=0)
    assert trained.learn_from(path) >= 9


def test_a_server_stops_once_another_version_has_claimed_the_store(start):
    server = start(settings())
    server.choose("x")
    with server.database.transaction(write=True) as connection:
        for table in schema.events, schema.snapshots:
            assert connection.scalar(select(table.c.version)) == onebit.__version__
        connection.execute(schema.writer.update().values(version="99"))
    service = server.service
    for refusal in server.together(service.choose("x"), service.delete("x"), service.create("y", settings())):
        assert isinstance(refusal, Unavailable)
        assert "onebit 99 has taken the store over" in str(refusal)
    assert counts(start(), "decisions") == [1]


def test_a_decision_times_out_on_time_across_a_swap_and_a_shorter_wait(start, day):
    server = start(settings(wait_seconds=60, share=0.5))
    server.choose("x", None, None, None, "a")
    day.serve(4, server)
    server.swap("x", server.model("x"))
    server.configure("x", {"wait_seconds": 6})
    day.serve(1, server)
    assert counts(server, "pending", "timeouts") == [1, 0]
    day.serve(2, server)
    assert counts(start(), "pending", "timeouts") == [0, 1]


@pytest.mark.parametrize("max_pending", [1, 100])
def test_only_a_decision_that_is_known_to_have_arrived_learns_the_default(start, day, learned, max_pending):
    server = start(settings(wait_seconds=1, max_pending=max_pending))
    twin = restore(server.model("x"), "twin")
    ids = "confirmed", "cancelled", "confirmed late", "answered late"
    made = {id: server.choose("x", "text", None, id, None, True) for id in ids}
    assert all(each["confirm"] for each in made.values())
    server.stop()
    day.serve(4, server := start())
    assert counts(server, "pending") == [4]
    server.confirm("x", ["confirmed", "confirmed", "unheard of"])
    day.serve(4, server)
    assert counts(server, "pending", "timeouts") == [0, 1]
    assert [id for id, row in rows(server).items() if row["reward"] is not None] == ["confirmed"]
    for _ in range(2):
        server.cancel("x", "cancelled")
        server.confirm("x", ["confirmed late"])
        server.feedback("x", "answered late", 1)
    assert [rows(server)[id]["reward"] for id in ids] == [0, None, 0, 1]
    twin.learn(twin.record("text", made["confirmed"]["action"], made["confirmed"]["probability"]), 0)
    scores = {each["action"]: each["score"] for each in server.explain("x", "text", 0)}
    assert scores == pytest.approx(twin.explain("text", top=0).scores)
    assert learned(start().model("x")) == learned(server.model("x"))


@on_sqlite
def test_a_decision_that_cannot_time_out_needs_no_confirming(start):
    assert "confirm" not in start(settings()).choose("x", None, None, None, None, True)


@on_sqlite
def test_an_experiments_quick_yeses_wait_for_the_silent_decisions_that_left_memory(start, day, learned):
    server = start(settings("experiment", actions=["a", "b"], policy="auto", budget=None, epsilon=0.3))
    server.configure("x", {"wait_seconds": 2, "max_pending": 5})
    given = []
    for number in range(600):
        action = "ab"[number % 2]
        given.append(calls.record(None, action, 0.5, None, f"visit {number}"))
        if number % 20 < (4 if action == "a" else 16):
            given.append(calls.feedback(f"visit {number}", 1))
    server.batch("x", [*given, calls.cancel("visit 4")])
    server.erase("x", "visit 6")
    for each, rate in zip(server.result("x")["actions"], (0.2, 0.8), strict=True):
        assert each["objectives"]["x"]["low"] <= rate <= each["objectives"]["x"]["high"]
    server.crash()
    day.serve(5, server := start())
    result = server.result("x")
    assert (result["front"], result["certain"], result["samples"]) == (["b"], True, 599)
    assert (result["outstanding"], learned(start().model("x"))) == (0, learned(server.model("x")))


def test_feedback_may_come_before_a_record_that_another_process_holds(start):
    server = start(settings())
    with pytest.raises(NotFound):
        server.feedback("x", "held", 1)
    with pytest.raises(onebit.InputError):
        server.feedback("x", "held", "nonsense", None, None, True)
    for _ in range(2):
        server.feedback("x", "held", 1, None, None, True)
    with pytest.raises(Conflict):
        server.feedback("x", "held", 0, None, None, True)
    server.crash()
    server = start()
    for _ in range(2):
        server.record("x", "text", "b", 1.0, None, "held")
        server.feedback("x", "held", 1, None, None, True)
    assert (counts(server, "feedback", "pending"), rows(server)["held"]["reward"]) == ([1, 0], 1)
