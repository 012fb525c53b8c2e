"""Strategies that refit a learner before each round, and ask the fitted model what to label."""

from abc import abstractmethod

import torch
from torch import Tensor

from alframe.core import History, Query, Task
from alframe.errors import check_whole
from alframe.learners.base import Classifier, Learner, check_learner, learnable_inputs, refit
from alframe.models.inputs import Inputs
from alframe.strategies.rounds import InRounds, round_size


class Refitting(InRounds):
    """Labels random rows at first, then those that `pick` chooses. A subclass writes only that.

    Args:
        learner: refitted on the labels so far before each round.
        batch_size: labels between fits; by default, a tenth of the labels so far.
        initial: random labels before the first fit. Picks stay random until two classes are seen.
    """

    def __init__(self, learner: Learner, batch_size: int | None = None, initial: int = 10) -> None:
        self.learner, self.initial = check_learner(learner), check_whole(initial, "initial")
        self.batch_size = None if batch_size is None else check_whole(batch_size, "batch_size")

    @abstractmethod
    def pick(
        self,
        classifier: Classifier,
        candidates: Tensor | Inputs,
        labelled: Tensor | Inputs,
        count: int,
        generator: torch.Generator,
    ) -> Tensor:
        """(count,) distinct places in `candidates`, best first. They come shuffled, which breaks ties."""

    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        inputs, rows = learnable_inputs(task), shuffled_unasked(task, history, generator)
        count = self._count(task, history)
        if len(history.labels.unique()) < 2:
            return Query(rows[:count])
        classifier = refit(self.learner, task, history, generator)
        return Query(rows[self.pick(classifier, inputs[rows], inputs[history.rows], count, generator).cpu()])

    def _count(self, task: Task, history: History) -> int:
        """How many rows the next round labels."""
        wanted = round_size(self.batch_size, len(history)) if history else self.initial
        return min(wanted, int(history.unasked(len(task.pool)).sum()))


def shuffled_unasked(task: Task, history: History, generator: torch.Generator) -> Tensor:
    """The rows that may still be asked for, in random order."""
    rows = torch.randperm(len(task.pool), generator=generator)
    return rows[history.unasked(len(rows))[rows]]
