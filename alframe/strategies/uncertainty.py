"""Uncertainty sampling from a pool (Lewis and Gale 1994)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from alframe.core import History, Pool, Query, Task
from alframe.errors import check_whole, choose
from alframe.learners.base import Learner, check_learner, learnable_inputs, refit
from alframe.randomness import uniform
from alframe.stats.ranks import shuffled_argsort
from alframe.strategies.rounds import InRounds, round_size


def _margin(probs: Tensor) -> Tensor:
    first, second = (probs if probs.shape[-1] == 2 else probs.topk(2).values).unbind(-1)
    return -(first - second).abs()


MEASURES: dict[str, Callable[[Tensor], Tensor]] = {
    "margin": _margin,
    "entropy": lambda probs: torch.special.entr(probs).sum(-1),
    "least_confidence": lambda probs: -probs.amax(-1),
}


class Uncertainty(InRounds):
    """Labels the rows that a classifier is least sure of. They teach it most, and overstate its error.

    Args:
        learner: refitted on the pool's inputs or features before each batch. Without one, the pool's own
            probabilities or confidences rank the rows once.
        measure: "margin" (between the two likeliest classes), "entropy" or "least_confidence".
        batch_size: labels between fits; by default, a tenth of the labels so far.
        initial: random labels before the first fit. Picks stay random until two classes are seen.
    """

    def __init__(
        self,
        learner: Learner | None = None,
        measure: str = "margin",
        batch_size: int | None = None,
        initial: int = 10,
    ) -> None:
        choose(MEASURES, measure, "measure")
        self.learner = None if learner is None else check_learner(learner)
        self.measure, self.initial = measure, check_whole(initial, "initial")
        self.batch_size = None if batch_size is None else check_whole(batch_size, "batch_size")
        self.adaptive = learner is not None
        self.batched = learner is not None and learner.batched

    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        if self.learner is None:
            return Query(shuffled_argsort(-self._own_scores(task.pool), generator))
        inputs, size = learnable_inputs(task), len(task.pool)
        if not history:
            scores, count = uniform(generator, *history.shape, size), self.initial
        else:
            classifier = refit(self.learner, task, history, generator)
            scores = MEASURES[self.measure](classifier.probabilities(inputs))
            count = round_size(self.batch_size, len(history))
            if (one_class := (history.labels == history.labels[..., :1]).all(-1, keepdim=True)).any():
                scores = torch.where(one_class, uniform(generator, *scores.shape), scores)
        shuffle = torch.randperm(size, generator=generator)  # breaks ties by chance
        scores = scores.scatter_(-1, history.rows, -math.inf).index_select(-1, shuffle)
        return Query(shuffle[scores.topk(min(count, size - len(history))).indices])

    def _own_scores(self, pool: Pool) -> Tensor:
        if pool.probs is None and pool.confidence is not None:
            return pool.error_probability
        return MEASURES[self.measure](pool.require_probs("uncertainty sampling without a learner").double())
