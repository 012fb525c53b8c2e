import numpy as np
import pytest

from alframe.stats.proxy_features import ProxyFeatures


@pytest.mark.parametrize("shape", [(1, 1), (5, 9), (40, 3), (5000, 20)])
def test_features_average_zero_over_the_pool(shape):
    table = np.random.default_rng(0).lognormal(size=shape)
    table[1::3, 0], table[:, -1] = np.nan, table[:, -1] > 1
    features = ProxyFeatures([table])(np.arange(len(table)))
    np.testing.assert_allclose(features.mean(0, np.float64), 0, atol=1e-5)


def test_no_scale_direction_or_split_of_the_columns_changes_the_kernel():
    table, rows = np.random.default_rng(0).lognormal(size=(300, 3)), np.arange(300)
    one, other = ProxyFeatures([table])(rows), ProxyFeatures([table[:, :1] * -1e200, table[:, 1:] + 7])(rows)
    np.testing.assert_allclose(one @ one.T, other @ other.T, atol=0.01)


def test_a_column_counts_though_the_rows_that_fit_the_axes_lack_it():
    table = np.zeros((10_000, 1))
    table[1], table[2] = 1, -1
    features = ProxyFeatures([table])
    assert sorted(features.score[:3].argsort().tolist()[::2]) == [1, 2]
