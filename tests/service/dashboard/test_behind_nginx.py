"""A real service in Chromium, at a phone's width, behind the manual's nginx and its path prefix."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from browsing import assert_harmless, nginx, program
from http_server import create, serving
from polling import until

import onebit

PHONE = 390
MARKUP = "</textarea><img src=x onerror='window.injected=1'>&amp;{{7*7}} $(false) é"


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("store")) as client:
        yield client


@pytest.fixture(scope="module")
def address(http, tmp_path_factory):
    manual = (Path(__file__).parents[3] / "docs/guides/operate.md").read_text()
    location = re.search(r"(?s)```nginx\n(location .*?)```", manual)[1].replace(
        "8000", str(http.base_url.port)
    )
    with nginx(tmp_path_factory.mktemp("nginx"), location) as origin:
        yield f"{origin}/onebit/"


@pytest.fixture
def new(http, address):
    """Creates the agent `x`, and connects to it through nginx."""
    with onebit.connect(address, "x", timeout=120) as agent:
        yield lambda *like, **settings: create(http, "x", *like, **settings) and agent
    for name in http.get("/v1/agents").json()["agents"]:
        http.delete(f"/v1/agents/{name}")


@pytest.fixture
def look(browser, address):
    """Opens a page, and gives its figures."""

    def look(query="?agent=x"):
        browser.open(address + query, PHONE)
        assert_harmless(browser, address)
        assert max(browser.each(".stacks td", "getBoundingClientRect().right"), default=0) <= PHONE
        return dict(zip(browser.each("dt"), browser.each("dd"), strict=True))

    return look


def paste(browser):
    program("curl")
    (commands,) = browser.each("pre")
    done = subprocess.run(["sh", "-ec", commands], capture_output=True, env=os.environ | {"no_proxy": "*"})
    assert (done.returncode, b'"error"' in done.stdout) == (0, False), done


def test_pasted_commands_lead_from_an_empty_store_to_the_first_reward(browser, look, address, new):
    look("")
    assert address + "docs" in browser.each("main a", "href")
    assert address in browser.each("pre")[0]
    for _ in range(2):
        paste(browser)
        shown = look("")
    assert (shown["Decisions"], shown["Feedback"], shown["Pending"]) == ("1", "1", "0")


@pytest.mark.parametrize(
    ("like", "settings"),
    [
        ("router", {"actions": [MARKUP, "b"], "share": 0.5}),
        ("tags", {"share": 0}),
        ("feed", {"actions": [], "policy": "linucb"}),
        ("trial", {"objectives": {MARKUP: {"direction": "min", "low": 10, "high": 20}}}),
    ],
)
def test_a_new_agent_of_any_kind_shows_commands_that_run(browser, look, new, like, settings):
    new(like, **settings)
    look()
    paste(browser)
    assert look()["Feedback"] == "1"


def test_a_dead_feedback_pipe_is_plain_to_see(browser, look, new, http):
    agent = new(default_reward=False)
    for _ in range(30):
        agent.expire(agent.choose())
    assert look().items() >= {"Feedback": "0", "Timed out": "30"}.items()
    assert "No feedback has come during the last 30" in browser.each(".trouble")[0]
    create(http, "y"), create(http, "z")
    look("")
    assert browser.each(".index tbody tr:first-child td") == ["0.0% right no feedback", "30", "0", "30", "0"]
    agent.learn(agent.choose(), True)
    look()
    assert browser.each(".trouble") == []


def test_a_taggers_reward_is_of_all_the_tags_that_it_proposed(look, new):
    agent = new("tags", actions=list("abcdefg"))
    agent.learn(agent.record("one", ["a"]), ["a"])
    agent.learn(agent.record("seven", list("abcdefg")), [])
    assert look()["Recent reward"] == "12.5%"


def test_removals_teaching_handovers_and_an_upload_read_right(browser, look, new, http):
    agent = new()
    for action in "a", "b", "c", None:
        agent.record("hello", action)
    agent.remove_action("b")
    for _ in range(20):
        agent.teach("hello", "a")
    assert look().items() >= {"Taught": "20", "To a person": "25.0% lately; 1 in all"}.items()
    assert browser.each(".shares th") == ["a", "b removed", "c"]
    agent.learn(agent.choose("hello"), True)
    http.put("/v1/agents/copy/model", content=http.get("/v1/agents/x/model").content)
    assert look("?agent=copy").items() >= {"Decisions": "4", "Feedback": "0", "Pending": "4"}.items()
    assert "uploaded after 5 decisions" in browser.value("document.body.innerText")


def test_a_recommenders_spending_is_shown_against_the_budget(look, new):
    agent = new("feed", policy="auto", actions=["a", "b"], costs={"a": 1, "b": 3}, max_mean_cost=2)
    for action in "aaab":
        agent.record(None, action)
    assert look()["Mean cost"] == "1.5 of a budget of 2"


def test_share_lift_and_versions(browser, look, new, http):
    agent = new(share=0.5)
    for turn in range(120):
        if turn == 60:
            http.post("/v1/agents/x/versions", content=http.get("/v1/agents/x/model").content)
        decision = agent.choose("hello", baseline="a")
        agent.learn(decision, decision.action == "b")
    http.post("/v1/agents/x/versions/1/restore")
    look()
    said, lift = " ".join(browser.each(".said")[0].split()), agent.status()["lift"]
    assert "It decides 50% of the requests" in said
    assert f"better than the baseline: a lift of {100 * lift['value']:+.1f} points" in said
    assert browser.each(".versions tbody th") == ["v3, live, restored from v1", "v2", "v1"]
    assert (len(browser.each(".swap")), "The baseline's choice" in browser.each(".latest")[0]) == (2, True)


def test_the_latest_decisions_say_why_and_keep_text_as_text(browser, look, new, http):
    agent = new(actions=[MARKUP, "b"], default_reward=False)
    agent.teach("refund", MARKUP)
    agent.learn(chosen := agent.choose(f"refund {MARKUP}", id="<b>", allowed=[MARKUP]), True)
    agent.cancel(agent.record({MARKUP: "lone\ud800"}, "b"))
    agent.expire(agent.choose("secret", id="private"))
    assert "secret" in http.get("/?agent=x").text
    http.delete("/v1/agents/x/decisions/private").raise_for_status()
    look()
    erased, recorded, first = (browser.each(f".latest tbody tr:nth-child({n}) td") for n in (1, 2, 3))
    assert (erased[0], erased[2], "secret" in http.get("/?agent=x").text) == ("erased", "timed out", False)
    assert ("elsewhere" in recorded[1], recorded[2], MARKUP in recorded[0]) == (True, "cancelled", True)
    assert (first[0], first[2]) == (f"refund {MARKUP}", "yes")
    assert re.match(f"Version 1 drew it with a chance of {chosen.probability:.1%}.*'refund' \\+", first[1])


def test_a_visitor_tries_contexts_and_changes_nothing(browser, look, new, address):
    agent = new(policy="auto", actions=[MARKUP, "b"])
    agent.learn(agent.choose(MARKUP), answer=MARKUP)
    before = agent.status()
    look()
    browser.click("nav a[href*=try]")
    assert (browser.each("textarea", "value"), browser.each("meta[http-equiv]")) == ([MARKUP], [])

    def submit(typed):
        browser.value(f"document.querySelector('textarea').value = {json.dumps(typed)}")
        browser.click("button")
        assert_harmless(browser, address)
        assert (browser.each("textarea", "value"), browser.value("location.search")) == (
            [typed],
            "?agent=x&try=1",
        )
        return list(zip(browser.each(".tried th"), browser.each(".tried .value"), strict=True))

    for typed, context in (MARKUP, MARKUP), ('{"seats": 3}', {"seats": 3}), ("[URGENT] b", "[URGENT] b"):
        assert submit(typed) == [(name, f"{chance:.1%}") for name, chance in agent.estimate(context).items()]
    for typed in "{broken", '{"size": Infinity}', "[1, 2]":
        assert (submit(typed), len(browser.each(".trouble"))) == ([], 1)
    assert agent.status() == before


def test_the_form_works_behind_a_proxy_that_hides_the_host_and_writes_still_do_not(http, new):
    new()
    outside = {"Origin": "https://onebit.example"}
    assert "Score" in http.post("/?agent=x&try=1", data={"context": "hello"}, headers=outside).text
    assert http.post("/v1/agents/x/choose", headers=outside).status_code == 403


def test_the_dashboard_follows_the_readers_theme(browser, address):
    for theme in "light", "dark":
        browser.open(address, theme=theme)
        assert browser.theme() == theme


def test_the_api_page_is_grouped_and_its_examples_run_in_order(browser, address, http, new):
    def press(selector):
        until(lambda: browser.each(selector))
        browser.value(f"document.querySelector({selector!r}).click()")

    browser.open(address + "docs")
    until(lambda: browser.each(".opblock"))
    shown = [id.rpartition("-")[2] for id in browser.each(".opblock", "id")]
    assert shown[:3] == ["create_agent", "choose", "feedback"]
    assert "default" not in browser.each(".opblock-tag", "dataset.tag")
    for selector in ".opblock-summary-control", ".try-out__btn", ".execute":
        press(selector)
    until(lambda: "201" in browser.each(".live-responses-table .response-col_status"))
    assert all(
        each["request"]["url"].startswith((address, "data:"))
        for each in browser.seen("Network.requestWillBeSent")
    )

    paths = http.get("/openapi.json").json()["paths"]
    operations = {
        each["operationId"]: (method, path, each) for path in paths for method, each in paths[path].items()
    }
    for method, path, operation in map(operations.get, shown):
        content = operation.get("requestBody", {}).get("content", {"application/json": {"example": None}})
        if "application/json" in content and "only" not in operation["tags"][0]:
            given = [each for each in operation.get("parameters", ()) if each["in"] == "path"]
            values = {each["name"]: each["example"] for each in given}
            reply = http.request(method, path.format(**values), json=content["application/json"]["example"])
            assert reply.is_success, (path, reply.text)
