"""Slow, obvious versions of the policies that use no features, written from their definitions.

A twin gives `chances(allowed)` for the next round, and hears `learn(arm, reward, chance, offered)`.
"""

import functools
import math

import numpy as np
from scipy import optimize, special, stats


def greedy(values, epsilon=0.0):
    top = [arm for arm in values if values[arm] >= max(values.values()) - 1e-12]
    return {arm: epsilon / len(values) + (1 - epsilon) * (arm in top) / len(top) for arm in values}


def softmax(values, temperature=1.0):
    return dict(zip(values, special.softmax(np.array(list(values.values())) / temperature), strict=True))


class Twin:
    """Keeps every reward, with the number of the feedback that brought it."""

    def __init__(self, arms, half_life=None, **parameters):
        vars(self).update(parameters)
        self.keep = 0.5 ** (1 / half_life) if half_life else 1.0
        self.heard = {arm: [] for arm in arms}
        self.added, self.round, self.updates = set(), 0, 0

    def add(self, arm):
        self.heard[arm] = []
        self.added.add(arm)

    def remove(self, arm):
        del self.heard[arm]

    def learn(self, arm, reward, chance, offered):
        self.updates += 1
        self.heard[arm].append((self.updates, reward))
        self.added.discard(arm)

    def pulls(self, arm):
        return sum(self.keep ** (self.updates - when) for when, _ in self.heard[arm])

    def total(self, arm):
        return sum(reward * self.keep ** (self.updates - when) for when, reward in self.heard[arm])

    def value(self, arm):
        return self.total(arm) / self.pulls(arm) if self.heard[arm] else 0.0

    def values(self, allowed):
        top = max((self.value(arm) for arm in allowed if arm not in self.added), default=0.0)
        return {arm: top if arm in self.added else self.value(arm) for arm in allowed}

    def posterior(self, arm):
        return 1 + self.total(arm), 1 + self.pulls(arm) - self.total(arm)

    def tick(self):
        self.round += 1
        return min(self.round, 1 / (1 - self.keep)) if self.keep < 1 else self.round


class EpsilonGreedy(Twin):
    def chances(self, allowed):
        t = self.tick()
        epsilon = (
            min(1, self.c * len(allowed) / (self.gap**2 * t)) if self.gap else self.epsilon / t**self.decay
        )
        return greedy(self.values(allowed), epsilon)


class VDBE(Twin):
    epsilon = 1.0

    def value(self, arm):
        if self.eta is None:
            return super().value(arm)
        return sum(self.eta * (1 - self.eta) ** age * r for age, (_, r) in enumerate(self.heard[arm][::-1]))

    def chances(self, allowed):
        return greedy(self.values(allowed), self.epsilon)

    def learn(self, arm, reward, chance, offered):
        before = self.value(arm)
        super().learn(arm, reward, chance, offered)
        e = math.exp(-abs(self.value(arm) - before) / self.sigma)
        self.epsilon = (1 - e) / (1 + e) / offered + (1 - 1 / offered) * self.epsilon


class Softmax(Twin):
    def chances(self, allowed):
        t = self.tick()
        return softmax(self.values(allowed), self.tau / t**self.decay / math.log(t + 1) ** self.log_decay)


class UCB1(Twin):
    def chances(self, allowed):
        t = max(sum(map(self.pulls, self.heard)), 1)
        return greedy(
            {
                arm: self.value(arm) + math.sqrt(2 * math.log(t) / self.pulls(arm))
                if self.heard[arm]
                else math.inf
                for arm in allowed
            }
        )


class Exp3(Twin):
    value = Twin.total

    def g(self, k):
        return (
            min(1, math.sqrt(k * math.log(k) / ((math.e - 1) * self.horizon)))
            if self.horizon
            else self.epsilon
        )

    def chances(self, allowed):
        g = self.g(len(allowed))
        return {arm: (1 - g) * p + g / len(allowed) for arm, p in softmax(self.values(allowed)).items()}

    def learn(self, arm, reward, chance, offered):
        start = self.keep * self.values(self.heard)[arm] if arm in self.added else 0.0
        super().learn(arm, start + self.g(offered) * reward / (offered * chance), chance, offered)


class ImprovedUCB(Twin):
    def chances(self, allowed):
        left, g = list(allowed), 1.0
        while self.horizon * g**2 >= math.e and len(left) > 1:
            n = math.ceil(2 * math.log(self.horizon * g**2) / g**2)
            if short := [arm for arm in left if len(self.heard[arm]) < n]:
                return dict.fromkeys(short, 1 / len(short))
            means = {arm: np.mean([reward for _, reward in self.heard[arm][:n]]) for arm in left}
            c = math.sqrt(math.log(self.horizon * g**2) / (2 * n))
            left, g = [arm for arm in left if means[arm] + c >= max(means.values()) - c], g / 2
        return greedy({arm: self.value(arm) for arm in left})


class Gittins(Twin):
    def chances(self, allowed):
        return greedy({arm: beta_index(*self.posterior(arm), self.discount) for arm in allowed})


class Thompson(Twin):
    def chances(self, allowed):
        """The integral of an arm's density times the chance that all the others are lower."""
        edges = np.linspace(0, 1, 501)
        below = np.array([self.cdf(edges, *self.posterior(arm)) for arm in allowed])
        # Within a step, each arm's chance of being lower is taken to rise evenly, which shares out ties.
        between = below[:, :-1, None] + np.diff(below)[..., None] * np.linspace(0.05, 0.95, 10)
        return {
            arm: np.diff(below[k]) @ np.delete(between, k, 0).prod(0).mean(1) for k, arm in enumerate(allowed)
        }

    def cdf(self, x, a, c):
        return stats.beta.cdf(x, a, c)


class OptimisticThompson(Thompson):
    def cdf(self, x, a, c):
        return super().cdf(x, a, c) * (x >= a / (a + c))


@functools.cache
def beta_index(a, c, discount):
    """Calibration over the whole triangle of states."""
    horizon = math.ceil(math.log(1e-6 * (1 - discount), discount))

    def advantage(sure):
        value = np.maximum((a + np.arange(horizon + 1)) / (a + c + horizon), sure) / (1 - discount)
        for depth in reversed(range(horizon)):
            p = (a + np.arange(depth + 1)) / (a + c + depth)
            pull = p * (1 + discount * value[1:]) + (1 - p) * discount * value[:-1]
            value = np.maximum(pull, sure / (1 - discount))
        return pull[0] - sure / (1 - discount)

    return optimize.brentq(advantage, 0, 1, xtol=1e-9)


def restart_index(transitions, rewards, discount, state):
    """The worth of an arm that may at any time be put back in `state`."""
    value = np.zeros(len(rewards))
    for _ in range(400):
        pull = rewards + discount * transitions @ value
        value = np.maximum(pull, pull[state])
    return (1 - discount) * value[state]
