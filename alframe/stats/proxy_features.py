"""A feature map of cheap scores, whose inner product is the prior covariance of the rows' labels."""

import numpy as np
import scipy  # loads scipy.stats, which is slow to import, on first use

from alframe.progress import progress

# The map's widths bound its cost. They and the kernels' shares of the variance are choices, not derived:
# scripts/bench_proxies.py and scripts/check_proxies.py measure what they give.
COMPONENTS = 192
LANDMARKS = 256
WAVES = 128
ORDER_SHARE = 0.1  # of the prior variance, for the rows' order in the pool
FITTED_ROWS = 4096  # that the principal axes are taken from
KEPT_CELLS = 1 << 24  # 64 MB of features; a larger table is recomputed for the rows in question


class ProxyFeatures:
    """Rows are alike if their proxies are, and a little if they are neighbours in the pool.

    The kernel is a linear one, plus an RBF of the proxies' ranks, plus one of the rows' places. The last is
    there because files tend to be sorted by source or subject. No proxy's scale or direction matters.

    Args:
        proxies: (N, k), with NaN where missing.

    Attributes:
        score: (N,) the ranks' first principal component, which rises with most proxies.
    """

    def __init__(self, proxies: np.ndarray) -> None:
        self.size = len(proxies)
        step = -(-self.size // FITTED_ROWS)
        ranks, values = _columns(proxies)
        self._ranks, self._values = _components(ranks, step), _components(values, step)
        self.score = np.zeros(self.size)
        if ranks.size:
            self.score += np.copysign(1, self._ranks[:, 0] @ ranks.sum(1)) * self._ranks[:, 0]
        spread = np.linspace(0, self.size - 1, LANDMARKS).astype(int)
        self._landmarks = self._ranks[self.score.argsort(stable=True)[spread]]
        # Nystrom's map (Williams and Seeger 2001).
        spectrum, vectors = np.linalg.eigh(self._rbf(self._landmarks).astype(np.float64))
        self._nystrom = (vectors[:, spectrum > 1e-2] / np.sqrt(spectrum[spectrum > 1e-2])).astype(np.float32)

        width = self._map(np.arange(1)).shape[1]
        blocks = np.array_split(np.arange(self.size), -(-self.size * width // KEPT_CELLS))
        self._table = self._map(blocks[0]) if len(blocks) == 1 else None
        sums = [self._raw(rows).sum(0, dtype=np.float64) for rows in progress(blocks, "proxies", leave=False)]
        self._mean = np.sum(sums, 0) / self.size

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(n, d) float32 features, whose mean over the pool is 0 and whose variances sum to about 1."""
        return self._raw(rows) - self._mean.astype(np.float32)

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        return self._map(rows) if self._table is None else self._table[rows]

    def _map(self, rows: np.ndarray) -> np.ndarray:
        waves = np.arange(1, WAVES + 1, dtype=np.float32)
        power = waves**-0.5 * (2 * ORDER_SHARE / (waves**-0.5).sum())
        angles = ((rows + 0.5) * np.pi / self.size).astype(np.float32)
        linear = np.hstack([self._ranks[rows], self._values[rows]])
        linear *= (0.3 if self._values.size else 0.6) ** 0.5
        smooth = self._rbf(self._ranks[rows]) @ self._nystrom * 0.6**0.5
        return np.hstack([linear, smooth, np.cos(angles[:, None] * waves) * np.sqrt(power)])

    def _rbf(self, ranks: np.ndarray) -> np.ndarray:
        halves = np.square(ranks).sum(1)[:, None] / 2 + np.square(self._landmarks).sum(1) / 2
        return np.exp(ranks @ self._landmarks.T - halves)


def _columns(proxies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred ranks, which no outlier sways, and standard scores, which keep a straight line straight.

    A gap gets the mean, and a column that says where the gaps are.
    """
    ranks, values = [], []
    for column in proxies.T:
        known = ~np.isnan(column)
        if known.any() and not known.all():
            ranks.append((known - known.mean()) / 2)
        given = column[known]
        if not given.size or (least := given.min()) == (most := given.max()):
            continue
        ranks.append(np.zeros(len(column), dtype=np.float32))
        ranks[-1][known] = (scipy.stats.rankdata(given) - 0.5) / len(given) - 0.5
        if ((least < given) & (given < most)).any():
            given = given / max(-least, most)
            values.append(np.zeros(len(column), dtype=np.float32))
            values[-1][known] = (given - given.mean()) / given.std()
    ranked, standard = (np.array(part, np.float32).reshape(-1, len(proxies)).T for part in (ranks, values))
    return ranked, standard


def _components(columns: np.ndarray, step: int) -> np.ndarray:
    """The leading principal components of centred columns, largest first, with a total variance of 1."""
    if not columns.size:
        return columns
    _, _, axes = np.linalg.svd(columns[::step], full_matrices=False)
    return columns @ axes[:COMPONENTS].T / np.sqrt(np.square(columns).sum() / len(columns))
