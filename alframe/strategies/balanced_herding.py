"""The default for evaluation: herding with known inclusion probabilities."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from alframe.core import Task
from alframe.randomness import uniform
from alframe.sampling.dealing import deal
from alframe.sampling.rounds import floored, lattice
from alframe.stats.ranks import factorize
from alframe.strategies.stratified import Stratified
from alframe.surrogates.proxies import proxy_features
from alframe.tensors import gather

# Choices that trade balance against time, and bias nothing; `experiment=suite` measures the result.
STRATA = 32
WIDTH = 64  # the most columns that classes or features take in the embedding


class BalancedHerding(Stratified):
    """Strata whose rows are herded, so that the sample mirrors the pool and stays unbiased.

    Within a stratum, rows come at even steps through the predicted classes and the score. For the first
    labels, several samples are herded side by side from such candidates, to balance class, score, features
    and proxies across strata too, and one is picked by lot. Neither step changes any row's chance.

    Args:
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
        weighted: whether rows that look hard get more chance. If not, a plain mean is unbiased.
    """

    herded, hands = 128, 16

    def __init__(self, spread: Any = None, weighted: bool = True) -> None:
        super().__init__("neyman" if weighted else "proportional", STRATA, spread)

    def arrange(
        self, task: Task, order: np.ndarray, counts: np.ndarray, first: np.ndarray, generator: torch.Generator
    ) -> np.ndarray:
        starts, (offering, resuming) = counts.cumsum() - counts, uniform(generator, 2, len(counts)).numpy()
        lines = np.split(order, starts[1:])
        if task.by_class:
            # In 16 bits NumPy sorts by radix. Classes that wrap round merely share a place.
            classes = task.pool.predictions.numpy().astype(np.uint16)
            lines = [rows.take(classes.take(rows).argsort(stable=True)) for rows in lines]
        order, stratum = np.concatenate(lines), starts.searchsorted(first, side="right") - 1
        # Up to here, every hand is sure to find a row that it does not hold yet.
        dealt = first - starts[stratum] <= np.minimum(counts[stratum] // 4, self.hands // 2)
        first, stratum = first[dealt], stratum[dealt, None]
        steps = (first[:, None] - starts[stratum]) * self.hands + np.arange(self.hands)
        spread = starts[stratum] + lattice(counts[stratum], offering[stratum], steps)
        offered, candidates = np.unique(spread, return_inverse=True)
        weights = torch.from_numpy(counts[starts.searchsorted(offered, side="right") - 1] / counts.mean())
        embedding = self.embed(task, torch.from_numpy(order[offered]), weights.float(), generator).numpy()
        lot = int(torch.randint(self.hands, (), generator=generator))
        hand = offered[deal(candidates, embedding)[:, lot]]
        left, empty, arranged = np.ones(len(order), bool), np.ones(len(order), bool), np.empty_like(order)
        left[hand], empty[first], arranged[first] = False, False, order[hand]
        for start, end, turn in zip(
            starts.tolist(), counts.cumsum().tolist(), resuming.tolist(), strict=True
        ):
            if len(rest := order[start:end][left[start:end]]):
                arranged[start:end][empty[start:end]] = rest.take(lattice(len(rest), turn))
        return arranged

    def embed(self, task: Task, rows: Tensor, weights: Tensor, generator: torch.Generator) -> Tensor:
        """The kernel's feature map: what a row could add to the estimate, if its loss is as guessed."""
        pool, surrogate = task.pool, task.surrogate
        # Class and features move a loss in proportion to its variance.
        # In a difference of ratios, rows where the models agree set the denominators, so they count more.
        power = 1 if task.metric.models and not task.metric.linear else 2
        scale = (
            weights * torch.from_numpy(floored(gather(surrogate.std, rows).numpy(), 0.45)).float() ** power
        )
        parts = []
        if pool.class_scores is not None:
            parts.append(_narrow(pool.require_probs("herding", rows).float(), generator))
        if task.by_class:
            met, classes = factorize(gather(pool.predictions, rows))
            parts.append(
                _narrow(torch.eye(len(met), dtype=torch.float32), generator).index_select(0, classes)
            )
        if pool.features is not None:
            parts.append(_fourier(pool.features[rows].cpu().double(), generator))
        if pool.proxies is not None:
            parts.append(_narrow(torch.from_numpy(proxy_features(pool)(rows.numpy())).float(), generator))
        excess = (gather(surrogate.mean, rows) - gather(surrogate.control, rows)).abs_()
        expected = (weights * (excess - excess.min())).float()
        scaled = [normalize(scale, dim=0)[:, None] * part for part in parts]
        return torch.cat([2 * normalize(expected, dim=0)[:, None], *scaled], dim=1)


def _narrow(columns: Tensor, generator: torch.Generator) -> Tensor:
    """At most `WIDTH` columns with about the same inner products."""
    if columns.shape[1] <= WIDTH:
        return columns
    return (
        columns
        @ torch.randn(columns.shape[1], WIDTH, generator=generator, dtype=torch.float32)
        / math.sqrt(WIDTH)
    )


def _fourier(features: Tensor, generator: torch.Generator) -> Tensor:
    """Random Fourier features (Rahimi and Recht 2007) of an RBF kernel as wide as the data."""
    centred = features - features.mean(0)
    scaled = (centred / centred.square().sum(1).mean().sqrt().clamp(min=1e-300)).float()
    angles = scaled @ torch.randn(scaled.shape[1], WIDTH, generator=generator, dtype=torch.float32)
    return torch.cat([angles.cos(), angles.sin()], dim=1) / math.sqrt(WIDTH)
