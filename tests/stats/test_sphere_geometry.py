import math

import numpy as np
import pytest
import torch
from scipy import integrate, optimize, special, stats

from alframe.core import Sphere
from alframe.randomness import make_generator
from alframe.stats.sphere import (
    angle_between,
    bayes_error,
    cramer_rao_limit,
    excess_error,
    onto_boundary,
    project,
)


def error_by_latitude(angle, dim, norm):
    """The error as a one-dimensional integral over x[0], along the true weights: another route entirely."""

    def integrand(first):
        # The classifier says 0 where first * cos(angle) + sqrt(1 - first^2) * other * sin(angle) < 0.
        edge = -first / math.sqrt(1 - first**2) / math.tan(angle) if angle else -1.0
        says_zero = special.betainc(dim / 2 - 1, dim / 2 - 1, np.clip((1 + edge) / 2, 0, 1))
        chance = special.expit(norm * first)
        density = (1 - first**2) ** ((dim - 3) / 2) / special.beta(0.5, (dim - 1) / 2)
        return 2 * density * (says_zero * chance + (1 - says_zero) * (1 - chance))

    bends = [place for place in (math.sin(angle), 1 / norm, 20 / norm) if 0 < place < 1]
    return integrate.quad(integrand, 0, 1, points=bends, epsabs=1e-13, epsrel=1e-12, limit=200)[0]


@pytest.mark.parametrize(("dim", "norm"), [(10, 20), (10, 5), (10, 100), (3, 2), (5, 2000), (300, 50)])
def test_the_exact_errors_match_adaptive_quadrature_to_six_digits(dim, norm):
    bayes = error_by_latitude(0, dim, norm)
    assert bayes_error(dim, norm) == pytest.approx(bayes, rel=1e-6)
    for angle in (0.01, 0.1, 0.5, 1.5, 2.5):
        expected = error_by_latitude(angle, dim, norm) - bayes
        assert float(excess_error(angle, dim, norm)) == pytest.approx(expected, rel=1e-6)


def test_the_error_on_a_circle_matches_a_fine_grid():
    places = (np.arange(200_000) + 0.5) * 2 * math.pi / 200_000
    chance = special.expit(7 * np.cos(places))
    expected = np.where(np.cos(places - 0.1 * math.pi) > 0, 1 - chance, chance).mean()
    assert bayes_error(2, 7) + float(excess_error(0.1 * math.pi, 2, 7)) == pytest.approx(expected, rel=1e-6)


def test_the_limit_is_the_excess_error_at_the_inverse_fisher_information():
    dim, norm, labels = 6, 30, 10**7
    variance = 1 / (labels * norm**2 / 4 / (dim - 1))
    angle = math.sqrt((dim - 1) * variance)
    expected = error_by_latitude(angle, dim, norm) - error_by_latitude(0, dim, norm)
    assert cramer_rao_limit(dim, norm, labels) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("angle", [1e-12, 0.3, 2.0, math.pi])
def test_angles_keep_their_precision(angle):
    first, second = torch.tensor([[3.0, 0.0], [math.cos(angle), math.sin(angle)]], dtype=torch.float64)
    assert float(angle_between(first, second)) == pytest.approx(angle, rel=1e-12, abs=0)


def test_points_on_a_boundary_are_uniform_there():
    weights = torch.tensor([1.0, 1.0, 0.0, 0.0], dtype=torch.float64)
    points = onto_boundary(Sphere(4).sample((3000,), make_generator(0)), weights, 2.0)
    assert (points @ weights).abs().max() < 1e-12
    np.testing.assert_allclose(points.norm(dim=1), 2)
    # Archimedes: on a sphere in three dimensions, each coordinate is uniform.
    assert stats.kstest(points[:, 3], stats.uniform(-2, 4).cdf).pvalue > 0.001


@pytest.mark.parametrize("half_angle", [0.05, math.pi / 4, math.pi / 2])
def test_the_projection_agrees_with_a_general_solver(half_angle):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(40, 4))
    points = centres * rng.uniform(-1, 2, (40, 1)) + rng.normal(size=(40, 4)) * rng.uniform(0, 1, (40, 1))
    found = project(torch.tensor(points), torch.tensor(centres), torch.tensor([half_angle]).double()).numpy()
    for point, centre, ours in zip(points, centres, found, strict=True):

        def slack(w, centre=centre):
            reach, length = np.linalg.norm(centre), np.linalg.norm(w)
            return np.array([reach - length, w @ centre / reach - length * math.cos(half_angle)])

        solved = optimize.minimize(
            lambda w, point=point: (w - point) @ (w - point),
            centre / 2,
            method="SLSQP",
            constraints={"type": "ineq", "fun": slack},
            options={"ftol": 1e-13, "maxiter": 300},
        )
        assert slack(ours).min() > -1e-6
        np.testing.assert_allclose(ours, solved.x, atol=1e-4)


def test_the_projection_is_finite_on_the_axis_and_at_the_tip():
    centre = torch.tensor([2.0, 0.0], dtype=torch.float64)
    found = project(torch.tensor([[5.0], [0.5], [0.0], [-1.0]]) * centre, centre, centre.new_tensor([0.5]))
    np.testing.assert_allclose(found, [[2, 0], [1, 0], [0, 0], [0, 0]], atol=1e-15)
