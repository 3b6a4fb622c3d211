"""Slow, obvious versions of the tagging policies, written from their definitions in double precision.

`learn` is given the played set and the true one. Bandit twins look only at the tags that were played.
"""

from itertools import combinations, permutations

import numpy as np
from scipy.special import expit
from twins import Twin, pa_step


def signs(truth, count):
    return np.array([1 if k in truth else -1 for k in range(count)])


class BPAs(Twin):
    def greedy(self, x):
        s = self.scores(x)
        return sorted(np.flatnonzero(s >= 0), key=lambda k: -s[k])[: self.max_tags]

    def probabilities(self, x):
        s, greedy = self.scores(x), self.greedy(x)
        # Tags with one score share the places that they have in the set.
        member = np.array([np.isin(np.flatnonzero(s == score), greedy).mean() for score in s])
        return (1 - self.epsilon) * member + self.epsilon * max(len(greedy), 1) / self.K

    def learn(self, x, played, truth):
        b = signs(truth, self.K)
        losses = np.maximum(0, 1 - b * self.scores(x))
        for k in played:
            if self.step == "own":
                tau = pa_step(losses[k], x @ x, self.C, self.variant)
            else:
                tau = pa_step(losses[list(played)].sum(), len(played) * (x @ x), self.C, self.variant)
            self.W[k] += b[k] * tau * x


class SecondOrderMultilabel(Twin):
    def start(self):
        self.A = np.array([np.eye(self.d)] * self.K)

    def g(self, z):
        return 1 - z if self.link == "square" else expit(-z)

    def chances(self, x, eta):
        q = np.array([x @ np.linalg.solve(A, x) for A in self.A])
        z = np.clip(self.scores(x) + np.sqrt(eta * q), -self.R, self.R)
        return self.g(-z) / (self.g(z) + self.g(-z))

    def cost(self, tags, p):
        n = len(tags)
        c = [(n - j) / n if self.costs == "falling" else 1 for j in range(n)]
        return sum((1 - self.a) * c[j] * (1 - p[k]) - self.a * p[k] for j, k in enumerate(tags))

    def least_cost(self, p):
        """Over every ordered subset."""
        sizes = range((self.max_tags or self.K) + 1)
        return min(self.cost(tags, p) for n in sizes for tags in permutations(range(self.K), n))

    def learn(self, x, played, truth):
        b, s = signs(truth, self.K), self.scores(x)
        z = np.clip(s, -self.R, self.R)
        curvature = 1 if self.link == "square" else 1 / (2 * (1 + np.cosh(self.R)))
        for k in range(self.K):
            v = np.linalg.solve(self.A[k], x)
            self.W[k] += (z[k] - s[k]) / (x @ v) * v
        for k in played:
            self.A[k] += np.diag(x * x) if self.diagonal else np.outer(x, x)
            self.W[k] += self.g(b[k] * z[k]) * b[k] / curvature * np.linalg.solve(self.A[k], x)


class MultilabelPA(Twin):
    def greedy(self, x):
        return np.flatnonzero(self.scores(x) >= 0)

    def learn(self, x, played, truth):
        s, others = self.scores(x), set(range(self.K)) - truth
        if truth and others:
            i, j = min(truth, key=s.__getitem__), max(others, key=s.__getitem__)
            tau = pa_step(1 - s[i] + s[j], 2 * x @ x, self.C, self.variant)
            self.W[i] += tau * x
            self.W[j] -= tau * x


class BinaryRelevance(Twin):
    def greedy(self, x):
        return np.flatnonzero(self.scores(x) > 0)

    def train(self, w, x, y):
        if self.learner == "perceptron":
            w += y * x * (y * (w @ x) <= 0)
        else:
            w += y * x * pa_step(1 - y * (w @ x), x @ x, self.C, self.variant)

    def learn(self, x, played, truth):
        for w, y in zip(self.W, signs(truth, self.K), strict=True):
            self.train(w, x, y)


class CalibratedRanking(BinaryRelevance):
    def start(self):
        self.pairs = {pair: np.zeros(self.d) for pair in combinations(range(self.K), 2)}

    def greedy(self, x):
        votes = (self.W @ x > 0).astype(int)
        virtual = self.K - votes.sum()
        for (i, j), w in self.pairs.items():
            votes[i] += w @ x > 0
            votes[j] += w @ x < 0
        return np.flatnonzero(votes > virtual)

    def learn(self, x, played, truth):
        super().learn(x, played, truth)
        for (i, j), w in self.pairs.items():
            if (i in truth) != (j in truth):
                self.train(w, x, 1 if i in truth else -1)
