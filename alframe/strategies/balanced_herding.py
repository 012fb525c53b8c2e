"""The default for evaluation: herding with known inclusion probabilities."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from alframe.core import Task
from alframe.randomness import uniform
from alframe.stats.halving import halve
from alframe.stats.rounds import lattice
from alframe.strategies.stratified import Stratified
from alframe.surrogates.proxies import proxy_features

# Choices that trade balance against time, and bias nothing; scripts/bench_evaluation.py measures the result.
STRATA = 32
CANDIDATES = 1024
WIDTH = 64  # the most columns that classes or features take in the embedding


class BalancedHerding(Stratified):
    """Neyman strata whose rows are herded, so that the sample mirrors the pool and stays unbiased.

    Within a stratum, rows are drawn at even steps through the predicted classes and the score. The
    first thousand or so are then reordered by herding, to balance class, score, features and proxies across
    strata too. Neither step changes any row's chance.

    Args:
        spread: a group for each row, or "predicted". Half the budget then goes equally to each group.
    """

    def __init__(self, spread: Any = None) -> None:
        super().__init__("neyman", STRATA, spread)

    def arrange(self, task: Task, strata: list[Tensor], generator: torch.Generator) -> list[Tensor]:
        lines = [rows.numpy() for rows in strata]
        if task.by_class:
            # In 16 bits NumPy sorts by radix. Classes that wrap round merely share a place.
            classes = task.pool.predictions.numpy().astype(np.uint16)
            lines = [rows[classes[rows].argsort(stable=True)] for rows in lines]
        lengths = np.array([len(rows) for rows in lines])
        places = list(map(lattice, lengths.tolist(), uniform(generator, len(lines)).tolist()))

        # The first rounds' rows are the candidates, numbered so that neighbours in a stratum stay so.
        rounds = 2 ** max(0, int(math.log2(min(CANDIDATES / len(lines), lengths.max()))))
        counts = lengths.clip(max=rounds)
        candidates = np.concatenate(
            [rows[np.sort(at[:rounds])] for rows, at in zip(lines, places, strict=True)]
        )
        table = np.zeros((len(lines), rounds), dtype=np.int64)
        for line, at, first in zip(table, places, counts.cumsum() - counts, strict=True):
            line[: len(at)] = first + at[:rounds].argsort().argsort()
        weights = torch.from_numpy(lengths.repeat(counts)).float()
        embedding = _embed(task, torch.from_numpy(candidates), weights, generator)
        table = halve(table, counts, embedding.numpy(), uniform(generator, rounds - 1).numpy() < 0.5)
        return [
            torch.from_numpy(np.concatenate([candidates[line[:count]], rows[at[count:]]]))
            for rows, at, line, count in zip(lines, places, table, counts, strict=True)
        ]


def _embed(task: Task, rows: Tensor, weights: Tensor, generator: torch.Generator) -> Tensor:
    """The kernel's feature map: what a row could add to the estimate, if its loss follows what is known."""
    pool, surrogate = task.pool, task.surrogate
    # Class and features move a loss in proportion to its variance.
    # In a difference of ratios, the quiet rows set the denominators. If they counted for as little, herding
    # would send whole classes of them to one half, to offset a few loud rows.
    power = 2 if task.metric.linear or surrogate.mistakes is not None else 1
    sway = weights * surrogate.loss_std[rows].float() ** power
    parts = []
    if pool.probs is not None:
        parts.append(_narrow(pool.probs[rows].float(), generator))
    if task.by_class:
        _, classes = pool.predictions[rows].unique(return_inverse=True)
        parts.append(_narrow(torch.eye(int(classes.max()) + 1, dtype=torch.float32), generator)[classes])
    if pool.features is not None:
        parts.append(_fourier(pool.features[rows].cpu().double(), generator))
    if pool.proxies is not None:
        parts.append(_narrow(torch.from_numpy(proxy_features(pool)(rows.numpy())).float(), generator))
    expected = (weights * (surrogate.mean[rows] - surrogate.mean[rows].min())).float()
    scaled = [normalize(sway, dim=0)[:, None] * part for part in parts]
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
