import pytest
from http_server import AGENTS, create, serving


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Of a service that has each of AGENTS."""
    with serving(tmp_path_factory.mktemp("store")) as client:
        for name in AGENTS:
            create(client, name, name)
        yield client
