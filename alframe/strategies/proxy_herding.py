"""The default where the pool has proxies: herding on them, with known inclusion probabilities."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.core import Task
from alframe.randomness import uniform
from alframe.stats.dealing import deal
from alframe.stats.rounds import lattice, places_between, share_out
from alframe.strategies.stratified import Stratified
from alframe.surrogates.proxies import proxy_features

# Choices that trade balance against time, and bias nothing; scripts/bench_proxies.py measures the result.
STRATA = 16
HANDS = 32
HERDED = 128  # with more labels than this, the regression learns nearly all that balance would give


class ProxyHerding(Stratified):
    """Neyman strata whose rows are herded, so that the sample's proxies mirror the pool's.

    Several samples are herded side by side from the same random candidates, and one is picked by lot. That
    leaves every row's chance as it was. Later rows come at even steps through their strata.

    Args:
        spread: a group for each row. Half the budget then goes equally to each group.
    """

    def __init__(self, spread: Any = None) -> None:
        super().__init__("neyman", STRATA, spread)

    def plan(self, task: Task, generator: torch.Generator) -> dict[str, Tensor]:
        state = super().plan(task, generator)
        order, counts = state["order"].numpy(), state["counts"].numpy()
        if not len(counts):
            return state
        stratum, hand = _herd(task, order, state["counts"], float(state["turn"]), generator)
        score, starts = task.surrogate.score.numpy(), uniform(generator, len(counts)).tolist()
        for index, rows in enumerate(np.split(order[: counts.sum()], counts.cumsum()[:-1])):
            first = hand[stratum == index]
            rest = rows[~np.isin(rows, first)]
            rest = rest[score[rest].argsort()]
            rows[:] = np.concatenate([first, rest[lattice(len(rest), starts[index])] if len(rest) else rest])
        return state


def _herd(
    task: Task, shuffled: np.ndarray, counts: Tensor, turn: float, generator: torch.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The strata of the first draws, and their rows. `shuffled` holds each stratum's rows in random order."""
    taken, _ = share_out(counts, min(HERDED, int(counts.sum())), turn)
    places, sizes = places_between(counts, torch.zeros_like(taken), taken, turn).numpy(), counts.numpy()
    starts = sizes.cumsum() - sizes
    stratum = np.searchsorted(starts, places, side="right") - 1
    rounds = places - starts[stratum]
    # Up to here, every hand is sure to find a row that it does not hold yet.
    free = rounds <= np.minimum(sizes[stratum] // 4, HANDS // 2)
    stratum, offers = stratum[free], rounds[free, None] * HANDS + np.arange(HANDS)
    places = starts[stratum, None] + offers % sizes[stratum, None]

    distinct, candidates = np.unique(places, return_inverse=True)
    weights = (sizes.repeat(sizes)[distinct, None] / sizes.mean()).astype(np.float32)
    embedding = np.hstack([weights * proxy_features(task.pool)(shuffled[distinct]), weights - 1])
    lot = int(torch.randint(HANDS, (), generator=generator))
    return stratum, shuffled[distinct[deal(candidates, embedding)[:, lot]]]
