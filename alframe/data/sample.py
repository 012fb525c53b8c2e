"""Labelled rows with their design weights, whatever drew them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from alframe.sampling.replicates import replicate_weights

Labels = Any
"""The codes of n labels: a tensor, or where a label is any object, a NumPy array of objects."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The labelled rows, with the weights and strata of their draw.

    Attributes:
        rows: (n,) pool rows, in the order drawn.
        labels: their codes; see `LabelSpace`.
        weights: (n,) float64, how many pool rows each stands for.
        fixed: (n,) the part of each weight that is certain. A known row is all fixed.
        strata: (n,) whose totals the draw held fixed, numbered so that neighbours are alike.
        clusters: (n,) equal for rows that are resampled together, if any are.
        random: whether the rows were drawn with known probabilities. If not, every weight is 1.
    """

    rows: Tensor
    labels: Labels
    weights: Tensor
    fixed: Tensor
    strata: Tensor
    clusters: Tensor | None = None
    random: bool = True

    @classmethod
    def weighted(cls, rows: Tensor, labels: Labels, weights: Tensor, strata: Tensor | None = None) -> Self:
        """Each row counts once for itself, and with the rest of its weight for unlabelled rows."""
        weights = weights.where((weights - 1).abs() > 1e-9, 1)
        return cls(rows, labels, weights, weights.clamp(max=1), 0 * rows if strata is None else strata)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def free(self) -> Tensor:
        """(n,) the part of each weight that stands for unlabelled rows."""
        return self.weights - self.fixed

    def subset(self, mask: Tensor) -> Self:
        """The rows of an (n,) mask. How many of them each stratum has is chance, so they form one."""
        kept = mask.nonzero()[:, 0]
        parts = {name: take(getattr(self, name), kept) for name in ("rows", "labels", "weights", "fixed")}
        clusters = None if self.clusters is None else self.clusters[kept]
        return replace(self, **parts, strata=torch.zeros_like(kept), clusters=clusters)

    def with_certain(self, rows: Tensor, labels: Labels, weight: float) -> Self:
        """With further rows, whose `weight` is not in doubt."""
        weights = self.weights.new_full((len(rows),), weight)
        return replace(
            self,
            rows=torch.cat([self.rows, rows]),
            labels=join([self.labels, labels]),
            weights=torch.cat([self.weights, weights]),
            fixed=torch.cat([self.fixed, weights]),
            strata=torch.cat([self.strata, 0 * rows]),
        )

    def calibrated(self, size: int) -> Self:
        """With the free weights rescaled, so that all add up to `size` (Hajek 1971)."""
        if not self.free.any():
            return self
        scale = (size - self.fixed.sum()).clamp(min=0) / self.free.sum()
        return replace(self, weights=self.fixed + self.free * scale)

    def resample(self, count: int, generator: np.random.Generator) -> Tensor:
        """(count, n) replicate weights, which vary as those of another such draw would."""
        if self.clusters is None:
            parts = self.weights.numpy(), self.free.numpy(), self.strata.numpy()
            return torch.from_numpy(replicate_weights(*parts, count, generator)).T.add_(self.fixed)
        units = self.clusters.unique(return_inverse=True)[1]
        totals = units.bincount(self.weights).numpy()
        found = replicate_weights(totals, totals, np.zeros(len(totals), int), count, generator)
        return torch.from_numpy(found / totals[:, None])[units].T * self.weights


def take(labels: Labels, index: Tensor) -> Labels:
    """Some of `labels`. NumPy would take a tensor of one index for a bare number."""
    return labels[index if isinstance(labels, Tensor) else index.numpy()]


def join(blocks: Sequence[Labels], axis: int = 0) -> Labels:
    """Blocks of labels, end to end."""
    blocks = [block for block in blocks if block.shape[axis]] or blocks[:1]
    return torch.cat(list(blocks), axis) if isinstance(blocks[0], Tensor) else np.concatenate(blocks, axis)
