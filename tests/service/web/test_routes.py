import json
from urllib.parse import quote

import httpx
import pytest
from http_server import AGENTS, create, refused, serving
from prometheus_client.parser import text_string_to_metric_families

import onebit
from onebit.service import export
from onebit.service.errors import Unavailable

pytestmark = pytest.mark.xdist_group("http")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("routes")) as client:
        yield client


def test_a_classifier_plays_as_the_library_does(client, tmp_path):
    path, twin = create(client, "twin"), onebit.Classifier(["a", "b", "c"], policy="bpa", seed=0)
    for turn in range(20):
        context, truth = {"text": f"word{turn % 3}", "size": turn / 7}, "abc"[turn % 3]
        served, own = client.post(f"{path}/choose", json={"context": context}).json(), twin.choose(context)
        assert (served["action"], served["probability"]) == (own.action, own.probability)
        twin.learn(own, own.action == truth)
        answer = {"id": served["id"], "reward": own.action == truth}
        assert client.post(f"{path}/feedback", json=answer).status_code == 204
    assert client.post(f"{path}/teach", json={"context": "new", "answer": "c"}).status_code == 204
    twin.teach("new", "c")
    assert client.post(f"{path}/predict", json={"context": "new"}).json() == {"action": twin.predict("new")}
    (tmp_path / "model").write_bytes(client.get(f"{path}/model").content)
    assert onebit.load(tmp_path / "model").choose("word1").action == twin.choose("word1").action
    assert client.get(path).json().items() >= {"decisions": 20, "feedback": 20, "pending": 0}.items()


def test_repeats_are_recognised(client):
    path = create(client, "repeats")
    first, second = (client.post(f"{path}/choose", json={"id": "é 1"}).json() for _ in range(2))
    assert first == second
    statuses = [
        client.post(f"{path}/feedback", json={"id": id, "reward": reward}).status_code
        for id, reward in [("é 1", True), ("é 1", 1), ("é 1", False), ("other", True)]
    ]
    assert statuses == [204, 204, 409, 404]
    assert client.get(path).json()["feedback"] == 1


def test_a_decision_is_recorded_cancelled_or_expired(client):
    path = create(client, "elsewhere", default_reward=False)
    for id in "pqp":
        made = {"id": id, "action": "b", "probability": 0.5}
        assert client.post(f"{path}/record", json=made | {"context": "text"}).json() == made | {
            "estimate": None,
            "version": 1,
        }
    assert refused(client.post(f"{path}/record", json={"id": "p", "action": "c"})) == (409, "id")
    for verb, id in [("cancel", "p"), ("expire", "q")] * 2:
        assert client.post(f"{path}/{verb}", json={"id": id}).status_code == 204
    assert client.post(f"{path}/feedback", json={"id": "q", "reward": True}).status_code == 204
    assert client.get(path).json().items() >= {"decisions": 1, "pending": 0, "timeouts": 1, "late": 1}.items()
    assert 'onebit_late_total{agent="elsewhere"} 1' in client.get("/metrics").text


def test_equal_settings_are_equal_however_they_are_spelt(client):
    path = create(client, "spelt", "trial")
    objectives = {
        "speed": {"direction": "max", "high": 1},
        "cost": {"direction": "min", "low": 0, "high": 5.0},
    }
    same = AGENTS["trial"] | {"objectives": objectives, "delta": 0.05, "epsilon": 0, "wait_seconds": None}
    assert client.put(path, json=same).status_code == 200
    other = client.put(path, json=same | {"delta": 0.1})
    assert other.status_code == 409
    assert "delta" in other.json()["error"]


def test_a_tagger_takes_a_list(client):
    path = create(client, "tags", "tags", max_tags=2)
    client.post(f"{path}/teach", json={"context": "x", "answer": ["a", "b"]})
    decision = client.post(f"{path}/choose", json={"context": "x"}).json()
    assert len(decision["action"]) == len(decision["probability"]) > 0
    answer = {"id": decision["id"], "reward": decision["action"][:1]}
    assert refused(client.post(f"{path}/feedback", json=answer | {"reward": 1})) == (422, "reward")
    assert client.post(f"{path}/feedback", json=answer).status_code == 204


def test_a_recommender_ranks(client):
    path = create(client, "feed", "feed")
    decisions = client.post(f"{path}/rank", json={"k": 3, "id": "x" * 200}).json()["decisions"]
    assert {each["action"] for each in decisions} == {"a", "b", 3}
    assert client.post(f"{path}/feedback", json={"id": decisions[2]["id"], "reward": 0.5}).status_code == 204
    assert refused(client.post(f"{path}/rank", json={"k": 4})) == (422, "k")
    assert refused(client.get(f"{path}/result")) == (409, "kind")


