import numpy as np
import pytest
import torch
from scipy import stats

from alframe.stats.ranks import Ranks, mid_ranks, shuffled_argsort

VALUES = np.r_[np.random.default_rng(0).normal(size=300).round(1), -0.0, 0.0, 1e-300, -1e300, np.inf]


def test_mid_ranks_are_scipys():
    values = torch.tensor(VALUES)
    np.testing.assert_allclose(mid_ranks(values), (stats.rankdata(VALUES) - 0.5) / len(VALUES))
    np.testing.assert_array_equal(values, VALUES)


def test_a_shuffled_sort_sorts_and_breaks_ties_by_seed():
    one, other = (
        shuffled_argsort(torch.tensor(VALUES), torch.Generator().manual_seed(seed)) for seed in (0, 1)
    )
    np.testing.assert_array_equal(VALUES[one], np.sort(VALUES))
    assert sorted(one.tolist()) == list(range(len(VALUES)))
    assert one.tolist() != other.tolist()


@pytest.mark.parametrize(
    "values",
    [
        VALUES,
        VALUES.clip(-9, 9).astype(np.float32),
        1 + np.random.default_rng(0).integers(-50, 50, 500) * 2.0**-52,
        2**60 + np.random.default_rng(0).integers(50, size=500),
        np.array([1, -np.nan, -np.inf, np.nan, 0]),
        np.empty(0),
    ],
    ids=["ties", "float32", "last bits", "long integers", "nan", "empty"],
)
def test_the_order_is_numpys_stable_one(values):
    np.testing.assert_array_equal(Ranks.of(values).order, values.argsort(stable=True))
