"""The Herding strategy and the KernelQuadrature estimator."""

import math

import numpy as np
import pytest
import torch

from alframe import InputError, Loop, Pool, Task, herd
from alframe.estimators import KernelQuadrature, SampleMean
from alframe.metrics import get_metric
from alframe.oracles import StoredLabels
from alframe.strategies import Herding, Importance, Random


def mean_of_labels(features):
    """A task whose losses are its labels: the absolute error of a model that always says zero."""
    return Task(Pool(predictions=torch.zeros(len(features)), features=features), get_metric("mae"))


def norm(features):
    return features.double().norm(dim=1) / math.sqrt(features.shape[1])


def errors(features, losses, budget, *estimators):
    """Of a random sample's mean, as a root mean square, and of each estimator on herding's picks."""
    task = mean_of_labels(features)
    loop = Loop(task, Herding(), SampleMean())
    loop.run(StoredLabels(losses), budget)
    random = math.sqrt(losses.var() * (1 / budget - 1 / len(losses)))
    return [random, *(part.estimate(task, loop.history).value - float(losses.mean()) for part in estimators)]


def rms(table):
    return np.sqrt(np.square(table).mean(0))


def test_five_rounds_of_two_cover_ten_rows(cube, brute_force):
    features = cube(10, 2)
    loop = Loop(mean_of_labels(features), Herding(bandwidth=0.5), SampleMean())
    loop.run(StoredLabels(norm(features)), 10, batch_size=2)
    assert len(loop.history.queries) == 5
    assert loop.history.rows.tolist() == brute_force(features, 0.5).herd(10)


def test_the_strategy_passes_on_the_options_of_herd(cube):
    features = cube(200, 4).cumsum(1)
    options = {"kernel": "polynomial", "bandwidth": 3.0, "degree": 4, "whiten": True}
    query = Loop(mean_of_labels(features), Herding(**options), SampleMean()).ask(20)
    assert torch.equal(query.rows, herd(features, 20, **options))


def test_stopping_at_ten_and_resuming_to_twenty_is_one_unbroken_run(cube):
    task = mean_of_labels(cube(20, 3).repeat(5, 1))  # every pick is a tie
    unbroken, stopped, resumed = (Loop(task, Herding(), SampleMean(), seed=3) for _ in range(3))
    resumed.restore(stopped.ask(10))
    rest = resumed.ask(10).rows
    assert torch.equal(resumed.history.rows, unbroken.ask(20).rows)
    assert torch.equal(stopped.ask(10).rows, rest)  # the shared state was not written to


def test_the_oracle_is_never_asked_twice_for_a_row_nor_past_the_budget():
    task = mean_of_labels(torch.tensor([0.0, 1.0]).repeat(5))
    for seed in range(1000):
        rows = Loop(task, Herding(), SampleMean(), seed).ask(6).rows
        assert len(rows) == len(rows.unique()) == 6


def test_equal_probabilities_spread_the_picks_over_a_sorted_pool():
    rows = Loop(Task(Pool(probs=torch.full((1000, 2), 0.5))), Herding(), SampleMean()).ask(100).rows
    assert abs((rows < 500).sum() - 50) <= 4 * 5  # four standard errors


@pytest.mark.parametrize(
    ("outputs", "metric"),
    [
        (lambda group: {"probs": torch.eye(2)[group]}, "error"),
        (lambda group: {"predictions": group}, "error"),
        (lambda group: {"predictions": 0 * group, "confidence": 0.5 + group / 2}, "error"),
        (lambda group: {"predictions": group * 1e6}, "mae"),
        (lambda group: {"predictions": group * 0.0, "uncertainty": group * 1e-6}, "mae"),
    ],
)
def test_without_features_the_models_outputs_are_herded(outputs, metric):
    group = (torch.arange(1000) < 300).long()
    loop = Loop(Task(Pool(**outputs(group)), get_metric(metric)), Herding(), SampleMean())
    assert group[loop.ask(100).rows].cumsum(0)[9::10].tolist() == list(range(3, 31, 3))


