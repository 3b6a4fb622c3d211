import asyncio
import json
import random
import re
from html import unescape

import httpx
import numpy as np
import pytest
from browsing import assert_harmless
from fastapi import FastAPI
from http_server import listening

from onebit import Experiment, Objective
from onebit.agents.hosts.hosted import HostedAgent
from onebit.service import dashboard
from onebit.service.dashboard import latest, page
from onebit.service.dashboard.axes import Axis
from onebit.service.dashboard.front import front_of
from onebit.service.dashboard.rewards import reward_chart
from onebit.service.errors import NotFound, Unavailable
from onebit.service.stats import Stats

NOON = 1_800_000_000 - 1_800_000_000 % 4096
MARKUP = ["<script>window.injected=1</script>", '"><img src=/injected>', "</title></svg><b>'&amp;{{7*7}}"]
AWKWARD = {name: name for name in MARKUP} | {
    "\u202eevil\u200f": r"\u202eevil\u200f",
    "lone\ud800": r"lone\ud800",
    "שלום": "שלום",
    "W" * 9999 + "z": "W" * 53 + "…" + "W" * 25 + "z",
}
"""Each name, and how it should read."""


def status_of(kind="classifier", actions=("a", "b"), rewards=()):
    """`rewards` are pairs of a time after NOON and a score."""
    stats = Stats()
    for action in actions:
        stats.add_decision(action)
    for seconds, score in rewards:
        stats.add_reward(NOON + seconds, score, timeout=False)
    about = {"kind": kind, "policy": "auto", "actions": list(actions), "pending": 0, "version": 1}
    unset = "wait_seconds", "rewards", "max_error", "max_mean_cost", "share", "lift"
    return about | dict.fromkeys(unset) | {"versions": []} | stats.report()


def experiment_of(actions, objectives, rounds, **options):
    """Its status and result. The later an action, the better it is on every objective."""
    agent, noise = Experiment(actions, dict.fromkeys(objectives, Objective("max", sigma=1)), **options), 0.1
    for _ in range(rounds):
        if not agent.done:
            decision = agent.choose()
            agent.learn(decision, dict.fromkeys(objectives, 100 * actions.index(decision.action) + noise))
    return status_of("experiment", actions, [(0, -250.0)]), HostedAgent(agent, 0.0).result()


class Scripted:
    """A service in states that a real one is hard to hold in. An exception is raised, and None hangs."""

    def __init__(self, agents, healthy=True):
        self.agents, self.healthy = agents, healthy

    async def names(self):
        return list(await self._give(self.agents))

    async def status(self, name):
        return await self._give(self.agents[name][0])

    async def result(self, name):
        return await self._give(self.agents[name][1])

    async def overview(self, name):
        return [await self._give(each) for each in self.agents[name]]

    async def _give(self, answer):
        if isinstance(answer, Exception):
            raise answer
        return await asyncio.Event().wait() if answer is None else answer


@pytest.fixture(autouse=True)
def _no_store(monkeypatch):
    monkeypatch.setattr(latest, "read", lambda *_: [])


def app_of(service):
    app = FastAPI()
    app.include_router(dashboard.routes(service))
    return app


def get(service, path="/"):
    async def ask():
        transport = httpx.ASGITransport(app_of(service))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.get(path)

    return asyncio.run(ask())


