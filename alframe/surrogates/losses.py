"""Surrogates for means of per-row losses."""

from collections.abc import Callable

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.surrogates.base import EventSurrogate, Surrogate, with_floor
from alframe.surrogates.confidence import pooled_error_probability, rival_odds
from alframe.tensors import row_blocks


def of_errors(pool: Pool, if_right: float = 0, if_wrong: float = 1) -> Surrogate:
    return EventSurrogate.of(pooled_error_probability(pool), if_right, if_wrong - if_right)


def of_scoring_rule(pool: Pool, probs: Tensor, table: Callable[[Tensor], Tensor]) -> Surrogate:
    """For a loss that is least at the likeliest class. `table` gives (n, C) losses, one for each label."""
    controls, jumps = [], []
    for (part,) in row_blocks(probs.shape[1], probs):
        losses = table(part)
        least, best = losses.min(1, keepdim=True)
        rivals = rival_odds(part, best)
        controls.append(least[:, 0])
        jumps.append(((losses - least) * rivals).sum(1) / rivals.sum(1))
    return EventSurrogate.of(pooled_error_probability(pool), torch.cat(controls), torch.cat(jumps))


def of_quantities(pool: Pool, power: int = 1) -> Surrogate:
    """For a regression's absolute error to a `power`, or with no uncertainty for any quantity."""
    zero = torch.zeros(len(pool), dtype=torch.float64)
    if pool.uncertainty is not None:
        mean = pool.uncertainty**power
        # The square root allows for an uncertainty that is itself a noisy guess.
        return Surrogate(pool.uncertainty, with_floor(mean.sqrt()), mean, zero)
    # A loss often varies with what the model says, but in no known direction: stratify, with equal sizes.
    said = pool.predictions.double() if pool.predicts and not pool.multilabel else pool.confidence
    return Surrogate(zero if said is None else said, zero + 1, zero, zero)
