"""Simulated traffic for a recommender, and onebit and Vowpal Wabbit behind one interface."""

import heapq
import random
from collections.abc import Callable

import numpy as np
from scipy.special import expit
from vowpalwabbit import Workspace

import onebit


class Ours:
    def __init__(self, seed: int, *, changes: bool, amounts: bool = False) -> None:
        self._agent, self._changes = None, changes
        self._options = {"seed": seed, "rewards": "amount" if amounts else "chance"}

    def choose(self, context: dict | None, items: dict) -> tuple[object, object]:
        """The action, and what `learn` needs."""
        self._agent = self._agent or onebit.Recommender(() if self._changes else items, **self._options)
        decision = self._agent.choose(context, candidates=items if self._changes else None)
        return decision.action, decision

    def learn(self, decision: object, reward: float) -> None:
        self._agent.learn(decision, reward)


class VW:
    """It sees each item's name and features, and their products with the context."""

    def __init__(self, seed: int, options: str) -> None:
        self._workspace = Workspace(f"--cb_explore_adf -q sa -b 20 --quiet {options}")
        self._draw = random.Random(seed).choices

    def choose(self, context: dict | None, items: dict) -> tuple[object, object]:
        lines = [
            f"shared |s {_text(context)}",
            *(f"|n n{name} |a {_text(each)}" for name, each in items.items()),
        ]
        probabilities = self._workspace.predict(lines)
        [place] = self._draw(range(len(items)), probabilities)
        return list(items)[place], (lines, place + 1, probabilities[place])

    def learn(self, decision: tuple, reward: float) -> None:
        lines, place, probability = decision
        lines[place] = f"0:{-float(reward)}:{probability} {lines[place]}"
        self._workspace.learn(lines)


def _text(features: dict | np.ndarray | None) -> str:
    if isinstance(features, np.ndarray):
        return " ".join(f"x{column}:{value:.4g}" for column, value in enumerate(features))
    return " ".join(f"{key}={value}" for key, value in (features or {}).items())


def _share_of_lift(rounds: list) -> float:
    """From each round's expected reward: of the action played, of random play and of the best."""
    played, at_random, best = np.sum(rounds, axis=0)
    return (played - at_random) / (best - at_random)


def news(player: Ours | VW, seed: int, timeout: int | None, rounds: int = 30_000) -> float:
    """20 articles, each live for 2,000 rounds, and about 5% clicks. A no comes at the timeout, or never."""
    generator, due, seen = np.random.default_rng(seed), [], []
    tastes, topics = generator.normal(0, 0.7, (5, 8)), generator.integers(8, size=rounds // 100 + 20)
    appeals = generator.normal(0, 0.4, len(topics))
    for t, segment in enumerate(generator.integers(5, size=rounds)):
        live = range(t // 100, t // 100 + 20)
        chances = expit(-3.2 + tastes[segment, topics[live]] + appeals[live])
        action, decision = player.choose(
            {"segment": f"s{segment}"}, {n: {"topic": f"t{topics[n]}"} for n in live}
        )
        seen.append((chances[action - live.start], chances.mean(), chances.max()))
        luck, delay = generator.random(), generator.exponential(50)
        if luck < seen[-1][0]:
            heapq.heappush(due, (t + (delay if timeout is None else min(delay, timeout)), t, decision, 1))
        elif timeout is not None:
            heapq.heappush(due, (t + timeout, t, decision, 0))
        while due and due[0][0] <= t:
            player.learn(*heapq.heappop(due)[2:])
    return _share_of_lift(seen)


def candidates(player: Ours | VW, seed: int, rounds: int = 5000) -> float:
    """Each request has 20 new items of 8 numbers, and feedback comes 50 rounds later."""
    generator, waiting, seen = np.random.default_rng(seed), [], []
    weights = generator.normal(0, 0.4, 8)
    for t in range(rounds):
        chances = expit((rows := generator.normal(size=(20, 8))) @ weights - 1)
        action, decision = player.choose(None, dict(enumerate(rows, 20 * t)))
        seen.append((chances[action % 20], chances.mean(), chances.max()))
        waiting.append((decision, generator.random() < seen[-1][0]))
        if len(waiting) > 50:
            player.learn(*waiting.pop(0))
    return _share_of_lift(seen)


def drift(player: Ours | VW, seed: int, rounds: int = 20_000) -> float:
    """Ten rates from 2% to 8% reverse their order. Only the rounds after that count."""
    generator, rates = np.random.default_rng(seed), np.linspace(0.02, 0.08, 10)
    _play_arms(player, rates, rounds, lambda arm: generator.random() < rates[arm])
    return _share_of_lift(
        _play_arms(player, rates[::-1], rounds, lambda arm: generator.random() < rates[9 - arm])
    )


def money(player: Ours | VW, seed: int, rounds: int = 50_000) -> float:
    """Four offers sell to 1.5% to 6%, and the rarest earns most. Baskets are lognormal, of spread 1.5."""
    generator, rates, baskets = (
        np.random.default_rng(seed),
        np.array([0.06, 0.045, 0.03, 0.015]),
        (20, 32, 60, 160),
    )

    def paid(arm: int) -> float:
        return (generator.random() < rates[arm]) * baskets[arm] * generator.lognormal(-(1.5**2) / 2, 1.5)

    return _share_of_lift(_play_arms(player, rates * baskets, rounds, paid))


def _play_arms(player: Ours | VW, means: np.ndarray, rounds: int, reward_of: Callable) -> list:
    arms, seen, at_random, best = dict.fromkeys(range(len(means))), [], means.mean(), means.max()
    for _ in range(rounds):
        arm, decision = player.choose(None, arms)
        player.learn(decision, reward_of(arm))
        seen.append((means[arm], at_random, best))
    return seen
