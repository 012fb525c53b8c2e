"""A model of each row's label, from which classifiers voted for it.

A class's log-odds are the sum of its voters' weights. The prior is the plain vote, in which like models share
one voice, and the labels decide how far that is trusted. scripts/bench_choosing.py measures the constants.
"""

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from alframe.metrics import Metric
from alframe.metrics.classification import Error
from alframe.metrics.gap import Gap
from alframe.stats.logistic import logistic_mode

TRUST, TRUST_STD = 3.0, 2.0  # the log-odds of a class that has all the votes, against one that has none
VOICE_STD = 2.0  # of the models' own weights, all together
CLASS_STD = 0.5  # of a class's own log-odds, which a shift in the data moves
DIRECT = (
    0.15  # of the unlabelled rows, for which the labelled ones also stand, as the model misses some skill
)
ALIKE = 0.4  # of the usual disagreement, below which two models begin to share a voice
WITNESSES, SEEN = 128, 500  # models against which each is compared to count its likes, and on how many rows


class Votes:
    """The posterior after the `labels` of `rows`, on a `shortlist` of the unlabelled rows.

    A *cell* is a row with a class that was voted for, or with all the other classes together.

    Args:
        scale: how many unlabelled rows each of the shortlist stands for.
    """

    def __init__(self, metric: Gap, rows: Tensor, labels: Tensor, shortlist: Tensor, scale: float) -> None:
        every, self.scale = np.r_[rows, shortlist], scale
        said = np.stack([model.predictions.numpy().take(every) for model in metric.models])
        weight = 1 + DIRECT * scale * len(shortlist) / max(len(rows), 1)
        self.right = weight * (said[:, : len(rows)] == labels.numpy()).sum(1)
        codes, classes = pd.factorize(np.r_[said.ravel(), labels.numpy()])
        width, starts = len(classes) + 1, (len(classes) + 1) * np.arange(len(every))
        places, voted = pd.factorize((codes[: said.size].reshape(said.shape) + starts).ravel())
        unvoted = len(classes) - np.bincount(voted // width)
        cells = np.sort(np.r_[voted, starts[unvoted > 0] + len(classes)])
        row, code = np.divmod(cells, width)
        votes = _flags(cells.searchsorted(voted)[places].reshape(said.shape), len(cells))
        voices = _voices(votes[:, : row.searchsorted(SEEN)], min(SEEN, len(every)))
        plain, others = votes.T @ voices, code == len(classes)
        offset = TRUST * plain + np.log(np.where(others, unvoted[row], 1))
        parts = [votes.T * (VOICE_STD * np.sqrt(voices)), _flags(code[:, None], width) * CLASS_STD]
        design = sparse.hstack([*parts, TRUST_STD * plain[:, None]], "csr")

        # The label's cell beats each other cell of its row (Titsias 2016), which is exact for two classes.
        known = row.searchsorted(len(rows))
        wanted = starts[: len(rows)] + codes[said.size :]
        last = row.searchsorted(np.arange(len(rows)), "right") - 1
        true = np.where(np.isin(wanted, cells[:known]), cells.searchsorted(wanted), last)[row[:known]]
        false = np.flatnonzero(true != np.arange(known))
        gaps = torch.from_numpy((design[true[false]] - design[false]).toarray())
        # Few labels move the weights in few directions, and a fit in those alone keeps many models cheap.
        few = len(gaps) < gaps.shape[1]
        self.basis = torch.linalg.qr(gaps.T).Q if few else torch.eye(gaps.shape[1], dtype=torch.float64)
        margins = torch.from_numpy(offset[true[false]] - offset[false])
        self.mode = logistic_mode(
            gaps @ self.basis if few else gaps, torch.ones_like(margins), offset=margins, decrement=0.5
        )
        self.design, self.offset = (part[known:].astype(np.float32) for part in (design, offset))
        self.votes = votes[:, known:]
        self.row = row[known:] - len(rows)
        self.rows = _flags(self.row[:, None], len(shortlist)).T

    @staticmethod
    def serves(metric: Metric) -> bool:
        """Whether it is a difference in error or accuracy, with one class a row."""
        first = metric.models[0]
        return (
            isinstance(getattr(metric, "metric", None), Error) and first.classifies and not first.multilabel
        )

    def expected(self) -> Tensor:
        """(M,) each model's expected score, which grows with its right answers."""
        probs = self._probs((self.basis @ self.mode.weights)[:, None])[:, 0]
        return torch.from_numpy(self.right + self.scale * (self.votes @ probs))

    def sample_scores(self, count: int, generator: torch.Generator) -> Tensor:
        """(count, M) scores that they might have, by Laplace's approximation to the posterior."""
        prior = torch.randn(len(self.basis), count, generator=generator, dtype=torch.float64)
        inside = self.basis.T @ prior
        root = torch.linalg.cholesky(self.mode.hessian, upper=True)
        moved = self.mode.weights[:, None] + torch.linalg.solve_triangular(root, inside, upper=True)
        probs = self._probs(prior + self.basis @ (moved - inside))
        luck = torch.rand(self.rows.shape[0], count, generator=generator, dtype=torch.float32).numpy()
        luck += np.arange(len(luck))[:, None]  # each row's cells add up to one more unit
        past = torch.from_numpy(probs).cumsum(0).numpy() - luck[self.row]
        drawn = (past > 0) & (past <= probs)
        right = self.votes @ (self.scale * probs + self.scale**0.5 * (drawn - probs))
        return torch.from_numpy(self.right + right.T)

    def disagreement(self, shares: Tensor) -> Tensor:
        """For each row of the shortlist, the chance that two models drawn by their `shares` differ on it."""
        return torch.from_numpy(1 - self.rows @ (self.votes.T @ shares.numpy()) ** 2).clamp(min=0)

    def _probs(self, weights: Tensor) -> np.ndarray:
        odds = np.exp((self.design @ weights.float().numpy() + self.offset[:, None]).clip(-40, 40))
        return odds / (self.rows @ odds)[self.row]


def _flags(columns: np.ndarray, width: int) -> sparse.csr_array:
    """A matrix with a 1 in each row's `columns`."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return sparse.csr_array(
        (np.ones(columns.size, np.float32), columns.ravel(), starts), (len(columns), width)
    )


def _voices(votes: sparse.csr_array, rows: int) -> np.ndarray:
    """(M,) shares of the plain vote. Models are alike as far as they differ less than is usual."""
    count = votes.shape[0]
    witnesses = np.linspace(0, count - 1, min(count, WITNESSES)).astype(int)
    flags = torch.from_numpy(votes.toarray())
    apart = rows - (flags @ flags[witnesses].T).double().numpy()
    distinct = apart[np.unique(apart.argmin(1), return_index=True)[1]]  # copies do not set what is usual
    alike = (1 - apart / ALIKE / np.median(distinct[distinct > 0] if distinct.any() else 1)).clip(min=0)
    alike[witnesses, np.arange(len(witnesses))] = np.nan
    voices = 1 / (1 + (count - 1) * np.nanmean(alike, 1))
    return voices / voices.sum()
