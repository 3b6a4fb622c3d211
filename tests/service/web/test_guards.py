import httpx
import pytest
from http_server import refused, serving

from onebit.service.web.docs import describe

pytestmark = pytest.mark.xdist_group("http")

TOKEN = "s3cret:with-colon"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
WRITE = "/v1/agents/absent/choose"
"""It gives 404 once past the guards."""


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("local")) as client:
        yield client


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("secured"), token=TOKEN) as client:
        yield client


def test_the_token_covers_all_but_health(secured):
    pages = ["/", "/metrics", "/docs", "/docs/assets/swagger-ui.css", "/openapi.json"]
    paths = describe(secured=True)["paths"]
    routes = [
        (method, path.format(name="a", action="b", id="c", version=1))
        for path in paths.keys() - {"/healthz"}
        for method in paths[path]
    ]
    for method, path in [*routes, *(("GET", page) for page in [*pages, "/nowhere", "/healthz/"])]:
        assert refused(response := secured.request(method, path)) == (401, "Authorization")
        assert response.headers.get_list("WWW-Authenticate") == [
            'Bearer realm="onebit"',
            'Basic realm="onebit"',
        ]
    assert secured.get("/healthz").status_code == 200
    assert {secured.get(page, headers=BEARER).status_code for page in pages} == {200}


@pytest.mark.parametrize(
    "header", ["Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", TOKEN, f"Basic {TOKEN}", b"Basic \xff"]
)
def test_a_wrong_credential(secured, header):
    assert secured.post(WRITE, headers={"Authorization": header}).status_code == 401


def test_a_browser_gives_the_token_as_a_password(secured):
    assert secured.get("/", auth=httpx.BasicAuth("anyone", TOKEN)).status_code == 200
    assert secured.get("/", auth=httpx.BasicAuth(TOKEN, "")).status_code == 401


def test_with_a_token_any_host_will_do_but_no_foreign_origin_may_write(secured):
    proxied = BEARER | {"Host": "onebit.example"}
    assert secured.post(WRITE, headers=proxied | {"Origin": "https://onebit.example"}).status_code == 404
    for origin in "https://other.example", "null":
        assert refused(secured.post(WRITE, headers=proxied | {"Origin": origin})) == (403, "Origin")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"])
def test_without_a_token_loopback_is_served(local, host):
    assert local.post(WRITE, headers={"Host": host, "Origin": f"http://{host}"}).status_code == 404


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.example:80", "[::1", ""]
)
def test_without_a_token_a_foreign_host_is_refused(local, host):
    assert refused(local.get("/v1/agents", headers={"Host": host})) == (403, "Host")


@pytest.mark.parametrize(
    "origin", ["null", "", "http://other.example", "http://127.0.0.1:1", "http://127.0.0.1"]
)
def test_without_a_token_a_foreign_origin_is_refused(local, origin):
    assert refused(local.get("/v1/agents", headers={"Origin": origin})) == (403, "Origin")
    assert refused(local.post(WRITE, headers={"Origin": origin})) == (403, "Origin")
