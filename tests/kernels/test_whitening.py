import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm

from alframe import herd, mmd
from alframe.kernels.features import whiten


def affine_image(features, width, seed):
    """An injective affine map into `width` columns, each in a unit of its own."""
    generator = torch.Generator().manual_seed(seed)
    matrix = torch.randn(features.shape[1] + 1, width, generator=generator, dtype=features.dtype)
    return (features @ matrix[1:] + 3 * matrix[0]) * torch.logspace(-6, 6, width, dtype=features.dtype)


def test_whitened_picks_are_those_of_the_mahalanobis_distance(cube, brute_force):
    x = (cube(300, 4, dtype=torch.float64) ** 2).cumsum(1).numpy()
    white = (x - x.mean(0)) @ np.linalg.inv(sqrtm(np.cov(x.T, bias=True)))
    assert herd(x, 40, 2.0, whiten=True).tolist() == brute_force(white, 2.0).herd(40)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial"])
@pytest.mark.parametrize("width", [6, 15])
@pytest.mark.parametrize("seed", range(3))
def test_an_affine_map_changes_no_pick(kernel, width, seed, cube):
    features = cube(500, 6, seed, torch.float64)
    image = affine_image(features, width, seed)
    picks = herd(features, 50, kernel=kernel, whiten=True)
    assert torch.equal(herd(image, 50, kernel=kernel, whiten=True), picks)
    assert not torch.equal(herd(image, 50, kernel=kernel), herd(features, 50, kernel=kernel))
    expected = mmd(features, picks, kernel=kernel, whiten=True)
    assert mmd(image, picks, kernel=kernel, whiten=True) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("width", [9, 30, 700])
def test_float32_rounding_is_not_taken_for_a_direction(width, cube):
    features = cube(400, 8)
    image = affine_image(features, width, 0)
    assert whiten(image).shape == (400, 8)
    assert torch.equal(herd(image, 20, whiten=True), herd(features, 20, whiten=True))


def test_constant_copied_and_one_hot_columns_change_no_pick(cube):
    one_hot = torch.eye(3)[torch.arange(300) % 3]
    features = torch.cat([cube(300, 3), one_hot[:, 1:]], dim=1)
    padded = torch.cat([features, one_hot, torch.zeros(300, 1), torch.full((300, 1), 0.1)], dim=1)
    assert torch.equal(herd(padded, 40, whiten=True), herd(features, 40, whiten=True))


def test_repeated_rows_stay_equal():
    points = torch.tensor([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]], dtype=torch.float64)
    features = points.repeat_interleave(torch.tensor([190, 8, 5]), dim=0)
    expected = mmd(features, [0], whiten=True)
    for seed in range(5):
        assert mmd(affine_image(features, 37, seed), [0], whiten=True) == pytest.approx(expected)


def test_a_pool_of_several_blocks_gets_the_identity_covariance(cube):
    white = whiten(affine_image(cube(30_000, 20, dtype=torch.float64), 40, 0))
    torch.testing.assert_close(white.T @ white / len(white), torch.eye(20, dtype=torch.float64))
    assert white.mean(0).abs().max() < 1e-9


def test_more_columns_than_rows(cube):
    assert whiten(cube(20, 50)).shape == (20, 19)
    assert len(herd(cube(20, 50), 10, whiten=True).unique()) == 10
