import json

import pytest
from http_server import AGENTS, create, refused, serving

import onebit
from onebit.service.limits import Limits
from onebit.service.web.reading import MAX_BODY_BYTES

pytestmark = pytest.mark.xdist_group("http")


BAD_BODIES = {
    "cut short": ("choose", '{"context": ', "body"),
    "not UTF-8": ("choose", b'{"context": "\xe9"}', "body"),
    "not an object": ("choose", "[1]", "body"),
    "NaN": ("choose", '{"context": {"a": [NaN]}}', "context.a.0"),
    "infinity": ("feedback", '{"id": "x", "reward": -Infinity}', "reward"),
    "overflow": ("choose", '{"context": [1e999]}', "context.0"),
    "endless integer": ("choose", '{"context": [' + "9" * 5000 + "]}", "body"),
    "huge integer": ("choose", '{"context": [' + "9" * 400 + "]}", "context"),
    "deep": ("choose", '{"context": ' + "[" * 40 + "]" * 40 + "}", "context"),
    "bottomless": ("choose", "[" * 200_000, "body"),
    "context a number": ("choose", '{"context": 5}', "context"),
    "empty id": ("choose", '{"id": ""}', "id"),
    "long id": ("choose", '{"id": "' + "x" * 201 + '"}', "id"),
    "NUL in id": ("choose", r'{"id": "a\u0000"}', "id"),
    "newline ends id": ("choose", r'{"id": "a\n"}', "id"),
    "surrogate in id": ("feedback", r'{"id": "\ud800", "reward": 1}', "id"),
    "surrogate as field": ("choose", r'{"\ud800": 1}', "body"),
    "blank field": ("choose", '{"": 1}', "body"),
    "boolean action": ("choose", '{"allowed": [true]}', "allowed.0"),
    "unknown action": ("choose", '{"allowed": ["z"]}', "allowed"),
    "float action": ("actions", '{"action": 1.5}', "action"),
    "huge action": ("actions", f'{{"action": {2**63}}}', "action"),
    "no reward": ("feedback", '{"id": "x"}', "reward"),
    "reward as text": ("feedback", '{"id": "x", "reward": "1"}', "reward"),
    "huge k": ("rank", '{"k": 1000000000}', "k"),
}


@pytest.mark.parametrize(("verb", "body", "field"), BAD_BODIES.values(), ids=BAD_BODIES)
def test_a_bad_body_names_its_field_and_changes_nothing(client, verb, body, field):
    before = client.get("/v1/agents/feed/model").content
    assert refused(client.post(f"/v1/agents/feed/{verb}", content=body)) == (422, field)
    assert client.get("/v1/agents/feed/model").content == before


def wide(count, width):
    return {f"item{each}": [1] * width for each in range(count)}


BAD_SETTINGS = {
    "kind": ("router", {"kind": ["classifier"]}, 422, "kind"),
    "another kind's": ("router", {"half_life": 5}, 422, "half_life"),
    "a path on the server": ("router", {"log": "log.jsonl"}, 422, "log"),
    "no actions": ("router", {"actions": []}, 422, "actions"),
    "repeated action": ("router", {"actions": ["a", "a"]}, 422, "actions"),
    "parameter": ("router", {"policy": "bpa:epsilon=2"}, 422, "policy"),
    "overflowing": ("router", {"policy": "policy-gradient:reward=1e300"}, 422, "policy"),
    "baseline": ("router", {"policy": "pa"}, 422, "policy"),
    "description": ("router", {"actions": {"a": 5}}, 422, "actions"),
    "long description": ("router", {"actions": {"a": "x" * 100_001}}, 422, "actions"),
    "takes no descriptions": ("router", {"actions": {"a": "text"}}, 422, "policy"),
    "embedder": ("router", {"embedder": "Xenova/all-MiniLM-L6-v2"}, 422, "embedder"),
    "no estimates": ("router", {"max_error": 0.1}, 422, "max_error"),
    "seed": ("router", {"seed": 10**100}, 422, "seed"),
    "half a wait": ("router", {"wait_seconds": 5}, 422, "wait_seconds"),
    "default": ("router", {"wait_seconds": 5, "default_reward": 7}, 422, "default_reward"),
    "half-life": ("feed", {"half_life": 1e300}, 422, "half_life"),
    "cannot forget": ("feed", {"policy": "gittins", "half_life": 5}, 422, "half_life"),
    "features": ("feed", {"actions": {"a": [1], "b": [1, 2]}}, 422, "actions"),
    "direction": ("trial", {"objectives": {"x": "up"}}, 422, "objectives.x"),
    "range": ("trial", {"objectives": {"x": {"direction": "max", "low": 2}}}, 422, "objectives"),
    "epsilon": ("trial", {"epsilon": {"sped": 1}}, 422, "epsilon"),
    "weights": ("trial", {"policy": "spac:weights=1000000"}, 422, "policy"),
    "actions": ("router", {"actions": list(range(10_001))}, 413, "actions"),
    "memory": ("feed", {"policy": "linucb", "actions": wide(2, 15_000)}, 413, "actions"),
    "forgetting": ("feed", {"policy": "linucb", "actions": wide(2, 2000), "half_life": 2}, 413, "actions"),
    "discount": ("feed", {"policy": "gittins:discount=0.999", "actions": list(range(500))}, 413, "actions"),
    "samples": ("feed", {"policy": "thompson:samples=100000", "actions": list(range(9000))}, 413, "actions"),
    "pairs": ("trial", {"policy": "annealing-scalarized", "actions": list(range(9000))}, 413, "actions"),
}


