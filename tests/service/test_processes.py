"""Real servers: one whose disk fills up, and ones that are killed under load."""

import json
import resource
from pathlib import Path
from urllib.error import HTTPError

import pytest
from polling import until

import onebit


@pytest.fixture
def kills(monkeypatch):
    """The benchmark's own check."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from support import kills

    return kills


def test_kills_under_load_lose_nothing_and_repeat_nothing(kills, tmp_path):
    seen = kills.survive(tmp_path / "store.db", 1, 2, tmp_path)
    assert min(seen.retries, seen.timeouts, seen.spilled, len(seen.late)) > 0
    assert 0 < onebit.evaluate(tmp_path / "log.jsonl", "billing").logged.value < 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's files")
def test_a_full_disk_gives_503_and_changes_nothing_until_there_is_room(kills, tmp_path):
    def status(method, path, body=None):
        try:
            server.call(method, path, body)
        except HTTPError as error:
            with error:
                return error.code
        return 200

    def limit_files(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, most))

    agent, most = kills.AGENT, resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    with kills.Server(tmp_path / "store.db") as server:
        server.call("PUT", agent, {"kind": "classifier", "actions": ["a", "b"], "policy": "bpa"})
        server.call("POST", f"{agent}/choose", {"context": "first", "id": "first"})
        before = server.call("GET", f"{agent}/model")
        limit_files((tmp_path / "store.db-wal").stat().st_size + 100)  # The next commit is torn.
        assert status("POST", f"{agent}/choose", {"context": "second"}) == 503
        assert status("POST", f"{agent}/feedback", {"id": "first", "reward": 1}) == 503
        assert status("DELETE", agent) == status("GET", "/healthz") == 503
        assert server.call("GET", f"{agent}/model") == before
        limit_files(most)
        until(lambda: status("GET", "/healthz") == 200)
        assert server.call("GET", f"{agent}/model") == before
        server.call("POST", f"{agent}/feedback", {"id": "first", "reward": 1})
        after = server.call("GET", f"{agent}/model")
        assert "works again" in server.kill()
        server.start()
        assert server.call("GET", f"{agent}/model") == after != before
        assert json.loads(server.call("GET", agent))["feedback"] == 1