def test_a_classifier_is_described_says_how_sure_it_is_and_hands_over(client):
    described = {"billing": "charges and refunds", "bugs": ["it crashes", "an error"], "sales": None}
    path = create(client, "sure", actions=described, policy="auto", max_error=0.01)
    twin = onebit.Classifier(described, seed=0, max_error=0.01)
    assert client.post(f"{path}/actions", json={"action": 7, "description": "lost parcel"}).status_code == 204
    twin.add_action(7, "lost parcel")
    asked = {"context": "my parcel is lost"}
    estimates = client.post(f"{path}/estimate", json=asked).json()["estimates"]
    assert [tuple(each.values()) for each in estimates] == list(twin.estimate(**asked).items())
    assert estimates[0]["action"] == 7
    explained, own = (
        client.post(f"{path}/explain", json=asked | {"top": 2}).json(),
        twin.explain(**asked, top=2),
    )
    assert explained["actions"] == [
        {"action": name, "score": score, "reasons": [each._asdict() for each in own.reasons[name]]}
        for name, score in own.scores.items()
    ]
    for id in "pqp":
        decision = client.post(f"{path}/choose", json={"context": "hello", "id": id}).json()
        assert (decision["action"], decision["estimate"]) == (None, None)
    assert refused(client.post(f"{path}/feedback", json={"id": "p", "reward": True})) == (422, "reward")
    assert client.post(f"{path}/feedback", json={"id": "p", "answer": 7}).status_code == 204
    assert client.post(f"{path}/cancel", json={"id": "q"}).status_code == 204
    shown = {
        "max_error": 0.01,
        "embedder": None,
        "handed_over": 1,
        "recent_reward": None,
        "recent_shares": [],
    }
    assert client.get(path).json().items() >= shown.items()
    assert 'onebit_handed_over_total{agent="sure"} 2' in client.get("/metrics").text
    assert "All were handed to a person" in client.get("/", params={"agent": "sure"}).text


def test_what_a_policy_cannot_say_is_refused_or_null(client):
    path = create(client, "plain", "feed")
    assert refused(client.post(f"{path}/estimate")) == (409, "policy")
    assert client.post(f"{path}/choose").json()["estimate"] is None
    assert len(client.post(f"{path}/explain", json={"context": {"a": 1}}).json()["actions"]) == 3
    long = " ".join(f"w{number}" for number in range(100_000))
    assert refused(client.post(f"{path}/explain", json={"context": long})) == (413, "context")
    assert refused(client.post(f"{create(client, 'blind', 'trial')}/explain")) == (409, "kind")


def test_an_experiment_runs_to_its_result(client):
    path = create(client, "trial", "trial")
    while not client.get(path).json()["done"]:
        decision = client.post(f"{path}/choose").json()
        reward = {"speed": True, "cost": 1} if decision["action"] == "b" else {"speed": 0.1, "cost": 4.5}
        assert client.post(f"{path}/feedback", json={"id": decision["id"], "reward": reward}).is_success
    assert client.get(f"{path}/result").json().items() >= {"front": ["b"], "samples": 20}.items()


def test_an_experiment_has_a_control_guardrails_and_any_numbers(client):
    objectives = {
        "paid": {"direction": "max", "sigma": "auto"},
        "failed": {"direction": "min", "guardrail": 0.2},
    }
    settings = {"kind": "experiment", "actions": ["a", "b"], "objectives": objectives, "control": "a"}
    path = "/v1/agents/ab"
    assert client.put(path, json=settings).status_code == 201
    for action in "ab" * 30:
        decision = client.post(f"{path}/record", json={"action": action}).json()
        reward = {"paid": 200 if action == "a" else 300, "failed": action == "b"}
        assert client.post(f"{path}/feedback", json={"id": decision["id"], "reward": reward}).is_success
    result = client.get(f"{path}/result").json()
    assert [each["verdict"] for each in result["actions"]] == [None, "unsafe"]
    assert result["actions"][1]["lifts"]["paid"] == {"value": 100, "low": None, "high": None, "relative": 0.5}
    assert result["summary"].startswith("Stop: keep 'a'")


@pytest.mark.parametrize("action", ["x/y", "/x/", "50% ?#", "two\nlines\n", "model", 7], ids=repr)
def test_any_action_can_be_added_and_removed(client, action):
    client.put(path := "/v1/agents/changing", json=AGENTS["feed"])
    assert client.post(f"{path}/actions", json={"action": action}).status_code == 204
    assert client.post(f"{path}/choose", json={"allowed": [action]}).json()["action"] == action
    assert client.delete(f"{path}/actions/{quote(str(action))}").status_code == 204
    assert client.get(path).json()["actions"] == ["a", "b", 3]


def test_agents_are_listed_and_deleted(client):
    path = create(client, "brief")
    assert "brief" in client.get("/v1/agents").json()["agents"]
    assert client.delete(path).status_code == 204
    assert "brief" not in client.get("/v1/agents").json()["agents"]
    assert refused(client.post(f"{path}/choose")) == refused(client.get(f"{path}/log")) == (404, "name")


