"""Kernel herding (Chen, Welling and Smola 2010) on a pool, as in Xu, Yu and Sra (2019)."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from alframe.errors import InputError, check_whole
from alframe.kernels.features import as_features, as_table
from alframe.kernels.gram import Gram, Precision
from alframe.kernels.kernel import Kernel
from alframe.kernels.means import exact_mean, weighted_sum
from alframe.kernels.shortlist import estimated_mean, shortlist_size
from alframe.progress import progress
from alframe.randomness import make_generator
from alframe.tensors import on_cpu

EXACT_ROWS = 20_000  # above this the quadratic kernel mean takes most of the time


@on_cpu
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
        exact: Pick among all rows by the exact mu, at quadratic cost. Otherwise a pool of over 20,000 rows
            is herded among a shortlist, and read a block at a time.
        seed: Breaks ties, and chooses the shortlist.

    Returns:
        The rows in the order picked, as an int64 tensor on the device of the features.

    >>> herd([0, 1, 2, 20, 21, 22, 23, 24], 2, bandwidth=2).tolist()  # the middle of each cluster
    [5, 1]
    """
    features = as_table(features)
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
    """The next `count` picks after `state`, which is empty at first, and the state after them.

    The candidates are the first rows of the state's "order". Its "mean" and its "penalty", which is minus the
    sum of k(., pick), have an entry for each, and its "picks" are places among them.
    """
    if not state:
        # The first of equal scores wins, so one shuffle breaks every tie by chance.
        order, empty = torch.randperm(len(features), generator=generator), torch.empty(0, dtype=torch.float64)
        state = {"order": order, "mean": empty, "penalty": empty, "picked": torch.tensor(0)}
    order, mean = state["order"].to(features.device), state["mean"].to(features.device)
    penalty, start = state["penalty"].to(features.device, copy=True), int(state["picked"])
    # A state of format 1 has no picks. It needs none, since every row is already its candidate.
    picks = [state.get("picks", order[:0]).to(features.device)]
    exact = exact or len(features) <= EXACT_ROWS
    precision: Precision = "fine" if exact else "rough"
    features, kernel = kernel.fitted(as_features(features) if exact or kernel.whiten else features)

    for step in progress(range(start, start + count), desc="herding", unit="pick", leave=False):
        size = len(order) if exact else shortlist_size(step, len(order))
        if size > len(mean):
            gram, mean = _candidates(features, kernel, order, size, precision)
            penalty = _penalty(gram, torch.cat(picks), repeats)
        elif step == start:
            gram = Gram(features, kernel, order[: len(mean)], precision)
        # The pick stays a tensor, so the host never waits for the device.
        pick = torch.add(penalty, mean, alpha=step + 1).max(0, keepdim=True).indices
        penalty.sub_(gram.tile(slice(None), gram.partners(pick))[:, 0])
        if not repeats:
            penalty.index_fill_(0, pick, -math.inf)
        picks.append(pick)
    places, picked = torch.cat(picks), torch.tensor(start + count)
    state = {"order": order, "mean": mean, "penalty": penalty, "picks": places, "picked": picked}
    return order[places[len(picks[0]) :]], state


def _candidates(
    features: Tensor, kernel: Kernel, order: Tensor, size: int, precision: Precision
) -> tuple[Gram, Tensor]:
    """The Gram matrix of the rows `order[:size]`, and the kernel mean at each."""
    mean = estimated_mean(features, kernel, order, size) if size < len(order) else None
    gram = Gram(features, kernel, order[:size], precision)
    return gram, exact_mean(gram) if mean is None else mean


def _penalty(gram: Gram, picks: Tensor, repeats: bool) -> Tensor:
    penalty = weighted_sum(gram, picks, -torch.ones_like(picks))
    return penalty if repeats else penalty.index_fill_(0, picks, -math.inf)
