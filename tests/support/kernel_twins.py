"""Slow, obvious versions of the kernel policies, in the manner of `twins.py`."""

import numpy as np
from scipy.spatial.distance import pdist
from twins import BreaksTies, EpsilonGreedy, pa_step


class KernelTwin(EpsilonGreedy):
    sigma = budget = None

    def start(self):
        self.terms = [[] for _ in range(self.K)]
        self.past = np.empty((0, self.d))

    def bandwidth(self):
        if self.sigma:
            return self.sigma
        width = {"laplace": 0.25, "gaussian": 0.4, "polynomial": 0.7}[self.kernel]
        if self.kernel == "polynomial" or len(self.past) < 2:
            return width * np.sqrt((self.past**2).sum(axis=1).mean() if len(self.past) else 1)
        return width * np.sqrt(pdist(self.past, "sqeuclidean").mean())

    def k(self, points, x):
        if self.kernel == "linear":
            return points @ x
        if self.kernel == "polynomial":
            return (1 + points @ x / self.bandwidth() ** 2) ** self.degree
        distances = np.linalg.norm(points - x, axis=-1) / self.bandwidth()
        return np.exp(-distances if self.kernel == "laplace" else -(distances**2) / 2)

    def scores(self, x):
        scores = np.zeros(self.K)
        for action, terms in enumerate(self.terms):
            if terms:
                coefficients, points = map(np.array, zip(*terms, strict=True))
                scores[action] = coefficients @ self.k(points, x)
        return scores

    def agrees(self, x, scores):
        return np.allclose(scores, self.scores(x), rtol=1e-4, atol=1e-4)

    def store(self, action, coefficient, x):
        if coefficient:
            self.terms[action].append((coefficient, x))
            if self.budget:
                del self.terms[action][: -self.budget]

    def update(self, x, a, y, chance):
        score, probability = self.scores(x)[a], self.probabilities(x)[a]
        self.past = np.vstack([self.past, x])
        self.step(x, a, a == y, score, probability, chance)

    def loss(self, score, right):
        return max(0, self.margin - score if right else 1 + score)


class KernelBanditron(KernelTwin, BreaksTies):
    def step(self, x, a, right, score, probability, h):
        change = np.zeros(self.K)
        change[a] += right / probability
        change[h] -= 1
        for action in range(self.K):
            self.store(action, change[action], x)


class KBPA(KernelTwin):
    def step(self, x, a, right, score, probability, chance):
        tau = pa_step(self.loss(score, right), self.k(x, x), self.C, self.variant)
        self.store(a, tau if right else -tau, x)


class KSGD(KernelTwin):
    def step(self, x, a, right, score, probability, chance):
        self.terms[a] = [((1 - self.eta * self.lam) * c, point) for c, point in self.terms[a]]
        if self.loss(score, right) > 0:
            self.store(a, self.eta if right else -self.eta, x)
