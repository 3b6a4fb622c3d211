import asyncio
import inspect
import os
import uuid

import psycopg
import pytest
from sqlalchemy import create_engine, make_url, text

from onebit.agents.saving import model_file
from onebit.service.core import Service


def url_in(variable):
    if not (given := os.environ.get(variable)):
        give_up = pytest.fail if os.environ.get("ONEBIT_REQUIRE_POSTGRES") else pytest.skip
        give_up(f"needs a server: set {variable} to its URL")
    return make_url(given)


@pytest.fixture
def postgres_url():
    return url_in("ONEBIT_TEST_POSTGRES")


@pytest.fixture
def pgbouncer_url():
    """Of one in transaction mode, before every database of that PostgreSQL."""
    return url_in("ONEBIT_TEST_PGBOUNCER")


@pytest.fixture
def new_database(postgres_url):
    """Makes a database whose commits are not durable unless a client asks, and gives its name."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url.render_as_string(hide_password=False), autocommit=True) as admin:

        def make(encoding="UTF8"):
            admin.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
            admin.execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
            return name

        yield make
        admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture
def postgres(postgres_url):
    """The URL of an empty schema, in the database that ONEBIT_TEST_POSTGRES names."""
    url, schema = postgres_url, f"test_{uuid.uuid4().hex}"
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"CREATE SCHEMA {schema}"))
    yield url.update_query_dict({"options": f"-csearch_path={schema}"}).render_as_string(hide_password=False)
    engine.dispose()
    with engine.connect() as connection:
        connection.execute(text(f"DROP SCHEMA {schema} CASCADE"))
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """An empty store, on each database."""
    return request.getfixturevalue("postgres") if request.param == "postgres" else str(tmp_path / "store.db")


@pytest.fixture
def learned():
    """A model file's content less the ids of its decisions, which no two agents share, and their ages."""

    def without_ids(content):
        description, arrays = model_file.decode(content, "The model")
        arrays = {name: array.tobytes() for name, array in arrays.items() if name != "ages"}
        return description | {"ids": None, "lineage": None, "max_pending": None}, arrays

    return without_ids


class Server:
    """A started Service, whose coroutines are called as plain methods."""

    def __init__(self, loop, location, **options):
        self.service, self._loop, self._running = Service(location, **options), loop, True
        self.service.start()

    def __getattr__(self, name):
        member = getattr(self.service, name)
        if not inspect.iscoroutinefunction(member):
            return member
        return lambda *arguments, **options: self._loop.run_until_complete(member(*arguments, **options))

    def together(self, *calls):
        """The results of some coroutines that run at once, or their exceptions."""

        async def gather():
            return await asyncio.gather(*calls, return_exceptions=True)

        return self._loop.run_until_complete(gather())

    def stop(self):
        if self._running:
            self._running = False
            self.service.stop()

    def crash(self):
        """Stop without the last snapshot."""
        self.service.replicas.save_all = lambda: None
        self.stop()


@pytest.fixture
def start(location):
    """Starts one more server on the store, and given an agent's settings creates it as `x`."""
    loop, servers = asyncio.new_event_loop(), []

    def one_more(settings=None, **options):
        servers.append(Server(loop, location, **options))
        if settings:
            assert servers[-1].create("x", settings)
        return servers[-1]

    yield one_more
    for server in servers:
        server.stop()
    loop.run_until_complete(loop.shutdown_default_executor())
    loop.close()
