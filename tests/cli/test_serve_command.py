import os
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from embedders import tiny_embedder

from onebit.service.limits import Limits
from onebit.service.web import server


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in "ONEBIT_TOKEN", "ONEBIT_STORE":
        monkeypatch.delenv(name, raising=False)


def mistake(outcome):
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    return outcome.err


def test_it_serves_until_it_is_told_to_stop(tmp_path):
    environment = os.environ | {"ONEBIT_STORE": str(tmp_path / "kept.db"), "ONEBIT_TOKEN": "secret"}
    arguments = [sys.executable, "-m", "onebit", "serve", "--port", "0"]
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stderr.readline().removeprefix("Serving on ").strip()
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, trust_env=False) as client:
                assert client.get("/v1/agents").status_code == 401
                assert client.get("/v1/agents", auth=("", "secret")).json() == {"agents": []}
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert [path.name for path in tmp_path.iterdir()] == ["kept.db"]


def test_the_options_reach_the_service(command, monkeypatch):
    seen = []
    monkeypatch.setattr("onebit.service.web.app.create_app", lambda service, **_: service)
    monkeypatch.setattr(server, "serve", lambda *arguments: seen.append(arguments))
    command("serve")
    command("serve", "--max-agents", 2, "--max-actions", 3, "--max-model-mb", 4, "--retention-days", 0.5)
    (default, *address), (limited, *_) = seen
    assert (default.limits, address) == (Limits(), ["127.0.0.1", 8000])
    assert (limited.limits, limited.maintenance.retention) == (Limits(2, 3, 4 * 2**20), 43_200)


def test_embedders_are_opened_before_the_store(command, monkeypatch, tmp_path):
    assert "There is no folder" in mistake(command("serve", "--embedder", "./absent"))
    assert not list(tmp_path.iterdir())
    seen, folders = [], [str(tiny_embedder(tmp_path / f"model{seed}", seed)) for seed in range(2)]
    monkeypatch.setattr("onebit.service.web.app.create_app", lambda service, **_: service)
    monkeypatch.setattr(server, "serve", lambda service, *_: seen.append(service))
    command("serve", "--embedder", folders[0], "--embedder", "model1")
    assert [seen[0].embedders.named(each).name for each in (folders[0], "model1")] == folders


def test_a_model_too_large_for_a_snapshot_cannot_be_allowed(command):
    outcome = command("serve", "--max-model-mb", 1024)
    assert (outcome.status, "640" in outcome.err) == (2, True)


def test_no_connection_is_taken_before_the_agents_are_loaded():
    with server.bind("127.0.0.1", 0) as listener, pytest.raises(ConnectionRefusedError):
        socket.create_connection(listener.getsockname(), timeout=5)


def test_a_busy_port(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in mistake(command("serve", "--port", taken.getsockname()[1]))


def test_beyond_loopback_needs_a_token(command, monkeypatch, tmp_path):
    monkeypatch.setattr(server, "bind", lambda *_: pytest.fail("It tried to listen."))
    assert "ONEBIT_TOKEN" in mistake(command("serve", "--host", "0.0.0.0"))
    monkeypatch.setenv("ONEBIT_TOKEN", "")
    assert "ONEBIT_TOKEN" in mistake(command("serve", "--host", "0.0.0.0"))
    assert not list(tmp_path.iterdir())


def test_an_unusable_store(command, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    assert "notes.txt" in mistake(command("serve", "--store", "notes.txt"))
    assert "absent" in mistake(command("serve", "--store", "absent/onebit.db"))


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@{}/db", "postgresql://{}/db?password=hunter2"])
def test_a_password_is_never_printed(command, url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        message = mistake(command("serve", "--store", url.format(f"127.0.0.1:{deaf.getsockname()[1]}")))
    assert "Cannot use the store" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    "store",
    [
        "postgresql:/me:hunter2@db/db",
        "me:hunter2@db",
        "host=db;password=hunter2",
        "postgresql://me:a@hunter2@db",
    ],
)
def test_nor_from_a_mistyped_address(command, monkeypatch, store):
    monkeypatch.setattr(
        "onebit.service.store.postgres.create_engine", lambda *_, **__: pytest.fail("It went on.")
    )
    assert "hunter2" not in mistake(command("serve", "--store", store))


def test_a_missing_extra(command, monkeypatch):
    monkeypatch.delitem(sys.modules, "onebit.service.core")
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert "extra serve" in mistake(command("serve"))


@pytest.mark.parametrize("days", ["0", "nan", "inf"])
def test_a_bad_retention(command, days):
    assert "--retention-days" in mistake(command("serve", "--retention-days", days))
