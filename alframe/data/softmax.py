"""Float64 probabilities from logits, a few rows or classes at a time.

A table of them all would be twice the size of the logits, and most metrics read few. Equal rows must give
equal numbers, or ties in a ranking would break, so nothing here may round by a row's place as BLAS does.
"""

import math

import torch
from torch import Tensor

from alframe.tensors import empty, row_blocks

UNDERFLOW = -math.log(torch.finfo(torch.float64).tiny)


def normalisers(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's likeliest class; and (N, 2) its logit and its log-odds, from which all the rest follows."""
    classes, found = torch.empty(len(logits), dtype=torch.int64), empty((len(logits), 2))
    for given, best, block in row_blocks(4 * logits.shape[1], logits, classes, found):
        block[:, 0], best[:] = given.max(1)
        others = given.to(found, copy=True).sub_(block[:, :1]).exp_().scatter_(1, best[:, None], 0)
        block[:, 1] = odds = others.sum(1).log_().neg_()  # logsumexp is slow along short rows
        if odds.max() > UNDERFLOW:
            gaps = (given - block[:, :1]).scatter_(1, best[:, None], -math.inf)
            block[:, 1] = odds.where(odds <= UNDERFLOW, -gaps.logsumexp(1))
    return classes, found


def sigmoid(odds: Tensor) -> Tensor:
    """torch's own rounds the last few entries differently from the rest."""
    return empty(odds.shape).copy_(odds).neg_().exp_().add_(1).reciprocal_()


def probabilities(logits: Tensor, top: Tensor, odds: Tensor) -> Tensor:
    """Of any `logits`, given the two `normalisers` of their rows."""
    return empty(logits.shape).copy_(logits).sub_(top).exp_().mul_(sigmoid(odds))


def log_odds(logits: Tensor, top: Tensor, odds: Tensor) -> Tensor:
    """The same as log-odds, which do not tie where probabilities round to 0 or 1."""
    gaps = logits - top
    return torch.where(gaps == 0, odds, gaps - (odds.neg().exp() - gaps.exp()).log1p_())