def words(reply):
    return " ".join(unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", reply.text)).split())


@pytest.mark.parametrize("width", [360, 1200])
def test_names_stay_text_in_a_browser(browser, width):
    names = list(AWKWARD)
    agents = {name: experiment_of(names, [name, "other"], 30, seed=0) for name in names}
    with listening(app_of(Scripted(agents))) as origin:
        browser.open(origin, width)
        assert sorted(browser.each("h2")) == sorted(AWKWARD.values())
        assert_harmless(browser, origin)
        links = dict(zip(browser.each("h2 a"), browser.each("h2 a", "href"), strict=True))
        for name in MARKUP:
            browser.open(links[name], width)
            assert browser.each("h1") == [name]
            assert browser.value("document.title") == f"{name} · onebit"
            assert browser.each(".front thead bdi") == [name, "other"]
            for table in (".shares", ".front"):
                assert sorted(browser.each(f"{table} tbody bdi")) == sorted(AWKWARD.values())
            assert all(browser.each(".chart", "ariaLabel"))
            assert_harmless(browser, origin)


def test_a_refresh_keeps_the_readers_place_and_can_be_paused(browser, monkeypatch):
    monkeypatch.setattr(page, "REFRESH_SECONDS", 1)
    with listening(app_of(Scripted({f"agent-{n}": (status_of(),) for n in range(12)}))) as origin:
        browser.open(origin)
        browser.value("scrollTo(0, 900)")
        browser.events.clear()
        browser.await_load()
        assert browser.value("scrollY") == 900
        browser.open(browser.each("header p a", "href")[0])
        assert browser.each("meta[http-equiv]") == []
        assert all("paused" in link for link in browser.each("main a", "href"))


def test_one_agents_trouble_leaves_the_others(monkeypatch):
    monkeypatch.setattr(dashboard, "TIMEOUT_SECONDS", 0.2)
    agents = {
        "fine": (status_of(rewards=[(0, 1.0)]),),
        "gone": (NotFound(),),
        "going": (status_of("experiment"), NotFound()),
        "damaged": (Unavailable("It cannot be loaded."),),
        "defective": (KeyError("secret"),),
        "slow": (None,),
    }
    reply = get(Scripted(agents))
    assert reply.status_code == 200
    for part in (
        "Recent reward 100.0%",
        "damaged It cannot be loaded",
        "defective It cannot",
        "slow It did not",
    ):
        assert part in words(reply)
    assert not re.search("gone|going|secret", words(reply))
    assert [get(Scripted(agents), f"/?agent={name}").status_code for name in ("gone", "%ff", "")] == [404] * 3


@pytest.mark.parametrize("names", [Unavailable(), None], ids=["refuses", "hangs"])
def test_a_store_that_is_down(names, monkeypatch):
    monkeypatch.setattr(dashboard, "TIMEOUT_SECONDS", 0.05)
    reply = get(Scripted(names))
    assert reply.status_code == 503
    assert "not answering" in words(reply)
    assert "No agents" not in words(reply)
    assert 'http-equiv="refresh"' in reply.text
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")


def test_a_store_that_takes_no_writes_is_announced():
    assert "may be refused" in words(get(Scripted({"a": (status_of(),)}, healthy=False)))


def test_many_actions_are_cut_to_the_top_ones():
    service = Scripted({"a": (status_of("recommender", [*range(10_000), *[7] * 500]),)})
    assert re.search(r"last 1,000 decisions 7 50.0% .* 495 others 49.5%", words(get(service)))
    assert "451 others 45.1%" in words(get(service, "/?agent=a"))


def test_learning_shows_even_in_a_burst_long_after_the_first_reward():
    draw = random.Random(0)
    burst = [(600 + place / 150, float(draw.random() < 0.34 + 0.64 * place / 300)) for place in range(300)]
    chart = reward_chart(status_of(rewards=[(0, 1.0), *burst]), NOON + 1300)
    line = [float(point.value.rstrip("%")) for point in chart.points if point.mark == "solid"]
    assert (len(line), line[0] < 50, line[-1] > 85, chart.idle) == (9, True, True, "12 minutes")


def test_a_few_last_rewards_do_not_set_the_scale():
    chart = reward_chart(status_of(rewards=[(0, float(n % 64 == 0)) for n in range(512)] + [(9, 1.0)]), NOON)
    assert (chart.levels[-1].text, chart.points[-1].mark) == ("2%", "above")


def test_each_point_is_the_weighted_mean_of_its_rewards():
    draw, stats = random.Random(0), Stats()
    rewards = [(draw.gauss(-300, 50), draw.randint(1, 8)) for _ in range(5000)]
    for place, (score, weight) in enumerate(rewards):
        stats = Stats.from_json(json.loads(json.dumps(stats.to_json()))) if place == 999 else stats
        stats.add_reward(NOON + place, score, timeout=False, weight=weight)
    chart = reward_chart(status_of("experiment") | stats.report(), NOON)
    assert (chart.size, len(chart.points)) == (128, 40)
    for place, point in enumerate(chart.points):
        scores, weights = zip(*rewards[128 * place : 128 * place + 128], strict=True)
        assert point.rewards == len(scores)
        assert float(point.value) == pytest.approx(np.average(scores, weights=weights), abs=0.051)


def test_rare_clicks_are_not_taken_for_a_dead_pipe():
    clicks = status_of("recommender") | {"decisions": 10_000, "feedback": 100}
    for unheard, is_dead in (300, False), (1500, True):
        assert ("No feedback has" in get(Scripted({"a": (clicks | {"unheard": unheard},)})).text) == is_dead


@pytest.mark.parametrize(
    "values", [[0], [5, 5], [-1e50, 1e50], [5e-324, 0], [1e9, 1e9 + 7], [0.3, 0.1 + 0.2], [-3, -2.9]], ids=str
)
def test_an_axis_holds_its_values_and_tells_its_ticks_apart(values):
    axis = Axis.around(values)
    rounding = 1e-9 * axis.step
    assert axis.low - rounding <= min(values) <= max(values) <= axis.high + rounding
    assert 2 <= len({tick.text for tick in axis.ticks()}) == len(axis.ticks()) <= 7


@pytest.mark.parametrize("objectives", [1, 2, 3, 14])
@pytest.mark.parametrize(("rounds", "standing"), [(0, "running"), (2, "running"), (500, "certain")])
def test_a_front_at_each_stage(objectives, rounds, standing):
    status, result = experiment_of(list("abc"), [f"o{n}" for n in range(objectives)], rounds, seed=0)
    front, reply = front_of(result, 6, 6), get(Scripted({"e": (status, result)}))
    assert f"3 actions {standing}" in words(reply)
    assert words(reply).count("not measured yet") == max(3 - rounds, 0)
    assert ('class="plane"' in reply.text) == (objectives == 2 and rounds > 0)
    assert sorted(row.name for row in front.rows if row.on_front) == sorted(result["front"])
    assert all(each.low <= each.at <= each.high for row in front.rows for each in row.estimates)
    if standing == "certain":
        assert (front.rows[0].name, front.rows[0].estimates[0].mean) == ("c", "200.1")


def test_a_finished_experiment_without_a_guarantee_says_so():
    status, result = experiment_of(list("abc"), ["o"], 3, seed=0)
    ended = result | {"done": True, "certain": False}
    assert "ended, not certain" in words(get(Scripted({"e": (status, ended)})))


def test_an_experiment_opens_with_its_answer_and_shows_its_lifts():
    status, result = experiment_of(MARKUP[:2], ["o"], 30, control=MARKUP[0], seed=0)
    reply = get(Scripted({"e": (status, result)}))
    assert f"{result['summary']} Recent mean" in words(reply)
    assert f"{MARKUP[1]} better +100 (+100,000%)" in words(reply)
    assert not any(each in reply.text for each in MARKUP)


def test_tiny_means_keep_their_digits_and_the_terms_are_shown():
    agent = Experiment(["a", "b", "idle"], {"paid": "max"}, epsilon=0.01, budget=2000)
    for action, paid in ("a", 0.0001), ("b", 0.0004):
        agent.learn(agent.record(None, action), paid)
    shown = words(get(Scripted({"e": (status_of("experiment"), HostedAgent(agent, 0.0).result())})))
    for part in (
        "2 of a budget of 2,000",
        "max, epsilon 0.01",
        "sample 0.0001",
        "sample 0.0004",
        "idle 0 samples not",
    ):
        assert part in shown
