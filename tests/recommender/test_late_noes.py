"""Feedback that is late, one-sided, missing, batched or cut off, against the true rates."""

import heapq
from itertools import product

import numpy as np
import pytest
from inspection import file_bytes, learner_of, model_of, saved_bytes

import onebit
from onebit.agents.agent import restore
from onebit.recommender.auto.model import CHANGED_AT, PULLS, YESES

RATES = np.array([[0.05, 0.1, 0.25], [0.25, 0.1, 0.05]])
NEVER = np.inf


class Traffic:
    """Two kinds of visitor. The actions are drawn evenly and recorded, so that every rate can be judged."""

    def __init__(self, no_delay=NEVER, lost=0.0, yes_delay=30, rates=RATES, contexts=True, **options):
        self.agent = onebit.Recommender(range(3), seed=0, **options)
        self.random, self.due, self.held, self.now = np.random.default_rng(0), [], [], 0
        self.no_delay, self.lost, self.yes_delay, self.rates, self.contexts = (
            no_delay,
            lost,
            yes_delay,
            rates,
            contexts,
        )

    def context(self, kind):
        return {"kind": "ab"[kind]} if self.contexts else None

    def run(self, rounds, *, is_down=False):
        for _ in range(rounds):
            kind, action = self.random.integers(2) * self.contexts, int(self.random.integers(3))
            id = self.agent.record(self.context(kind), action, 1 / 3, id=str(self.now)).id
            yes, usual = bool(self.random.random() < self.rates[kind, action]), self.random.exponential(1)
            delay = usual * self.yes_delay if yes or self.no_delay is None else self.no_delay
            if self.random.random() >= self.lost:
                heapq.heappush(self.due, (self.now + delay, id, yes))
            while self.due and self.due[0][0] <= self.now:
                feedback = heapq.heappop(self.due)[1:]
                self.held.append(feedback) if is_down else self.agent.learn(*feedback)
            self.now += 1
        return self

    def deliver(self, key=lambda feedback: 0, *, trickles=False):
        for place, feedback in enumerate(sorted(self.held, key=key)):
            self.agent.learn(*feedback)
            self.run(trickles and place % 5 == 0)
        self.held = []
        return self

    def error(self):
        """The mean distance of the estimates from the true rates, in log-odds."""
        found = [
            self.agent.estimate(self.context(k))[a] for k, a in product(range(1 + self.contexts), range(3))
        ]
        found, true = np.array(found), self.rates[: 1 + self.contexts].ravel()
        return np.abs(np.log(found / (1 - found) * (1 - true) / true)).mean()


@pytest.mark.parametrize("contexts", [False, True])
@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"no_delay": 2000},
        {"no_delay": 2000, "lost": 0.5},
        {"no_delay": 100_000},
        {"yes_delay": 600},
        {"no_delay": None, "lost": 0.5},
        {"no_delay": None, "lost": 0.5, "rates": 1 - RATES},
        {"wait_seconds": 1e6, "default_reward": 0},
    ],
    ids=str,
)
def test_the_rates_are_learned_however_the_noes_come(conditions, contexts):
    assert Traffic(contexts=contexts, **conditions).run(8000).error() < 0.25


def test_when_every_answer_is_in_the_counts_are_exactly_the_answers():
    traffic = Traffic(no_delay=500, contexts=False).run(3000)
    assert model_of(traffic.agent).records[PULLS].sum() > 2900
    for _, id, yes in traffic.due:
        traffic.agent.learn(id, yes)
    at_once = Traffic(no_delay=0, yes_delay=0, contexts=False).run(3000)
    assert traffic.agent.pending == at_once.agent.pending == 0
    counts = [model_of(each.agent).records[[PULLS, YESES]] for each in (traffic, at_once)]
    assert counts[0] == pytest.approx(counts[1])


def test_cancelling_takes_a_provisional_no_back():
    traffic = Traffic(contexts=False).run(1000)
    for _, id, _ in traffic.due:
        traffic.agent.cancel(id)
    assert traffic.agent.pending == 0
    pulls, yeses = model_of(traffic.agent).records[[PULLS, YESES]]
    assert pulls == pytest.approx(yeses)


