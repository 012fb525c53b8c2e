import math

import numpy as np
import pytest
import torch
from scipy import linalg, optimize, stats
from sklearn.linear_model import LogisticRegression

from alframe.core import Loop, Sphere, Task
from alframe.errors import InputError
from alframe.estimators import SphereError
from alframe.learners.online import latest_weights
from alframe.oracles import LogisticOracle
from alframe.stats.sphere import bayes_error, cramer_rao_limit, excess_error
from alframe.strategies import BoundaryRefit, BoundarySGD, Random


def start(strategy, dim=10, norm=20, replicates=None, radius=1.0):
    weights = norm / radius * torch.eye(dim, dtype=torch.float64)[0]
    loop = Loop(Task(Sphere(dim, radius)), strategy, SphereError(weights), replicates=replicates)
    return loop, LogisticOracle(weights)


def excess(strategy, dim, norm, budget, replicates):
    """The mean excess error, and its standard error."""
    loop, oracle = start(strategy, dim, norm, replicates)
    errors = (loop.run(oracle, budget).value - bayes_error(dim, norm)).numpy()
    return errors.mean(), stats.sem(errors)


def nearest_allowed(point, centre, cone):
    """The projection, by a search over the angle in the plane of the two vectors."""
    reach = np.linalg.norm(centre)
    across = point - point @ centre / reach**2 * centre

    def best_at(angle):
        ray = math.cos(angle) * centre / reach + math.sin(angle) * across / np.linalg.norm(across)
        return np.clip(point @ ray, 0, reach) * ray

    def distance(angle):
        return np.linalg.norm(best_at(angle) - point)

    return best_at(optimize.fminbound(distance, 0, cone, xtol=1e-12))


@pytest.mark.parametrize(("convexity", "cone"), [(12, math.pi / 4), (6, 0.2), (12, "theory")])
def test_boundary_sgd_takes_the_steps_printed_in_the_paper(convexity, cone):
    dim, radius, half = 5, 2.0, 60
    loop, oracle = start(BoundarySGD(2 * half, convexity, cone), dim, 4, radius=radius)
    estimate = loop.run(oracle, 2 * half)
    points, signs = loop.history.points.numpy(), 2 * loop.history.labels.numpy() - 1
    fit = LogisticRegression(C=1e12, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    weights = centre = 2 / 3 * fit.fit(points[:half], signs[:half]).coef_[0]
    if cone == "theory":
        cone = min(math.pi / 2, 2 / (3 * np.linalg.norm(centre) * radius)) / 2
    strength = radius**2 / (convexity * (dim - 1))
    for turn, (point, sign) in enumerate(zip(points[half:], signs[half:], strict=True), 1):
        assert point @ weights == pytest.approx(0, abs=1e-4)
        weights = nearest_allowed(weights + sign * point / 2 / (strength * turn), centre, cone)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), radius)
    np.testing.assert_allclose(latest_weights(loop.history), weights, atol=1e-4)
    angle = math.acos(weights[0] / np.linalg.norm(weights))
    assert estimate.value == pytest.approx(bayes_error(dim, 4) + float(excess_error(angle, dim, 4)), rel=1e-4)


def test_random_sampling_has_the_excess_error_of_asymptotic_theory():
    dim, norm, budget = 5, 8, 1500
    first = stats.beta((dim - 1) / 2, (dim - 1) / 2, loc=-1, scale=2)
    information = first.expect(lambda x: stats.logistic.pdf(norm * x) * (1 - x**2) / (dim - 1))
    # The limit is the same expression with the information of a point on the boundary.
    expected = cramer_rao_limit(dim, norm, budget) / (4 * (dim - 1)) / information
    mean, error = excess(Random(), dim, norm, budget, 400)
    assert abs(mean - expected) < 3.5 * error


def test_boundary_refit_is_within_half_again_of_the_limit_and_beats_both_of_the_papers_methods():
    mean, error = excess(BoundaryRefit(), 10, 20, 1000, 100)
    limit = cramer_rao_limit(10, 20, 1000)
    assert limit - 3 * error < mean < 1.5 * limit - 3 * error
    for other in (Random(), BoundarySGD(1000)):
        assert excess(other, 10, 20, 1000, 30)[0] > 3 * mean


@pytest.mark.parametrize(("dim", "norm", "budget"), [(2, 10, 200), (4, 300, 500), (16, 60, 800)])
def test_boundary_refit_is_near_the_limit_elsewhere_too(dim, norm, budget):
    mean, error = excess(BoundaryRefit(), dim, norm, budget, 1000 // dim)
    assert mean + 2 * error < 1.5 * cramer_rao_limit(dim, norm, budget)


@pytest.mark.parametrize(
    ("strategy", "sizes"),
    [
        (BoundaryRefit(), [4, *[1] * 16, 2, 2, 2, 2, 2, 3, 3]),
        (BoundaryRefit(1), [4, *[1] * 32]),
        (BoundaryRefit(10, initial=6), [6, 10, 10, 10]),
        (BoundaryRefit(36), [36]),
    ],
)
def test_batches_run_from_one_label_to_the_whole_budget(strategy, sizes):
    loop, oracle = start(strategy, dim=4)
    loop.run(oracle, 36)
    assert [len(query) for query in loop.history.queries] == sizes


def test_a_batch_lies_on_one_boundary_near_the_true_one():
    loop, oracle = start(BoundaryRefit(50), dim=4, radius=3.0)
    loop.run(oracle, 300)
    batch = loop.history.queries[-1].points.numpy()
    (normal,) = linalg.null_space(batch, rcond=1e-10).T
    assert abs(normal[0]) > 0.99
    np.testing.assert_allclose(np.linalg.norm(batch, axis=1), 3)


@pytest.mark.parametrize("strategy", [BoundarySGD(60), BoundaryRefit()])
def test_only_the_product_of_norm_and_radius_matters(strategy):
    runs = [start(strategy, dim=3, norm=4, radius=radius) for radius in (1.0, 1000.0)]
    small, large = (loop.run(oracle, 60).value for loop, oracle in runs)
    assert small == pytest.approx(large)


@pytest.mark.parametrize("strategy", [BoundarySGD(40), BoundaryRefit(7)])
@pytest.mark.parametrize("replicates", [None, 3])
def test_a_run_that_is_cut_up_equals_an_unbroken_one(strategy, replicates):
    (whole, oracle), (cut, other) = (start(strategy, dim=4, replicates=replicates) for _ in range(2))
    whole.run(oracle, 40)
    cut.run(other, 13, batch_size=2)
    cut.run(other, 40, batch_size=3)
    assert torch.equal(whole.history.points, cut.history.points)


@pytest.mark.parametrize("strategy", [Random(), BoundarySGD(2), BoundarySGD(30), BoundaryRefit(initial=1)])
@pytest.mark.parametrize("norm", [0, 1e9])
def test_the_error_is_finite_from_the_first_label_with_pure_noise_or_none(strategy, norm):
    loop, oracle = start(strategy, dim=3, norm=norm, replicates=20)
    for budget in (1, 2, 30):
        errors = loop.run(oracle, budget).value
        assert ((errors >= 0) & (errors <= 1)).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BoundarySGD(1), "budget"),
        (lambda: BoundarySGD(10, convexity=0), "convexity"),
        (lambda: BoundarySGD(10, cone=2), "cone"),
        (lambda: BoundarySGD(10, cone="wide"), "cone"),
        (lambda: BoundaryRefit(0), "batch_size"),
        (lambda: BoundaryRefit(initial=2.5), "initial"),
    ],
)
def test_an_impossible_constant_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
