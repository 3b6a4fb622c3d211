"""Slow, obvious versions of the linear and logistic bandits. They keep Z itself, and use LAPACK."""

import numpy as np
from scipy.optimize import brentq


def nearest_in_ball(matrix, v, radius):
    if np.linalg.norm(v) <= radius:
        return v
    z, q = np.linalg.eigh(matrix)
    c = q.T @ v
    top = z[-1] * np.linalg.norm(v) / radius
    mu = brentq(lambda mu: np.linalg.norm(z * c / (z + mu)) - radius, 0, top, xtol=1e-15)
    return q @ (z * c / (z + mu))


def farthest_direction(matrix, w, gamma):
    z, q = np.linalg.eigh(matrix)
    c = q.T @ w

    def offset(log_s):
        return c / (np.exp(log_s) * z / z[0] + (z / z[0] - 1))

    def spare(log_s):
        return gamma - z @ offset(log_s) ** 2

    if gamma == 0:
        v = w if w.any() else q[:, 0]
    elif spare(-100) >= 0:
        v = q @ (c + offset(-100)) + np.sqrt(spare(-100) / z[0]) * q[:, 0]
    else:
        v = q @ (c + offset(brentq(spare, -100, 100)))
    return v / np.linalg.norm(v)


class Ridge:
    """One ellipsoid."""

    def __init__(self, policy, d):
        self.policy, self.lam, self.d = policy, getattr(policy, "lam", 1.0), d
        self.matrix, self.w, self.count = self.lam * np.eye(d), np.zeros(d), 0.0

    @property
    def log_det(self):
        return np.linalg.slogdet(self.matrix / self.lam)[1]

    def index(self, x, round):
        return x @ self.w + np.sqrt(self.gamma(round) * x @ np.linalg.solve(self.matrix, x))

    def best_point(self, round):
        return farthest_direction(self.matrix, self.w, self.gamma(round))

    def learn(self, x, reward):
        total = self.matrix @ self.w + reward * x
        self.matrix = self.matrix + np.outer(x, x)
        self.w = np.linalg.solve(self.matrix, total)
        self.count += 1

    def forget(self, keep):
        total = keep * self.matrix @ self.w
        self.matrix = keep * self.matrix + (1 - keep) * self.lam * np.eye(self.d)
        self.w = np.linalg.solve(self.matrix, total)
        self.count *= keep


class LinUCB(Ridge):
    def gamma(self, round):
        return self.policy.alpha**2


class OFUL(Ridge):
    def gamma(self, round):
        p = self.policy
        return (p.sigma * np.sqrt(self.log_det + 2 * np.log(1 / p.delta)) + np.sqrt(p.lam) * p.norm) ** 2


class ConfidenceBall(Ridge):
    def gamma(self, round):
        log = np.log(round**2 / self.policy.delta)
        return self.policy.eta * max(128 * self.d * np.log(round) * log, (8 / 3 * log) ** 2)

    def corners(self, round):
        z, q = np.linalg.eigh(self.matrix)
        axes = np.sqrt(self.d * self.gamma(round)) * (q / np.sqrt(z)) @ q.T
        return self.w + np.vstack([axes, -axes])

    def index(self, x, round):
        return super().index(x, round) if self.policy.variant == 2 else np.max(self.corners(round) @ x)

    def best_point(self, round):
        if self.policy.variant == 2:
            return super().best_point(round)
        corner = max(self.corners(round), key=np.linalg.norm)
        return corner / np.linalg.norm(corner)


class OL2M(Ridge):
    @property
    def beta(self):
        return 1 / (2 * (1 + np.exp(self.policy.norm)))

    def gamma(self, round):
        p, beta, n = self.policy, self.beta, max(self.count, 2)
        if self.count < 0.4:
            return p.lam * p.norm**2
        if p.width == "tuned":
            return p.eta * self.log_det
        tau = np.log(2 * np.ceil(2 * np.log2(n)) * n**2 / p.delta)
        return 8 * p.norm + (8 / beta + 16 * p.norm / 3) * tau + 2 / beta * self.log_det + p.lam * p.norm**2

    def learn(self, x, reward):
        y = 2 * reward - 1
        self.matrix = self.matrix + self.beta / 2 * np.outer(x, x)
        gradient = -y / (1 + np.exp(y * x @ self.w)) * x
        v = self.w - np.linalg.solve(self.matrix, gradient)
        self.w = nearest_in_ball(self.matrix, v, self.policy.norm)
        self.count += 1


def twin_of(policy, d):
    return {"linucb": LinUCB, "oful": OFUL, "confidence-ball": ConfidenceBall, "ol2m": OL2M}[policy.name](
        policy, d
    )


def spanner(arms):
    """As rows, by determinants."""
    basis = np.eye(arms.shape[1])

    def volume_with(i, arm):
        return abs(np.linalg.det(np.vstack([basis[:i], arm, basis[i + 1 :]])))

    needed, swapped = 1e-4, True
    while swapped:
        swapped = False
        for i in range(len(basis)):
            arm = max(arms, key=lambda arm, i=i: volume_with(i, arm))
            if volume_with(i, arm) > needed * abs(np.linalg.det(basis)):
                basis[i], swapped = arm, True
        needed = 2
    return basis