def test_an_agent_comes_from_a_model_file_whatever_its_names_hold(client, tmp_path):
    names, path = ["\ud800", "nul\0", 2**70], "/v1/agents/uploaded"
    onebit.Classifier(names, policy="bpa").save(tmp_path / "model")
    model, query = (tmp_path / "model").read_bytes(), {"wait_seconds": 600, "default_reward": "false"}
    statuses = [client.put(f"{path}/model", content=model, params=query).status_code for _ in range(2)]
    assert statuses == [201, 200]
    assert client.get(path).json().items() >= {"actions": names, "wait_seconds": 600}.items()
    assert client.post(f"{path}/choose").json()["action"] in names
    assert json.loads(client.get(f"{path}/log").text.splitlines()[0])["actions"] == names
    assert client.get("/").status_code == 200
    assert refused(client.put("/v1/agents/cut/model", content=model[:-1])) == (422, "body")
    for key, value in [("wait", "5"), ("wait_seconds", "NaN"), ("default_reward", "no")]:
        assert refused(client.put("/v1/agents/cut/model", content=model, params={key: value})) == (422, key)


def test_the_log_goes_into_evaluate(client, tmp_path):
    path = create(client, "logged", policy="bpa:epsilon=1")
    for turn in range(30):
        client.post(f"{path}/choose", json={"id": str(turn)})
        client.post(f"{path}/feedback", json={"id": str(turn), "reward": True})
    (log := tmp_path / "log.jsonl").write_bytes(client.get(f"{path}/log").content)
    assert onebit.evaluate(log, "uniform").value == pytest.approx(1)


def test_a_store_fault_breaks_the_transfer_of_a_log(client, monkeypatch):
    def pages(*_):
        yield b"{}\n"
        raise Unavailable("Gone.")

    monkeypatch.setattr(export, "pages", pages)
    with pytest.raises(httpx.RemoteProtocolError, match="incomplete"):
        client.get(f"{create(client, 'broken')}/log")


def test_a_stuck_store_gives_503(client, monkeypatch):
    path = create(client, "stuck")
    assert client.get("/healthz").json() == {"status": "ok"}
    monkeypatch.setattr(client.service.committer, "stuck", lambda: {"stuck"})
    for response in client.get("/healthz"), client.post(f"{path}/choose"):
        assert refused(response) == (503, None)
        assert response.headers["Retry-After"] == "1"


def test_metrics_are_by_template(tmp_path):
    with serving(tmp_path) as client:
        path = create(client, "counted")
        for target in (path, path, "/v1/agents/absent", "/nowhere"):
            client.post(f"{target}/choose")
        families = text_string_to_metric_families(client.get("/metrics").text)
    values = {
        (each.name, *each.labels.values()): each.value for family in families for each in family.samples
    }
    assert values["onebit_decisions_total", "counted"] == values["onebit_pending", "counted"] == 2
    assert values["onebit_request_seconds_count", "POST", "/v1/agents/{name}/choose", "200"] == 2
    assert values["onebit_request_seconds_count", "POST", "/v1/agents/{name}/choose", "404"] == 1
    assert values["onebit_request_seconds_count", "POST", "none", "404"] == 1


def test_the_openapi_page_needs_no_other_site(client):
    assert "https://" not in (page := client.get("/docs").text)
    assert (script := "/docs/assets/swagger-ui-bundle.js") in page
    assert client.get(script).status_code == 200


def test_a_recommender_takes_candidates_amounts_and_costs(client):
    path, settings = "/v1/agents/money", {"kind": "recommender", "rewards": "amount", "max_mean_cost": 2}
    settings |= {"actions": [7], "costs": {"7": 1, "guest": 3}}
    assert [client.put(path, json=settings).status_code for _ in range(2)] == [201, 200]
    offer = {"candidates": {"7": None, "guest": None}}
    assert client.post(f"{path}/record", json=offer | {"id": "d", "action": 7}).json()["action"] == 7
    assert client.post(f"{path}/feedback", json={"id": "d", "reward": -12.5, "cost": 2}).status_code == 204
    assert client.post(f"{path}/actions", json={"action": "a/b", "cost": 0}).status_code == 204
    assert client.put(f"{path}/actions/a/b", json={"features": None}).status_code == 204
    assert {each["action"] for each in client.post(f"{path}/estimate", json=offer).json()["estimates"]} == {
        7,
        "guest",
    }
    assert client.post(f"{path}/choose", json=offer | {"allowed": [7]}).json()["field"] == "candidates"
    assert client.get(path).json().items() >= {"rewards": "amount", "recent_reward": -12.5}.items()
    assert "-12.5" in client.get("/").text
    assert client.put("/v1/agents/empty", json={"kind": "recommender"}).status_code == 201
    assert (
        client.put("/v1/agents/poor", json=settings | {"max_mean_cost": 0.5}).json()["field"]
        == "max_mean_cost"
    )
    other = create(client, "labels")
    assert client.post(f"{other}/choose", json=offer).json()["field"] == "candidates"
    assert (
        client.post(f"{other}/feedback", json={"id": "d", "reward": 1, "cost": 1}).json()["field"] == "cost"
    )
    assert client.put(f"{other}/actions/a", json={"features": None}).status_code == 409
