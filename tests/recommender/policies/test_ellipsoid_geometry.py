"""The eigensolver, the projection and the trust-region solver, against LAPACK and SciPy."""

import numpy as np
import pytest
from ellipsoid_twins import farthest_direction, nearest_in_ball
from scipy.optimize import minimize

from onebit.engine.compiler import entry
from onebit.recommender.policies.ellipsoids.projection import WORK_VECTORS, project
from onebit.recommender.policies.ellipsoids.spectrum import decompose
from onebit.recommender.policies.ellipsoids.trust_region import best_direction


@entry
def solve_all(inverse, centre, gamma, radius, nearest, best, values, basis, work):
    project(inverse, nearest, radius, basis, work)
    best_direction(inverse, centre, gamma, best, basis, work)
    decompose(inverse, values, basis, work[0], work[1])


def solved(inverse, centre, gamma=1.0, radius=1.0):
    """The scratch is too large and full of NaN, neither of which may matter."""
    d = len(centre)
    nearest, best, values = centre.copy(), np.empty(d), np.empty(d)
    basis, work = np.full((d + 2, d + 2), np.nan), np.full((WORK_VECTORS, d + 2), np.nan)
    solve_all(inverse, centre, gamma, radius, nearest, best, values, basis, work)
    return nearest, best, values, basis[:d, :d]


def matrices():
    random = np.random.default_rng(0)
    for d in (1, 2, 3, 10, 40):
        for rows, spread in ((0, 1), (1, 1), (d // 2, 3), (5 * d, 1), (5 * d, 1e3)):
            x = random.normal(size=(rows, d)) * np.geomspace(1, spread, d) @ rotation(random, d)
            inverse = np.linalg.inv(np.eye(d) + x.T @ x)
            yield (inverse + inverse.T) / 2, random


def rotation(random, d):
    return np.linalg.qr(random.normal(size=(d, d)))[0]


def index(x, inverse, centre, gamma):
    return x @ centre + np.sqrt(gamma * np.sum(x @ inverse * x, axis=-1))


@pytest.mark.parametrize("scale", [1.0, 1e-200, 1e200])
def test_the_eigensolver_agrees_with_lapack(scale):
    for inverse, _ in matrices():
        _, _, values, vectors = solved(inverse * scale, np.zeros(len(inverse)))
        np.testing.assert_allclose(np.sort(values / scale), np.linalg.eigvalsh(inverse), atol=1e-13)
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(inverse)), atol=1e-13)
        np.testing.assert_allclose(vectors.T * (values / scale) @ vectors, inverse, atol=1e-13)


@pytest.mark.parametrize("distance", [0.0, 1.9, 2 + 1e-9, 2.01, 5.0, 1e4])
def test_the_projection_agrees_with_its_twin(distance):
    for inverse, random in matrices():
        v = distance * rotation(random, len(inverse))[0]
        u = solved(inverse, v, radius=2.0)[0]
        np.testing.assert_allclose(u, nearest_in_ball(np.linalg.inv(inverse), v, 2.0), atol=1e-6)
        assert np.linalg.norm(u) <= 2 + 1e-14


def test_the_projection_is_a_constrained_solver_s_and_no_rescaling():
    z, v = np.array([[9.0, 2, 0], [2, 3, 1], [0, 1, 1]]), np.array([1.0, -2, 2])
    u = solved(np.linalg.inv(z), v)[0]
    inside = {"type": "ineq", "fun": lambda u: 1 - u @ u}
    general = minimize(lambda u: (u - v) @ z @ (u - v), np.zeros(3), constraints=inside, tol=1e-12).x
    np.testing.assert_allclose(u, general, atol=1e-5)
    mu = u @ z @ (v - u)
    assert mu > 0
    np.testing.assert_allclose(z @ (v - u), mu * u, atol=1e-11)
    assert np.linalg.norm(u - v / 3) > 0.1


@pytest.mark.parametrize("along_longest_axis", [1.0, 1e-6, 1e-14, 0.0])
@pytest.mark.parametrize("gamma", [0.0, 1e-3, 1.0, 1e3])
def test_no_unit_vector_has_a_higher_index(gamma, along_longest_axis):
    for inverse, random in matrices():
        values, vectors = np.linalg.eigh(inverse)
        c = random.normal(size=len(values)) * np.where(values > values[-1] - 1e-9, along_longest_axis, 1)
        centre = vectors @ c
        best = solved(inverse, centre, gamma)[1]
        rivals = np.vstack(
            [
                random.normal(size=(300, len(c))),
                best + 1e-3 * random.normal(size=(100, len(c))),
                farthest_direction(np.linalg.inv(inverse), centre, gamma),
            ]
        )
        rivals /= np.linalg.norm(rivals, axis=1, keepdims=True)
        assert np.linalg.norm(best) == pytest.approx(1)
        assert index(rivals, inverse, centre, gamma).max() <= index(best, inverse, centre, gamma) + 1e-10


def test_the_hard_case_by_hand():
    # The ellipse x^2 + 4 (y - 0.3)^2 = 1 is farthest from 0 where y = 0.4.
    best = solved(np.diag([1, 0.25]), np.array([0, 0.3]))[1]
    farthest = np.array([np.sqrt(0.96), 0.4])
    np.testing.assert_allclose(np.abs(best), farthest / np.linalg.norm(farthest))
