"""A log to evaluate, and what a log that was read holds, in plain values."""

import numpy as np
import polars as pl


def logged(chances, means, rows=2000, seed=0, *, written=None):
    """Draws by `chances`, which the log gives as `written`. Each action pays with its mean."""
    random = np.random.default_rng(seed)
    actions = random.choice(len(chances), rows, p=chances)
    rewards = 1.0 * (random.random(rows) < np.take(means, actions))
    names, probabilities = np.take(["a", "b", "c"], actions), np.take(written or chances, actions)
    return pl.DataFrame({"action": names, "reward": rewards, "probability": probabilities})


def chosen(log):
    return [log.names[action] for action in log.actions]


def offered(log):
    return [{log.names[action] for action in log.offers.of(row)} for row in range(len(log))]
