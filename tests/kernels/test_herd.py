import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import pdist
from scipy.stats import chisquare

from alframe import InputError, herd

KERNELS = ["rbf", "laplacian", "linear", "polynomial"]


def test_three_points_worked_out_by_hand():
    # With k = exp(-|x - y|), 3 mu is 1.418, 1.503 and 1.185, so row 1 is first. Then row 0 scores
    # 0.473 - 0.368 / 2 = 0.289, and row 2 scores 0.395 - 0.135 / 2 = 0.327.
    assert herd([0, 1, 3], 3, 1, kernel="laplacian").tolist() == [1, 2, 0]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(100, 2), (1025, 3), (1600, 40), (257, 300)])
def test_picks_match_brute_force(kernel, dtype, shape, cube, brute_force):
    features, bandwidth = cube(*shape, dtype=dtype), math.sqrt(shape[1] / 6)
    picks = herd(features, 60, bandwidth, kernel=kernel)
    assert picks.dtype == torch.int64
    assert picks.tolist() == brute_force(features, bandwidth, kernel).herd(60)


@pytest.mark.parametrize("degree", [1, 2, 4, 7])
def test_every_degree_matches_brute_force(degree, cube, brute_force):
    features = cube(1200, 2) - 0.3
    expected = brute_force(features, 0.7, "polynomial", degree).herd(30)
    assert herd(features, 30, 0.7, kernel="polynomial", degree=degree).tolist() == expected


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("offset", [1e3, 1e5])
def test_float32_is_right_far_from_the_origin(kernel, offset, cube, brute_force):
    features = cube(1000, 40) + offset
    assert herd(features, 60, 2.5, kernel=kernel).tolist() == brute_force(features, 2.5, kernel).herd(60)


def test_float32_is_right_for_clusters_far_from_each_other(cube, brute_force):
    features = cube(1000, 40)
    features[:400] += 1e4
    assert herd(features, 60, 2.5).tolist() == brute_force(features, 2.5).herd(60)


def test_wild_rows_do_not_spoil_the_others(cube, brute_force):
    features = cube(200, 5)
    features[::50] = -1e15 * (1 + cube(4, 5, seed=1))
    assert herd(features, 15, 1.0).tolist() == brute_force(features, 1.0).herd(15)


def test_repeats_follow_the_papers_recursion(cube, brute_force):
    features = cube(12, 2)
    reference = brute_force(features, 0.5)
    w, expected = reference.mean, []
    for _ in range(40):
        expected.append(int(w.argmax()))
        w = w + reference.mean - reference.matrix[expected[-1]]
    assert herd(features, 40, 0.5, repeats=True).tolist() == expected


def test_the_default_bandwidth_is_the_median_distance(cube, brute_force):
    features = cube(202, 5)  # an odd number of pairs
    assert herd(features, 30).tolist() == brute_force(features, np.median(pdist(features))).herd(30)


@pytest.mark.parametrize(("dtype", "scale"), [(torch.float32, 2.0**100), (torch.float64, 2.0**900)])
def test_the_default_bandwidth_follows_the_units(dtype, scale, cube):
    features = cube(1000, 40, dtype=dtype)
    assert herd(features * scale, 30).tolist() == herd(features / scale, 30).tolist()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("values", [[0.0] * 10, [3.0] * 10, [0.0, 1.0] * 5])
def test_equal_rows_give_distinct_picks(kernel, whiten, values):
    features = torch.tensor(values)[:, None].expand(10, 3)
    assert len(herd(features, 6, kernel=kernel, whiten=whiten).unique()) == 6


def test_two_points_with_five_copies_each_are_picked_in_turn():
    features = torch.tensor([0.0, 1.0]).repeat_interleave(5)
    assert features[herd(features, 6)].view(3, 2).sum(1).tolist() == [1, 1, 1]


def test_a_rare_row_among_equal_ones_gets_its_share():
    features = torch.zeros(2000)
    features[:2] = 1
    assert features[herd(features, 1000)].sum() == 1


def test_ties_break_by_seeded_chance():
    first = torch.cat([herd(torch.ones(5, 2), 1, seed=seed) for seed in range(300)])
    assert chisquare(first.bincount(minlength=5)).pvalue > 0.001


@pytest.mark.parametrize("bandwidth", [1e-30, 1e30])
def test_extreme_bandwidths_still_give_distinct_picks(bandwidth, cube):
    assert len(herd(cube(1000, 40), 50, bandwidth).unique()) == 50


def test_none_one_and_all_rows_can_be_picked(cube):
    assert herd(cube(7, 2), 0).tolist() == []
    assert herd(cube(1, 2), 1).tolist() == [0]
    assert sorted(herd(cube(7, 2), 7).tolist()) == list(range(7))


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.tolist(),
        lambda x: x.astype(np.uint8),
        lambda x: x[:, ::-1],
        lambda x: x.reshape(-1, 2, 3),
        pd.DataFrame,
        lambda x: torch.tensor(x).bfloat16(),
        lambda x: torch.tensor(x).float().requires_grad_(),
    ],
)
def test_any_container_gives_the_same_picks(convert, brute_force):
    values = np.random.default_rng(0).integers(0, 256, (80, 6))
    assert herd(convert(values), 10, 200).tolist() == brute_force(values, 200).herd(10)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_features_and_the_global_seed_are_left_alone(kernel, whiten, dtype, cube):
    features, before = cube(300, 4, dtype=dtype), torch.get_rng_state()
    herd(features, 5, kernel=kernel, whiten=whiten)
    assert torch.equal(features, cube(300, 4, dtype=dtype))
    assert torch.equal(torch.get_rng_state(), before)


def test_autocast_does_not_lower_the_precision(cube):
    features = cube(1000, 40)
    with torch.autocast("cpu"):
        picks = herd(features, 60)
    assert torch.equal(picks, herd(features, 60))


def test_a_default_device_changes_nothing(cube):
    features = cube(100, 3)
    with torch.device("meta"):
        picks = herd(features, 5)
    assert torch.equal(picks, herd(features, 5))


def test_a_seed_gives_the_same_picks_in_another_process():
    code = "import alframe; print(alframe.herd([row % 3 for row in range(60)], 12, seed=7).tolist())"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    features = [row % 3 for row in range(60)]
    assert output.strip() == str(herd(features, 12, seed=7).tolist()) != str(herd(features, 12).tolist())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": [[0.0], [1.0], [math.nan]]}, "row 2 is NaN or infinite"),
        ({"features": [[0.0], [math.inf], [1.0]]}, "row 1 is NaN or infinite"),
        ({"features": []}, "at least one row"),
        ({"features": [[1.0], [1.0, 2.0]]}, "rectangular"),
        ({"features": ["cat", "dog"]}, "numbers"),
        ({"k": 4}, "4 distinct rows from 3"),
        ({"k": -1}, "k must be a whole number"),
        ({"k": 1.5}, "k must be a whole number"),
        ({"bandwidth": 0}, "bandwidth must be a positive number"),
        ({"bandwidth": math.nan}, "bandwidth must be a positive number"),
        ({"bandwidth": "median"}, "bandwidth must be a positive number"),
        ({"kernel": "gauss"}, "choose from rbf, laplacian, linear, polynomial"),
        ({"degree": 0}, "degree must be a whole number"),
        ({"kernel": "polynomial", "degree": 1000}, "overflows"),
        ({"bandwidth": 1e-200}, "overflows"),
        ({"seed": -1}, "seed must be a whole number"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        herd(**{"features": [0.0, 1.0, 3.0], "k": 2} | arguments)
