"""`simulate` with UCB1 on 10 Bernoulli arms, against River's UCB on the same arms."""

import random

from river import bandit
from support.measure import at_least, fastest, timed

import onebit

MEANS = [0.05 + 0.1 * arm for arm in range(10)]
OUR_ROUNDS, RIVER_ROUNDS = 5_000_000, 100_000


def ours(rounds: int) -> float:
    return 1 - onebit.simulate(onebit.envs.Bernoulli(MEANS), "ucb1", rounds=rounds).mean_reward


def river(rounds: int) -> float:
    policy, arms, draw, noes = bandit.UCB(delta=1, seed=0), list(range(10)), random.Random(0).random, 0
    for _ in range(rounds):
        arm = policy.pull(arms)
        yes = draw() < MEANS[arm]
        policy.update(arm, yes)
        noes += not yes
    return noes / rounds


if __name__ == "__main__":
    print(__doc__)
    ours(1)  # Compiles.
    # Runs of about the same duration, so that a busy machine slows both alike.
    fast, slow = fastest(
        lambda: timed(lambda: ours(OUR_ROUNDS)), lambda: timed(lambda: river(RIVER_ROUNDS)), repeats=5
    )
    our_pull, river_pull = fast.seconds / OUR_ROUNDS, slow.seconds / RIVER_ROUNDS
    detail = (
        f"onebit {1e6 * our_pull:.3f} us a pull, {fast.error_rate:.1%} noes; "
        f"River {1e6 * river_pull:.2f} us a pull, {slow.error_rate:.1%} noes"
    )
    at_least("UCB1, 10 arms", river_pull / our_pull, 200, "x", detail)
