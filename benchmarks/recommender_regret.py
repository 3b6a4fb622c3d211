"""The Recommender's `auto`, untuned, against Thompson sampling, OL2M and three other libraries."""

import sys

import numpy as np
from support import movielens, recommenders
from support.measure import at_least, at_most

import onebit
from onebit.envs import Bernoulli, Logistic

BERNOULLI = {
    "2 arms, 0.5 and 0.45": ([0.5, 0.45], 20_000, 100),
    "10 arms, 0.4 to 0.6": (np.linspace(0.4, 0.6, 10), 20_000, 40),
    "10 arms, 0.5 and nine 0.45": ([0.5] + [0.45] * 9, 20_000, 40),
    "2 arms, 0.01 and 0.005": ([0.01, 0.005], 50_000, 60),
    "10 arms, 0.005 to 0.015": (np.linspace(0.005, 0.015, 10), 100_000, 20),
}
"""Means, rounds and seeds."""
LOGISTIC_ROUNDS, REPLAY_ROUNDS, REPLAY_SEEDS = 10_000, 10_000, 4
PEERS = {
    "VW's SquareCB": (
        recommenders.square_cb,
        [f"--gamma_scale {scale} -l {rate}" for scale in (10, 1000) for rate in (0.1, 0.5, 2)],
    ),
    "MABWiser's LinUCB": (recommenders.lin_ucb, [0.05, 0.3, 1.0]),
    "bayesianbandits' Thompson": (recommenders.logistic_thompson, [0.3, 3.0]),
}
"""Each is credited with its best setting, in hindsight."""


def show_regret(what: str, worlds: list, rounds: int, peer: str, target: float) -> None:
    ours, theirs = (
        np.array(
            [
                onebit.simulate(world, policy, rounds=rounds, seed=seed).regret
                for seed, world in enumerate(worlds)
            ]
        )
        for policy in ("auto", peer)
    )
    sides = (
        f"{name} {runs.mean():.1f} +- {runs.std(ddof=1) / len(runs) ** 0.5:.1f}"
        for name, runs in (("auto", ours), (peer, theirs))
    )
    at_most(what, ours.mean() / theirs.mean(), target, "x", "; ".join(sides))


def logistic_world(features: int, arms: int, norm: float, seed: int) -> Logistic:
    points = np.random.default_rng(1000 + seed).normal(size=(arms + 1, features))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return Logistic(points[1:], norm * points[0])


def bernoulli() -> None:
    for what, (means, rounds, seeds) in BERNOULLI.items():
        show_regret(what, [Bernoulli(means)] * seeds, rounds, "thompson", 1)


def logistic() -> None:
    for features, arms, seeds in (10, 100, 20), (100, 1000, 5):
        for norm in 1, 5:
            worlds = [logistic_world(features, arms, norm, seed) for seed in range(seeds)]
            show_regret(f"d {features}, {arms} arms, norm {norm}", worlds, LOGISTIC_ROUNDS, "ol2m", 1)


def weak_arms() -> None:
    """The setting of Zhang's first experiment, and the best of the widths that `ol2m-arms` tries."""
    worlds = [logistic_world(100, 1000, 1, seed) for seed in range(3)]
    show_regret("d 100, 1,000 arms, norm 1, long", worlds, 100_000, "ol2m:eta=0.001", 1)


def films() -> None:
    replays = [movielens.replay(REPLAY_ROUNDS, seed) for seed in range(REPLAY_SEEDS)]
    ours = np.mean([recommenders.auto(replay) for replay in replays])
    at_random = np.mean([replay.liked.mean(axis=1).sum() for replay in replays])
    for name, (play, settings) in PEERS.items():
        theirs, setting = max(
            (np.mean([play(each, setting) for each in replays]), setting) for setting in settings
        )
        detail = f"auto {ours:.0f}; the peer {theirs:.0f}, with {setting}; at random {at_random:.0f}"
        at_least(f"MovieLens yeses, {name}", ours / theirs, 1, "x", detail)


if __name__ == "__main__":
    print(__doc__)
    for part in bernoulli, logistic, weak_arms, films:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
