"""Float64 probabilities from logits, a few rows or classes at a time.

A table of them all would be twice the size of the logits, and most metrics read few.
"""

import math

import torch
from torch import Tensor

from alframe.tensors import empty, row_blocks

UNDERFLOW = -math.log(torch.finfo(torch.float64).tiny)


def normalisers(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's likeliest class; and (N, 2) its logit and its log-odds, from which all the rest follows."""
    classes, found = (
        torch.empty(len(logits), dtype=torch.int64),
        torch.empty(len(logits), 2, dtype=torch.float64),
    )
    ones = found.new_ones(logits.shape[1])
    for given, best, block in row_blocks(4 * len(ones), logits, classes, found):
        block[:, 0], best[:] = given.max(1)
        others = given.to(ones, copy=True).sub_(block[:, :1]).exp_().scatter_(1, best[:, None], 0)
        block[:, 1] = odds = torch.mv(others, ones).log_().neg_()  # logsumexp is slow along short rows
        if odds.max() > UNDERFLOW:
            gaps = (given - block[:, :1]).scatter_(1, best[:, None], -math.inf)
            block[:, 1] = odds.where(odds <= UNDERFLOW, -gaps.logsumexp(1))
    return classes, found


def probabilities(logits: Tensor, top: Tensor, odds: Tensor) -> Tensor:
    """Of any `logits`, given the two `normalisers` of their rows."""
    return empty(logits.shape).copy_(logits).sub_(top).exp_().mul_(odds.sigmoid())


def log_odds(logits: Tensor, top: Tensor, odds: Tensor) -> Tensor:
    """The same as log-odds, which do not tie where probabilities round to 0 or 1."""
    gaps = logits - top
    return torch.where(gaps == 0, odds, gaps - (odds.neg().exp() - gaps.exp()).log1p_())
