"""Ranks, which survive any miscalibration that keeps the order."""

from torch import Tensor


def rank_span(values: Tensor) -> tuple[Tensor, Tensor]:
    """For each value, the share of all values below it, and the share equal to it."""
    ordered, order = values.sort()
    _, place, counts = ordered.unique_consecutive(return_inverse=True, return_counts=True)
    place = order.new_empty(len(order)).scatter_(0, order, place)
    tied = counts.double() / len(values)
    return (tied.cumsum(0) - tied)[place], tied[place]


def mid_ranks(values: Tensor) -> Tensor:
    """Ranks inside (0, 1). Ties share the middle of their span."""
    below, tied = rank_span(values)
    return below.add_(tied, alpha=0.5)
