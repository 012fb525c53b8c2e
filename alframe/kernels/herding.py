"""Kernel herding (Chen, Welling and Smola 2010) on a pool, as in Xu, Yu and Sra (2019)."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError, check_whole
from alframe.kernels.features import as_features
from alframe.kernels.gram import Gram
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import LANDMARKS, exact_mean, sampled_mean
from alframe.kernels.moments import has_few_moments
from alframe.progress import progress
from alframe.randomness import make_generator

EXACT_ROWS = 20_000


def herd(
    features: Any,
    k: int,
    bandwidth: float | None = None,
    *,
    kernel: str = "rbf",
    degree: int = 3,
    whiten: bool = False,
    repeats: bool = False,
    exact: bool = False,
    seed: int = 0,
) -> Tensor:
    """Pick k rows that together resemble the whole pool.

    After t picks, the next is the unpicked x with the greatest mu(x) - sum of k(x, pick) / (t + 1),
    where mu(x) is the mean of k(x, .) over the pool. So the picks for k begin with those for any smaller k.

    Args:
        features: One row of numbers for each row of the pool: a tensor, array, list or pandas object.
        k: How many rows to pick.
        bandwidth: The kernel's h. By default, the median distance between rows in a subsample.
        kernel: "rbf", exp(-|x - y|^2 / (2 h^2)); "laplacian", exp(-|x - y| / h); "linear", x . y;
            or "polynomial", (1 + x . y / h^2)^degree.
        degree: The polynomial kernel's.
        whiten: Whiten the features first, so that no invertible affine map of them changes the picks.
        repeats: Let a row be picked again, as the paper does.
        exact: Compute mu exactly, at quadratic cost, even past 20,000 rows.
        seed: Breaks ties, and chooses the rows from which mu is approximated.

    Returns:
        The rows in the order picked, as an int64 tensor on the device of the features.

    >>> herd([0, 1, 2, 20, 21, 22, 23, 24], 2, bandwidth=2).tolist()  # the middle of each cluster
    [5, 1]
    """
    features = as_features(features)
    if check_whole(k, "k", 0) > len(features) and not repeats:
        raise InputError(f"cannot pick {k} distinct rows from {len(features)}")
    choice = Kernel(kernel, bandwidth, degree, whiten)
    return advance(features, choice, k, {}, make_generator(seed), repeats=repeats, exact=exact)[0]


def advance(
    features: Tensor,
    kernel: Kernel,
    count: int,
    state: Mapping[str, Tensor],
    generator: torch.Generator,
    *,
    repeats: bool = False,
    exact: bool = False,
) -> tuple[Tensor, dict[str, Tensor]]:
    """The next `count` picks after `state`, which is empty at first, and the state after them."""
    if not state:
        # The first of equal scores wins, so one shuffle breaks every tie by chance.
        zeros = features.new_zeros(len(features), dtype=torch.float64)
        order = torch.randperm(len(features), generator=generator)
        state = {"order": order, "mean": zeros, "penalty": zeros, "picked": torch.tensor(0)}
    order, mean, penalty = (state[key].to(features.device) for key in ("order", "mean", "penalty"))
    picked = int(state["picked"])
    exact = exact or len(features) <= EXACT_ROWS
    gram = Gram(features, kernel, order, "fine" if exact else "rough")
    exact = exact or has_few_moments(gram)

    penalty = penalty.clone()  # Minus the sum of k(., pick).
    score = torch.empty_like(penalty)
    picks = [order[:0]]
    for step in progress(range(picked, picked + count), desc="herding", unit="pick", leave=False):
        sample = len(gram) if exact else _sample_size(step, len(gram))
        if step == 0 or (not exact and sample > _sample_size(step - 1, len(gram))):
            mean = exact_mean(gram) if sample == len(gram) else sampled_mean(gram, sample)
        # The pick stays a tensor, so the host never waits for the device.
        pick = torch.add(penalty, mean, alpha=step + 1, out=score).max(0, keepdim=True).indices
        penalty.sub_(gram.tile(slice(None), gram.partners(pick))[:, 0])
        if not repeats:
            penalty.index_fill_(0, pick, -math.inf)
        picks.append(pick)
    state = {"order": order, "mean": mean, "penalty": penalty, "picked": torch.tensor(picked + count)}
    return order[torch.cat(picks)], state


def _sample_size(step: int, size: int) -> int:
    """How many rows the kernel mean rests on: over four a pick, or its error would outweigh herding's.

    It goes by the step and not by k, so that a longer run begins with a shorter one's picks.
    """
    sample = LANDMARKS
    while sample <= 4 * step:
        sample *= 4
    return sample if 2 * sample < size else size
