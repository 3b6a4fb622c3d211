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
