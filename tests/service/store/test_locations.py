"""The whole service, on stores that are not quite ordinary."""

import os

import pytest
from http_server import AGENTS, create, serving
from polling import until


@pytest.mark.skipif(os.name != "posix", reason="needs to delete open files")
@pytest.mark.parametrize("busy", [True, False], ids=["busy", "idle"])
def test_with_its_files_deleted_a_server_acknowledges_nothing_and_is_unhealthy(tmp_path, busy):
    with serving(tmp_path) as client:
        path = create(client, "x")
        answer = {"id": client.post(f"{path}/choose", json={}).json()["id"], "reward": True}
        for file in list(tmp_path.iterdir()):
            file.unlink()
        until(lambda: busy or not client.get("/healthz").is_success)
        replies = [] if busy else [client.get("/healthz")]
        for _ in range(2):
            replies += [
                client.post(f"{path}/feedback", json=answer),
                client.post(f"{path}/choose", json={}),
                client.put("/v1/agents/y", json=AGENTS["router"]),
                client.get("/healthz"),
            ]
        assert {reply.status_code for reply in replies} == {503}
    assert not list(tmp_path.iterdir())


class TestInSqlAsciiBehindPgBouncer:
    @pytest.fixture
    def location(self, pgbouncer_url, new_database):
        return pgbouncer_url.set(database=new_database("SQL_ASCII")).render_as_string(hide_password=False)

    def test_two_servers_share_an_agent(self, start):
        first, second = start(), start()
        first.create("x", AGENTS["router"])
        for turn in range(12):
            first.choose("x", "текст", None, f"заказ {turn}")
            second.feedback("x", f"заказ {turn}", True)
        first.stop()
        assert start().status("x").items() >= {"decisions": 12, "feedback": 12}.items()
