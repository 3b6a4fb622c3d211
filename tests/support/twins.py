"""Slow, obvious versions of the policies, written from their definitions in double precision.

A twin draws nothing. Where a rule leaves something to chance (a tie, or Confidit's target), `chances`
lists what could happen, and `update` is told which did. Bandit twins use `y` only to see if `a` was right.
"""

from itertools import combinations

import numpy as np
from scipy.optimize import brentq


def tied_for_top(values):
    return np.flatnonzero(values >= values.max() - 2e-7 * abs(values.max()))


def greedy_shares(values):
    top = tied_for_top(values)
    return np.bincount(top, minlength=len(values)) / len(top)


def pa_step(loss, q, C, variant):
    if loss <= 0 or q == 0:
        return 0
    return min(C, loss / q) if variant == "I" else loss / (q + 1 / (2 * C))


class Twin:
    def __init__(self, classes, width, **parameters):
        vars(self).update(parameters)
        self.K, self.d, self.t = classes, width, 1
        self.W = np.zeros((classes, width))
        self.start()

    def start(self):
        pass

    def scores(self, x):
        return self.W @ x

    def agrees(self, x, scores):
        return np.allclose(scores, self.scores(x), rtol=1e-4, atol=1e-4 * np.abs(self.W).max() + 1e-7)

    def probabilities(self, x):
        return greedy_shares(self.scores(x))

    def chances(self, x, a, y):
        return [None]


class BreaksTies(Twin):
    def chances(self, x, a, y):
        return tied_for_top(self.scores(x))


class EpsilonGreedy(Twin):
    decay = 0

    def probabilities(self, x):
        epsilon = self.epsilon / self.t**self.decay
        return (1 - epsilon) * greedy_shares(self.scores(x)) + epsilon / self.K


class Banditron(EpsilonGreedy, BreaksTies):
    def update(self, x, a, y, h):
        self.W[a] += (a == y) / self.probabilities(x)[a] * x
        self.W[h] -= x


class PAB(EpsilonGreedy, BreaksTies):
    def update(self, x, a, y, h):
        s, P, f = self.scores(x), self.probabilities(x)[a], float(a == y)
        q = 2 * x @ x + 1 / (2 * self.C)
        if f and a != h:
            tau = (1 - s[a] + s[h]) / q
            self.W[a] += tau / P * x
            self.W[h] -= tau / P * x
        self.W[h] += (f - P) / P * self.rho / q * x


class BPA(EpsilonGreedy):
    def update(self, x, a, y, chance):
        b = 1 if a == y else -1
        self.W[a] += b * pa_step(1 - b * self.scores(x)[a], x @ x, self.C, self.variant) * x


class PolicyGradient(Twin):
    def probabilities(self, x):
        return np.exp(self.scores(x)) / np.exp(self.scores(x)).sum()

    def update(self, x, a, y, chance):
        r = (self.reward or self.K - 1) if a == y else self.penalty
        gradient = np.outer(np.eye(self.K)[a] - self.probabilities(x), x)
        self.W = (1 - self.eta * self.lam) * self.W + self.eta * r * gradient


class Confidit(Twin):
    projection, norm = False, None

    def start(self):
        self.A = np.array([(1 + self.alpha) ** 2 * np.eye(self.d)] * self.K)
        self.past_variances = 0

    def variances(self, x):
        return np.linalg.solve(self.A, x) @ x

    def scores(self, x):
        s, q, alpha = self.W @ x, self.variances(x), self.alpha
        if not self.projection or not x.any():
            return s
        total = 1 + alpha - self.K * alpha
        theta = brentq(lambda theta: np.maximum(-alpha, s + theta * q).sum() - total, -1e6, 1e6)
        return np.maximum(-alpha, s + theta * q)

    def width(self):
        if self.norm is None:
            return self.eta
        terms = self.norm**2 / 2 + self.past_variances / 2 + 9 * np.log((self.t + 4) / self.delta)
        return 2 * (1 + self.alpha) ** 2 * terms

    def probabilities(self, x):
        return greedy_shares(self.scores(x) + np.sqrt(self.width() * self.variances(x)))

    def chances(self, x, a, y):
        return [1] if a == y else [-1] if self.alpha == 1 else [-1, 1]

    def update(self, x, a, y, c):
        if self.projection and x.any():
            shifts = (self.scores(x) - self.W @ x) / self.variances(x)
            self.W += shifts[:, None] * np.linalg.solve(self.A, x)
        self.A[a] += np.outer(x, x)
        self.W[a] += (c - self.W[a] @ x) * np.linalg.solve(self.A[a], x)
        self.past_variances += self.variances(x)[a]


class DiagonalConfidit(Confidit):
    def start(self):
        self.A = np.full((self.K, self.d), (1 + self.alpha) ** 2, float)

    def variances(self, x):
        return (x**2 / self.A).sum(axis=1)

    def update(self, x, a, y, c):
        self.W[a] = (self.A[a] * self.W[a] + c * x) / (self.A[a] + x**2)
        self.A[a] += x**2


class Perceptron(BreaksTies):
    def update(self, x, a, y, h):
        if h != y:
            self.W[y] += x
            self.W[h] -= x


class SecondOrderPerceptron(Perceptron):
    def start(self):
        self.A = self.lam * np.eye(self.d)

    def scores(self, x):
        return self.W @ np.linalg.solve(self.A + np.outer(x, x), x)

    def update(self, x, a, y, h):
        super().update(x, a, y, h)
        self.A += (h != y) * np.outer(x, x)


class PA(Twin):
    def chances(self, x, a, y):
        others = np.delete(np.arange(self.K), y)
        return others[tied_for_top(self.scores(x)[others])]

    def update(self, x, a, y, r):
        s = self.scores(x)
        tau = pa_step(1 - s[y] + s[r], 2 * x @ x, self.C, self.variant)
        self.W[y] += tau * x
        self.W[r] -= tau * x


class Reduction(Twin):
    def train(self, w, x, sign):
        if self.learner == "perceptron":
            w += sign * (sign * w @ x <= 0) * x
        else:
            w += sign * pa_step(1 - sign * w @ x, x @ x, self.C, self.variant) * x


class OneVsAll(Reduction):
    def update(self, x, a, y, chance):
        for k in range(self.K):
            self.train(self.W[k], x, 1 if k == y else -1)


class AllVsAll(Reduction):
    def start(self):
        self.pairs = {pair: np.zeros(self.d) for pair in combinations(range(self.K), 2)}

    def scores(self, x):
        """Only their order is defined: by votes, then by summed margins."""
        votes, sums = np.zeros(self.K), np.zeros(self.K)
        for (i, j), w in self.pairs.items():
            margin = w @ x
            votes[[i, j]] += margin > 0, margin < 0
            sums[[i, j]] += margin, -margin
        return 1000 * votes + sums

    def agrees(self, x, scores):
        own = self.scores(x)
        ahead = own[:, None] > own + 1e-3
        return (scores[:, None] > scores)[ahead].all()

    def probabilities(self, x):
        return greedy_shares(self.scores(x) - self.scores(x).max())

    def update(self, x, a, y, chance):
        for (i, j), w in self.pairs.items():
            if y in (i, j):
                self.train(w, x, 1 if y == i else -1)
