"""The points on a curve, and how one run can give them all."""

from collections.abc import Sequence

from alframe.core import Draw, QueryStrategy
from alframe.errors import check_whole
from alframe.strategies import Stratified


def checkpoints(budget: int, wanted: int | Sequence[int], least: int = 1) -> list[int]:
    """The budget, after those of a `wanted` list below it, or as many round numbers as make `wanted`.

    >>> checkpoints(300, 4), checkpoints(300, [250, 25, 400])
    ([50, 100, 200, 300], [25, 250, 300])
    """
    if isinstance(wanted, list | tuple):
        listed = {check_whole(labels, "a checkpoint", least) for labels in wanted}
        return [*sorted(labels for labels in listed if labels < budget), budget]
    rounds = [digit * 10**power for power in range(len(str(budget))) for digit in (1, 2, 5)]
    below = [labels for labels in rounds if least <= labels < budget]
    return [*below, budget][-check_whole(wanted, "checkpoints") :]


def nests(strategy: QueryStrategy) -> bool:
    """Whether a run's first labels are a smaller run. Other inclusion designs would be top-ups."""
    return strategy.draw is not Draw.INCLUSION or isinstance(strategy, Stratified)
