"""How a strategy that learns as it goes says what it has learnt."""

import torch
from torch import Tensor

from alframe.core import History

OUTCOMES = "weights_by_label"
"""The key in `Query.state` of (2, ..., d) weights: what they become if the query's last label is 0, or 1.

A strategy writes its state before that label is known, and is not called again after the last one.
"""


def latest_weights(history: History) -> Tensor | None:
    """The (..., d) weights that the strategy holds after the last label, if it holds any."""
    if OUTCOMES not in history.state:
        return None
    after_zero, after_one = history.state[OUTCOMES]
    return torch.where(history.answers[-1][..., -1:] == 1, after_one, after_zero)
