"""Agents do not wait for each other, and a server holds only those that it needs."""

import asyncio
import threading

import pytest
from polling import scalar, until
from sqlalchemy import func

from onebit.agents.hosts.hosted import HostedAgent
from onebit.service import calls, maintenance
from onebit.service.store import schema

SIMPLE = {"kind": "classifier", "actions": ["a", "b"], "policy": "bpa", "seed": 0}


@pytest.mark.parametrize("slow_in", ["choose", "warm_up"])
def test_an_agent_that_is_slow_or_compiling_holds_up_no_other(start, monkeypatch, slow_in):
    start(SIMPLE).create("slow", SIMPLE | {"actions": ["only"], "policy": "banditron"})
    server, entered, released, real = (
        start(),
        threading.Event(),
        threading.Event(),
        getattr(HostedAgent, slow_in),
    )

    def held(agent, *given):
        if "only" in agent.actions:
            entered.set()
            assert released.wait(30)
        return real(agent, *given)

    async def meanwhile():
        await asyncio.to_thread(entered.wait, 30)
        for _ in range(3):
            await server.service.feedback("x", (await server.service.choose("x"))["id"], True)
        released.set()

    monkeypatch.setattr(HostedAgent, slow_in, held)
    slow, others = server.together(server.service.choose("slow"), meanwhile())
    assert (slow["action"], others) == ("only", None)


def test_a_server_loads_what_it_is_asked_about_and_lets_go_of_what_another_serves(start, monkeypatch):
    first = start(SIMPLE)
    first.create("y", SIMPLE)
    second = start()
    first.choose("x")
    second.choose("y")
    for server in first, second:
        server.maintenance.tick()
        server.committer.wait_until_idle()
    assert (list(first.replicas.loaded), list(second.replicas.loaded)) == (["x"], ["y"])
    second.choose("x")
    monkeypatch.setattr(maintenance, "FOLLOW_SECONDS", 0)
    first.choose("x")
    until(lambda: list(second.replicas.loaded) == ["y"])


def test_an_overview_loads_no_agent_and_keeps_none_in_memory(start):
    first, second = start(SIMPLE), start()
    assert second.overview("x") == first.overview("x")
    first.choose("x")
    assert (second.overview("x").status["decisions"], bool(second.overview("x").as_of)) == (0, True)
    live, asked_at = first.overview("x"), first.replicas.loaded["x"].asked_at
    assert (first.overview("x").status["decisions"], first.replicas.loaded["x"].asked_at) == (1, asked_at)
    first.stop()
    assert (second.overview("x"), second.replicas.loaded) == (live, {})


def test_an_agent_that_nobody_asks_about_still_times_out_and_is_pruned(start, monkeypatch):
    server = start(SIMPLE | {"wait_seconds": 0.3, "default_reward": False})
    server.create("y", SIMPLE)
    server.feedback("y", server.choose("y")["id"], True)
    server.drain()
    server.choose("x")
    server.crash()
    monkeypatch.setattr(maintenance, "STALL_SECONDS", 0)
    monkeypatch.setattr("onebit.service.waiting.LEAST_GRACE", 0)
    server = start(retention_seconds=0.1)
    until(lambda: scalar(server, func.count(schema.events.c.seq)) == 0)
    assert server.status("x")["timeouts"] == 1


def test_a_batch_keeps_its_order_across_commits(start, monkeypatch):
    monkeypatch.setattr("onebit.service.committer._GROUP_SECONDS", 0)
    server = start(SIMPLE)
    given = [call for id in "pqr" for call in (calls.choose(None, None, id), calls.feedback(id, True))]
    assert server.batch("x", given)[1::2] == [None] * 3
    assert start().status("x")["feedback"] == 3


def test_an_agent_that_was_slow_shares_no_commit_and_a_defect_fails_only_its_own_request(start, monkeypatch):
    server, released = start(SIMPLE), threading.Event()
    server.create("slow", SIMPLE)
    service = server.service
    server.status("x")
    with monkeypatch.context() as patch:
        patch.setattr("onebit.service.committer._SLOW_SECONDS", -1)
        server.status("slow")

    async def quick():
        await service.choose("x")
        released.set()

    held = calls.plain(lambda _: released.wait(10))
    assert server.together(service.run("slow", held), quick()) == [True, None]
    server.create("y", SIMPLE)
    server.status("y")
    broken, made = server.together(service.run("y", calls.plain(lambda _: 1 / 0)), service.choose("x"))
    assert (type(broken), "action" in made, server.status("x")["decisions"]) == (ZeroDivisionError, True, 2)
