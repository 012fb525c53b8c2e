"""The one logistic solver: Newton's method, for any number of problems at once."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

MOST_STEPS = 100
MOST_HALVINGS = 40
# Newton's decrement is the squared distance to the optimum in standard errors, and the last step squares it.
DECREMENT = 1e-8


class Mode(NamedTuple):
    """The (..., d) best weights, and near them the (..., d, d) Hessian and the (...) penalised loss."""

    weights: Tensor
    hessian: Tensor
    loss: Tensor


def logistic_mode(
    design: Tensor,
    successes: Tensor,
    trials: Tensor | float = 1.0,
    offset: Tensor | float = 0.0,
    penalty: Tensor | float = 1.0,
    start: Tensor | None = None,
    decrement: float = DECREMENT,
) -> Mode:
    """The posterior mode, for (..., n) log-odds of `offset + design @ weights`. All is on one device.

    Args:
        design: (..., n, d) float64.
        penalty: the precision of each weight's normal prior; a number, or (..., 1).
    """
    # Batched products are quickest with the long axis last.
    columns, failures = design.mT.contiguous(), trials - successes

    def assess(weights: Tensor) -> tuple[Tensor, Tensor]:
        log_odds = (weights.unsqueeze(-2) @ columns).squeeze(-2) + offset
        losses = successes * softplus(-log_odds, threshold=40) + failures * softplus(log_odds, threshold=40)
        return log_odds, (penalty * weights**2).sum(-1) / 2 + losses.sum(-1)

    weights = columns.new_zeros(columns.shape[-2]) if start is None else start
    log_odds, loss = assess(weights)
    for _ in range(MOST_STEPS):
        hit, miss = log_odds.sigmoid(), (-log_odds).sigmoid()
        residuals = (successes * miss - failures * hit).unsqueeze(-2)
        descent = (residuals @ columns.mT).squeeze(-2) - penalty * weights
        curvature = (trials * hit * miss).unsqueeze(-2).expand_as(residuals)
        hessian = (columns * curvature) @ columns.mT
        hessian.diagonal(dim1=-2, dim2=-1).add_(penalty)
        step = torch.linalg.solve(hessian, descent.unsqueeze(-1)).squeeze(-1)
        unsettled = (step * descent).sum(-1) > decrement * loss.clamp(max=1)
        if not unsettled.any():
            return Mode(weights + step, hessian, loss)
        step = step * unsettled.unsqueeze(-1)  # so that no problem's answer depends on how long others take
        for _ in range(MOST_HALVINGS):
            log_odds, new_loss = assess(weights + step)
            if not (overshot := unsettled & (new_loss > loss)).any():
                break
            step = torch.where(overshot.unsqueeze(-1), step / 2, step)
        weights, loss = weights + step, new_loss
    return Mode(weights, hessian, loss)
