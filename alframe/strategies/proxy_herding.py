"""The default where the pool has proxies: herding on them, with known inclusion probabilities."""

from typing import Any

import torch
from torch import Tensor

from alframe.core import Task
from alframe.strategies.balanced_herding import BalancedHerding
from alframe.surrogates.proxies import proxy_features


class ProxyHerding(BalancedHerding):
    """Balanced herding on the proxies alone, in fewer strata, since their score says less of each row.

    Args:
        spread: a group for each row. Half the budget then goes equally to each group.
        weighted: as for `BalancedHerding`.
    """

    hands = 32  # proxies give more to balance

    def __init__(self, spread: Any = None, weighted: bool = True) -> None:
        super().__init__(spread, weighted)
        self.strata //= 2

    def embed(self, task: Task, rows: Tensor, weights: Tensor, generator: torch.Generator) -> Tensor:
        return weights[:, None] * torch.from_numpy(proxy_features(task.pool)(rows.numpy())).float()
