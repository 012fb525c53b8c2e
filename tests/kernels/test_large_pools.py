import pytest
import torch

from alframe import herd, mmd
from alframe.kernels.gram import Gram
from alframe.kernels.herding import EXACT_ROWS, advance
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean, mean_at, sampled_mean
from alframe.randomness import make_generator

LARGE = EXACT_ROWS + 1


def clusters(rows, columns):
    """Sorted by cluster, so that the first rows are no fair sample."""
    generator = torch.Generator().manual_seed(0)
    members = (20 * torch.linspace(0, 0.999, rows) ** 2).long()
    centres = torch.randn(20, columns, generator=generator)
    return centres[members] + torch.randn(rows, columns, generator=generator)


def test_the_mean_is_right_across_the_edges_of_tiles(cube):
    features, rows = cube(4500, 8), torch.tensor([0, 255, 256, 4095, 4096, 4351, 4352, 4499])
    expected = (-(features[rows, None].double() - features).square().sum(2) / 2).exp().mean(1)
    mean = exact_mean(Gram(features, Kernel(bandwidth=1.0)))
    torch.testing.assert_close(mean[rows], expected, rtol=1e-6, atol=0)


def test_no_tensor_approaches_the_gram_matrix(cube, operations):
    with operations() as seen:
        herd(cube(6000, 8), 20)
    assert seen.largest <= 256 * 6000
    assert seen.products < 0.55 * 6000**2


def test_the_work_is_linear_past_the_stated_size(cube, operations):
    work = []
    for rows in (LARGE, 3 * LARGE):
        with operations() as seen:
            herd(cube(rows, 3), 20)
        work.append(seen.products)
    assert work[1] <= 3 * work[0]


def test_landmarks_remove_most_of_a_samples_error(cube, brute_force):
    features = cube(3000, 10)
    reference = brute_force(features, 1.3)
    error = sampled_mean(Gram(features, Kernel(bandwidth=1.3)), 1024).numpy() - reference.mean
    assert error.std() < (reference.matrix[:1024].mean(0) - reference.mean).std() / 50


def test_the_approximation_keeps_the_discrepancy_at_small_and_large_budgets():
    features = clusters(LARGE, 32)
    exact, approximate = (herd(features, 1000, 10.0, exact=choice) for choice in (True, False))
    assert not torch.equal(exact, approximate)
    for k in (100, 1000):
        assert mmd(features, approximate[:k], 10.0) < 1.2 * mmd(features, exact[:k], 10.0)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_heavy_tails_do_not_double_the_memory_of_a_large_pool(kernel):
    features, rows = clusters(LARGE, 8).exp(), torch.arange(0, LARGE, 40)
    rough, double = (Gram(features, Kernel(kernel, 20.0), precision=way) for way in ("rough", "double"))
    assert Gram(features, Kernel(kernel, 20.0)).factor.dtype == torch.float64
    assert rough.factor.dtype == torch.float32
    torch.testing.assert_close(mean_at(rough, rows), mean_at(double, rows), rtol=0, atol=1e-5)


def test_the_exact_mean_can_be_forced(cube, operations):
    with operations() as seen:
        herd(cube(LARGE, 3), 1, exact=True)
    assert seen.products > LARGE**2 / 2


def test_the_linear_kernel_is_exact_at_any_size(cube):
    x, expected = cube(LARGE, 50, dtype=torch.float64), []
    for t in range(20):
        score = x @ (x.mean(0) - x[expected].sum(0) / (t + 1))
        score[expected] = -torch.inf
        expected.append(int(score.argmax()))
    assert herd(x, 20, kernel="linear").tolist() == expected


@pytest.mark.parametrize("first", [100, 256])
def test_a_resumed_run_refines_its_mean_where_an_unbroken_one_does(first):
    features = clusters(LARGE, 8)
    start, state = advance(features, Kernel(), first, {}, make_generator(0))
    rest, _ = advance(features, Kernel(), 300 - first, state, make_generator(1))
    assert torch.equal(torch.cat([start, rest]), herd(features, 300))


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial"])
def test_a_large_pool_of_equal_rows(kernel):
    assert len(herd(torch.zeros(LARGE, 2), 10, kernel=kernel, degree=9).unique()) == 10