@pytest.mark.parametrize(("like", "changes", "status", "field"), BAD_SETTINGS.values(), ids=BAD_SETTINGS)
def test_bad_settings_name_their_field(client, like, changes, status, field):
    assert refused(client.put("/v1/agents/bad", json=AGENTS[like] | changes)) == (status, field)
    assert client.get("/v1/agents/bad").status_code == 404


@pytest.mark.parametrize(
    ("changes", "meant"),
    [
        ({"kind": "experimant"}, "experiment"),
        ({"polcy": "auto"}, "policy"),
        ({"policy": "unifrom"}, "uniform"),
        ({"objectives": {"x": {"direction": "max", "hihg": 2}}}, "high"),
    ],
)
def test_a_misspelling_gets_a_suggestion(client, changes, meant):
    message = client.put("/v1/agents/bad", json=AGENTS["trial"] | changes).json()["error"]
    assert f"Did you mean {meant!r}?" in message


def test_a_slow_policy_is_also_refused_in_a_model_file(client, tmp_path):
    onebit.Recommender(range(500), policy="gittins:discount=0.999").save(tmp_path / "model")
    response = client.put("/v1/agents/bad/model", content=(tmp_path / "model").read_bytes())
    assert refused(response) == (413, "actions")


@pytest.mark.parametrize("name", ["a%00", "a%0A", "-a", "a%20b", "%FF", "x" * 101], ids=lambda name: name[:9])
def test_a_bad_name(client, name):
    assert refused(client.put(f"/v1/agents/{name}", json=AGENTS["router"])) == (422, "name")


def test_unknown_routes_have_the_same_shape(client):
    assert refused(client.get("/v2")) == (404, None)
    assert refused(response := client.post("/v1/agents/feed")) == (405, None)
    assert set(response.headers["Allow"].split(", ")) == {"GET", "HEAD", "PUT", "PATCH", "DELETE"}
    assert response.json()["error"].endswith("It takes DELETE, GET, HEAD, PATCH, PUT.")


def test_the_content_type_does_not_matter(client):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post("/v1/agents/router/choose", content='{"id": "f"}', headers=form).json()["id"] == "f"


@pytest.mark.parametrize("chunked", [False, True])
def test_the_size_of_a_body_is_limited(client, chunked):
    for size, status in (MAX_BODY_BYTES, 200), (MAX_BODY_BYTES + 1, 413):
        body = json.dumps({}).ljust(size).encode()
        content = iter([body[:1000], body[1000:]]) if chunked else body
        assert client.post("/v1/agents/router/choose", content=content).status_code == status


def test_growth_in_an_actions_features_is_limited(tmp_path):
    with serving(tmp_path, Limits(model_bytes=2**20)) as client:
        path = create(client, "items", "feed", policy="linucb", actions={"a": {"size": 1}, "b": {"size": 2}})
        assert client.post(f"{path}/choose", json={"context": [1] * 10}).status_code == 200
        many = {"action": "c", "features": {f"f{each}": 1 for each in range(200)}}
        assert refused(client.post(f"{path}/actions", json=many)) == (413, "features")
        assert client.post(f"{path}/actions", json=many | {"features": {"new": 1}}).status_code == 204


def test_the_limits_that_can_be_set(tmp_path):
    with serving(tmp_path, Limits(agents=1, actions=3, model_bytes=2**20)) as client:
        path = create(client, "only")
        assert refused(client.put("/v1/agents/second", json=AGENTS["router"])) == (413, "name")
        assert refused(client.post(f"{path}/actions", json={"action": "d"})) == (413, "action")
        assert refused(client.post(f"{path}/choose", json={"context": [1] * 200_000})) == (413, "context")
        assert client.post(f"{path}/choose", json={"context": [1, 2]}).status_code == 200