@pytest.mark.parametrize("estimator", [SampleMean(), KernelQuadrature()])
def test_there_is_no_interval_and_the_result_says_so(estimator, cube):
    features = cube(50, 2)
    result = Loop(mean_of_labels(features), Herding(), estimator).run(StoredLabels(norm(features)), 10)
    assert math.isnan(result.low)
    assert math.isnan(result.high)
    assert "no interval" in result.assumes.lower()


@pytest.mark.parametrize(("columns", "gain"), [(2, 10), (10, 2)])
def test_herding_beats_random_and_quadrature_beats_the_mean_on_the_norm_loss(columns, gain, cube):
    pools = (cube(2000, columns, seed) for seed in range(40))
    random, mean, quadrature = rms([errors(x, norm(x), 100, SampleMean(), KernelQuadrature()) for x in pools])
    assert mean < random / 3
    assert quadrature < mean / gain


def test_the_inferred_ridge_keeps_quadrature_near_the_mean_on_a_noisy_loss(cube):
    estimators = SampleMean(), KernelQuadrature(), KernelQuadrature(ridge=1e-6)
    pools = (cube(1000, 6, seed) for seed in range(40))
    _, mean, inferred, fixed = rms(
        [errors(x[:, 1:], (x[:, 0] < 0.2).double(), 100, *estimators) for x in pools]
    )
    assert inferred < 1.1 * mean
    assert fixed > 1.5 * mean


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial"])
def test_the_weights_solve_the_constrained_system(kernel, cube, brute_force):
    features = cube(200, 3)
    loop = Loop(mean_of_labels(features), Random(), KernelQuadrature(kernel, 0.7, ridge=0.01))
    value = loop.run(StoredLabels(norm(features)), 15).value
    rows, reference = loop.history.rows.numpy(), brute_force(features, 0.7, kernel)
    matrix = reference.matrix[np.ix_(rows, rows)]
    matrix += 0.01 * matrix.diagonal().mean() * np.eye(15)
    system = np.block([[matrix, np.ones((15, 1))], [np.ones(15), 0]])
    weights = np.linalg.solve(system, [*reference.mean[rows], 1])[:15]
    assert value == pytest.approx(weights @ norm(features).numpy()[rows], rel=1e-9)


@pytest.mark.parametrize(("kernel", "power"), [("linear", 1), ("polynomial", 3)])
def test_a_loss_in_the_kernels_span_is_integrated_exactly(kernel, power, cube):
    features = cube(300, 2)
    losses = (1 + features.double().sum(1)) ** power
    result = Loop(mean_of_labels(features), Random(), KernelQuadrature(kernel)).run(StoredLabels(losses), 30)
    assert result.value == pytest.approx(float(losses.mean()), rel=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "polynomial"])
@pytest.mark.parametrize("budget", [1, 2, 9])
def test_equal_rows_or_equal_losses_give_the_plain_mean(kernel, budget, cube):
    for features, losses in [(torch.ones(20, 2), torch.arange(20.0)), (cube(20, 2), torch.ones(20))]:
        loop = Loop(mean_of_labels(features), Herding(), KernelQuadrature(kernel))
        value = loop.run(StoredLabels(losses), budget).value
        assert value == pytest.approx(float(losses[loop.history.rows].mean()), abs=1e-4)


def test_with_every_row_labelled_the_interval_is_the_truth(cube):
    features = cube(12, 2)
    result = Loop(mean_of_labels(features), Herding(), KernelQuadrature()).run(
        StoredLabels(norm(features)), 12
    )
    assert result.low == result.high == result.value == pytest.approx(float(norm(features).mean()))


def test_quadrature_refuses_what_it_cannot_estimate():
    pool = Pool(probs=[0.2, 0.7, 0.9])
    with pytest.raises(InputError, match="not a mean of per-row losses"):
        Loop(Task(pool, get_metric("f1")), Herding(), KernelQuadrature())
    with pytest.raises(InputError, match="use estimator 'lure'"):
        Loop(Task(pool), Importance(), KernelQuadrature())
    with pytest.raises(InputError, match="ridge must be a positive number"):
        KernelQuadrature(ridge=0)
