"""In an outage nothing is lost, and each reward in the service's log is of the action that was played."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice

import httpx
import pytest
from http_server import AGENTS
from polling import until

import onebit
from onebit.client.backlog import Backlog
from onebit.client.wire import post

TIMEOUT = 60
"""It runs out on the network's clock, and never on the real one."""


@pytest.fixture
def served(http, upload, connect, network):
    """Gives a connection whose `rewards()` reads the log. No fault befalls that or its counts."""

    def served(local=None, **options):
        name = upload(local or onebit.Classifier(["a", "b", "c"], policy="bpa", seed=0))
        agent = connect(name, **{"timeout": TIMEOUT} | options)
        agent.rewards = lambda: rewards_in(http.get(f"/v1/agents/{name}/log").text)
        agent.status = lambda: http.get(f"/v1/agents/{name}").json()
        return agent

    return served


def rewards_in(log):
    lines = [json.loads(line) for line in log.splitlines()]
    return {each["id"]: (each["action"], each["reward"]) for each in lines if each.get("reward") is not None}


@pytest.mark.parametrize(
    "fault", ["down", "foreign", "defect", "reply_lost", "reply_late", "request_late", "trickle"]
)
@pytest.mark.parametrize("id", [None, "ticket-1"])
def test_a_fallback_comes_in_time_and_alone_gets_the_reward(served, network, fault, id):
    agent = served()
    if fault in ("down", "foreign", "reply_lost"):  # The others use the timeout up.
        network.weather = fault
    network.faults = [fault]
    decision = agent.choose("hello", id=id, fallback="c")
    assert network.clock.now <= TIMEOUT
    assert (decision.action, decision.probability, decision.id != id) == ("c", 1.0, True)
    agent.learn(id or decision, True)
    network.weather = None
    assert agent.flush(TIMEOUT)
    network.released.set()
    until(lambda: not network.parked)
    assert agent.rewards() == {decision.id: ("c", True)}
    assert (agent.counts.decisions, agent.pending, agent.lost) == (1, 0, 0)


def test_a_lost_reply_is_asked_for_again_and_counts_once(served, network):
    agent = served()
    network.faults = ["reply_lost", None] * 5
    agent.learn(decision := agent.choose("hello"), False)
    agent.teach("hello", "a")
    agent.add_action("d")
    agent.remove_action("d")
    assert (len(network.posts), agent.counts.decisions) == (8, 1)
    assert agent.rewards() == {decision.id: (decision.action, False)}


@pytest.mark.parametrize("again", ["choose", "record"])
def test_with_no_fallback_it_raises_and_cancels_and_the_id_may_be_used_again(served, network, again):
    agent, network.faults = served(), ["reply_late"]
    with pytest.raises(onebit.Unavailable):
        agent.choose(id="ticket-1", allowed=["a"])
    with pytest.raises(onebit.UnknownDecision, match="cancelled"):
        agent.learn("ticket-1", True)
    assert agent.flush(TIMEOUT)
    assert agent.pending == 0
    decision = (
        agent.choose(id="ticket-1", allowed=["b"])
        if again == "choose"
        else agent.record(None, "b", id="ticket-1")
    )
    assert agent.choose(id="ticket-1") == decision
    agent.learn("ticket-1", True)
    assert agent.rewards() == {decision.id: ("b", True)}


@pytest.mark.parametrize("fault", ["reply_late", "request_late"])
def test_a_ranking_falls_back_whole(served, network, fault):
    agent, network.faults = served(onebit.Recommender(["a", "b", "c"], policy="ucb1")), [fault]
    first, second = agent.rank(None, 2, id="page", fallback=["c", "a", "b"])
    agent.learn("page:2", 1)
    assert agent.flush(TIMEOUT)
    network.released.set()
    until(lambda: not network.parked)
    assert (first.action, agent.rewards(), agent.pending) == ("c", {second.id: ("a", 1)}, 1)


@pytest.fixture
def impatient(served, monkeypatch):
    """An agent whose decisions time out at the service's next look."""
    monkeypatch.setattr("onebit.service.waiting.LEAST_GRACE", 0)
    return served(onebit.Classifier(["a", "b", "c"], policy="bpa", wait_seconds=1e-3, default_reward=False))


