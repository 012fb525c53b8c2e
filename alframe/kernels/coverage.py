"""Greedy coverage of a pool by a Gaussian kernel: MaxHerding (Bae, Oliveira and Sutherland), with weights."""

import torch
from torch import Tensor

from alframe.tensors import float_type, row_blocks

# Sampled rows to cover, and the first of them, which may be picked. Twice as many learnt no better on MNIST.
TARGETS, CANDIDATES = 4096, 1024
PICKS_A_SAMPLE = CANDIDATES // 8
# After t centres a pick lowers about 1 / t of the gains. Four times as many are computed anew.
REFRESHED, FEWEST_REFRESHED = 4, 64


def cover(
    features: Tensor, labelled: Tensor, weights: Tensor, count: int, generator: torch.Generator
) -> Tensor:
    """`count` more rows, each the z with the greatest sum over x of weights(x) max(k(x, z) - c(x), 0).

    c(x) is the greatest kernel with a `labelled` or picked row. The kernel is exp(-|x - z|^2 / w), where w is
    the median squared distance to the nearest such row, so it narrows as they grow. The host reads nothing.

    >>> features = torch.tensor([[0.0], [1], [2], [20], [21], [22], [23], [24]])
    >>> cover(features, torch.tensor([5]), torch.ones(8), 1, torch.Generator()).tolist()
    [1]
    """
    centres, device = labelled.to(features.device), features.device
    weights = weights.to(device, torch.float32).clamp(min=1e-30)
    while (left := len(labelled) + count - len(centres)) > 0:
        # Priority sampling (Duffield, Lund and Thorup 2007), which keeps every weighted sum unbiased.
        noise = 1 - torch.rand(len(features), generator=generator, dtype=torch.float32).to(device)
        unpicked = len(features) - len(centres)
        priorities, rows = (weights / noise).index_fill_(0, centres, 0).topk(min(TARGETS, unpicked))
        sampled = weights[rows].maximum(priorities[-1] * (unpicked > TARGETS))
        picks = _greedy(features[rows], features[centres], sampled, min(left, PICKS_A_SAMPLE))
        centres = torch.cat([centres, rows[picks]])
    return centres[len(labelled) :]


def centred(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Both about the points' mean, since expanding a square cancels far from the origin."""
    origin = points.to(float_type(points)).mean(0)
    return points - origin, centres - origin


def squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    """From each point to the nearest centre."""
    blocks = row_blocks(len(centres), points)
    return torch.cat([torch.cdist(block, centres).amin(1) for (block,) in blocks]).square()


def _greedy(points: Tensor, centres: Tensor, weights: Tensor, count: int) -> Tensor:
    points, centres = centred(points, centres)
    nearest = squared_distances(points, centres) if len(centres) else points.square().sum(1)
    width = nearest.where(nearest > 0, torch.nan).nanmedian().nan_to_num(1)
    # Values that underflow are slow.
    kernel = torch.cdist(points[:CANDIDATES], points).square_().div_(-width).clamp_(min=-60).exp_()
    covered, weights = (-nearest / width).exp() * bool(len(centres)), weights.to(kernel) / weights.max()
    bounds, picks = kernel.new_full((len(kernel),), torch.inf), []
    for step in range(count):
        # Gains only fall, so the last ones bound them (Minoux 1978). A set number of the best are refreshed,
        # since asking whether that was enough would make the host wait.
        size = (
            max(FEWEST_REFRESHED, REFRESHED * len(kernel) // (len(centres) + step)) if step else len(kernel)
        )
        stale = bounds.topk(min(size, len(kernel) - step)).indices
        gains = torch.mv(kernel[stale].sub_(covered).clamp_(min=0), weights, out=kernel.new_empty(len(stale)))
        picks.append(pick := stale[gains.argmax(0, keepdim=True)])
        bounds.index_copy_(0, stale, gains).index_fill_(0, pick, -torch.inf)
        covered = covered.maximum(kernel[pick][0])
    return torch.cat(picks)
