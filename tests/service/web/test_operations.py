"""Batches, the app token, and the routes that change a running agent."""

import pytest
from http_server import create, refused, serving

from onebit.errors import InputError
from onebit.service.web.docs import describe
from onebit.service.web.guards import check_tokens

pytestmark = pytest.mark.xdist_group("http")

CALLS = [
    {"choose": {"id": "p", "context": "text"}},
    {"choose": {"id": "p"}},
    {"feedback": {"id": "p", "reward": True}},
    {"feedback": {"id": "p", "reward": False}},
    {"feedback": {"id": "unknown", "reward": True}},
    {"feedback": {"id": "p"}},
    {"choose": {"contxt": 1}},
    {"cancel": {"id": "late"}},
    {"choose": {"id": "late"}},
    {"record": {"id": "q", "action": "b", "probability": 1}},
    {"rank": {"id": "page", "k": 2}},
    {"predict": {"context": "text"}},
    {"estimate": {}},
]


def test_a_batch_answers_each_call_as_its_own_route_does(client):
    singly, batched, expected = create(client, "singly"), create(client, "batched"), []
    for call in CALLS:
        ((verb, body),) = call.items()
        response = client.post(f"{singly}/{verb}", json=body)
        expected.append({"status": response.status_code} | (response.json() if response.content else {}))
    assert client.post(f"{batched}/batch", json={"calls": CALLS}).json() == {"results": expected}
    assert {each["status"] for each in expected} == {200, 204, 404, 409, 422}


def test_a_malformed_call_fails_alone_and_a_malformed_batch_whole(client):
    path = create(client, "malformed")
    calls = [7, {}, {"teach": {"answer": "a"}}, {"choose": {}, "predict": {}}, {"choose": []}, {"choose": {}}]
    results = client.post(f"{path}/batch", json={"calls": calls}).json()["results"]
    assert [each["status"] for each in results] == [422] * 5 + [200]
    assert refused(client.post(f"{path}/batch", json={"calls": [{"choose": {}}] * 1001})) == (422, "calls")
    assert refused(client.post("/v1/agents/absent/batch", json={"calls": calls})) == (404, "name")
    assert client.get(path).json()["decisions"] == 1


def test_settings_versions_and_erasure_have_routes(client):
    path = create(client, "operated")
    assert client.patch(path, json={"share": 0}).json()["share"] == 0
    for change in {"share": 2}, {"policy": "auto"}, {"max_pending": None}, {"wait_seconds": 5}:
        assert refused(client.patch(path, json=change)) == (422, next(iter(change)))
    assert client.post(f"{path}/choose", json={"id": "a/b", "baseline": "c"}).json()["by"] == "baseline"
    added = client.post(f"{path}/versions", content=client.get(f"{path}/model").content)
    assert (added.status_code, added.json()) == (201, {"version": 2})
    assert (
        refused(client.post(f"{path}/versions", content=client.get("/v1/agents/tags/model").content))[0]
        == 409
    )
    assert refused(client.post(f"{path}/versions", content=b"nonsense")) == (422, "body")
    assert client.post(f"{path}/versions/1/restore").json() == {"version": 3}
    assert refused(client.post(f"{path}/versions/9/restore")) == (404, "version")
    assert refused(client.post(f"{path}/versions/one/restore")) == (422, "version")
    assert [each["version"] for each in client.get(f"{path}/versions").json()["versions"]] == [1, 2, 3]
    assert client.delete(f"{path}/decisions/a%2Fb").status_code == 204
    assert refused(client.delete(f"{path}/decisions/other")) == (404, "id")


def test_the_app_token_opens_only_the_routes_of_decisions(tmp_path):
    with serving(tmp_path, token="full", app_token="app") as client:
        client.headers["Authorization"] = "Bearer full"
        create(client, "x")
        client.headers["Authorization"] = "Bearer app"
        routes = [(method, path) for path, each in describe(secured=True)["paths"].items() for method in each]
        opened = {
            path.rpartition("/")[2]
            for method, path in [*routes, ("get", "/"), ("get", "/docs")]
            if client.request(
                method, path.format(name="x", action="choose", id="choose", version=1)
            ).status_code
            != 403
        }
        verbs = {"choose", "rank", "record", "cancel", "confirm", "feedback", "predict", "estimate", "batch"}
        assert opened == {*verbs, "healthz"}
        assert client.post("/v1/agents/x/choose").status_code == 200
        assert client.post("/v1/agents/x/choose", headers={"Origin": "http://other"}).status_code == 403
        assert client.post("/v1/agents/x/choose", headers={"Authorization": "Bearer no"}).status_code == 401


@pytest.mark.parametrize("tokens", [(None, "app"), ("same", "same"), ("full", "")])
def test_an_app_token_that_would_limit_nothing_is_refused(tokens):
    with pytest.raises(InputError, match="ONEBIT_APP_TOKEN"):
        check_tokens(*tokens)
