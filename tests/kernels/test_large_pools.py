import tracemalloc

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from alframe import InputError, Pool, herd
from alframe.kernels.gram import Gram
from alframe.kernels.herding import EXACT_ROWS, advance
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean, mean_at
from alframe.kernels.shortlist import estimated_mean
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


def test_past_the_stated_size_no_product_and_no_copy_grows_with_the_pool(cube, operations):
    work = []
    for rows in (100_000, 200_000):
        features = cube(rows, 64, dtype=torch.float16)
        with operations() as seen:
            herd(features, 20)
        work.append((seen.products, seen.allocated))
    assert work[0] == work[1]


def kernel_rows(features, rows, kernel, bandwidth):
    x = features.double().numpy()
    if kernel == "polynomial":
        return (1 + x[rows] @ x.T / bandwidth**2) ** 3
    distances = cdist(x[rows], x) / bandwidth
    return np.exp(-(distances**2) / 2 if kernel == "rbf" else -distances)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial"])
@pytest.mark.parametrize(("columns", "gain"), [(3, 10), (150, 2)], ids=["landmarks", "linear"])
def test_each_correction_removes_most_of_the_shortlists_error(kernel, columns, gain):
    features, order = clusters(6000, columns), torch.randperm(6000, generator=make_generator(0))
    bandwidth = 2 * columns**0.5
    table = kernel_rows(features, order[800:1000], kernel, bandwidth)
    found = estimated_mean(features, Kernel(kernel, bandwidth), order, 1000)[800:].numpy()
    assert (found - table.mean(1)).std() < (table[:, order[:1000]].mean(1) - table.mean(1)).std() / gain


def test_a_wild_row_outside_the_shortlist_moves_no_mean():
    features, order = clusters(6000, 150), torch.randperm(6000, generator=make_generator(0))
    before = estimated_mean(features, Kernel(bandwidth=24.0), order, 1000)
    features[order[-1]] = 1e15
    after = estimated_mean(features, Kernel(bandwidth=24.0), order, 1000)
    torch.testing.assert_close(after, before, rtol=0, atol=2 / 6000)  # one row's share, at most 1 a row


@pytest.fixture
def early_stages(monkeypatch):
    """A shortlist of 1,024 rows, which doubles after 64 and 128 picks, in pools of over 2,000."""
    monkeypatch.setattr("alframe.kernels.shortlist.FIRST_SIZE", 1024)
    monkeypatch.setattr("alframe.kernels.shortlist.ROWS_A_PICK", 16)
    monkeypatch.setattr("alframe.kernels.herding.EXACT_ROWS", 2000)


def test_the_discrepancy_stays_near_brute_forces_through_the_stages(early_stages, brute_force):
    features = clusters(4200, 32)
    reference, picks = brute_force(features, 10.0), herd(features, 200, 10.0)
    best = reference.herd(200)
    assert picks.tolist() != best == herd(features, 200, 10.0, exact=True).tolist()
    assert len(picks.unique()) == 200
    for k in (60, 120, 200):
        random = (1 - reference.mean.mean()) / k
        assert reference.mmd(picks[:k]) ** 2 < reference.mmd(best[:k]) ** 2 + 0.05 * random


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("first", [30, 64, 100])
def test_picks_nest_and_resume_across_the_stages(first, repeats, early_stages):
    features = clusters(4200, 8)
    start, state = advance(features, Kernel(), first, {}, make_generator(0), repeats=repeats)
    rest, _ = advance(features, Kernel(), 150 - first, state, make_generator(1), repeats=repeats)
    assert torch.equal(torch.cat([start, rest]), herd(features, 150, repeats=repeats))


def test_a_state_of_format_1_goes_on_among_all_rows(early_stages, brute_force):
    features = clusters(2500, 4)
    reference = brute_force(features, 3.0)
    expected = reference.herd(20)
    penalty = -reference.matrix[expected[:10]].sum(0)
    penalty[expected[:10]] = -np.inf
    state = {"order": np.arange(2500), "mean": reference.mean, "penalty": penalty, "picked": 10}
    state = {key: torch.as_tensor(value) for key, value in state.items()}
    assert advance(features, Kernel(bandwidth=3.0), 10, state, make_generator(0))[0].tolist() == expected[10:]


def test_whitened_picks_of_a_large_pool_ignore_an_affine_map(early_stages, cube):
    features = cube(3000, 4, dtype=torch.float64)
    mixed = features @ cube(4, 6, seed=1, dtype=torch.float64) - 40
    assert torch.equal(herd(mixed, 30, whiten=True), herd(features, 30, whiten=True))


@pytest.mark.parametrize(("dtype", "order"), [("float32", "C"), ("float16", "F"), ("uint8", "C")])
def test_a_read_only_memory_map_is_used_in_place(dtype, order, early_stages, tmp_path, recwarn):
    values = np.random.default_rng(0).integers(0, 256, (9000, 200)).astype(dtype, order)
    np.save(tmp_path / "features.npy", values)
    expected, mapped = herd(values.astype(np.float32, "C"), 20), np.load(tmp_path / "features.npy", "r")
    tracemalloc.start()  # which sees NumPy's copies
    picks, peak = herd(mapped, 20), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert torch.equal(picks, expected) and peak < values.nbytes / 2 and not recwarn
    if dtype == "float32":
        assert Pool(features=mapped).features.data_ptr() == mapped.ctypes.data


@pytest.mark.parametrize("bandwidth", [None, 1.0])
@pytest.mark.parametrize(("rows", "bad"), [(slice(LARGE - 1, None), np.nan), (slice(9, None), np.inf)])
def test_a_bad_row_of_a_large_pool_is_named(rows, bad, bandwidth, cube):
    features = cube(LARGE, 30)
    features[rows, 3] = bad
    with pytest.raises(InputError, match=f"row {rows.start} is NaN or infinite"):
        herd(features, 5, bandwidth)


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


def test_the_exact_linear_kernel_takes_any_size(cube):
    x, expected = cube(LARGE, 50, dtype=torch.float64), []
    for t in range(20):
        score = x @ (x.mean(0) - x[expected].sum(0) / (t + 1))
        score[expected] = -torch.inf
        expected.append(int(score.argmax()))
    assert herd(x, 20, kernel="linear", exact=True).tolist() == expected


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial"])
def test_a_large_pool_of_equal_rows(kernel):
    assert len(herd(torch.zeros(LARGE, 2), 10, kernel=kernel, degree=9).unique()) == 10
