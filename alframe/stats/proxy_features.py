"""A feature map of cheap scores, whose inner product is the prior covariance of the rows' labels."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch

from alframe.progress import progress
from alframe.stats.ranks import Ranks
from alframe.stats.spectrum import left_singular

# The map's widths bound its cost. They and the kernels' shares of the variance are choices, not derived:
# scripts/bench_proxies.py and scripts/check_proxies.py measure what they give.
COMPONENTS = 192
LANDMARKS = 256
WAVES = 128
ORDER_SHARE = 0.1  # of the prior variance, for the rows' order in the pool
FITTED_ROWS = 4096  # that the principal axes are taken from
BLOCK_ROWS = 1024  # whose features stay in cache


class ProxyFeatures:
    """Rows are alike if their proxies are, and a little if they are neighbours in the pool.

    The kernel is a linear one, plus an RBF of the proxies' ranks, plus one of the rows' places. The last is
    there because files tend to be sorted by source or subject. No proxy's scale or direction matters.

    It is linear in centred ranks, which no outlier sways, and in standard scores, which keep a straight line
    straight. A gap gets the mean, and a column that says where the gaps are. Only the ranks are kept for
    every row; all else is computed for the rows in question.

    Args:
        tables: of shape (N, k), side by side, with NaN where missing.

    Attributes:
        score: (N,) the ranks' first principal component, which rises with most proxies.
    """

    def __init__(self, tables: Sequence[np.ndarray]) -> None:
        self._tables, self.size = tables, len(tables[0])
        self._ranks, (graded, counts, self._scale, self._mean, self._std) = _summarised(tables)
        self._graded = graded.astype(int)
        fitted = np.arange(self.size)[:: -(-self.size // FITTED_ROWS)]
        squares = np.einsum("ij,ij->i", self._ranks, self._ranks).sum()
        self._rank_axes = _axes(self._ranks[:, fitted].T, squares / self.size)
        self._value_axes = _axes(self._values(fitted), counts.sum() / self.size)
        self.score = np.zeros(self.size)
        if len(self._ranks):
            first = self._rank_axes[:, 0] @ self._ranks
            self.score += np.copysign(1, first @ self._ranks.sum(0)) * first
        spread = np.linspace(0, self.size - 1, LANDMARKS).astype(int)
        self._landmarks = self._components(Ranks.of(self.score).order[spread])
        # Nystrom's map (Williams and Seeger 2001).
        spectrum, vectors = np.linalg.eigh(self._rbf(self._landmarks).astype(np.float64))
        self._nystrom = (vectors[:, spectrum > 1e-2] / np.sqrt(spectrum[spectrum > 1e-2])).astype(np.float32)
        starts = progress(range(0, self.size, BLOCK_ROWS), "proxies", leave=False)
        sums = [self._rbf(self._components(slice(start, start + BLOCK_ROWS))).sum(0) for start in starts]
        self._mean_rbf = (np.sum(sums, 0, np.float64) / self.size).astype(np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(n, d) float32 features, whose mean over the pool is 0 and whose variances sum to about 1."""
        waves = np.arange(1, min(WAVES, self.size) + 1, dtype=np.float32)  # each adds up to 0 over the pool
        power = waves**-0.5 * (2 * ORDER_SHARE / (waves**-0.5).sum())
        angles, ranks = ((rows + 0.5) * np.pi / self.size).astype(np.float32), self._components(rows)
        linear = np.hstack([ranks, self._values(rows) @ self._value_axes])
        linear *= (0.3 if self._value_axes.size else 0.6) ** 0.5
        smooth = (self._rbf(ranks) - self._mean_rbf) @ self._nystrom * 0.6**0.5
        return np.hstack([linear, smooth, np.cos(angles[:, None] * waves) * np.sqrt(power)])

    def _components(self, rows: np.ndarray | slice) -> np.ndarray:
        return self._ranks[:, rows].T @ self._rank_axes

    def _values(self, rows: np.ndarray) -> np.ndarray:
        given = np.hstack([table[rows] for table in self._tables])[:, self._graded]
        return np.nan_to_num((given / self._scale - self._mean) / self._std).astype(np.float32)

    def _rbf(self, ranks: np.ndarray) -> np.ndarray:
        found = ranks @ self._landmarks.T
        found -= np.square(self._landmarks).sum(1) / 2
        found -= np.einsum("ij,ij->i", ranks, ranks)[:, None] / 2
        return np.exp(found, out=found)


def _columns(table: np.ndarray) -> Iterator[np.ndarray]:
    """Each column, contiguous. Those that share a cache line are read together."""
    for start in range(0, table.shape[1], 16):
        yield from torch.from_numpy(table[:, start : start + 16]).contiguous().T.contiguous().numpy()


def _summarised(tables: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(r, N) ranks and gaps; and (5, v) the place, count, scale, mean and deviation of each graded column."""
    # Pages that no column is written to cost no memory.
    ranks = np.empty((2 * sum(table.shape[1] for table in tables), len(tables[0])), np.float32)
    filled, graded = 0, []
    for place, column in enumerate(chain.from_iterable(map(_columns, tables))):
        known = ~np.isnan(column)
        whole = known.all()
        if known.any() and not whole:
            ranks[filled] = (known - known.mean()) / 2
            filled += 1
        order = Ranks.of(given := column if whole else column[known])
        if (distinct := np.count_nonzero(order.steps) - 1) > 1:
            ranks[filled, ~known] = 0
            ranks[filled, slice(None) if whole else known] = order.mid().numpy() - 0.5
            filled += 1
        if distinct > 2:
            scale = np.abs(given[order.order[[0, -1]]]).max()  # so that no square overflows
            given = np.divide(given, scale, dtype=np.float64)
            graded.append((place, len(given), scale, given.mean(), given.std()))
    return ranks[:filled], np.reshape(graded, (-1, 5)).T


def _axes(rows: np.ndarray, variance: float) -> np.ndarray:
    """The leading principal axes of centred `rows`, largest first, scaled to make a total `variance` 1."""
    if not rows.size:
        return np.zeros((0, 0), np.float32)
    axes = left_singular(rows.T / np.sqrt(variance, dtype=np.float64))[0][:, ::-1]
    return (axes[:, :COMPONENTS] / np.sqrt(variance)).astype(np.float32)
