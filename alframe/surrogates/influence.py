"""A surrogate for any smooth metric of a classifier, from each row's influence on it."""

from collections.abc import Callable

import torch
from torch import Tensor

from alframe.data import Pool
from alframe.randomness import make_generator
from alframe.surrogates.base import Surrogate, with_floor
from alframe.surrogates.confidence import deviation
from alframe.surrogates.mistakes import Mistakes, WrongSide, WrongTags
from alframe.surrogates.wrong_class import WrongClass

Influence = Callable[[Pool, Tensor, Tensor, Tensor], Tensor]


def mistakes_of(pool: Pool, positive: int | None) -> Mistakes:
    if pool.multilabel:
        return WrongTags(pool)
    return WrongClass(pool) if positive is None else WrongSide(pool, positive)


def swings(influence: Influence, pool: Pool, chance: Tensor, wrong_labels: Tensor) -> Tensor:
    """(N,) how far the metric would move if each row were wrong: the root mean square over (K, N) labels.

    The influences are taken on an imagined pool, where each row is wrong by its `chance`.
    """
    count = len(wrong_labels)
    labels = torch.cat([pool.predictions[None], wrong_labels]).flatten(0, 1)
    weights = torch.cat([1 - chance, (chance / count).repeat(count)])
    found = influence(pool, torch.arange(len(pool)).repeat(count + 1), labels, weights).view(count + 1, -1)
    return (found[1:] - found[0]).square().mean(0).sqrt().nan_to_num(0, 0, 0)


def by_influence(influence: Influence | None, mistakes: Mistakes) -> Surrogate:
    """Sizes are the standard deviation of each row's influence; without one, every mistake counts alike."""
    chance = mistakes.chance.sum(1).clamp(max=0.95)
    swing, score = torch.ones_like(chance), mistakes.score
    if influence is not None:
        swing = swings(influence, mistakes.pool, chance, mistakes.wrong_labels(make_generator(0)))
    if isinstance(mistakes, WrongClass) and swing.any():
        # Sorted first by its class's swing, so that a rare class, which weighs more, has strata of its own.
        kind = mistakes.kind[:, 0]
        typical = kind.bincount(swing) / kind.bincount()
        score = (typical / typical.median()).clamp(min=1).log2().floor().nan_to_num(0, 0)[kind] + score / 2
    zero = torch.zeros_like(chance)
    return Surrogate(score, with_floor(deviation(chance) * swing), chance * swing, zero, mistakes=mistakes)


def of_rare_class(influence: Influence, mistakes: Mistakes) -> Surrogate:
    """For a score that rests on the rows predicted to be of one class, however few those are.

    The constants are choices, which move only the draw's sizes; scripts/bench_metrics.py measures the result.
    """
    chance, said = mistakes.chance[:, 0], mistakes.side[:, 0]
    swing = swings(influence, mistakes.pool, chance, mistakes.wrong_labels(make_generator(0)))
    # A ratio saturates, so a remote miss does less harm than its variance says.
    harm = torch.where(said, deviation(chance), (2 * deviation(chance)) ** 1.2 / 2)
    sizes = with_floor(harm * swing, floor=0.2)
    if said.any():  # they get at least a third of the labels
        sizes[said] *= max(1, float(sizes[~said].sum() / sizes[said].sum()) / 2)
    return Surrogate(mistakes.score, sizes, chance, torch.zeros_like(chance), mistakes=mistakes)