@pytest.mark.parametrize("no_delay", [NEVER, 1000, None])
@pytest.mark.parametrize("backlog", ["first", "later", "shuffled", "trickling", "lost"])
def test_an_outage_does_no_lasting_harm(no_delay, backlog):
    traffic = Traffic(no_delay).run(4000)
    before, changed_at = traffic.error(), model_of(traffic.agent).totals[CHANGED_AT]
    assert traffic.run(5000, is_down=True).error() == pytest.approx(before, abs=0.02)
    if backlog != "first":
        traffic.run(600)
    if backlog != "lost":
        traffic.deliver(
            lambda feedback: traffic.random.random() * (backlog == "shuffled"),
            trickles=backlog == "trickling",
        )
    assert traffic.run(1000).error() < 0.25
    assert model_of(traffic.agent).totals[CHANGED_AT] == changed_at


def test_noes_that_overtake_the_backlog_are_learned_with_it():
    traffic = Traffic(1000, contexts=False).run(4000).run(1000, is_down=True).run(1200)
    pulls, yeses = model_of(traffic.agent).records[[PULLS, YESES]].sum(axis=1)
    assert yeses / pulls == pytest.approx(RATES[0].mean(), rel=0.07)
    assert model_of(traffic.deliver().run(1).agent).records[PULLS].sum() == pytest.approx(6200, rel=0.03)


def test_late_noes_of_which_half_are_lost_do_not_lower_the_estimates():
    estimates = Traffic(2000, lost=0.5, rates=RATES + 0.1, contexts=False).run(16_000).agent.estimate()
    assert sum(estimates.values()) == pytest.approx((RATES[0] + 0.1).sum(), rel=0.06)


@pytest.mark.parametrize(
    ("no_delay", "order"), [(NEVER, "shuffled"), (NEVER, "as it came"), (0, "yeses first"), (0, "noes first")]
)
def test_feedback_may_come_once_a_night_in_any_order(no_delay, order):
    traffic = Traffic(no_delay)
    keys = {
        "shuffled": lambda feedback: traffic.random.random(),
        "as it came": lambda feedback: 0,
        "yeses first": lambda feedback: not feedback[1],
        "noes first": lambda feedback: feedback[1],
    }
    for _ in range(6):
        traffic.run(1500, is_down=True).deliver(keys[order])
    assert traffic.run(1, is_down=True).error() < 0.3


def test_timeouts_in_an_outage_teach_nothing():
    traffic = Traffic(default_reward=0).run(3000)
    before = traffic.error()
    for number in range(traffic.run(3000, is_down=True).now - 2500, traffic.now):
        traffic.agent.expire(str(number))
    assert traffic.error() == pytest.approx(before, abs=0.01)


def test_a_favourite_that_stops_getting_clicks_is_left():
    agent, random, played = onebit.Recommender(range(3), seed=0), np.random.default_rng(0), []
    for t in range(12_000):
        played.append((decision := agent.choose()).action)
        if random.random() < (0.3 * (t < 6000), 0.1, 0.05)[decision.action]:
            agent.learn(decision, True)
    assert played[5000:6000].count(0) > 950
    assert played[6000:].count(0) < 1500


def test_a_saved_agent_goes_on_as_it_would_have():
    whole, resumed = (Traffic(700).run(1500).run(800, is_down=True).run(300) for _ in range(2))
    for traffic in whole, resumed:
        content = file_bytes(traffic.agent)
    resumed.agent = restore(content, "The agent")
    assert saved_bytes(whole.deliver().run(500).agent) == saved_bytes(resumed.deliver().run(500).agent)


def test_a_published_policy_learns_only_what_it_is_told():
    traffic = Traffic(policy="thompson").run(1000)
    assert learner_of(traffic.agent).updates == traffic.agent.counts.feedback


@pytest.mark.parametrize("max_pending", [1, 100_000])
def test_only_rewards_above_0_need_be_sent_however_few_may_wait(max_pending):
    agent, random = onebit.Recommender(["a", "b"], seed=0, max_pending=max_pending), np.random.default_rng(0)
    for _ in range(4000):
        rate, reward = {"a": (0.03, 0.9), "b": (0.2, 0.5)}[(decision := agent.choose()).action]
        if random.random() < rate:
            agent.learn(decision, reward)
        elif random.random() < 0.005:
            agent.learn(decision, 0)
    assert agent.predict() == "b"
    assert agent.estimate()["b"] == pytest.approx(0.1, abs=0.02)
