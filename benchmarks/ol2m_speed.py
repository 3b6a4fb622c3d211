"""OL2M on 1000 fixed arms with 100 features, against the talk's algorithm as a plain NumPy loop."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from support.measure import at_least, at_most, fastest, timed

import onebit

ROUNDS = 2000
POLICY = onebit.policies.OL2M()


def problem(arms: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    vectors = np.random.default_rng(0).normal(size=(arms + 1, features))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors[1:], vectors[0]


def project(inverse: np.ndarray, v: np.ndarray, radius: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(inverse)
    c = vectors.T @ v
    top = np.linalg.norm(v) / (radius * values[0])
    mu = brentq(lambda mu: np.linalg.norm(c / (1 + mu * values)) - radius, 0, top)
    return vectors @ (c / (1 + mu * values))


def numpy_loop(arms: np.ndarray, truth: np.ndarray, *, true_projection: bool) -> float:
    """Returns the regret. Z's inverse is kept by rank-one steps, and the arms are scanned in one product."""
    random, values, radius = np.random.default_rng(0), arms @ truth, POLICY.norm
    half_beta, gamma = 0.25 / (1 + np.exp(radius)), POLICY.lam * radius**2
    inverse, w, log_det, earned = np.eye(len(truth)) / POLICY.lam, np.zeros(len(truth)), 0.0, 0.0
    for _ in range(ROUNDS):
        arm = np.argmax(arms @ w + np.sqrt(gamma * np.einsum("ij,ij->i", arms @ inverse, arms)))
        x, reward = arms[arm], random.random() < expit(values[arm])
        direction = inverse @ x
        growth = 1 + half_beta * x @ direction
        inverse -= np.outer(direction, half_beta / growth * direction)
        w = w + (reward - expit(x @ w)) / growth * direction
        if true_projection and np.linalg.norm(w) > radius:
            w = project(inverse, w, radius)
        log_det += np.log(growth)
        gamma, earned = POLICY.eta * log_det, earned + values[arm]
    return ROUNDS * values.max() - earned


def ours(arms: np.ndarray, truth: np.ndarray) -> float:
    return onebit.simulate(onebit.envs.Logistic(arms, truth), POLICY, rounds=ROUNDS).regret


if __name__ == "__main__":
    print(__doc__)
    small, large = problem(1000, 100), problem(1000, 200)
    ours(*problem(2, 2))  # Compiles.
    compiled, doubled, *loops = fastest(
        lambda: timed(lambda: ours(*small)),
        lambda: timed(lambda: ours(*large)),
        lambda: timed(lambda: numpy_loop(*small, true_projection=True)),
        lambda: timed(lambda: numpy_loop(*small, true_projection=False)),
    )
    for what, loop in zip(("The loop", "The loop, spared its projection"), loops, strict=True):
        detail = "; ".join(
            f"{name} {1e6 * run.seconds / ROUNDS:.0f} us a round, regret {run.error_rate:.0f}"
            for name, run in (("onebit", compiled), ("NumPy", loop))
        )
        at_least(what, loop.seconds / compiled.seconds, 10, "x", detail)
    growth = "A cost of N d + d^2 would grow 2.2 times, and one of N d^2 would grow 4 times."
    at_most("Time with twice the features", doubled.seconds / compiled.seconds, 3, "x", growth)