@pytest.mark.parametrize("ranks", [False, True])
def test_an_unplayed_decision_that_times_out_before_its_cancel_teaches_nothing(
    impatient, network, monkeypatch, ranks
):
    monkeypatch.setattr("onebit.service.endings.CONFIRM_SECONDS", 0)
    agent, network.faults, network.weather = impatient, ["reply_late"], "down"
    with pytest.raises(onebit.Unavailable):
        agent.rank("hello", 2) if ranks else agent.choose("hello")
    until(lambda: not agent.status()["pending"])
    assert (agent.status()["timeouts"], agent.rewards()) == (0, {})
    network.weather = None
    assert (agent.flush(TIMEOUT), agent.lost, agent.rewards(), agent.counts.decisions) == (True, 0, {}, 0)
    assert set(agent.explain("hello").scores.values()) == {0}


def test_decisions_that_arrive_get_their_default_and_many_are_confirmed_together(
    impatient, network, monkeypatch
):
    monkeypatch.setattr("onebit.service.endings.CONFIRM_SECONDS", 1e6)
    monkeypatch.setattr("onebit.client.backlog._GATHER_SECONDS", 120)
    made = [impatient.choose("hello") for _ in range(60)] + impatient.rank("hello", 2)
    assert network.posts == ["choose", "confirm"] * 50 + ["choose"] * 10 + ["rank"]
    assert impatient.flush(TIMEOUT)
    assert network.posts[111:] == ["confirm"]
    until(lambda: not impatient.status()["pending"])
    assert impatient.rewards() == {each.id: (each.action, False) for each in made}


def test_a_decision_is_given_in_time_even_if_its_confirmation_stalls(impatient, network, monkeypatch):
    monkeypatch.setattr("onebit.service.endings.CONFIRM_SECONDS", 1e6)
    network.faults = [None, "request_late"]
    decision = impatient.choose("hello", allowed=["a"])
    assert network.clock.now <= TIMEOUT
    until(lambda: impatient.rewards() == {decision.id: ("a", False)})


def test_feedback_from_another_process_may_be_delivered_before_the_fallback(http, upload, connect, network):
    name = upload(onebit.Classifier(["a", "b"], policy="bpa"))
    shows, hears, network.weather = connect(name), connect(name), "no_records"
    network.faults = ["defect"]
    hears.learn((decision := shows.choose(fallback="b")).id, True)
    network.weather = None
    assert (shows.flush(TIMEOUT), hears.flush(TIMEOUT), shows.lost, hears.lost) == (True, True, 0, 0)
    assert rewards_in(http.get(f"/v1/agents/{name}/log").text) == {decision.id: ("b", True)}


def test_tags_and_a_handover_are_fallbacks_too(served, network):
    tagger, router = served(onebit.Tagger(["a", "b"], policy="bpas")), served()
    network.weather = "down"
    tagger.learn(tags := tagger.choose("hello", fallback=["a", "b"]), ["b"])
    router.learn(handed := router.choose("hello", fallback=None), answer="b")
    network.weather = None
    assert (tagger.flush(TIMEOUT), router.flush(TIMEOUT), tagger.lost, router.lost) == (True, True, 0, 0)
    assert (tags.action, handed.action) == (("a", "b"), None)
    assert (tagger.rewards(), router.counts.feedback) == ({tags.id: (["a", "b"], ["b"])}, 1)


def test_the_queue_is_bounded_and_feedback_on_what_it_holds_always_fits(served, network, caplog):
    agent, network.weather = served(max_held=5), "down"
    made = [agent.choose(fallback="a") for _ in range(50)]
    assert agent.held == 5
    kept = made[:2]  # Three places went to cancelling the requests that were sent.
    for decision in kept:
        agent.learn(decision, True)
    with pytest.raises(onebit.UnknownDecision):
        agent.learn(kept[0], False)
    network.weather = None
    assert agent.flush(TIMEOUT)
    assert (list(agent.rewards()), agent.lost) == ([each.id for each in kept], 48)
    assert sum("max_held" in message for message in caplog.messages) == 1


def test_a_backlog_goes_in_batches_after_the_feedback_that_could_time_out(served, network):
    early = (agent := served()).choose()
    network.weather = "down"
    made = [agent.record("hello", "a") for _ in range(300)]
    for decision in *made, early:
        agent.learn(decision, True)
    asked = len(network.posts)
    until(lambda: len(network.posts) > asked + 1)
    agent.teach("hello", "b")
    network.posts, network.weather = [], None
    assert agent.flush(TIMEOUT)
    assert ("record" not in network.posts[:2], len(network.posts) < 30) == (True, True)
    assert (len(agent.rewards()), agent.status()["taught"], agent.lost) == (301, 1, 0)


