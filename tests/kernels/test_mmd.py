import math

import pytest

from alframe import InputError, herd, mmd


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "polynomial"])
@pytest.mark.parametrize("rows", [[7], [3, 3, 500, 12], list(range(300))])
def test_it_matches_the_definition(kernel, rows, cube, brute_force):
    features = cube(600, 5)
    expected = brute_force(features, 0.8, kernel).mmd(rows)
    assert mmd(features, rows, 0.8, kernel=kernel) == pytest.approx(expected, rel=1e-6)


def test_one_of_two_points_has_a_closed_form():
    assert mmd([0.0, 2.0], [0], 1.0) == pytest.approx(math.sqrt((1 - math.exp(-2)) / 2))


def test_the_whole_pool_has_none(cube):
    assert mmd(cube(300, 3), range(300)) < 1e-7


def test_the_linear_kernel_gives_the_distance_between_means_far_from_the_origin(cube):
    features = cube(500, 3).double() + 1e8
    expected = (features[:50].mean(0) - features.mean(0)).norm()
    assert mmd(features, range(50), kernel="linear") == pytest.approx(float(expected), rel=1e-4)


def test_herding_is_far_closer_than_random_rows(cube, brute_force):
    features = cube(1000, 5)
    # The expected square for k random rows, from the variance of a mean without replacement.
    random = math.sqrt((1 - brute_force(features, 1.0).mean.mean()) * (1000 - 100) / (999 * 100))
    assert mmd(features, herd(features, 100, 1.0), 1.0) < random / 4


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "at least one"),
        ([0.5], "whole"),
        ([True], "whole"),
        ([[0]], "list"),
        ([3], "row 3"),
        ([-1], "-1"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(InputError, match=message):
        mmd([0.0, 1.0, 3.0], rows)