def test_steady_confirmations_do_not_hold_records_back():
    class Busy:
        """A new decision is made during every delivery, until the records have gone."""

        def attempt(self, call, timeout):
            self.attempt_all([call], timeout)

        def attempt_all(self, calls, timeout):
            paths.append(calls[0].path)
            if len(paths) < 50 and "/record" not in paths:
                backlog.confirm_soon([str(len(paths))])
            return [None] * len(calls)

    backlog, paths, held = Backlog(Busy(), 100, TIMEOUT), [], post("/record", {"id": "held"})
    backlog.confirm_soon(["first"])
    backlog.hold("held", held)
    until(lambda: "/record" in paths)
    assert paths.index("/record") <= 2
    backlog.close()


def test_a_call_that_the_service_always_fails_on_is_given_up(served, network):
    agent, network.weather = served(), "defect"
    agent.record(None, "a")
    assert (agent.flush(TIMEOUT), agent.lost) == (True, 1)


def test_what_is_refused_on_delivery_blocks_nothing_and_rewards_no_other_decision(served, network):
    (agent := served()).choose(id="taken", allowed=["a"])
    network.weather = "down"
    agent.learn(agent.record(None, "b", id="taken"), True)
    agent.learn(agent.choose(fallback="misspelt"), True)
    agent.learn(sound := agent.choose(fallback="c"), True)
    network.weather = None
    assert agent.flush(TIMEOUT)
    assert (agent.rewards(), agent.lost) == ({sound.id: ("c", True)}, 2)


PROGRAM = """
import multiprocessing, onebit

def work():
    agent = onebit.connect("{url}", "{name}", timeout={timeout})
    agent.learn(agent.choose(fallback="b"), True)

if {in_worker}:
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join()
else:
    work()
"""


@pytest.mark.parametrize("in_worker", [False, True][: 1 + hasattr(os, "fork")])
def test_a_program_that_ends_delivers_what_it_holds(http, upload, network, in_worker):
    name, network.faults = upload(onebit.Classifier(["a", "b"], policy="bpa")), ["defect"] + ["down"] * 5
    program = PROGRAM.format(url=http.base_url, name=name, timeout=TIMEOUT, in_worker=in_worker)
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert list(rewards_in(http.get(f"/v1/agents/{name}/log").text).values()) == [("b", True)]


def test_a_program_that_ends_in_an_outage_says_what_is_lost(http, network):
    program, network.weather = (
        PROGRAM.format(url=http.base_url, name="x", timeout=0.1, in_worker=False),
        "down",
    )
    said = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stderr
    assert re.search(r"Lost what http://.*/x has not taken: .*1 record, 1 feedback\. The first ids", said)


@contextmanager
def server_process(folder, port):
    command = [sys.executable, "-m", "onebit", "serve", "--store", str(folder / "store.db"), "--port", port]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Serving on") for line in process.stderr)
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_a_server_that_freezes_and_then_is_killed_under_load(tmp_path, monkeypatch):
    monkeypatch.delenv("ONEBIT_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := str(free.getsockname()[1]))}"
    played, agent_url = {}, f"{url}/v1/agents/x"

    def user(_):
        decision = agent.choose("hello", fallback="c")
        agent.learn(decision, decision.action == "a")
        played[decision.id] = decision.action, decision.action == "a"

    def amid_requests(happen):
        served = pool.map(user, range(30))
        list(islice(served, 10))
        happen()
        list(served)

    # Whichever calls miss this real timeout, the log must be the same as what was played.
    with onebit.connect(url, "x", timeout=0.4) as agent, ThreadPoolExecutor(3) as pool:
        with server_process(tmp_path, port) as server:
            httpx.put(agent_url, json=AGENTS["router"], timeout=120, trust_env=False)
            httpx.get(agent_url, timeout=120, trust_env=False)
            for step in signal.SIGSTOP, signal.SIGCONT, signal.SIGKILL:
                amid_requests(partial(server.send_signal, step))
                assert step != signal.SIGCONT or agent.flush(TIMEOUT)
        with server_process(tmp_path, port):
            list(pool.map(user, range(30)))
            assert agent.flush(TIMEOUT)
            log, status = (httpx.get(agent_url + path, timeout=120, trust_env=False) for path in ("/log", ""))
    assert rewards_in(log.text) == played
    assert (len(played), status.json()["decisions"], status.json()["pending"], agent.lost) == (120, 120, 0, 0)
